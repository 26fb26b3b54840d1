"""Pass rate against level: the geometry of a task's chart. `curve.svg` draws it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import log

from model_fixtures.errors import SetupError
from symgate.capacity import memorised_level
from symgate.gate.crossing import Crossing, Where
from symgate.gate.verdict import Status
from symgate.report.shortlist import MOST_RUNS
from symgate.report.words import chomsky_class, rate_words, status_words
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import one_line, percent

WIDTH, HEIGHT = 360, 236
LEFT, RIGHT, TOP, BOTTOM = 38, 352, 20, 196
COLOURS = ("#0b62c4", "#c85200", "#00805f", "#b0478f", "#6a4bc4", "#8a6d00", "#0083a3", "#3d4450")
_INSET, _TICK_GAP, _DIGIT_WIDTH, _DODGE = 16, 7, 6.5, 10

_Scale = Callable[[float], float]


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    high: float
    low: float
    partial: bool
    status: Status
    words: str


@dataclass(frozen=True)
class CurveLine:
    style: int
    """The run's place in the report picks its colour, marker and dashes."""
    dots: list[Dot]
    joined: bool
    """A search asks too few problems a level for the zigzag between them to mean anything."""
    crossing: tuple[float, float, float] | None
    """The pass rate crosses 50% at the middle x, and the other two bound its interval."""


@dataclass(frozen=True)
class Tick:
    x: float
    level: int
    labelled: bool
    trained: bool


@dataclass(frozen=True)
class Curve:
    task: str
    unit: str
    chomsky_class: str | None
    ticks: list[Tick]
    lines: list[CurveLine]
    banded: bool
    """Intervals are a band where one line has the chart to itself, and otherwise whiskers."""
    baseline: list[tuple[float, float]]
    thresholds: list[tuple[float, float, float]]
    """Each threshold runs from one x to another, at a y."""
    bounds: list[float]
    unanswered: list[float]
    notes: list[str]


def y_of(rate: float) -> float:
    return round(BOTTOM - rate * (BOTTOM - TOP), 1)


def check_count(runs: Sequence[StoredRun]) -> None:
    if len(runs) > MOST_RUNS:
        raise SetupError(
            f"A chart can tell {MOST_RUNS} runs apart, not {len(runs)}. Name fewer, or use "
            "`symgate report --format csv`."
        )


def breaking_point(run: StoredRun, task: str) -> Crossing | None:
    """A breaking point is shown in a search, and where a run with no baseline has found one."""
    found = run.summary.breaking_points.get(task)
    informs = found and found.where is Where.WITHIN and run.plan.baseline is None
    return found if informs or run.plan.is_search else None


def curves(runs: Sequence[StoredRun]) -> list[Curve]:
    return [_curve(task, runs) for task in dict.fromkeys(t for run in runs for t in run.curves)]


def _first_with_baseline(runs: Sequence[StoredRun]) -> StoredRun | None:
    return next((run for run in runs if run.plan.baseline), None)


def legend(runs: Sequence[StoredRun], drawn: Sequence[Curve]) -> Iterator[tuple[str, str]]:
    """Give the kind and the meaning of each mark in use, other than the runs' own lines."""
    dots = [dot for curve in drawn for line in curve.lines for dot in line.dots]
    run = _first_with_baseline(runs)
    if run and run.plan.baseline and any(curve.baseline for curve in drawn):
        name = one_line(f"{run.summary.baseline}: {run.plan.baseline.model.title}", 120)
        yield "baseline", f"baseline {name}"
    used = {
        ("band", "95% interval"): dots and any(curve.banded for curve in drawn),
        ("whisker", "95% interval"): any(not c.banded and li.dots for c in drawn for li in c.lines),
        ("threshold", "threshold"): any(curve.thresholds for curve in drawn),
        ("failed", "failed"): any(dot.status is Status.FAILED for dot in dots),
        ("error", "no verdict"): any(curve.unanswered for curve in drawn)
        or any(dot.status is Status.ERROR for dot in dots),
        ("partial", "partial: from only some of the problems"): any(dot.partial for dot in dots),
        ("crossing", "breaking point"): any(line.crossing for c in drawn for line in c.lines),
        ("bound", "capacity bound"): any(curve.bounds for curve in drawn),
        ("trained", "trained level; the others are unseen"): any(
            tick.trained for curve in drawn for tick in curve.ticks
        ),
    }
    yield from (key for key, shown in used.items() if shown)


