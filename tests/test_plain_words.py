"""What a run says, as someone reads it who has seen no docs."""

import io
import re
import textwrap
from types import SimpleNamespace

import pytest

from symgate.engine.progress import Progress
from symgate.report.progress_line import ProgressLine
from symgate.text import in_points
from tests.loopback import Wrong

SLIPPING = ("--model=automaton", "--model-option=slip=0.002")


def summary_of(ran):
    return re.search(r"^=+ symgate =+\n.*?\nFor a page to read.*?$", ran.output, re.S | re.M)[0]


@pytest.mark.slow
def test_a_green_summary_of_paper_fits_25_lines_of_80_columns(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    first = summary_of(project.pytest(*SLIPPING))
    assert "crosses 50%" in first
    assert ": above" not in first
    project.symgate("baseline", "accept")
    ran = project.pytest(*SLIPPING, "--model-option=seed=2", "--early-stop")
    green = summary_of(ran)
    assert (ran.code, "crosses 50%" in green, "cannot fail" in ran.output) == (0, False, False)
    assert sum(len(textwrap.wrap(line, 80)) or 1 for line in green.splitlines()) <= 25
    assert "x too few solved to test" in green
    assert re.search(r"\nA drop of [\d.]+ points overall would be caught at least 80% of", green)


@pytest.mark.parametrize("early_stop", ["--early-stop", "--no-early-stop"])
def test_a_better_model_is_called_better_and_an_equal_one_is_not(project, early_stop):
    project.symgate("baseline", "record", *SLIPPING, "-m", "sum_of_sequence", "--as=prod")
    gate = ("--model=automaton", "--baseline=prod", early_stop)
    ran = project.pytest(*gate)
    assert (ran.code, "PASS: better than baseline prod" in ran.output) == (0, True)
    assert "Largest drop" not in ran.output
    assert ran.summary["better"]["gain"] == pytest.approx(-ran.summary["pooled"][0]["drop"])
    assert "Better than baseline prod" in project.symgate("report", "--format=markdown").output
    equal = project.pytest(*gate, *SLIPPING, "--model-option=seed=2")
    assert ("PASS: no regression" in equal.output, equal.summary["better"]) == (True, None)


def test_with_nothing_compared_it_does_not_ask_whether_it_was_the_model(project, server):
    server.hook = lambda ask: Wrong()
    project.pytest("--model=gpt-4o", "-m", "multiplication", "--levels=4", "--samples=5")
    text = project.symgate("report", "--format=markdown").output
    assert ("Was it the model" in text, "**Why is it red?** It solved fewer" in text) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    ("drop", "words"),
    [(0.01, "1 point"), (-0.01, "-1 point"), (0.011, "1.1 points"), (0, "0 points")],
)
def test_points(drop, words):
    assert in_points(drop) == words


def test_a_log_does_not_repeat_a_line_of_progress():
    lines, out = iter(["0/20"] * 300 + ["7/20"] * 100), io.StringIO()
    shown = ProgressLine(Progress, out)
    shown.close()
    # Each wait stands for a fifth of a second.
    ticks = iter(range(400, -1, -1))
    shown._read = lambda: Progress(next(lines))
    shown._stop = SimpleNamespace(wait=lambda _: not next(ticks))
    shown._watch()
    assert out.getvalue() == "symgate: 0/20\nsymgate: 7/20\n"
