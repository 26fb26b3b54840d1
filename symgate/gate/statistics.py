"""The sign test and its form for scores, intervals, and the forecast behind early stopping."""

import cmath
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from math import ceil, comb, exp, gcd, lgamma, log, pi, prod, sqrt
from statistics import NormalDist
from typing import NamedTuple

_NORMAL = NormalDist()
_Z95 = _NORMAL.inv_cdf(0.975)
_MOST_EXACT_TOSSES = 1000
"""Whole numbers grow slow beyond this, and logarithms are right to nine digits."""
_MOST_SIZES = 100
_BEYOND_DOUBT = 8
"""From this many standard deviations on, a bound on the chance serves as well as the chance."""


@lru_cache(maxsize=1 << 14)
def sign_test(lost: int, gained: int) -> float:
    """Return the exact chance of at least `lost` heads in `lost + gained` fair tosses."""
    if lost == 0:
        return 1.0
    if lost <= gained:
        return 1 - sign_test(gained + 1, lost - 1)
    tosses = lost + gained
    exact = tosses <= _MOST_EXACT_TOSSES
    term = total = comb(tosses, lost) / (1 << tosses) if exact else binomial(lost, tosses, 0.5)
    for heads in range(lost, tosses):
        term *= (tosses - heads) / (heads + 1)
        if term <= total * 1e-17:
            break
        total += term
    return total


def sign_flip_test(falls: Mapping[int, int]) -> float:
    """Return the chance that the falls add up to as much, with the sign of each tossed.

    The mapping counts the falls of each size, and a rise is negative. Sizes are first rounded up
    to a hundredth of the largest, unless they are coarser. Any weights give an exact test.
    """
    sizes = {abs(fall) for fall, count in falls.items() if fall and count}
    if not sizes:
        return 1.0
    unit = max(gcd(*sizes), ceil(max(sizes) / _MOST_SIZES))
    weights, lost = Counter[int](), 0
    for fall, count in falls.items():
        if fall and count:
            weight = ceil(abs(fall) / unit)
            weights[weight] += count
            lost += weight * count if fall > 0 else 0
    if len(weights) == 1:
        return sign_test(lost // max(weights), weights.total() - lost // max(weights))
    return _weighted_tail(frozenset(weights.items()), lost)


@lru_cache(maxsize=256)
def _weighted_tail(weights: frozenset[tuple[int, int]], least: int) -> float:
    """Return the chance that the weights which come up heads add up to `least` or more.

    That is a contour integral of their generating function, here on a circle near its saddle
    point. The sum over evenly spread points is too high, by under a billionth of the chance.
    """
    total = sum(weight * count for weight, count in weights)
    if 2 * least <= total:
        return 1 - _weighted_tail(weights, total - least + 1) if least else 1.0
    spread = sqrt(sum(weight**2 * count for weight, count in weights)) / 2
    if (z := (least - total / 2) / spread) > _BEYOND_DOUBT:
        return exp(-(z**2) / 2)  # This is Hoeffding's bound.
    points, chance = ceil(12 * spread), 0.0
    for point in range(points // 2 + 1):
        s = complex(max(z, 3) / spread, 2 * pi * point / points)
        term = prod(cmath.cosh(weight * s / 2) ** count for weight, count in weights)
        term *= cmath.exp(s * (total / 2 - least)) / (1 - cmath.exp(-s))
        # The other half of the circle mirrors this one.
        chance += term.real if 2 * point in (0, points) else 2 * term.real
    return chance / points


@lru_cache
def misses_to_confirm(passes: int, alpha: float) -> int:
    """Return so many misses that no row is likelier than `alpha` to give the passes and then them.

    The likeliest to do so is a row whose true rate is the share of passes among all of these.
    """

    def is_rare(misses: int) -> bool:
        rate = passes / (passes + misses)
        return rate**passes * (1 - rate) ** misses <= alpha

    return bisect_left(range(10**7), True, lo=1, key=is_rare)


def binomial(count: int, trials: int, chance: float) -> float:
    if chance == 1:
        return float(count == trials)
    ways = lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)
    return exp(ways + count * log(chance) + (trials - count) * log(1 - chance))


def rate_interval(correct: float, count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval."""
    middle = (correct + _Z95**2 / 2) / (count + _Z95**2)
    half = _Z95 * sqrt(correct * (count - correct) / count + _Z95**2 / 4) / (count + _Z95**2)
    return middle - half if correct else 0.0, middle + half if correct < count else 1.0


def drop_interval(net: float, squares: float, count: float, unit: float = 1) -> tuple[float, float]:
    """Return Bonett and Price's 95% interval for the mean of paired differences.

    It takes their sum and the sum of their squares, and adds a fall and a rise of one `unit`.
    """
    drop, mean_square = net / (count + 2), (squares + 2 * unit**2) / (count + 2)
    half = _Z95 * sqrt(max(0.0, mean_square - drop**2) / (count + 2))
    return max(-1.0, drop - half), min(1.0, drop + half)


class Forecast(NamedTuple):
    """A forecast says what the falls will add up to at the full sample, under a flat prior."""

    total: float
    doubt: float
    """This is the variance of that guess."""
    squares: float
    """The test will set the total against the root of this."""

    def chance_to_fail(self, alpha: float) -> float:
        margin = self.total + _NORMAL.inv_cdf(alpha) * sqrt(self.squares)
        return _NORMAL.cdf(margin / sqrt(self.doubt)) if self.doubt else float(margin > 0)
