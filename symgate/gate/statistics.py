"""The sign test, intervals, and the forecast behind early stopping."""

from functools import lru_cache
from math import comb, exp, lgamma, log, sqrt
from statistics import NormalDist

_NORMAL = NormalDist()
_Z95 = _NORMAL.inv_cdf(0.975)
_MOST_EXACT_TOSSES = 1000
"""Whole numbers grow slow beyond this, and logarithms are right to nine digits."""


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


def drop_interval(lost: float, gained: float, count: float) -> tuple[float, float]:
    """Return Bonett and Price's 95% interval for the difference of two paired rates."""
    down, up = (lost + 1) / (count + 2), (gained + 1) / (count + 2)
    half = _Z95 * sqrt((down + up - (down - up) ** 2) / (count + 2))
    return max(-1.0, down - up - half), min(1.0, down - up + half)


def chance_to_fail(lost: int, gained: float, share: float, alpha: float) -> float:
    """Return the chance that the sign test fails at the full sample, having seen `share` of it.

    This is predictive power under a flat prior on the drop. Half a loss is added, so that a short
    run with no change at all is not taken for proof.
    """
    z = (lost - gained + 0.5) / sqrt(lost + gained + 1)
    return _NORMAL.cdf((z + _NORMAL.inv_cdf(alpha) * sqrt(share)) / sqrt(1 - share))
