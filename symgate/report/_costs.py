"""Tokens, cost and latency, by task."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median

from symgate.store.run import StoredRun

_Bill = tuple[int | None, int | None, float | None, float]


@dataclass(frozen=True)
class Cost:
    name: str
    replies: int
    input_tokens: float | None
    output_tokens: float | None
    """These two are means. Like the cost, they are None where no reply says."""
    usd: float | None
    median_seconds: float
    slow_seconds: float
    """This is the 95th percentile."""


def costs(run: StoredRun) -> list[Cost]:
    bills: dict[str, list[_Bill]] = {task: [] for task in run.tasks}
    for task, *bill in run.store.measurements():
        bills.setdefault(task or "other tests", []).append(tuple(bill))
    rows = [_cost(name, own) for name, own in bills.items() if own]
    if len(rows) > 1:
        rows.append(_cost("all replies", [bill for own in bills.values() for bill in own]))
    return rows


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "< 1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def typical_and_slow(seconds: Sequence[float]) -> tuple[float, float]:
    """Return the median and the 95th percentile."""
    return median(seconds), sorted(seconds)[ceil(0.95 * len(seconds)) - 1]


def _cost(name: str, bills: Sequence[_Bill]) -> Cost:
    read, written, usd, seconds = (
        sorted(value for value in column if value is not None)
        for column in zip(*bills, strict=True)
    )
    return Cost(
        name,
        len(bills),
        sum(read) / len(read) if read else None,
        sum(written) / len(written) if written else None,
        sum(usd) if usd else None,
        *typical_and_slow(seconds),
    )
