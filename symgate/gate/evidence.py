"""The kinds of evidence on which a test can fail."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from math import sqrt
from statistics import NormalDist
from typing import Protocol

from symgate.gate.outcomes import Outcomes, ProblemSet, Sample, first
from symgate.gate.statistics import chance_to_fail, sign_test
from symgate.tasks.task import Case

_PLAUSIBLE = 0.02
"""A comparison stops once its chance of failing at the full sample is below this."""
_GAINLESS_ROOM = 5
"""Added to the room in which gains were seen, so that a lucky one or two are not multiplied."""


class Cause(StrEnum):
    """What made a test fail."""

    REGRESSION = "regression"
    THRESHOLD = "threshold"


class Evidence(Protocol):
    """Counts every error and unasked problem as correct, so that an outage fails nothing."""

    @property
    def cause(self) -> Cause: ...

    @property
    def can_fail(self) -> bool: ...

    def fails(self, outcomes: Outcomes, sample: Sample) -> bool: ...

    def is_settled(self, outcomes: Outcomes, look: Sample) -> bool:
        """Whether the rest of the sample need not be asked."""

    def risk(self, outcomes: Outcomes, seen: Sample) -> float:
        """Roughly the chance of failing. It orders the work, and decides nothing."""


@dataclass(frozen=True)
class Threshold:
    """The pass rate, against a rate that it must reach."""

    rate: float
    size: int
    cause = Cause.THRESHOLD

    @property
    def can_fail(self) -> bool:
        return self.rate > 0

    @cached_property
    def _spare_misses(self) -> int:
        return int((1 - _as_written(self.rate)) * self.size)

    def fails(self, outcomes: Outcomes, sample: Sample) -> bool:
        return outcomes.misses(sample) > self._spare_misses

    def is_settled(self, outcomes: Outcomes, look: Sample) -> bool:
        return outcomes.misses(look) + self.size - sum(look.values()) <= self._spare_misses

    def risk(self, outcomes: Outcomes, seen: Sample) -> float:
        count = sum(seen.values())
        rate = (count - outcomes.misses(seen) + 1) / (count + 2)
        return NormalDist(rate, sqrt(rate * (1 - rate) / (count + 3))).cdf(self.rate)


@dataclass(frozen=True)
class Comparison:
    """Each problem's outcome, against its outcome in the baseline."""

    sizes: Sample
    solved: Mapping[Case, ProblemSet]
    """By the baseline."""
    alpha: float
    tolerance: float = 0.0
    unpaired: Mapping[Case, ProblemSet] = field(default_factory=dict)
    """Rows of a data set that have no outcome in the baseline. They count for nothing here."""
    cause = Cause.REGRESSION

    def paired(self, case: Case, count: int) -> ProblemSet:
        """Among the first so many problems."""
        return first(count) & ~self.unpaired.get(case, 0)

    @cached_property
    def pairs(self) -> dict[Case, int]:
        return {case: self.paired(case, size).bit_count() for case, size in self.sizes.items()}

    @cached_property
    def size(self) -> int:
        return sum(self.pairs.values())

    @cached_property
    def baseline_rate(self) -> float:
        return self.solved_in(self.sizes) / self.size

    @cached_property
    def rates(self) -> dict[Case, float]:
        """The baseline's, in each case."""
        return {c: self.solved_in({c: size}) / self.pairs[c] for c, size in self.sizes.items()}

    @cached_property
    def can_fail(self) -> bool:
        return self.regresses(self.solved_in(self.sizes), 0)

    @cached_property
    def _tolerated_loss(self) -> int:
        return int(_as_written(self.tolerance) * self.size)

    def regresses(self, lost: int, gained: int) -> bool:
        return lost - gained > self._tolerated_loss and sign_test(lost, gained) <= self.alpha

    def solved_in(self, sample: Sample) -> int:
        return sum((self.solved[case] & first(n)).bit_count() for case, n in sample.items())

    def lost_and_gained(self, outcomes: Outcomes, sample: Sample) -> tuple[int, int]:
        lost = gained = 0
        for case, solved in self.solved.items():
            seen, missed = self.paired(case, sample.get(case, 0)), outcomes[case].missed
            lost += (seen & solved & missed).bit_count()
            gained += (seen & ~(solved | missed)).bit_count()
        return lost, gained

    def fails(self, outcomes: Outcomes, sample: Sample) -> bool:
        return sample == self.sizes and self.regresses(*self.lost_and_gained(outcomes, sample))

    def is_settled(self, outcomes: Outcomes, look: Sample) -> bool:
        if self.risk(outcomes, look) >= _PLAUSIBLE:
            return False
        # Cases that look well say nothing about those in which no loss could have shown yet.
        unseen = {c: n for c, n in self.sizes.items() if not self.solved[c] & first(look.get(c, 0))}
        lost, gained = self.lost_and_gained(outcomes, look)
        return not self.regresses(lost + self.solved_in(unseen), gained)

    def risk(self, outcomes: Outcomes, seen: Sample) -> float:
        lost, gained = self.lost_and_gained(outcomes, seen)
        solved, solved_seen = self.solved_in(self.sizes), self.solved_in(seen)
        if not self.regresses(lost + solved - solved_seen, gained):
            return 0.0
        # Only what the baseline solved can be lost, so that measures how much has been seen.
        if (share := solved_seen / solved) == 1:
            return 1.0
        # A look that leaves out unsolved problems misses gains. Estimate them from those it holds.
        room = self._room_to_gain(seen)
        left_out = max(0.0, share * self._room_to_gain(self.sizes) - room)
        missed_gains = left_out * gained / (room + _GAINLESS_ROOM)
        return chance_to_fail(lost, gained + missed_gains, share, self.alpha)

    def _room_to_gain(self, sample: Sample) -> float:
        """The problems that the baseline missed, each weighed by its pass rate in that case."""
        return sum(
            (self.paired(c, n) & ~self.solved[c]).bit_count() * self.rates[c]
            for c, n in sample.items()
        )


def _as_written(number: float) -> Fraction:
    """0.8 as 4/5, so that 80 of 100 meets it whatever floating point thinks."""
    return Fraction(str(number))
