"""The two kinds of evidence on which a test can fail.

Both count every error and unasked problem as correct, so that an outage fails nothing. Each
`is_settled` once the rest of the sample need not be asked. Its `risk` estimates the chance of
failing, which orders the work and decides nothing.
"""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from math import sqrt
from statistics import NormalDist

from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces, Weight
from symgate.gate.problem_sets import Problems, Sample, first
from symgate.gate.statistics import chance_to_fail, sign_test
from symgate.tasks.task import Case

_PLAUSIBLE = 0.02
"""A comparison stops once its chance of failing at the full sample is below this."""
_GAINLESS_ROOM = 5
"""Adding to the room in which gains were seen keeps a lucky few from being multiplied."""


class Cause(StrEnum):
    REGRESSION = "regression"
    THRESHOLD = "threshold"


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
        return self._misses(observations, sample) > (1 - _as_written(self.rate)) * self.pieces.count

    def is_settled(self, observations: Observations, look: Sample) -> bool:
        kept = self._weight(look) - self._misses(observations, look)
        return kept >= _as_written(self.rate) * self.pieces.count

    def risk(self, observations: Observations, seen: Sample) -> float:
        count = self._weight(seen)
        rate = float((count - self._misses(observations, seen) + 1) / (count + 2))
        return NormalDist(rate, sqrt(rate * (1 - rate) / (count + 3))).cdf(self.rate)

    def _weight(self, sample: Sample) -> Weight:
        return sum(self.pieces.weight(case, first(count)) for case, count in sample.items())

    def _misses(self, observations: Observations, sample: Sample) -> Weight:
        return sum(
            self.pieces.weight(c, observations[c].missed & first(n)) for c, n in sample.items()
        )


@dataclass(frozen=True)
class Comparison:
    """Each piece of evidence is lost, gained or as in the baseline."""

    sizes: Sample
    paired: Pieces
    """Only problems with an outcome in the baseline count here."""
    solved: Problems
    """The baseline solved these problems."""
    alpha: float
    tolerance: float = 0.0
    cause = Cause.REGRESSION

    @property
    def size(self) -> int:
        return self.paired.count

    @cached_property
    def baseline_rate(self) -> float:
        return float(sum(self.paired.weight(c, own) for c, own in self.solved.items()) / self.size)

    @cached_property
    def rates(self) -> dict[Case, float]:
        """Give the baseline's pass rate in each case."""
        weight = self.paired.weight
        return {case: float(weight(case, own) / weight(case)) for case, own in self.solved.items()}

    @cached_property
    def can_fail(self) -> bool:
        return self.regresses(self.losable_in(self.sizes), 0)

    @cached_property
    def _tolerated_loss(self) -> int:
        return int(_as_written(self.tolerance) * self.size)

    @cached_property
    def _losable(self) -> Problems:
        return self.paired.one_of_each(self.solved)

    def regresses(self, lost: int, gained: int) -> bool:
        return lost - gained > self._tolerated_loss and sign_test(lost, gained) <= self.alpha

    def losable_in(self, sample: Sample) -> int:
        """Count the pieces in which the baseline solved something."""
        return sum((self._losable[case] & first(n)).bit_count() for case, n in sample.items())

    def changes(self, missed: Problems, correct: Problems, sample: Sample) -> tuple[int, int]:
        """Count the pieces that are lost, and those that are gained, within the sample."""
        down, up = {}, {}
        for case, solved in self.solved.items():
            seen = first(sample.get(case, 0))
            down[case], up[case] = seen & solved & missed[case], seen & ~solved & correct[case]
        return self.paired.falls_and_rises(down, up)

    def lost_and_gained(self, observations: Observations, sample: Sample) -> tuple[int, int]:
        """Count them at best: every problem without a reply is taken for correct."""
        missed = {case: observations[case].missed for case in self.sizes}
        return self.changes(missed, {case: ~own for case, own in missed.items()}, sample)

    def fails(self, observations: Observations, sample: Sample) -> bool:
        return sample == self.sizes and self.regresses(*self.lost_and_gained(observations, sample))

    def is_settled(self, observations: Observations, look: Sample) -> bool:
        if self.risk(observations, look) >= _PLAUSIBLE:
            return False
        # Cases that look well say nothing about those in which no loss could have shown yet.
        unseen = {c: n for c, n in self.sizes.items() if not self.solved[c] & first(look.get(c, 0))}
        lost, gained = self.lost_and_gained(observations, look)
        return not self.regresses(lost + self.losable_in(unseen), gained)

    def risk(self, observations: Observations, seen: Sample) -> float:
        lost, gained = self.lost_and_gained(observations, seen)
        losable, losable_seen = self.losable_in(self.sizes), self.losable_in(seen)
        if not self.regresses(lost + losable - losable_seen, gained):
            return 0.0
        # Only what the baseline solved can be lost, so that measures how much has been seen.
        if (share := losable_seen / losable) == 1:
            return 1.0
        # A look that leaves out unsolved problems misses gains. Estimate them from those it holds.
        room = self._room_to_gain(seen)
        left_out = max(0.0, share * self._room_to_gain(self.sizes) - room)
        missed_gains = left_out * gained / (room + _GAINLESS_ROOM)
        return chance_to_fail(lost, gained + missed_gains, share, self.alpha)

    def _room_to_gain(self, sample: Sample) -> float:
        """Weigh each problem that the baseline missed by the baseline's pass rate in that case."""
        return sum(
            self.paired.weight(case, first(count) & ~self.solved[case]) * self.rates[case]
            for case, count in sample.items()
        )


def _as_written(number: float) -> Fraction:
    """Read 0.8 as 4/5, so that 80 of 100 meets it whatever floating point thinks."""
    return Fraction(str(number))
