"""Accepting a baseline, and gating against it."""

import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from tests.faults import junit
from tests.loopback import CutOff, NullContent, Refusal, Status, Wrong

pytestmark = pytest.mark.slow

MODEL = ("--model", "gpt-4o")
SUITE = ("--levels", "4,8", "--samples", "30")
ONE_TASK = (*SUITE, "-m", "multiplication")


@pytest.fixture
def accepted(project, server):
    """A project whose baseline `prod` solved every multiplication."""
    project.pytest(*MODEL, *ONE_TASK)
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0
    server.log.clear()
    return project.path / "ci" / "baselines" / "prod.json"


def gated(project, *flags, **options):
    return project.pytest(*MODEL, *ONE_TASK, "--baseline", "prod", *flags, **options)


def at_level_8(action):
    return lambda ask: action if len(ask.user) > 20 else None


def test_the_same_model_is_green_and_says_what_it_could_have_missed(project, server, accepted):
    ran = gated(project)
    assert (ran.code, ran.summary["baseline"]) == (0, "prod")
    assert ran.statuses == {("multiplication", level): "passed" for level in (4, 8, None)}
    assert "baseline: prod" in ran.output
    assert re.search(
        r"A drop of \d+ points in multiplication would be caught at least 80%", ran.output
    )
    assert len(server.log) == 60


def test_a_loss_is_red_and_explained(project, server, accepted):
    server.hook = at_level_8(Wrong())
    ran = gated(project)
    assert ran.code == 1
    assert (
        "multiplication[8] fell from 100% to 0% (30 lost, 0 gained of 30; p = 9.3e-10)"
        in ran.output
    )
    assert re.search(r"\d{4} \* \d{4}: expected \d+, got \d+", ran.output)
    assert "Largest drops (95% interval): multiplication[8] by 100 points" in ran.output
    case = ran.case("multiplication", 8)
    assert (case["lost"], case["gained"], case["p_value"]) == (30, 0, 2**-30)
    assert [test["status"] for test in ran.summary["pooled"]] == ["failed"]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (CutOff(), "30 were cut off at 4096 tokens: try --max-tokens"),
        (Refusal(), "30 were refused"),
        (NullContent(), "30 stated no readable answer"),
    ],
)
def test_a_loss_that_is_not_wrong_answers_says_so(project, server, accepted, action, words):
    server.hook = at_level_8(action)
    assert f"Of the 30 lost, {words}" in gated(project).output


def test_tolerance_and_alpha_move_the_bar(project, server, accepted):
    misses = iter([Wrong()] * 12)
    server.hook = lambda ask: next(misses, None) if len(ask.user) > 20 else None
    assert gated(project).code == 1
    assert project.pytest("--replay", "--tolerance", "0.4").code == 0
    assert project.pytest("--replay", "--tolerance", "0", "--alpha", "0.0001").code == 0


def test_selecting_changes_no_verdict_and_drops_the_pool_that_it_cuts(project, accepted):
    everything, one = gated(project), gated(project, "-k", "8 or pooled")
    assert one.summary["cases"] == [everything.case("multiplication", 8)]
    assert one.summary["pooled"] == []


def test_fewer_samples_and_other_settings_are_allowed_and_shown(project, accepted):
    ran = gated(project, "--samples", "20", "--prompt", "direct", "--model", "claude-haiku-5-5")
    assert ran.code == 0
    assert "model openai:gpt-4o -> anthropic:claude-haiku-5-5; prompt paper -> direct" in ran.output


def test_the_baseline_named_after_the_model_is_the_default(project):
    flags = ("--model", "automaton", *ONE_TASK)
    assert "nothing is compared" in project.pytest(*flags).output
    project.symgate("baseline", "accept")
    assert project.pytest(*flags, "--model-option", "slip=0.2").summary["pooled"][0]["lost"] > 30
    for other in (("--baseline", "none"), ("--label", "q4"), ("--profile", "quick")):
        assert project.pytest(*flags, *other).summary["baseline"] is None


def test_early_stopping_gives_one_verdict_with_and_without_workers(project, server, accepted):
    serial = gated(project, "--early-stop")
    asked = Counter(ask.user for ask in server.log)
    server.log.clear()
    parallel = gated(project, "--early-stop", "-n", "2", process=True)
    assert (serial.code, parallel.code) == (0, 0)
    for part in ("cases", "pooled"):
        assert parallel.summary[part] == serial.summary[part]
    assert Counter(ask.user for ask in server.log) == asked
    assert (
        len(asked) == asked.total() == sum(case["asked"] for case in serial.summary["cases"]) <= 30
    )
    assert all(case["partial"] for case in serial.summary["cases"])
    assert "~100%" in serial.output


