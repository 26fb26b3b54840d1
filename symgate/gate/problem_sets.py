"""Sets of problems as bits, which keep the gate cheap enough to consult after every reply."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from symgate.tasks.task import Case

ProblemSet = int
"""Bit i stands for problem i of a case."""
Problems = Mapping[Case, ProblemSet]
Sample = Mapping[Case, int]
"""A sample holds the first so many problems of each case."""


def first(count: int) -> ProblemSet:
    return (1 << count) - 1


def problems_in(sample: Sample) -> dict[Case, ProblemSet]:
    return {case: first(count) for case, count in sample.items()}


def members(problems: ProblemSet) -> Iterator[int]:
    while problems:
        lowest = problems & -problems
        yield lowest.bit_length() - 1
        problems ^= lowest


def widest(samples: Iterable[Sample]) -> Counter[Case]:
    counts: Counter[Case] = Counter()
    for sample in samples:
        counts |= Counter(sample)
    return counts