def _curve(task: str, runs: Sequence[StoredRun]) -> Curve:
    having = {style: run for style, run in enumerate(runs) if task in run.curves}
    lead = next(iter(having.values()))
    cases = [case for run in having.values() for case in run.tasks[task]]
    levels = sorted({_level(case) for case in cases})
    x_of = _scale(levels[0], levels[-1])
    trained = {level for run in having.values() for level in run.trained_levels(task)}
    # Lines are set a little apart, so that equal rates and their whiskers hide nothing.
    step = min(4, _DODGE / max(1, len(having) - 1))
    lines = [
        _line(style, run, task, x_of, step * (place - (len(having) - 1) / 2))
        for place, (style, run) in enumerate(having.items())
    ]
    if len(lines) > 1:  # Several bars at 50% would run together, and look like one more line.
        lines = [replace(line, crossing=None) for line in lines]
    compared = _first_with_baseline(runs)
    bounds, notes = _capacity(task, list(having.values()), levels, x_of)
    return Curve(
        task=task,
        unit=lead.plan.tasks[task].unit,
        chomsky_class=chomsky_class(lead, task),
        ticks=_ticks(levels, x_of, trained),
        lines=lines,
        banded=len(runs) == 1 and len(lines[0].dots) > 1 and not lead.plan.is_search,
        baseline=[
            (x_of(_level(case)), y_of(case.baseline_rate))
            for case in (compared.curves.get(task, []) if compared else [])
            if case.baseline_rate is not None
        ],
        thresholds=_thresholds(cases, levels, x_of),
        bounds=bounds,
        unanswered=sorted(
            {x_of(_level(c)) for c in cases if c.pass_rate is None and c.status is Status.ERROR}
        ),
        notes=notes,
    )


def _level(case: Result) -> int:
    return int(case.level or 0)


def _scale(lowest: int, highest: int) -> _Scale:
    """The scale is logarithmic, as levels grow by factors."""
    start, width = LEFT + _INSET, RIGHT - LEFT - 2 * _INSET
    span = log(highest + 0.5) - log(lowest + 0.5)

    def x_of(level: float) -> float:
        share = (log(level + 0.5) - log(lowest + 0.5)) / span if span else 0.5
        return round(start + share * width, 1)

    return x_of


def _ticks(levels: list[int], x_of: _Scale, trained: set[int]) -> list[Tick]:
    def half(level: int) -> float:
        return (len(str(level)) * _DIGIT_WIDTH + _TICK_GAP) / 2

    ticks, free, last = [], 0.0, x_of(levels[-1]) - half(levels[-1])
    for level in levels:
        x = x_of(level)
        labelled = level == levels[-1] or (x - half(level) >= free and x + half(level) <= last)
        free = x + half(level) if labelled else free
        ticks.append(Tick(x, level, labelled, level in trained))
    return ticks


def _line(style: int, run: StoredRun, task: str, x_of: _Scale, shift: float) -> CurveLine:
    dots = [
        Dot(
            round(x_of(_level(case)) + shift, 1),
            y_of(case.pass_rate),
            y_of(case.interval[1]),
            y_of(case.interval[0]),
            case.partial,
            case.status,
            f"{case.scope}: {rate_words(case)} of {case.replied} "
            f"({' to '.join(map(percent, case.interval))}), {status_words(case)}",
        )
        for case in run.tasks[task]
        if case.pass_rate is not None and case.interval is not None
    ]
    found, crossing = breaking_point(run, task), None
    if found is not None and found.level is not None:
        low, high = found.low or found.lowest, found.high or found.highest
        crossing = x_of(low), x_of(found.level), x_of(high)
    return CurveLine(style, dots, not run.plan.is_search, crossing)


def _thresholds(
    cases: list[Result], levels: list[int], x_of: _Scale
) -> list[tuple[float, float, float]]:
    """A threshold holds halfway to the next level. Equal neighbours join, so dashes run on."""
    xs = [x_of(level) for level in levels]
    edges = [LEFT, *(round((a + b) / 2, 1) for a, b in pairwise(xs)), RIGHT]
    bars = {(c.threshold, levels.index(_level(c))) for c in cases if c.threshold}
    stretches: list[tuple[float, float, float]] = []
    for threshold, place in sorted(bars):
        start, y = edges[place], y_of(threshold)
        if stretches and stretches[-1][1:] == (start, y):
            start = stretches.pop()[0]
        stretches.append((start, edges[place + 1], y))
    return stretches


def _capacity(
    task: str, runs: list[StoredRun], levels: list[int], x_of: _Scale
) -> tuple[list[float], list[str]]:
    """A bound is shown on request, or where it lies among the levels of a run with no baseline."""
    bounds, notes = [], []
    for size in dict.fromkeys(run.record.parameters for run in runs):
        if not size or (level := memorised_level(task, size)) is None:
            continue
        own = [run for run in runs if run.record.parameters == size]
        within = levels[0] <= level <= levels[-1]
        is_asked_for = any("parameters" in run.plan.flags.model_option for run in own)
        if not (is_asked_for or (within and any(not run.plan.baseline for run in own))):
            continue
        whose = f" ({', '.join(run.title for run in own)})" if len(own) < len(runs) else ""
        place = ""
        if within:
            bounds.append(x_of(level))
        else:
            place = f", off the chart to the {'left' if level < levels[0] else 'right'}"
        notes.append(
            f"{size_words(size)} parameters{whose} could memorise up to {level:,} "
            f"{own[0].plan.tasks[task].unit}{place}."
        )
    return bounds, notes


def size_words(parameters: float) -> str:
    for power, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")):
        if parameters >= power * 0.9995:
            return f"{parameters / power:.3g}{letter}"
    return f"{parameters:.0f}"