def test_a_case_that_cannot_fail_is_xfail_and_early_stopping_skips_it(project, server):
    server.hook = at_level_8(Wrong())
    project.pytest(*MODEL, *ONE_TASK)
    project.symgate("baseline", "accept", "--as", "prod")
    server.log.clear()
    ran = gated(project, "--early-stop", "-rx")
    assert (ran.code, ran.statuses["multiplication", 8]) == (0, "xfailed")
    assert "is not tested: the baseline solved 0 of 30" in ran.output
    assert all(len(ask.user) <= 20 for ask in server.log)
    alone = gated(project, "-k", "8")
    assert alone.code == 4
    assert "No selected test could fail" in alone.output


def edited(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("damage", "flags", "message"),
    [
        (str, "--baseline prud", "Did you mean 'prod'"),
        (str, "--baseline=nowhere.json", "There is no baseline nowhere.json"),
        (str, "--profile quick", "check --profile"),
        (str, "--seed 1", "Use --seed 0"),
        (str, "--samples 31", "Use --samples 30"),
        (str, "--levels 4,6", "lacks multiplication[6]"),
        (str, "-m sum_of_sequence -n 2", "lacks sum_of_sequence[4]"),
        (lambda text: text[:200], "", "is damaged (not JSON"),
        (lambda text: "", "", "is damaged"),
        (lambda text: "[]", "", "is damaged"),
        (lambda text: "<<<<<<< HEAD\n" + text, "", "merge conflict"),
        (lambda text: text.replace("cccc", "wccc", 1), "", "do not add up"),
        (lambda text: re.sub(r'(fingerprint": ")..', r"\1--", text), "", "generator changed"),
        (edited(cases=[]), "", "is damaged"),
        (lambda text: "version https://git-lfs.github.com/spec/v1\nsize 9\n", "", "git lfs pull"),
        (edited(format=4), "", "Upgrade symgate"),
    ],
)
def test_a_baseline_that_will_not_do_is_refused_before_any_request(
    project, server, accepted, damage, flags, message
):
    accepted.write_text(damage(accepted.read_text()))
    ran = gated(project, *flags.split())
    assert (ran.code, server.log, len(project.runs)) == (4, [], 1)
    assert message in ran.output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_reads_the_same(project, accepted, encoding):
    clean = project.symgate("baseline", "show", "prod").output
    accepted.write_bytes(accepted.read_text().replace("\n", "\r\n").encode(encoding))
    assert project.symgate("baseline", "show", "prod").output == clean
    assert re.search(r"multiplication\[8\] +100% +30 +0 +0 +0 +0", clean)


def test_list_shows_what_it_can_and_names_what_it_cannot(project, accepted):
    assert re.search(r"prod +paper +gpt-4o +2 +100%", project.symgate("baseline", "list").output)
    accepted.with_name("bad.json").write_text("{")
    ran = project.symgate("baseline", "list")
    assert ran.code == 4
    assert "prod" in ran.output
    assert "bad.json is damaged" in ran.output


def test_no_run_writes_a_baseline(project, server, accepted):
    before = accepted.read_bytes()
    server.hook = at_level_8(Wrong())
    gated(project)
    assert accepted.read_bytes() == before
    ran = project.symgate("baseline", "accept", "--as", "prod")
    assert "multiplication[8]: 100% of 30 -> 0% of 30, a lower bar" in ran.output
    assert "1 case unchanged" in ran.output


def test_accept_merges_other_tasks_of_the_same_model_only(project, accepted):
    def tasks():
        return {case["task"] for case in json.loads(accepted.read_text())["cases"]}

    project.pytest(*MODEL, *SUITE, "-m", "sum_of_sequence")
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0
    assert tasks() == {"multiplication", "sum_of_sequence"}

    project.pytest(*MODEL, *ONE_TASK, "--label", "q4")
    refused = project.symgate("baseline", "accept", "--as", "prod")
    assert (refused.code, tasks()) == (4, {"multiplication", "sum_of_sequence"})
    assert "label unset -> q4" in refused.output
    replaced = project.symgate("baseline", "accept", "--as", "prod", "--replace")
    assert (replaced.code, tasks()) == (0, {"multiplication"})
    assert "sum_of_sequence[4]: removed" in replaced.output


