"""`symgate baseline record`, and what its baselines bring to later runs."""

import json
import shutil

import pytest

import symgate
from tests import tickets
from tests.conftest import REPOSITORY
from tests.loopback import Say, Status, Wrong
from tests.pasting import paste

pytestmark = pytest.mark.slow

MODEL = ("--model", "openai:gpt-4o", "--model-option", "backoff=0.001")
RECORD = ("baseline", "record")
SMALL = ("-m", "multiplication", "--levels", "4,8", "--samples", "20")
MACHINE = ("--model", "automaton", "--model-option", "slip=0.01")
FINISH = "buying nothing twice: "


def baseline(project, name="prod"):
    return json.loads((project.path / f"ci/baselines/{name}.json").read_text())


def sizes(found):
    return {(case["task"], case["level"]): len(case["outcomes"]) for case in found["cases"]}


def asked(summary):
    return {(case["task"], case["level"]): case["problems"] for case in summary["cases"]}


def test_it_records_in_a_few_lines_whatever_the_settings_say_of_the_gate(project, server):
    project.configure("threshold = 0.99\nbaseline = 'gone'\nearly_stop = true")
    server.hook = lambda ask: Wrong() if len(ask.user) > 20 else None
    ran = project.symgate(*RECORD, *MODEL, *SMALL, "--as", "prod")
    assert (ran.code, len(server.log)) == (0, 40 + 20)
    assert "digits: 4 (100%), 8 (0%)" in ran.output
    assert len(ran.output.splitlines()) < 12
    project.configure("")
    assert paste(project, ran.output, after="To gate against it: ").summary["baseline"] == "prod"


@pytest.fixture
def recorded(project):
    flags = ("--profile", "quick", "--seed", "7", "--levels", "4,5", "--samples", "25")
    assert project.symgate(*RECORD, *MACHINE, *flags).code == 0
    project.configure("profile = 'extended'\nsamples = 3\n[levels]\nmultiplication = [9]")
    return sizes(baseline(project, "automaton.quick"))


@pytest.mark.parametrize("way", ["pytest", "xdist", "python", "resume", "shards"])
def test_a_baseline_brings_its_profile_seed_levels_and_samples(project, recorded, way):
    if way == "python":
        summary = symgate.run(model="automaton", model_option={"slip": 0.01}).summary
    elif way == "resume":
        summary = paste(project, project.pytest(*MACHINE, "--max-requests=9").output, ": ").summary
    elif way == "shards":
        night = ("nightly", *MACHINE, "--baseline", "automaton", "--max-requests", "999")
        for number, shard in enumerate(["multiplication", "not multiplication"]):
            assert project.symgate(*night, "--shard", shard, "-o", f"s{number}").code == 0
        summary = project.symgate("nightly", "--merge", "s0", "s1", "--no-allure").summary
    else:
        workers = ["-n", "1"] * (way == "xdist")
        summary = project.pytest(*MACHINE, *workers, process=bool(workers)).summary
    assert (summary["verdict"], summary["baseline"]) == ("pass", "automaton")
    assert (summary["profile"], summary["seed"], summary["differences"]) == ("quick", 7, [])
    assert asked(summary) == recorded


def test_plan_and_compare_find_it_and_flags_still_win(project, recorded):
    assert "250" in project.symgate("plan", *MACHINE).output
    ran = project.pytest(*MACHINE, "--samples", "20", "--levels", "5", "-m", "multiplication")
    assert asked(ran.summary) == {("multiplication", 5): 20}
    assert "so the settings' were not used" in ran.output
    assert project.symgate("compare", "automaton", "latest").code == 0
    assert project.pytest(*MACHINE, "--seed", "8").code == 4


def test_an_accepted_baseline_brings_nothing(project):
    project.pytest(*MACHINE, *SMALL)
    project.symgate("baseline", "accept", "--as", "prod")
    assert "suite" not in baseline(project)
    refused = project.pytest(*MACHINE, "--baseline", "prod", "-m", "multiplication")
    assert refused.code == 4
    assert paste(project, refused.output, after="record the rest: ").code == 0
    assert project.pytest(*MACHINE, "--baseline", "prod", "-m", "multiplication").code == 0


def test_a_data_set_is_added_by_the_printed_command_and_the_rest_stays(project, server):
    flags = ("--seed", "3", "--max-tokens", "32", "--prompt", "direct", "--as", "prod")
    project.symgate(*RECORD, *MODEL, *SMALL, *flags)
    before = baseline(project)
    shutil.copytree(REPOSITORY / "examples/tickets", project.path, dirs_exist_ok=True)
    other = ("--model", "openai:gpt-4o-mini", "--baseline", "prod")
    night = project.pytest(*other, "-m", "multiplication or tickets")
    server.log.clear()
    assert paste(project, night.output, after="To record tickets in the baseline: ").code == 0
    after = baseline(project)
    assert len(server.log) == 60 * 5
    assert [case for case in after["cases"] if case["task"] != "tickets"] == before["cases"]
    assert (after["model"], after["suite"]) == (before["model"], before["suite"])


