"""The one view of each table. The terminal, Markdown and the page only format these."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean, median
from typing import NamedTuple

from symgate.gate.evidence import Cause
from symgate.report.words import judged_rate, p_text, rate_words, status_words
from symgate.store.run import StoredRun
from symgate.store.summary import Result, Summary
from symgate.text import dollars, duration, percent, points, rate_or_dash

MARKS = {"passed": "", "failed": "F", "xfailed": "x", "error": "E"}
"""Where there is no room for words, a letter beside a rate gives its test's status."""
_Bill = tuple[int | None, int | None, float | None, float]
_COST_HEAD = ("Task", "Replies", "Mean tokens in", "Mean tokens out", "Cost", "Median time", "95th")


class Column(NamedTuple):
    title: str
    cells: Sequence[str]
    is_text: bool = False
    """Its cells hold words, perhaps a user's or a model's. Other columns hold figures."""
    is_judged: bool = False
    """Its cells are the rates that the rows' tests judged."""
    is_detail: bool = False
    """Only the page has room for it."""
    tones: Sequence[str] = ()
    """Each cell may name a status, whose colour suits it."""


class Table(NamedTuple):
    columns: Sequence[Column]
    tests: Sequence[Result] = ()
    """Each row has one, in a table of the gate's tests."""

    @property
    def in_brief(self) -> list[Column]:
        return [column for column in self.columns if not column.is_detail]


def level_table(run: StoredRun, task: str) -> Table:
    tests = [*run.tasks[task], *(test for test in run.summary.pooled if test.task == task)]
    columns = [Column(task, [str(test.level or "all") for test in tests], is_text=True)]
    if run.summary.baseline:
        columns.append(Column("baseline", [rate_or_dash(test.baseline_rate) for test in tests]))
    columns.append(Column("pass rate", [*map(rate_words, tests)], is_judged=True))
    if any(test.threshold for test in tests):
        columns.append(Column("threshold", [rate_or_dash(test.threshold) for test in tests]))
    if run.record.training:
        seen = [
            "trained" if t.level in run.trained_levels(task) else "unseen" for t in run.tasks[task]
        ]
        columns.append(Column("tuning", [*seen, "-"][: len(tests)]))
    columns.append(Column("replies", [f"{test.replied:,}" for test in tests], is_detail=True))
    return Table([*columns, *_details(tests)], tests)


def group_table(summary: Summary, name: str) -> Table:
    tests = [test for test in summary.tests if test.task == name and not test.same_as]
    # The pooled test leaves out a group of which the baseline has no row.
    pool = "compared groups" if len({test.lost is None for test in tests}) > 1 else "all groups"
    columns = [
        Column(name, [str(test.level or pool) for test in tests], is_text=True),
        Column("rows", [f"{test.problems:,}" for test in tests]),
    ]
    rates = Column("pass rate", [*map(rate_words, tests)], is_judged=True)
    before = Column("baseline", [rate_or_dash(test.baseline_rate) for test in tests])
    compared = [None if test.lost is None else test.compared for test in tests]
    if not any(compared):
        columns.append(rates)
    elif compared == tests:
        columns += [before, rates]
    else:
        columns += [
            rates._replace(is_judged=False),
            Column("rows compared", [f"{own.problems if own else 0:,}" for own in compared]),
            before,
            Column("now", [rate_words(own) if own else "-" for own in compared], is_judged=True),
        ]
    return Table([*columns, *_details(tests)], tests)


def failure_table(tests: Sequence[Result]) -> Table:
    bars = {"baseline" if test.cause is Cause.REGRESSION else "threshold" for test in tests}
    return Table(
        [
            Column("Failed test", [str(test.scope) for test in tests], is_text=True),
            Column("Cause", [*map(status_words, tests)], is_text=True),
            Column(" or ".join(sorted(bars)).capitalize(), [percent(t.bar) for t in tests]),
            Column("Now", [rate_words(judged_rate(test)) for test in tests]),
            Column("Points down (95% interval)", [*map(_points_down, tests)]),
            Column("Problems", [*map(_evidence, tests)]),
        ],
        tests,
    )


def table_of(head: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> Table:
    return Table(
        [
            Column(title, [row[place] for row in rows], is_text=place < text_columns)
            for place, title in enumerate(head)
        ]
    )


def _details(tests: Sequence[Result]) -> list[Column]:
    intervals = [" to ".join(map(percent, test.compared.interval or ())) or "-" for test in tests]
    results = [status_words(test, explained=False) for test in tests]
    return [
        Column("95% interval", intervals, is_detail=True),
        Column("result", results, is_detail=True),
    ]


def _points_down(test: Result) -> str:
    if test.cause is Cause.REGRESSION and test.drop_interval:
        return f"{points(test.shortfall)} ({' to '.join(map(points, test.drop_interval))})"
    return points(test.shortfall)


def _evidence(test: Result) -> str:
    if test.cause is Cause.REGRESSION:
        return f"{test.lost} lost, {test.gained} gained; {p_text(test.p_value or 0)}"
    return f"{test.correct} of {test.replied} correct"


def cost_table(run: StoredRun) -> Table:
    """Give tokens, cost and latency by task. A column with no figure in it is left out."""
    bills: dict[str, list[_Bill]] = {task: [] for task in run.tasks}
    for task, *bill in run.store.measurements():
        bills.setdefault(task or "other requests", []).append(tuple(bill))
    rows = [_cost(name, own) for name, own in bills.items() if own]
    if len(rows) > 1:
        rows.append(_cost("all replies", [bill for own in bills.values() for bill in own]))
    return Table([c for c in table_of(_COST_HEAD, rows).columns if {*c.cells} != {"-"}])


def typical_and_slow(seconds: Sequence[float]) -> tuple[float, float]:
    """Return the median and the 95th percentile."""
    return median(seconds), sorted(seconds)[ceil(0.95 * len(seconds)) - 1]


def _cost(name: str, bills: Sequence[_Bill]) -> list[str]:
    read, written, usd, seconds = (
        [value for value in column if value is not None] for column in zip(*bills, strict=True)
    )
    tokens = (f"{fmean(counts):,.0f}" if counts else "-" for counts in (read, written))
    times = map(duration, typical_and_slow(seconds))
    return [name, f"{len(bills):,}", *tokens, dollars(sum(usd)) if usd else "-", *times]
