"""The paper's figures: pass rate against level, a file a task, with a line for each run."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from model_fixtures.errors import SetupError
from symgate.gate.verdict import Status
from symgate.report._curves import Curve, check_count, curves, legend
from symgate.report._templates import render
from symgate.store.run import StoredRun
from symgate.text import counted

_OF_THE_GATE = ("threshold", Status.FAILED, Status.ERROR, "band", "whisker")
_LEGEND_WIDTH, _CAPTION_WIDTH = 52, 68
"""Lines are wrapped at this many characters."""


def figures(runs: Sequence[StoredRun]) -> dict[str, str]:
    """A task's figure shows what was measured, without thresholds or verdicts."""
    check_count(runs)
    drawn = [curve for curve in curves(runs) if any(line.dots for line in curve.lines)]
    if not drawn:
        raise SetupError(
            "A figure shows the pass rate at each level of a task, and these runs have no reply "
            "to a task with levels. Name other runs, or leave out --format svg for a page."
        )
    return {curve.task: _figure(curve, runs) for curve in drawn}


def _figure(curve: Curve, runs: Sequence[StoredRun]) -> str:
    shown = {line.style: runs[line.style] for line in curve.lines if line.dots}
    keys: list[tuple[int | str, str]] = [(style, run.title) for style, run in shown.items()]
    keys += [key for key in legend(runs, [curve]) if key[0] not in _OF_THE_GATE]
    caption = _caption(curve, list(shown.values()))
    return render(
        "figure.svg",
        curve=curve,
        keys=[(kind, wrap(words, _LEGEND_WIDTH)) for kind, words in keys],
        caption=[line for sentence in caption for line in wrap(sentence, _CAPTION_WIDTH)],
    )


def _caption(curve: Curve, runs: Sequence[StoredRun]) -> Iterator[str]:
    counts = [case.replied for run in runs for case in run.tasks[curve.task] if case.replied]
    fewest, most = min(counts), counted(max(counts), "problem")
    each = most if fewest == max(counts) else f"{fewest:,} to {most}"
    intervals = "The band is the 95% interval" if curve.banded else "Whiskers are 95% intervals"
    yield f"{each} a level. {intervals}."
    if len({run.plan.seed for run in runs}) > 1:
        yield "The runs have different seeds, and so different problems."
    for run in runs:
        if run.plan.is_search:
            crossing = run.summary.breaking_points[curve.task]
            yield f"Breaking point of {run.title}, in {curve.unit}: {crossing}."
    yield from curve.notes