@pytest.mark.parametrize(
    ("flags", "hook", "words"),
    [
        (["--early-stop"], None, "0 errors and 30 unasked problems"),
        (["--levels=8", "--samples=15"], at_level_8(Status(400, "no")), "15 errors and 0 unasked"),
    ],
)
def test_accept_refuses_gaps_and_says_how_to_fill_them(
    project, server, accepted, flags, hook, words
):
    server.hook = hook
    gated(project, *flags)
    refused = project.symgate("baseline", "accept", "-o", "new.json")
    assert (refused.code, (project.path / "new.json").exists()) == (4, False)
    assert words in refused.output
    server.hook = None
    assert project.pytest(*refused.output.partition("with: pytest")[2].split()).code == 0
    assert project.symgate("baseline", "accept", "-o", "new.json").code == 0


def test_accept_warns_when_over_a_tenth_was_cut_off(project, server):
    for count, warns in ((6, False), (7, True)):
        cut = iter([CutOff()] * count)
        server.hook = lambda ask, cut=cut: next(cut, None)
        project.pytest(*MODEL, *ONE_TASK, "--baseline=none")
        assert ("were cut off" in project.symgate("baseline", "accept").output) is warns


def test_accept_does_not_overwrite_another_kind_of_file(project, accepted):
    (other := project.path / "package.json").write_text('{"name": "ours"}')
    assert project.symgate("baseline", "accept", "-o", other).code == 4
    assert other.read_text() == '{"name": "ours"}'


@pytest.mark.parametrize(("action", "code"), [(None, 0), (Wrong(), 1), (Status(400, "no"), 75)])
@pytest.mark.parametrize("flags", [(), ("--early-stop",)])
def test_compare_gives_pytests_verdict_from_stored_results(
    project, server, accepted, action, code, flags
):
    server.hook = at_level_8(action)
    ran = gated(project, *flags)
    server.log.clear()
    for bar in ("prod", accepted, project.runs[0], project.runs[0].name):
        compared = project.symgate("compare", bar, ran.folder, "-o", "compared.json")
        summary = json.loads((project.path / "compared.json").read_text())
        assert compared.code == ran.code == code
        assert all(summary[part] == ran.summary[part] for part in ("cases", "pooled", "reason"))
    assert server.log == []


def test_compare_pools_two_runs_that_had_no_baseline(project):
    flags = ("--model", "automaton", *SUITE, "--threshold", "none")
    old, new = project.pytest(*flags), project.pytest(*flags, "--model-option", "slip=0.003")
    compared = project.symgate("compare", old.folder, new.folder)
    assert compared.code == 1
    assert "the suite pooled fell from 100.0% to" in compared.output
    assert project.symgate("compare", new.folder, old.folder).code == 0


def test_plan_asks_nothing_and_foretells_the_run(project, server, accepted, monkeypatch):
    spent = gated(project, "--early-stop").summary["usage"]
    server.log.clear()
    monkeypatch.delenv("OPENAI_API_KEY")
    ran = project.symgate(
        "plan", *MODEL, *ONE_TASK, "--baseline=prod", "--early-stop", "--detect=0.1"
    )
    assert (ran.code, server.log, len(project.runs)) == (0, [], 2)

    def row(name):
        line = next(line for line in ran.output.splitlines() if line.startswith(name))
        return [float(x) for x in re.sub("[,$]", "", line.removeprefix(name)).split()]

    expected = [spent[name] for name in ("requests", "input_tokens", "output_tokens", "cost_usd")]
    assert row("a healthy night") == pytest.approx(expected, rel=0.1)
    assert row("a red night")[0] == 60
    assert row("at worst")[2] == 60 * 4096
    case, pool = row("multiplication, one case"), row("multiplication pooled")
    assert pool[0] < case[0]
    assert 30 < pool[2] < case[2]


def test_a_resume_cannot_turn_a_run_green_by_dropping_tests(project, server, accepted):
    server.hook = at_level_8(Wrong())
    gated(project)
    ran = project.pytest("--resume=latest", "-k", "4")
    assert (ran.code, ran.summary["verdict"]) == (4, "fail")
    assert "finished only as a whole" in ran.output
    assert project.pytest("--replay", "-k", "4").code == 0


