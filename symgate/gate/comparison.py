"""The comparison with a baseline: by how much each piece of evidence has fallen or risen."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import pvariance

from symgate.gate.evidence import Cause, as_written
from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces
from symgate.gate.problem_sets import Problems, ProblemSet, Sample, members, problems_in, set_of
from symgate.gate.statistics import sign_flip_test, sign_test
from symgate.tasks.task import Case

WHOLE = 720_720
"""A fall from 1 to 0 has so many steps. Every number up to 16 divides it, so means stay exact."""


class Falls(Counter[int]):
    """So many pieces fell by each number of steps. A rise is negative."""

    @classmethod
    def of(cls, falls: Iterable[tuple[Case, int, int]]) -> "Falls":
        found = cls()
        for _, steps, count in falls:
            if steps and count:
                found[steps] += count
        return found

    @property
    def lost(self) -> int:
        return sum(count for steps, count in self.items() if steps > 0)

    @property
    def gained(self) -> int:
        return self.total() - self.lost

    @property
    def net(self) -> float:
        return sum(steps * count for steps, count in self.items()) / WHOLE

    @property
    def squares(self) -> float:
        return sum(steps**2 * count for steps, count in self.items()) / WHOLE**2

    @property
    def unit(self) -> float:
        """Give the size of a typical fall or rise, which is 1 where all are right or wrong."""
        moved = sum(abs(steps) * count for steps, count in self.items()) / WHOLE
        return self.squares / moved if moved else 1.0

    @property
    def p_value(self) -> float:
        return sign_flip_test(self)

    def reversed(self) -> "Falls":
        return Falls({-steps: count for steps, count in self.items()})


@dataclass(frozen=True)
class Comparison:
    sizes: Sample
    paired: Pieces
    """Only problems with an outcome in the baseline count, so both sides have as many repeats."""
    baseline: Observations
    alpha: float
    tolerance: float = 0.0
    cause = Cause.REGRESSION

    @property
    def size(self) -> int:
        return self.paired.count

    @cached_property
    def scores(self) -> dict[Case, float]:
        """Give the baseline's mean score in each case."""
        paired = self.paired
        return {c: float(paired.score(c, self.baseline[c]) / paired.weight(c)) for c in self.sizes}

    @cached_property
    def baseline_rate(self) -> float:
        solved = sum(self.paired.weight(case, self.baseline[case].correct) for case in self.sizes)
        return float(solved / self.size)

    @cached_property
    def baseline_score(self) -> float:
        return float(sum(self.paired.score(c, self.baseline[c]) for c in self.sizes) / self.size)

    @cached_property
    def variances(self) -> dict[Case, float]:
        """Say how much the baseline's pieces differ from each other in each case."""
        found = {case: rate * (1 - rate) for case, rate in self.scores.items()}
        for case, problems in self.paired.problems.items():
            if self.baseline[case].scored or case in self.paired.grouping.rows:
                rows = Pieces({case: problems}, self.paired.grouping)
                means = [
                    mean for _, mean in rows.sums({case: self.baseline[case].scores_of(problems)})
                ]
                found[case] = pvariance([*means, *[0.0] * (rows.count - len(means))])
        return found

    @cached_property
    def earned(self) -> Problems:
        """The baseline scored above 0 in these problems, so only they can be lost."""
        paired = self.paired.problems.items()
        return {c: own & (self.baseline[c].correct | self.baseline[c].scored) for c, own in paired}

    @cached_property
    def losable(self) -> Problems:
        """Each piece that can be lost has one row here."""
        return self.paired.one_of_each(self.earned)

    def count_losable(self, problems: Problems) -> int:
        return sum((self.losable[case] & own).bit_count() for case, own in problems.items())

    @cached_property
    def can_fail(self) -> bool:
        is_tolerated = self.baseline_score <= self.tolerance
        return not is_tolerated and sign_test(self.count_losable(self.losable), 0) <= self.alpha

    @cached_property
    def tolerated_loss(self) -> float:
        return float(as_written(self.tolerance) * self.size)

    def regresses(self, falls: Falls) -> bool:
        return falls.net > self.tolerated_loss and falls.p_value <= self.alpha

    def fails(self, observations: Observations, sample: Sample) -> bool:
        return sample == self.sizes and self.regresses(self.falls(observations, sample))

    def falls(self, observations: Observations, sample: Sample, *, at_best: bool = True) -> Falls:
        """A problem without a reply scores 1 at best, and otherwise 0."""
        return Falls.of(self.falls_by_case(observations, problems_in(sample), at_best=at_best))

    def falls_by_case(
        self, observations: Observations, chosen: Problems, *, at_best: bool = True
    ) -> Iterator[tuple[Case, int, int]]:
        """Yield a case, a number of steps, and how many of its pieces fell by that."""
        others = {}
        for case, paired in self.paired.problems.items():
            before, now = self.baseline[case], observations[case]
            problems, correct = (
                paired & chosen.get(case, 0),
                ~now.missed if at_best else now.correct,
            )
            # These are counted as bits, which keeps the gate quick on the generated tasks.
            plain = problems & self.paired.alone[case] & ~before.scored & ~now.scored
            yield case, WHOLE, (plain & before.correct & ~correct).bit_count()
            yield case, -WHOLE, (plain & correct & ~before.correct).bit_count()
            if rest := problems & ~plain:
                others[case] = self._fall_of_each(case, observations, rest, at_best=at_best)
        yield from ((case, round(fall * WHOLE), 1) for case, fall in self.paired.sums(others))

    def lost_problems(self, observations: Observations) -> dict[Case, ProblemSet]:
        """Take the reply with the lowest score from each row whose mean has fallen."""
        lost = {}
        for case, paired in self.paired.problems.items():
            now, rows = observations[case], len(self.baseline[case].items)
            falls, scores = self._fall_of_each(case, observations, paired), now.scores_of(paired)
            by_row: dict[int, list[int]] = {}
            for number in members(paired & now.replied):
                by_row.setdefault(number % rows, []).append(number)
            lost[case] = set_of(
                [
                    min(own, key=lambda number: scores.get(number, 0))
                    for own in by_row.values()
                    if round(sum(falls.get(number, 0) for number in own) * WHOLE) > 0
                ]
            )
        return lost

    def _fall_of_each(
        self, case: Case, observations: Observations, problems: ProblemSet, *, at_best: bool = True
    ) -> dict[int, float]:
        now = observations[case]
        falls = self.baseline[case].scores_of(problems)
        for number, score in now.scores_of(problems).items():
            falls[number] = falls.get(number, 0) - score
        for number in members(problems & ~now.replied if at_best else 0):
            falls[number] = falls.get(number, 0) - 1
        # A cache gave such a row one reply, which is set against the baseline's first alone.
        if cached := sum(1 << row for row in now.cached_rows):
            for number in members(problems & self.paired.repeats_of(case, cached)):
                falls[number] = falls.get(number % len(now.items), 0)
        return falls