def test_the_model_and_the_samples_of_an_addition_are_the_baselines(project):
    project.symgate(*RECORD, "--model", "automaton", *SMALL, "--as", "prod")
    ran = project.symgate(*RECORD, "-m", "sum_of_sequence", "--levels", "5", "--as", "prod")
    assert "keeps 2 other cases" in ran.output
    assert sizes(baseline(project))["sum_of_sequence", 5] == 20


@pytest.mark.parametrize("reason", ["cap", "outage"])
def test_a_stopped_recording_writes_nothing_and_one_command_finishes_it(project, server, reason):
    server.hook = lambda ask: Status(500) if reason == "outage" and len(server.log) > 10 else None
    cap = ["--max-requests=10"] * (reason == "cap")
    stopped = project.symgate(*RECORD, *MODEL, *SMALL, *cap, "-o", "my bar.json")
    assert (stopped.code, (project.path / "my bar.json").exists()) == (75, False)
    server.hook = None
    done = paste(project, stopped.output, after=FINISH)
    assert (done.code, sum(ask.status == 200 for ask in server.log)) == (0, 40 + 20)
    assert paste(project, done.output, after="To gate against it: ").code == 0


def test_replies_of_two_served_models_are_kept_but_not_recorded(project, server):
    server.hook = lambda ask: Say(served_model="other-model") if len(ask.user) > 20 else None
    refused = project.symgate(*RECORD, *MODEL, *SMALL, "--as", "prod")
    assert (refused.code, (project.path / "ci").exists()) == (4, False)
    assert paste(project, refused.output.strip() + " --allow-mixed", after="flag to: ").code == 0
    assert len(server.log) == 40 + 20


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--as", "a/b"), "a name has letters"),
        (("--as", "x", "-o", "x.json"), "Give one of them"),
        (("-o", "ci"), "Cannot write the baseline"),
        (("-o", "tox.ini/x.json"), "Cannot write the baseline"),
        (("-o", "tox.ini"), "is damaged"),
        (("--as", "prod", "-m", "sum_of_sequence", "--label", "b"), "cannot be merged"),
        (("--as", "prod", "-m", "sum_of_sequence", "--samples", "30"), "Run with --samples 20"),
        (("--as", "prod", "--fit", "--samples", "5"), "has 20 samples"),
        (("--fit", "--levels", "3"), "Give one of the two"),
        (("--fit", "-m", "tool_call"), "are not searched"),
        (("--fit", "-k", "multiplication and 8"), "Select it whole"),
        (("-m", "falsify"), "holds tasks and data sets"),
        (("-m", "multiplicaton"), "Did you mean"),
        (("--resume",), "has its verdict already"),
    ],
)
def test_bad_input_is_refused_before_any_request(project, server, flags, cause):
    project.symgate(*RECORD, *MODEL, *SMALL, "--as", "prod")
    before = baseline(project)
    server.log.clear()
    ran = project.symgate(*RECORD, *MODEL, *flags)
    assert (ran.code, server.log, len(project.runs), baseline(project)) == (4, [], 1, before)
    assert cause in ran.output


def test_an_ordinary_run_is_not_resumed_as_a_recording(project):
    project.pytest(*MACHINE, *SMALL, "--max-requests=3")
    ran = project.symgate(*RECORD, "--resume")
    assert (ran.code, "pytest --resume" in ran.output) == (4, True)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_baseline_of_some_tasks_gates_those_and_names_the_rest(project, workers):
    project.symgate(*RECORD, *MACHINE, *SMALL, "--as", "prod")
    gate = (*MACHINE, "--baseline", "prod")
    capped = project.pytest(*gate, "-n", str(workers), "--max-requests=5", process=bool(workers))
    ran = paste(project, capped.output[capped.output.index("pytest --resume") :])
    assert (ran.code, asked(ran.summary)) == (0, sizes(baseline(project)))
    assert ran.statuses[None, None] == "passed"
    assert "lacks sum_of_sequence, modular_arithmetic" in ran.output
    assert project.pytest(*gate, "-m", "sum_of_sequence").code == 4


@pytest.mark.slow
def test_a_baseline_that_scores_nothing_says_so_and_shows_a_miss(project, server):
    tickets.write(project, [tickets.row(1)])
    server.hook = tickets.model(misses=lambda number: True)
    miss = "To `Ticket number 1?` it expected `cancel`, and got `no idea`."
    for command in (["record", *tickets.FLAGS], ["accept"]):
        said = project.symgate("baseline", *command).output
        assert ("can gate nothing" in said, miss in said, "Commit" in said) == (True, True, False)
    flags = ("--model=gpt-4o", "-m", "tickets or multiplication", "--levels=2", "--samples=2")
    said = project.symgate("baseline", "record", *flags).output
    assert ("can gate nothing" in said, miss in said, "Commit" in said) == (False, True, True)