def test_a_resume_stops_when_another_model_is_served(project, server):
    server.served_model = "build-a"
    project.pytest(*MODEL, *ONE_TASK, "--max-requests=10")
    server.served_model = "build-b"
    ran = project.pytest("--resume", "--max-requests=100")
    assert (ran.code, ran.summary["served_models"]) == (75, ["build-a"])
    assert "as build-a, and now as build-b" in ran.output
    server.served_model = "build-a"
    assert project.pytest("--resume").code == 0


@pytest.mark.parametrize("again", ["--replay", "--resume=latest"])
@pytest.mark.parametrize("setting", ["threshold = 0.3", 'tolerance = 0.6\nbaseline = "prod"'])
def test_a_run_judges_the_same_without_its_configuration(project, server, accepted, again, setting):
    server.hook = lambda ask: Wrong() if ask.number % 2 else None
    project.configure(setting)
    assert project.pytest(*MODEL, *ONE_TASK).code == 0
    project.configure("")
    assert project.pytest(again).code == 0


def test_accept_keeps_samples_unless_told_to_replace(project, accepted):
    before = accepted.read_bytes()
    project.pytest(*MODEL, *ONE_TASK, "--samples=5")
    ran = project.symgate("baseline", "accept", "--as", "prod")
    assert (ran.code, accepted.read_bytes()) == (4, before)
    assert "has 30 samples of multiplication[4] and this run only 5" in ran.output


def test_the_flag_that_accept_prints_works(project, accepted):
    flag = project.symgate("baseline", "accept", "-o", "bar").output.split()[-1]
    assert project.pytest(*MODEL, *ONE_TASK, flag).summary["baseline"] == "bar"


def test_compare_counts_own_tests_and_overwrites_no_record(project, accepted):
    own = project.path / "tests_symbolic" / "test_mine.py"
    own.write_text("import pytest\n@pytest.mark.multiplication\ndef test_mine(model): assert 0")
    ran = gated(project)
    assert project.symgate("compare", "prod", "latest").code == ran.code == 1
    for file in (accepted, ran.folder / "summary.json"):
        before = file.read_bytes()
        assert project.symgate("compare", "prod", "latest", "-o", file).code == 4
        assert file.read_bytes() == before


def test_a_huge_damaged_baseline_is_refused_in_little_memory(project, accepted):
    accepted.write_text(edited(cases=[{}] * 1_500_000)(accepted.read_text()))
    script = f"ulimit -v 1000000; {sys.executable} -m symgate baseline show prod"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, "is damaged (cases.0" in done.stderr) == (4, True), done.stderr


@pytest.mark.parametrize(
    ("kept", "asked"), [("gpt-4o", "openai:gpt-4o"), ("openai:gpt-4o", "gpt-4o")]
)
def test_a_models_baseline_is_found_under_any_spelling(project, server, kept, asked):
    project.pytest("--model", kept, *ONE_TASK)
    project.symgate("baseline", "accept")
    server.hook = lambda ask: None if ask.number % 4 else Wrong()
    ran = project.pytest("--model", asked, *ONE_TASK)
    assert (ran.code, ran.summary["pooled"][0]["lost"]) == (1, 15)


def test_a_baseline_of_the_same_model_that_is_not_used_is_named(project, accepted):
    ran = project.pytest(*MODEL, *ONE_TASK)
    (warning,) = ran.summary["warnings"]
    assert "prod.json is a baseline of gpt-4o, and was not used" in warning
    assert project.pytest(*MODEL, *ONE_TASK, warning.split()[-1]).summary["baseline"] == "prod"
    for flags in (("--baseline=none", *MODEL), ("--model=gpt-4.1",)):
        assert project.pytest(*flags, *ONE_TASK).summary["warnings"] == []
    project.configure('baselines = "moved"')
    assert "moved, which is missing" in project.pytest(*MODEL, *ONE_TASK).output


def test_no_loss_passes_for_want_of_an_assert(project, server, accepted, monkeypatch):
    server.hook = at_level_8(Wrong())
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    refused = gated(project, "--assert=plain", process=True)
    assert (refused.code, server.log) == (4, [])
    file = project.path / "tests_symbolic" / "test_multiplication.py"
    file.write_text(file.read_text().replace("assert ", "_ = "))
    assert gated(project, "--junitxml=junit.xml").code == 1
    assert junit(project)["test_multiplication[8]"] == "failure"


@pytest.mark.parametrize("name", ["~nobody-here/x", "x" * 300], ids=["home", "long"])
def test_an_impossible_path_is_bad_input_and_no_regression(project, accepted, name):
    assert project.symgate("compare", name, "latest").code == 4
