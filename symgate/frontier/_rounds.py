"""What to ask next in order to find the breaking point, and what to gate on once it is found."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import log2

from symgate.gate.crossing import Where, crossing
from symgate.gate.curve_fit import Point, fit, pooled
from symgate.tasks.task import Problem, Task

_REQUESTS_PER_DOUBLING = 2
_SMALLEST_ROUND = 10
_LARGEST_ROUND = 32
ENOUGH_TO_STOP = 30
_SPARE_LEVELS = 3
_GATE_RATES = (0.9, 0.75, 0.5, 0.3)

Supply = Callable[[int, int], Sequence[Problem]]
"""Given a level and a count, a supply gives that many problems, or all that the level has."""


def next_round(
    task: Task, points: Sequence[Point], budget_left: int, supply: Supply
) -> list[tuple[int, int]]:
    """Return levels, each with how many more problems to ask there, or [] at the search's end.

    `points` are (level, correct, asked) so far; a level may come more than once.
    """
    asked = pooled(points)
    if budget_left <= 0 or _surely_crosses_out_of_range(task, asked):
        return []
    wanted = Counter(_clamped(task, level) for level in _requests(task, asked)[:budget_left])
    return _fit_to_supply(task, wanted, {level: count for level, _, count in asked}, supply)


def gate_levels(task: Task, points: Sequence[Point]) -> list[int]:
    """Return levels on the curve's slope, where a small loss of ability costs most problems."""
    found = crossing(points)
    levels: list[float]
    if found.where is Where.ABOVE:
        levels = [found.highest / 4, found.highest / 2, found.highest]
    elif found.where is Where.BELOW:
        levels = [task.min_level, found.lowest / 2, found.lowest]
    else:
        curve = fit(pooled(points))
        levels = [min(float(f"{curve.level_at(rate):.2g}"), found.highest) for rate in _GATE_RATES]
        if len({*map(round, levels)}) == 1:  # A step, and perhaps only the side that always fails.
            below = int(curve.quantile(0.5))
            levels = [below, below + 1]
    return sorted({_clamped(task, level) for level in levels})


def _surely_crosses_out_of_range(task: Task, asked: tuple[Point, ...]) -> bool:
    if sum(count for _, _, count in asked) < ENOUGH_TO_STOP:
        return False
    if asked[0][0] > task.min_level and asked[-1][0] < task.max_level:
        return False
    found = crossing(asked)
    is_above = found.surely_above and found.highest >= task.max_level
    is_below = found.surely_below and found.lowest <= task.min_level
    return is_above or is_below


def _requests(task: Task, asked: tuple[Point, ...]) -> Sequence[float]:
    """Return a level for each request of the round. Those a short budget can spare come last."""
    if not asked:
        return [min(task.levels) * step for step in (1, 2, 4)] * _REQUESTS_PER_DOUBLING
    curve, highest = fit(asked), asked[-1][0]
    if curve.quantile(0.5) > 2 * highest and highest < task.max_level:
        # Tokens grow with the level, so the climb is in doublings, with few requests on each.
        return [highest * step for step in (2, 4, 8)] * _REQUESTS_PER_DOUBLING
    # Early rounds are small, since they are aimed badly.
    size = min(max(sum(count for _, _, count in asked) // 3, _SMALLEST_ROUND), _LARGEST_ROUND)
    # Asking on both sides of the estimate also measures the slope, which the interval needs.
    sides = [_snapped(min(curve.quantile(chance), 2 * highest)) for chance in (0.15, 0.9)]
    if round(sides[0]) == round(sides[1]):
        below = int(min(curve.quantile(0.5), 2 * highest))
        if below < 20:
            sides = [below, below + 1]
    return sides * (size // 2)


def _snapped(level: float) -> float:
    """Round to one of eight levels in each doubling, so that rounds share their cases."""
    return 2 ** (round(8 * log2(level)) / 8)


def _clamped(task: Task, level: float) -> int:
    return min(max(round(level), task.min_level), task.max_level)


def _fit_to_supply(
    task: Task, wanted: Counter[int], asked: dict[int, int], supply: Supply
) -> list[tuple[int, int]]:
    """Move requests up from a level that has run out of distinct problems."""
    granted: Counter[int] = Counter()
    for first, count in sorted(wanted.items()):
        for level in range(first, min(first + _SPARE_LEVELS, task.max_level) + 1):
            used = asked.get(level, 0) + granted[level]
            room = max(0, len(supply(level, used + count)) - used)
            granted[level] += room
            count -= room
            if not count:
                break
    return sorted((level, count) for level, count in granted.items() if count)
