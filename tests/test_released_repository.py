"""The documented commands, in a team's repository that the first release (931bb8f) set up.

formats/team/ is what that release left: the files of `symgate init`, an own task and client, two
baselines, and runs in every state. formats/team.json names the runs, and holds the provider's
side of the batch that is in flight. Never rewrite either.
"""

import json
import re
import shutil
import sys
import time
from pathlib import Path

import pytest

from symgate.tasks.catalogue import SERVING_TASKS
from tests import tickets
from tests.loopback import Raw
from tests.loopback._batches import Batch
from tests.pasting import paste
from tests.test_formats import FORMATS, figures

pytestmark = pytest.mark.slow

MADE = json.loads((FORMATS / "team.json").read_text())
RUNS = MADE["runs"]
GATE = ["--model", "prod", "--baseline", "prod"]
HEADER = "--model-option=headers.X-Team=blue"


@pytest.fixture
def team(project, server):
    shutil.rmtree(project.path / "tests_symbolic")
    for name in ("conftest.py", "tox.ini"):
        (project.path / name).unlink()
    shutil.copytree(FORMATS / "team", project.path, dirs_exist_ok=True)
    server.hook = lambda ask: str(int(ask.user[8:], 2)) if ask.user.startswith("Binary") else None
    return project


def folder(name):
    return Path("reports", "runs", RUNS[name])


def summary(name, root=Path()):
    return json.loads((root / folder(name) / "summary.json").read_text())


def as_released(name):
    return summary(name, FORMATS / "team")


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_copied_suite_and_conftest_gate_against_the_baseline(team, workers):
    ran = team.pytest(*GATE, "--early-stop", "-n", workers, process=True)
    assert (ran.code, ran.summary["baseline"], ran.summary["differences"]) == (0, "prod", [])
    assert ran.statuses["binary_to_decimal", 8] == ran.statuses[None, None] == "passed"


def test_the_own_client_is_gated_against_its_own_baseline(team):
    flags = ["--model", "house", "-m", "binary_to_decimal"]
    assert team.symgate("run", *flags).code == 0
    red = team.pytest(*flags, "--model-option", "up_to=100", "--threshold", "0.5")
    assert (red.code, figures(red.summary)) == (1, figures(as_released("red")))


def test_a_data_set_is_added_by_the_command_that_is_printed(team, server):
    settings, others = (team.path / "symgate.toml").read_text(), server.hook
    tickets.write(team, map(tickets.row, range(90)), settings=f"{settings}\n{tickets.SETTINGS}")
    server.hook = lambda ask: tickets.model()(ask) or others(ask)
    added = paste(team, team.pytest(*GATE).output, "tickets in the baseline: ")
    assert added.code == 0, added.output
    ran = team.pytest(*GATE)
    assert ran.statuses["tickets", None] == ran.statuses["binary_to_decimal", 8] == "passed"


def test_the_copied_opt_in_tests_and_a_test_of_ones_own_run(team):
    (team.path / "test_ours.py").write_text(
        "def test_ours(model): assert '5' in model.ask('Binary: 101').text"
    )
    assert team.pytest("-p", "symgate.plugin", "test_ours.py", "--model", "house").code == 0
    opt_in = "(falsify or consistency or latency) and binary_to_decimal"
    ran = team.pytest("--model", "house", "-m", opt_in, "--budget", "4", "--samples", "2")
    assert (ran.code, len(ran.summary["other_tests"])) == (0, 4), ran.output


def test_a_run_that_a_cap_stopped_resumes_with_its_own_rules(team, server):
    resume = f"--resume={folder('capped')}"
    refused = team.pytest(resume)
    assert (refused.code, "headers.X-Team" in refused.output) == (4, True)
    assert (team.pytest(resume, HEADER).code, server.log) == (75, [])
    assert team.pytest(resume, HEADER, "--max-requests=39").code == 0  # As that release printed.
    assert len(server.log) == 30 - 12
    assert [case["alpha"] for case in summary("capped")["cases"]] == [0.02 / 2 / 6] * 2
    assert summary("capped")["started"] == as_released("capped")["started"]


def test_a_run_that_was_killed_resumes(team, server):
    assert team.symgate("run", "--resume", RUNS["killed"]).code == 0
    assert (len(server.log), summary("killed")["cases"][0]["correct"]) == (15 - 6, 15)


