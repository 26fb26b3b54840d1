"""`symgate compare` and `import` on logs that Inspect, lm-eval and promptfoo really wrote."""

import json

import pytest

import symgate
from tests.conftest import REPOSITORY

LOGS = REPOSITORY / "tests/logs"


def compared(old, new, *metrics):
    return symgate.compare(LOGS / old, LOGS / new, metric=metrics).summary


def lm_evals_own(run, metric):
    (file,) = (LOGS / run).rglob("results_*.json")
    return json.loads(file.read_text())["results"]["sums"][metric]


@pytest.mark.parametrize(("ours", "theirs"), [("", ",none"), (",number", ",number")])
def test_lm_evals_rates_are_ours(project, ours, theirs):
    summary = compared("lm_eval/steady", "lm_eval/worse", f"exact_match{ours}")
    rates = [summary["overall"][name] for name in ("baseline_rate", "pass_rate")]
    own = [lm_evals_own(f"lm_eval/{run}", f"exact_match{theirs}") for run in ("steady", "worse")]
    assert (summary["verdict"], rates) == ("fail", pytest.approx(own))


def test_promptfoos_counts_are_ours(project):
    summary = compared("promptfoo/steady.json", "promptfoo/worse.json")
    stats = json.loads((LOGS / "promptfoo/worse.json").read_text())["results"]["stats"]
    counts = [summary["overall"][name] for name in ("correct", "wrong", "errors")]
    assert counts == [stats["successes"], stats["failures"], stats["errors"]]
    assert summary["overall"]["lost"] >= 7


def test_inspects_epochs_are_repeats_and_its_errors_no_misses(project):
    overall = compared("inspect/steady.eval", "inspect/worse.eval", "match")["overall"]
    assert [overall[name] for name in ("rows", "correct", "wrong", "errors")] == [12, 4, 18, 2]


@pytest.mark.parametrize(
    ("old", "new", "metric"),
    [
        ("inspect/steady.eval", "inspect/killed.eval", "match"),
        ("inspect/steady.eval", "inspect/failed.eval", "match"),
        ("promptfoo/steady.json", "promptfoo/interrupted.json", "success"),
    ],
)
def test_an_unfinished_run_has_no_verdict_and_sets_no_bar(project, old, new, metric):
    summary = compared(old, new, metric)
    assert (summary["verdict"], summary["datasets"][0]["removed"]) == ("error", 0)
    assert project.symgate("baseline", "accept").code == 4
    with pytest.raises(symgate.SetupError, match="cannot set the bar"):
        compared(new, old, metric)


def test_several_metrics_are_listed_and_a_list_is_no_score(project):
    ran = project.symgate("import", LOGS / "inspect/steady.eval")
    assert (ran.code, "It has: match; form/short; form/digits." in ran.output) == (4, True)
    ran = project.symgate("import", LOGS / "lm_eval/steady", "--metric=bleu")
    assert (ran.code, "must be a number from 0 to 1" in ran.output) == (4, True)


def test_each_model_and_prompt_of_a_file_is_a_run(project):
    ran = project.symgate("import", LOGS / "promptfoo/grid.json")
    assert (ran.code, len(project.runs), ran.output.count("tool's cache")) == (0, 4, 4)


def test_logs_of_different_tools_have_no_row_in_common(project):
    with pytest.raises(symgate.SetupError, match="no row in common"):
        compared("lm_eval/steady", "promptfoo/worse.json", "exact_match", "success")
