"""Tokens, cost and latency, by task."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean, median

from symgate.report.tables import Table, table_of
from symgate.store.run import StoredRun
from symgate.text import dollars, duration

_Bill = tuple[int | None, int | None, float | None, float]
_HEAD = ("Task", "Replies", "Mean tokens in", "Mean tokens out", "Cost", "Median time", "95th")


def cost_table(run: StoredRun) -> Table:
    """A column for which no reply has a figure is left out."""
    bills: dict[str, list[_Bill]] = {task: [] for task in run.tasks}
    for task, *bill in run.store.measurements():
        bills.setdefault(task or "other requests", []).append(tuple(bill))
    rows = [_cost(name, own) for name, own in bills.items() if own]
    if len(rows) > 1:
        rows.append(_cost("all replies", [bill for own in bills.values() for bill in own]))
    return Table([c for c in table_of(_HEAD, rows).columns if {*c.cells} != {"-"}])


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
