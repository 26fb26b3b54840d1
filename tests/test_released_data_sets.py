"""The documented commands, in a team's repository that the second release (40bfc8c) set up.

formats/team2/ is what that release left: a baseline with signs and a grouped data set that has
copied rows, an own grader and client, runs in several states, six nights, and a script that calls
`symgate.run`. formats/team2.json names the runs. Never rewrite either.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests import tickets
from tests.test_formats import FORMATS

RUNS = json.loads((FORMATS / "team2.json").read_text())["runs"]
GATE = ["--model", "prod", "--baseline", "prod"]


def model(misses=range(0)):
    """The baseline's model misses every twentieth ticket."""
    return tickets.model(lambda number: number % 20 == 19 or number in misses)


@pytest.fixture
def team(project, server):
    shutil.rmtree(project.path / "tests_symbolic")
    for name in ("conftest.py", "tox.ini"):
        (project.path / name).unlink()
    shutil.copytree(FORMATS / "team2", project.path, dirs_exist_ok=True)
    server.hook = model()
    return project


def folder(name):
    return Path("reports", "runs", RUNS[name])


def summary(name, root=Path()):
    return json.loads((root / folder(name) / "summary.json").read_text())


def as_released(name):
    return summary(name, FORMATS / "team2")


def figures(found):
    names = ("task", "level", "status", "asked", "correct", "wrong", "lost", "gained", "p_value")
    tests = [[test[name] for name in names] for test in found["cases"] + found["pooled"]]
    return tests, [(sign["sign"], sign["status"]) for sign in found["signs"][:5]]


def test_the_baseline_gates_with_its_signs(team, server):
    ran = team.pytest(*GATE)
    assert (ran.code, ran.summary["differences"]) == (0, [])
    assert figures(ran.summary) == figures(as_released("finished"))
    assert "was graded by version 2 of the grader" in ran.output
    server.hook, server.served_model = model(range(16)), "gpt-4o-2027-01-01"
    ran = team.pytest(*GATE, "--early-stop")
    assert (ran.code, ran.case("tickets", "billing")["lost"]) == (1, 16)
    assert [change["sign"] for change in ran.summary["changes"]] == ["served_model"]


@pytest.mark.parametrize(("name", "code"), [("finished", 0), ("red", 1), ("no tools", 0)])
def test_a_replay_gives_the_stored_verdict(team, server, name, code):
    ran = team.pytest(f"--replay={RUNS[name]}")
    assert (ran.code, server.log) == (code, [])
    assert figures(ran.summary) == figures(as_released(name))


@pytest.mark.parametrize(("name", "code"), [("finished", 0), ("red", 1), ("hourly", 0)])
def test_a_comparison_gives_the_stored_verdict(team, name, code):
    assert team.symgate("compare", "prod", RUNS[name], "-o", "again.json").code == code
    assert figures(json.loads(Path("again.json").read_text())) == figures(as_released(name))


def test_a_half_finished_run_resumes_and_pays_only_for_the_rest(team, server):
    assert team.pytest(f"--resume={folder('capped')}", "--max-requests=113").code == 0
    assert len(server.log) == 90 - 50
    assert figures(summary("capped")) == figures(as_released("finished"))


def test_a_half_finished_run_of_the_own_client_resumes(team):
    assert team.pytest(f"--resume={folder('own client')}", "--max-requests=85").code == 0
    assert summary("own client")["usage"]["requests"] == 60


def test_a_half_finished_fit_resumes_to_a_baseline(team):
    resume = f"--resume={folder('fitting')}"
    ran = team.symgate("baseline", "record", resume, "--max-requests=129", "--as=fitted")
    assert ran.code == 0, ran.output
    written = json.loads(Path("ci/baselines/fitted.json").read_text())
    assert written["suite"]["fitted"] == ["multiplication"]


def test_a_set_that_is_recorded_again_leaves_the_older_cases_gating(team):
    assert team.symgate("baseline", "record", "-m", "tickets", "--as=prod").code == 0
    assert figures(team.pytest(*GATE).summary) == figures(as_released("finished"))


def test_every_run_is_listed_reported_and_shown_and_reading_changes_no_store(team):
    listed = team.symgate("runs").output
    for name, run in RUNS.items():
        assert run in listed
        for form in ("html", "markdown", "csv"):
            assert team.symgate("report", run, "--format", form).code == 0
        store = folder(name) / "run.sqlite"
        assert store.read_bytes() == (FORMATS / "team2" / store).read_bytes()
    shown = team.symgate("show", RUNS["red"], "tickets[billing]", "T5").output
    assert f"Baseline prod, in run {RUNS['recorded']}: correct" in shown
    table = team.symgate("compare", "prod", RUNS["finished"], RUNS["red"], "--format=json").output
    found = json.loads(table)
    assert [each["standing"] for each in found["candidates"]] == ["unclear", "worse"]
    assert found["problems"] == 30 + 60


def test_the_nights_keep_their_drop_and_a_newer_grader_starts_a_series(team, server):
    def history():
        named = ("--nights", "reports/runs/nights.jsonl", "--format=json")
        return json.loads(team.symgate("history", *named).output)

    before = history()
    assert before["began"]["run"] == before["nights"][3]["run"]
    server.hook = model(range(16))
    assert team.symgate("nightly", *GATE, "--max-cost=5", "--no-allure").code == 1
    after = history()
    (older,) = after["other_series"]
    assert (len(after["nights"]), len(older["nights"])) == (1, 6)
    assert older["began"]["run"] == before["began"]["run"]


def test_the_script_that_calls_symgate_run_works(team):
    for up_to, code, printed in ((100, 0, "pass 0 0"), (40, 1, "fail 20 21")):
        ran = team.pytester.run(sys.executable, "gate.py", str(up_to))
        assert (ran.ret, ran.outlines) == (code, [printed])
