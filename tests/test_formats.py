"""What users stored with an earlier release keeps opening. Never rewrite the files in formats/."""

import json
import shutil
from pathlib import Path

import pytest

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=sorted(folder.name for folder in FORMATS.glob("[0-9]*")))
def stored(project, request):
    """A configuration, a baseline, and a red run that a cap stopped."""
    shutil.copytree(FORMATS / request.param, project.path, dirs_exist_ok=True)
    return json.loads((project.path / "run" / "summary.json").read_text())


def figures(summary):
    names = ("task", "level", "status", "asked", "correct", "wrong", "lost", "gained", "p_value")
    return [[test[name] for name in names] for test in summary["cases"] + summary["pooled"]]


def test_a_run_replays_and_reports(project, stored):
    assert figures(project.pytest("--replay=run").summary) == figures(stored)
    rows = project.symgate("report", "run", "--format", "jsonl").output.splitlines()
    assert len(rows) == stored["usage"]["requests"]
    assert project.symgate("report", "run").code == 0


def test_a_run_resumes_and_pays_only_for_the_rest(project, stored):
    assert project.pytest("--resume=run", "--max-requests=100").code == 1
    summary = json.loads((project.path / "run" / "summary.json").read_text())
    assert (summary["reason"], summary["usage"]["requests"]) == (None, 40)


def test_a_configuration_and_a_baseline_still_gate(project, stored):
    ran = project.pytest("--model=automaton", "-m", "multiplication")
    assert (ran.code, ran.summary["baseline"]) == (0, "prod")
    assert [(case["level"], case["threshold"]) for case in ran.summary["cases"]] == [
        (4, 0.5),
        (8, 0.25),
    ]


def test_the_recorded_baseline_of_the_demo_fits_the_suite(project):
    baseline = FORMATS.parents[1] / "ci" / "baselines" / "smollm2-360m.quick.json"
    ran = project.pytest("--model=automaton", "--profile=quick", f"--baseline={baseline}")
    assert (ran.code, ran.statuses["multiplication", 2]) == (0, "passed")
