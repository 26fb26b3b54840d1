"""Pass rate against the cost of a correct answer: the geometry that `shortlist.html` draws."""

from dataclasses import dataclass
from math import ceil, floor, log10

from symgate.report.shortlist import Shortlist, TableEntry
from symgate.text import dollars

WIDTH, HEIGHT = 400, 250
LEFT, RIGHT, TOP, BOTTOM = 40, 392, 10, 210
_STRIP, _GAP, _INSET = 72, 14, 24
_MOST_TICKS = 6


@dataclass(frozen=True)
class CostMark:
    style: int | None
    """The run's place in the report picks its marker. The baseline has none."""
    x: float
    y: float
    whisker: tuple[float, ...]
    partial: bool


@dataclass(frozen=True)
class CostPlot:
    marks: list[CostMark]
    baseline_y: float
    rate_ticks: list[tuple[float, int]]
    cost_ticks: list[tuple[float, str]]
    axis_end: float | None
    """There is no cost axis where nothing is priced."""
    strip_start: float | None
    """A strip beside it holds the candidates with no cost, which must not look cheap."""


def cost_plot(table: Shortlist) -> CostPlot | None:
    """There is no plot where no candidate has a pass rate."""
    shown = {n: found for n, found in enumerate(table.candidates) if found.pass_rate is not None}
    if not shown:
        return None
    old = table.baseline
    unpriced = [style for style, found in shown.items() if not found.cost_per_correct_usd]
    entries: list[TableEntry] = [*shown.values(), old]
    costs = [entry.cost_per_correct_usd for entry in entries if entry.cost_per_correct_usd]
    strip_start = RIGHT - max(_STRIP, 12 * len(unpriced)) if costs else LEFT
    axis_end = strip_start - _GAP if unpriced else RIGHT
    prices = _cost_ticks(min(costs), max(costs)) if costs else []
    ends = [end for found in shown.values() for end in found.interval or [found.pass_rate or 0]]
    rates = _rate_ticks(min(old.pass_rate, *ends), max(old.pass_rate, *ends))

    def y_of(rate: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (100 * rate - rates[0]) / (rates[-1] - rates[0]), 1)

    def x_of(cost: float) -> float:
        share = log10(cost / prices[0]) / log10(prices[-1] / prices[0])
        return round(LEFT + _INSET + share * (axis_end - LEFT - 2 * _INSET), 1)

    marks = []
    if old.cost_per_correct_usd:
        marks.append(CostMark(None, x_of(old.cost_per_correct_usd), y_of(old.pass_rate), (), False))
    for style, found in shown.items():
        if found.cost_per_correct_usd:
            x = x_of(found.cost_per_correct_usd)
        else:
            share = (unpriced.index(style) + 0.5) / len(unpriced)
            x = round(strip_start + share * (RIGHT - strip_start), 1)
        whisker = tuple(map(y_of, found.interval or ()))
        marks.append(CostMark(style, x, y_of(found.pass_rate or 0), whisker, found.partial))
    every = ceil(len(prices) / (_MOST_TICKS - 1 if unpriced else _MOST_TICKS)) or 1
    return CostPlot(
        marks=marks,
        baseline_y=y_of(old.pass_rate),
        rate_ticks=[(y_of(rate / 100), rate) for rate in rates],
        cost_ticks=[(x_of(price), dollars(price)) for price in prices[::every]],
        axis_end=axis_end if costs else None,
        strip_start=strip_start if unpriced else None,
    )


def _rate_ticks(lowest: float, highest: float) -> list[int]:
    """Find round percentages that span the rates, and ten points at least."""
    low = max(0.0, min(100 * lowest, 100 * highest - 10))
    high = max(100 * highest, low + 10)
    step = next(step for step in (2, 5, 10, 20) if (high - low) / step <= 5)
    top = min(100, ceil(high / step) * step)
    return list(range(floor(low / step) * step, top + 1, step))


def _cost_ticks(lowest: float, highest: float) -> list[float]:
    """Find round amounts for a logarithmic axis, from below the lowest to above the highest."""
    steps = (1, 2, 5) if highest < 20 * lowest else (1,)
    powers = range(floor(log10(lowest)) - 1, ceil(log10(highest)) + 2)
    amounts = [step * 10.0**power for power in powers for step in steps]
    start = max(amount for amount in amounts if amount <= lowest)
    end = min(amount for amount in amounts if amount > highest)
    return [amount for amount in amounts if start <= amount <= end]
