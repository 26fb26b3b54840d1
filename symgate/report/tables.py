"""The one view of each table. The terminal, Markdown and the page only format these."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from statistics import fmean, median
from typing import NamedTuple

from symgate.gate.evidence import Cause
from symgate.report.misses import problem_name, what_came
from symgate.report.words import p_text, rate_text, rate_words, score_words, status_words
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.store.summary import Part, Result, Summary
from symgate.text import dollars, duration, one_line, percent, points, rate_or_dash

MARKS = {"passed": "", "failed": "F", "xfailed": "x", "error": "E"}
"""Where there is no room for words, a letter beside a rate gives its test's status."""
_MOST_PARTS = 12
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
    tests = [t for t in (*summary.cases, *summary.pooled) if t.task == name and not t.same_as]
    # The pooled test leaves out a group of which the baseline has no row.
    pool = "compared groups" if len({test.lost is None for test in tests}) > 1 else "all groups"
    columns = [
        Column(name, [str(test.level or pool) for test in tests], is_text=True),
        Column("rows", [f"{test.rows or test.problems:,}" for test in tests]),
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
            Column(
                "rows compared",
                [f"{(own.rows or own.problems) if own else 0:,}" for own in compared],
            ),
            before,
            Column("now", [rate_words(own) if own else "-" for own in compared], is_judged=True),
        ]
    if any(test.compared.is_scored for test in tests):
        if any(compared):
            columns.append(
                Column("baseline score", [rate_or_dash(t.baseline_score) for t in tests])
            )
        columns.append(Column("mean score", [score_words(test.compared) for test in tests]))
    return Table([*columns, *_details(tests)], tests)


def data_set_table(tests: Sequence[Result]) -> Table:
    """Beside a baseline, the figures are those of the rows that were compared with it."""
    lines = Counter(test.task for test in tests)
    names = [f"{t.task}: {t.level}" if lines[t.task] > 1 else str(t.task) for t in tests]
    rates = [test.compared for test in tests]
    rows = [
        f"{own.rows or own.problems:,}" + (f" of {t.rows or t.problems:,}" if t.paired else "")
        for own, t in zip(rates, tests, strict=True)
    ]
    columns = [
        Column("Data set", names, is_text=True),
        Column("Rows", rows),
        Column("Baseline", [rate_or_dash(test.baseline_rate) for test in tests]),
        Column("Pass rate", [*map(rate_words, rates)], is_judged=True),
    ]
    if any(own.is_scored for own in rates):
        columns.append(Column("Baseline score", [rate_or_dash(t.baseline_score) for t in tests]))
        columns.append(Column("Mean score", [*map(score_words, rates)]))
    changes = ["-" if t.lost is None else f"{t.lost} lost, {t.gained} gained" for t in tests]
    columns.append(Column("Change", changes))
    return Table([c for c in columns if c.is_text or {*c.cells} != {"-"}], tests)


def part_table(summary: Summary, task: str) -> Table | None:
    """The parts that have fallen most come first, or with no baseline the lowest."""

    def fall(part: Part) -> float:
        return (1 if part.baseline_score is None else part.baseline_score) - (part.score or 0)

    parts = sorted((part for part in summary.parts if part.task == task), key=fall, reverse=True)
    if not parts:
        return None
    shown = f", {_MOST_PARTS} of {len(parts)}" if parts[_MOST_PARTS:] else ""
    rows = [
        [one_line(part.name, 40), rate_or_dash(part.baseline_score), rate_or_dash(part.score)]
        for part in parts[:_MOST_PARTS]
    ]
    table = table_of([f"parts of {task}{shown}", "baseline score", "mean score"], rows)
    return Table([column for column in table.columns if {*column.cells} != {"-"}])


def broken_table(rows: Sequence[AskedProblem]) -> Table:
    cells = [
        [
            f"{row.case.task} {problem_name(row)}",
            one_line(row.prompt.user, 200),
            one_line(row.answer, 140),
            one_line(row.reply.text if row.reply else "", 200) or what_came(row),
            one_line(row.before or "", 200),
            one_line(row.reason or "", 200),
        ]
        for row in rows
    ]
    head = ["Broken row", "Question", "Expected", "Reply", "The baseline's reply", "The judge says"]
    return Table([c for c in table_of(head, cells, text_columns=len(head)).columns if any(c.cells)])


def failure_table(tests: Sequence[Result]) -> Table:
    bars = {"baseline" if test.cause is Cause.REGRESSION else "threshold" for test in tests}
    return Table(
        [
            Column("Failed test", [str(test.scope) for test in tests], is_text=True),
            Column("Cause", [*map(_cause, tests)], is_text=True),
            Column(" or ".join(sorted(bars)).capitalize(), [percent(t.bar) for t in tests]),
            Column("Now", [rate_text(test.reached, test.partial) for test in tests]),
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


def _cause(test: Result) -> str:
    is_of_scores = test.cause is Cause.REGRESSION and test.compared.is_scored
    return status_words(test) + (", in mean score" if is_of_scores else "")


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
    times = map(duration, typical_and_slow(seconds)) if any(seconds) else ("-", "-")
    return [name, f"{len(bills):,}", *tokens, dollars(sum(usd)) if usd else "-", *times]
