"""The posterior of the level at which a falling pass rate is one half.

Every candidate curve passes through 50% at that level. Slope and shape are unknown, and are
averaged over, so that the interval carries the doubt about them too.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from math import exp, log

Point = tuple[int, int, int]
"""A point holds a level, how many of its problems were solved, and how many were asked."""

# At 1, every symbol carries the same risk. At 64, the curve is a step.
_SLOPES = (0.4, 0.6, 0.85, 1.2, 1.7, 2.5, 4.0, 7.0, 16.0, 64.0)
# Floor and ceiling: a clean fall, one to a guessing floor, one from less than perfect.
_LIMITS = ((0.002, 0.998), (0.1, 0.998), (0.02, 0.9))
_DECAYS = tuple((low, high - low, log((0.5 - low) / (high - low))) for low, high in _LIMITS)
_SHAPES = len(_DECAYS) + 1
# Before any reply, the crossing may lie up to e^3 (20) times beyond the levels asked.
_MARGINS = (0.15, 0.5, 1.2, 3.0)
_REFINEMENTS = 4
_SPLITS = 7


@dataclass(frozen=True)
class Fit:
    log_levels: tuple[float, ...]
    cumulative: tuple[float, ...]
    """Each is the chance that the crossing lies below that one of `log_levels`."""
    slope: float

    def quantile(self, chance: float) -> float:
        after = bisect_left(self.cumulative, chance)
        start, end = self.cumulative[after - 1 : after + 1]
        left, right = self.log_levels[after - 1 : after + 1]
        return exp(left + (right - left) * (chance - start) / (end - start))

    @property
    def estimate(self) -> float:
        """Return the level of least expected squared relative error, for a log-normal posterior.

        That is a little under the median: twice the true level is off by 100%, and half by 50%.
        """
        spread = log(self.quantile(0.84) / self.quantile(0.16)) / 2
        return max(self.quantile(0.5) * exp(-1.5 * spread**2), self.quantile(0.4))

    def level_at(self, rate: float) -> float:
        """Return roughly where the pass rate is `rate`."""
        return self.quantile(0.5) * exp(log(log(rate) / log(0.5)) / self.slope)


def pooled(points: Iterable[Point]) -> tuple[Point, ...]:
    """Return one point for each level that was asked, in rising order."""
    totals: dict[int, tuple[int, int]] = {}
    for level, correct, asked in points:
        if level < 1 or not 0 <= correct <= asked:
            raise ValueError(
                f"{correct} correct of {asked} at level {level} is impossible: "
                "give (level, correct, asked), with levels from 1."
            )
        if asked:
            earlier_correct, earlier_asked = totals.get(level, (0, 0))
            totals[level] = earlier_correct + correct, earlier_asked + asked
    return tuple((level, *counts) for level, counts in sorted(totals.items()))


@lru_cache(maxsize=32)  # A search asks several questions of each round's counts.
def fit(points: tuple[Point, ...]) -> Fit:
    """`points` must be pooled, and there must be at least one."""
    counts = [(log(level), correct, asked - correct) for level, correct, asked in points]
    perfect = sum(n * log(n / (hit + miss)) for _, hit, miss in counts for n in (hit, miss) if n)
    asked = [place for place, _, _ in counts]
    fresh = [
        *asked,
        *((left + right) / 2 for left, right in pairwise(asked)),
        *(asked[0] - margin for margin in _MARGINS),
        *(asked[-1] + margin for margin in _MARGINS),
    ]
    scores: dict[float, list[float]] = {}
    for _ in range(_REFINEMENTS + 1):
        scores |= {place: _log_likelihoods(counts, place) for place in fresh}
        best = max(map(max, scores.values()))
        # Where no curve fits, as on ragged rates, the replies count for that much less.
        dispersion = max(1.0, 2 * (perfect - best) / max(1, len(counts) - 2))
        weights = {
            place: [exp((score - best) / dispersion) for score in scores[place]]
            for place in sorted(scores)
        }
        cells = list(pairwise((place, sum(row)) for place, row in weights.items()))
        masses = [(right - left) * (a + b) for (left, a), (right, b) in cells]
        # Halving the cells where the density changes most finds a narrow peak in few tries.
        errors = sorted(((x - w) * abs(a - b), (w + x) / 2) for (w, a), (x, b) in cells)
        fresh = [middle for _, middle in errors[-_SPLITS:]]
    total = sum(masses)
    cumulative = tuple(mass / total for mass in accumulate(masses, initial=0.0))
    return Fit(tuple(weights), cumulative, _mean_slope(weights))


def _log_likelihoods(counts: list[tuple[float, int, int]], crossing: float) -> list[float]:
    """Return one for each slope and shape."""
    scores = []
    for slope in _SLOPES:
        loads = [
            (exp(min(slope * (place - crossing), 30.0)), hit, miss) for place, hit, miss in counts
        ]
        for floor, span, decay in _DECAYS:
            score = 0.0
            for load, hit, miss in loads:
                rate = floor + span * exp(decay * load)
                score += hit * log(rate) + miss * log(1 - rate)
            scores.append(score)
        # The logistic shape has the long tail that those lack; 1.4 gives it their slope at 50%.
        score = 0.0
        for load, hit, miss in loads:
            rate = 0.002 + 0.996 / (1 + load**1.4)
            score += hit * log(rate) + miss * log(1 - rate)
        scores.append(score)
    return scores


def _mean_slope(weights: dict[float, list[float]]) -> float:
    total = moment = 0.0
    for (left, lefts), (right, rights) in pairwise(weights.items()):
        for index, slope in enumerate(_SLOPES):
            shapes = slice(index * _SHAPES, (index + 1) * _SHAPES)
            mass = (right - left) * (sum(lefts[shapes]) + sum(rights[shapes]))
            total += mass
            moment += mass * log(slope)
    return exp(moment / total)
