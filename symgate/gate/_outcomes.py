"""The outcomes of a case so far.

A set of problems is an integer whose bit i stands for problem i. Pairing two runs is then one
`&`, which keeps the gate cheap enough to consult after every reply and to simulate.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from symgate.grading._outcome import Outcome
from symgate.tasks._task import Case

Sample = Mapping[Case, int]
"""The first so many problems of each case."""


def first(count: int) -> int:
    return (1 << count) - 1


def members(problems: int) -> Iterator[int]:
    while problems:
        lowest = problems & -problems
        yield lowest.bit_length() - 1
        problems ^= lowest


@dataclass
class CaseOutcomes:
    having: dict[Outcome, int] = field(default_factory=lambda: dict.fromkeys(Outcome, 0))
    asked: int = 0
    missed: int = 0
    """What the model is known to have got wrong, in whatever way. Errors are not among them."""

    def add(self, outcome: Outcome, problems: int) -> None:
        self.having[outcome] |= problems
        self.asked |= problems
        if outcome not in (Outcome.CORRECT, Outcome.ERROR):
            self.missed |= problems

    def unasked(self, count: int) -> int:
        return first(count) & ~self.asked

    def asked_in_a_row(self, count: int) -> int:
        return next(members(self.unasked(count)), count)


class Outcomes(dict[Case, CaseOutcomes]):
    """By case; a case that was never asked has none."""

    def __missing__(self, case: Case) -> CaseOutcomes:
        return self.setdefault(case, CaseOutcomes())

    def covers(self, sample: Sample) -> bool:
        return not any(self[case].unasked(count) for case, count in sample.items())

    def count(self, outcome: Outcome, sample: Sample) -> int:
        return sum(
            (self[case].having[outcome] & first(count)).bit_count()
            for case, count in sample.items()
        )

    def misses(self, sample: Sample) -> int:
        return sum((self[case].missed & first(count)).bit_count() for case, count in sample.items())
