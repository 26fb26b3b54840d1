"""Why a test can fail, and the plainest such evidence: a threshold.

All evidence counts every error and unasked problem as correct, so that an outage fails nothing.
"""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from math import sqrt
from statistics import NormalDist

from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces, Weight
from symgate.gate.problem_sets import Sample, first


class Cause(StrEnum):
    REGRESSION = "regression"
    THRESHOLD = "threshold"
    BROKEN_ROWS = "broken_rows"


@dataclass(frozen=True)
class Threshold:
    """The pass rate must reach `rate`."""

    rate: float
    pieces: Pieces
    cause = Cause.THRESHOLD

    @property
    def can_fail(self) -> bool:
        return self.rate > 0

    def fails(self, observations: Observations, sample: Sample) -> bool:
        return self._misses(observations, sample) > (1 - as_written(self.rate)) * self.pieces.count

    def is_settled(self, observations: Observations, look: Sample) -> bool:
        kept = self._weight(look) - self._misses(observations, look)
        return kept >= as_written(self.rate) * self.pieces.count

    def risk(self, observations: Observations, seen: Sample) -> float:
        """Estimate the chance of failing, which orders the work and decides nothing."""
        count = self._weight(seen)
        rate = float((count - self._misses(observations, seen) + 1) / (count + 2))
        return NormalDist(rate, sqrt(rate * (1 - rate) / (count + 3))).cdf(self.rate)

    def _weight(self, sample: Sample) -> Weight:
        return sum(self.pieces.weight(case, first(count)) for case, count in sample.items())

    def _misses(self, observations: Observations, sample: Sample) -> Weight:
        return sum(
            self.pieces.weight(c, observations[c].missed & first(n)) for c, n in sample.items()
        )


def as_written(number: float) -> Fraction:
    """Read 0.8 as 4/5, so that 80 of 100 meets it whatever floating point thinks."""
    return Fraction(str(number))