def test_a_batch_in_flight_is_collected_and_not_submitted_again(team, server):
    rows = {row: Raw(body) for row, body in MADE["batch"]["replies"].items()}
    server.batches["batch_1"] = Batch(MADE["batch"]["id"], "anthropic", time.time(), rows)
    assert team.pytest(f"--resume={folder('batch')}").code == 0
    usage = summary("batch")["usage"]
    assert (server.log, usage["requests"], usage["unconfirmed_usd"]) == ([], 15, 0)


def test_a_search_resumes_to_the_result_of_an_unbroken_one(team):
    assert team.symgate("frontier", "--resume", RUNS["search"], "--max-requests=99").code == 0
    flags = ["--model=automaton", "--model-option=slip=0.02", "-m", "multiplication", "--budget=40"]
    unbroken = team.symgate("frontier", *flags).summary
    for field in ("breaking_points", "usage"):
        assert summary("search")[field] == unbroken[field]


@pytest.mark.parametrize(("name", "code"), [("finished", 0), ("red", 1), ("capped", 75)])
def test_a_replay_gives_the_stored_verdict(team, server, name, code):
    ran = team.pytest(f"--replay={RUNS[name]}")
    assert (ran.code, figures(ran.summary), server.log) == (code, figures(as_released(name)), [])
    assert ran.summary["reason"] == as_released(name)["reason"]


def test_every_run_is_listed_and_reported_and_reading_changes_no_store(team):
    listed = team.symgate("runs").output
    for name, run in RUNS.items():
        assert run in listed
        for form in ("html", "markdown", "csv"):
            assert team.symgate("report", run, "--format", form).code == 0
        store = folder(name) / "run.sqlite"
        assert store.read_bytes() == (FORMATS / "team" / store).read_bytes()
    assert len(team.symgate("report", RUNS["finished"], "--format=jsonl").output.splitlines()) == 90
    assert team.symgate("report", *RUNS.values(), "-o", "all.html").code == 0


def test_baselines_are_listed_shown_compared_and_accepted_again(team):
    assert "house" in team.symgate("baseline", "list").output
    assert "binary_to_decimal[8]" in team.symgate("baseline", "show", "prod").output
    assert team.symgate("compare", "prod", RUNS["finished"]).code == 0
    assert team.symgate("compare", RUNS["finished"], RUNS["red"]).code == 1
    assert team.symgate("baseline", "accept", RUNS["finished"], "--as", "again").code == 0
    old, new = (json.loads(Path(f"ci/baselines/{n}.json").read_text()) for n in ("prod", "again"))
    assert all(case.pop("readings") for case in new["cases"])
    assert new == old | {"format": 3, "fingerprints": [], "left_out": {}, "graders": {}}


def test_a_shard_merges_with_one_of_its_own_time_and_with_one_of_today(team):
    today = team.symgate("run", *GATE, "-m", "not context_free").folder
    for second in (RUNS["second shard"], today):
        merged = team.symgate("merge", RUNS["first shard"], second)
        assert (merged.code, merged.statuses[None, None]) == (0, "passed"), merged.output


def test_the_copied_script_runs_a_night_and_shards(team):
    def night(*flags):
        return team.pytester.run(sys.executable, "ci/nightly.py", "--no-allure", *flags).ret

    assert night(*GATE, "--max-cost", "10", "-o", "night") == 0
    assert "PASS" in Path("night/summary.md").read_text()
    assert night(*GATE, "--max-cost", "4", "--shard", "context_free", "-o", "shards/0") == 0
    shutil.copytree(folder("second shard"), "shards/1/run")
    assert night("--merge", "shards/0", "shards/1", "-o", "joined") == 0
    assert "test_suite_pooled" in Path("joined/junit.xml").read_text()


def test_the_commands_that_ask_nothing_work_and_init_keeps_every_file(team):
    planned = team.symgate("plan", *GATE, "--early-stop", "--detect", "0.1", "-n", "4")
    assert (planned.code, "13 tests" in planned.output) == (0, True), planned.output
    assert team.symgate("capacity", "--params", "7B").code == 0
    export = ["--task", "multiplication", "--levels", "6", "--train", "2", "--validation", "1"]
    assert team.symgate("finetune", "export", *export).code == 0
    again = team.symgate("init")
    written = re.findall(r"wrote +tests_symbolic/test_(\w+)", again.output)
    assert (again.code, again.output.count("wrote")) == (0, len(written))
    assert set(written) == {*SERVING_TASKS, "unchanged"}
