"""One stretch of nights set against another, on the problems that both asked.

The baseline plays no part, so neither does its luck. Nor does it matter that a night which stopped
early asked other problems than a full one. This is the Mantel-Haenszel test, a stratum a problem.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from math import sqrt
from typing import NamedTuple

from symgate.gate.night import Answers
from symgate.gate.problem_sets import ProblemSet
from symgate.gate.scopes import Scope
from symgate.tasks.task import Case


class Contrast(NamedTuple):
    """The later stretch has `excess` more misses than if nothing had changed."""

    excess: float = 0
    variance: float = 0
    lost: float = 0
    """This estimates the net loss on one full night, in problems."""
    lost_variance: float = 0
    size: int = 0

    @property
    def z(self) -> float:
        """Without Bernstein's term, a few misses where there are seldom any would look certain."""
        return self.excess / sqrt(self.variance + abs(self.excess) / 3) if self.excess else 0


class _Block(NamedTuple):
    """These problems were asked on the same nights. The lists are running totals."""

    size: int
    asked_before: list[int]
    """This list goes by night, and the other two by the count that it gives."""
    misses: list[int]
    flips: list[int]
    """Flips from one night that asked them to the next measure the noise."""


class NightTable:
    def __init__(self, nights: Sequence[Answers]) -> None:
        self.sizes = {case: own.size for night in nights for case, own in night.items()}
        self._blocks = {case: _blocks(case, nights) for case in self.sizes}
        self._tasks: dict[str, list[Scope]] = {}
        for case in self.sizes:
            self._tasks.setdefault(case.task, []).append(Scope(*case))

    def alike(self, scope: Scope) -> int:
        """Count the scopes that are as wide as this one."""
        return len(self.sizes if not scope.pooled else self._tasks) if scope.task else 1

    def contrasts(self, before: range, after: range) -> dict[Scope, Contrast]:
        """The whole comes first, then each task, then each case."""
        cases = {Scope(*case): self._of_case(case, before, after) for case in self.sizes}
        tasks = {
            Scope(task): _sum(map(cases.__getitem__, own)) for task, own in self._tasks.items()
        }
        return {Scope(): _sum(tasks.values())} | tasks | cases

    def _of_case(self, case: Case, before: range, after: range) -> Contrast:
        excess = variance = weight = 0.0
        for size, asked_before, misses, flips in self._blocks[case]:
            a, b = asked_before[before.start], asked_before[before.stop]
            c, d = asked_before[after.start], asked_before[after.stop]
            if a < b and c < d:
                share = (b - a) * (d - c) / (b - a + d - c)
                now, then = (misses[d] - misses[c]) / (d - c), (misses[b] - misses[a]) / (b - a)
                excess += share * (now - then)
                variance += share * (flips[d - 1] - flips[a]) / (2 * (d - 1 - a))
                weight += share * size
        scale = self.sizes[case] / weight if weight else 0
        return Contrast(excess, variance, excess * scale, variance * scale**2, self.sizes[case])


def _sum(parts: Iterable[Contrast]) -> Contrast:
    return Contrast._make(map(sum, zip(*parts, strict=True)))


def _blocks(case: Case, nights: Sequence[Answers]) -> list[_Block]:
    rows = [night.get(case, (0, 0, 0))[1:] for night in nights]
    sets: list[ProblemSet] = [-1]
    for asked in {asked for asked, _ in rows}:
        sets = [part for each in sets for part in (each & asked, each & ~asked) if part]
    blocks = []
    for problems in (each for each in sets if each > 0):  # The negative one was never asked.
        missed = [missed & problems for asked, missed in rows if asked & problems]
        counts = (
            (bool(asked & problems) for asked, _ in rows),
            (each.bit_count() for each in missed),
            ((one ^ other).bit_count() for one, other in pairwise(missed)),
        )
        blocks.append(_Block(problems.bit_count(), *([0, *accumulate(c)] for c in counts)))
    return blocks
