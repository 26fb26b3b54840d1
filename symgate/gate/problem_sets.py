"""Sets of problems as bits, which keep the gate cheap enough to consult after every reply."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from operator import or_

from symgate.tasks.task import Case

ProblemSet = int
"""Bit i stands for problem i of a case.

A case with repeats is asked in rounds. Problem i is then row `i % rows`, in round `i // rows`.
"""
Problems = Mapping[Case, ProblemSet]
Sample = Mapping[Case, int]
"""A sample holds the first so many problems of each case."""


def first(count: int) -> ProblemSet:
    return (1 << count) - 1


def problems_in(sample: Sample) -> dict[Case, ProblemSet]:
    return {case: first(count) for case, count in sample.items()}


def members(problems: ProblemSet) -> Iterator[int]:
    return (found.start() for found in re.finditer("1", f"{problems:b}"[::-1]))


def set_of(numbers: Collection[int]) -> ProblemSet:
    """Setting the bits one by one would copy the whole integer each time."""
    digits = bytearray(b"0" * (max(numbers, default=0) + 1))
    for number in numbers:
        digits[-1 - number] = ord("1")
    return int(digits, 2)


def lowest(problems: ProblemSet) -> int:
    return (problems & -problems).bit_length() - 1


def rounds_of(problems: ProblemSet, rows: int) -> list[ProblemSet]:
    """Give the rows that each round has."""
    return [problems >> start & first(rows) for start in range(0, problems.bit_length(), rows or 1)]


def rows_in(problems: ProblemSet, rows: int) -> ProblemSet:
    """Give the rows that any round has."""
    return reduce(or_, rounds_of(problems, rows), 0)


def in_rounds(chosen: ProblemSet, rows: int, rounds: int) -> ProblemSet:
    """Give the problems of the chosen rows, in the first so many rounds."""
    return sum(chosen << (rows * repeat) for repeat in range(rounds))


def widest(samples: Iterable[Sample]) -> Counter[Case]:
    counts: Counter[Case] = Counter()
    for sample in samples:
        counts |= Counter(sample)
    return counts
