"""A short pass through each dependency, which `make test-oldest` runs on their lowest versions."""

import pytest

from tests.loopback import Say, Wrong
from tests.tickets import SETTINGS, model, row, write

pytestmark = pytest.mark.slow
SMALL = ("-m", "multiplication", "--levels=4", "--samples=20")


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
def test_a_regression_is_found_and_reported(project, server, name):
    flags = (f"--model={name}", *SMALL, "--max-cost=5")
    assert project.symgate("baseline", "record", *flags).code == 0
    server.hook = lambda ask: Wrong()
    ran = project.symgate("run", *flags, "-n2", "--model-option=stream=true")
    assert (ran.code, ran.summary["usage"]["cost_usd"] > 0) == (1, True), ran.output
    assert list(ran.folder.glob("allure-results/*-result.json"))
    for form in ("html", "markdown", "svg", "csv"):
        assert project.symgate("report", f"--format={form}").code == 0
    assert project.symgate("history", "--format=html").code == 0


def test_a_data_set_is_graded_in_a_batch(project, server):
    write(project, map(row, range(3)), settings=SETTINGS + 'grader = "regex"\n')
    server.hook = lambda ask: Say(model()(ask).lower())
    ran = project.pytest("--model=gpt-4o", "-m", "tickets", "--batch")
    assert (ran.code, ran.summary["overall"]["correct"]) == (0, 3), ran.output


def test_the_opt_in_tests_run(project):
    flags = ("--model=automaton", "-k", "multiplication", "--levels=2", "--budget=9")
    ran = project.pytest(*flags, "--samples=5", "-m", "falsify or latency or consistency")
    assert (ran.code, len(ran.summary["other_tests"])) == (0, 4), ran.output


@pytest.mark.parametrize(
    "words", ["rnu", "report --format=pdf", "plan --samples=many", "run --model=nobody:x"]
)
def test_a_usage_error_is_no_regression(project, words):
    ran = project.symgate(*words.split())
    assert (ran.code, "Traceback" in ran.output) == (4, False), ran.output
