"""The outcomes of each case so far."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

ProblemSet = int
"""Bit i stands for problem i of a case. Pairing two runs is then one `&`, which keeps the gate
cheap enough to consult after every reply, and to simulate."""
Sample = Mapping[Case, int]
"""The first so many problems of each case."""


def first(count: int) -> ProblemSet:
    return (1 << count) - 1


def members(problems: ProblemSet) -> Iterator[int]:
    while problems:
        lowest = problems & -problems
        yield lowest.bit_length() - 1
        problems ^= lowest


def widest(samples: Iterable[Sample]) -> Counter[Case]:
    """Of each case, all that any of the samples holds."""
    counts: Counter[Case] = Counter()
    for sample in samples:
        counts |= Counter(sample)
    return counts


@dataclass
class CaseOutcomes:
    having: dict[Outcome, ProblemSet] = field(default_factory=lambda: dict.fromkeys(Outcome, 0))
    asked: ProblemSet = 0
    missed: ProblemSet = 0
    """What the model is known to have got wrong, in whatever way. Errors are not among them."""

    def add(self, outcome: Outcome, problems: ProblemSet) -> None:
        self.having[outcome] |= problems
        self.asked |= problems
        if outcome not in (Outcome.CORRECT, Outcome.ERROR):
            self.missed |= problems

    def unasked(self, count: int) -> ProblemSet:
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

    def tally(self, problems: Mapping[Case, ProblemSet]) -> Counter[Outcome]:
        counts: Counter[Outcome] = Counter()
        for case, chosen in problems.items():
            counts.update({o: (n & chosen).bit_count() for o, n in self[case].having.items()})
        return +counts

    def replies(self, sample: Sample) -> int:
        return self.count(Outcome.CORRECT, sample) + self.misses(sample)

    def misses(self, sample: Sample) -> int:
        return sum((self[case].missed & first(count)).bit_count() for case, count in sample.items())
