"""One test's verdict, from the observations so far."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from symgate.gate.broken_rows import Suspects
from symgate.gate.evidence import Cause
from symgate.gate.looks import last_look
from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces
from symgate.gate.problem_sets import Problems, Sample, first
from symgate.gate.rates import Rates, rates_of
from symgate.gate.scopes import Scope
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    XFAILED = "xfailed"
    ERROR = "error"


@dataclass(frozen=True)
class Verdict:
    test: GateTest
    status: Status
    sample: Sample
    """The verdict rests on these problems."""
    causes: tuple[Cause, ...]
    """Only a failed test has causes. A regression comes first."""
    observations: Observations = field(compare=False, repr=False)
    suspects: Suspects | None = None
    """Only a test of rows has these."""

    @property
    def cause(self) -> Cause | None:
        return next(iter(self.causes), None)

    @property
    def replied(self) -> int:
        return self.observations.replies(self.sample)

    @property
    def missing(self) -> int:
        return self.test.count_missing(self.observations, self.sample)

    @cached_property
    def rates(self) -> Rates:
        """The rates use every reply, also past the sample at which the test stopped."""
        return rates_of(self.test, self.observations)

    def drop_in(self, case: Case) -> float:
        """Give the drop that this case of a comparison has by itself."""
        test, sizes = self.test, {case: self.test.sizes[case]}
        assert test.comparison is not None
        paired = Pieces({case: test.comparison.paired.problems[case]}, test.grouping)
        own = replace(test.comparison, sizes=sizes, paired=paired)
        return rates_of(replace(test, sizes=sizes, comparison=own), self.observations).drop or 0

    @cached_property
    def p_value(self) -> float | None:
        if not (self.test.comparison and self.replied):
            return None
        return self.test.comparison.falls(self.observations, self.sample).p_value

    @cached_property
    def blamed(self) -> Problems:
        """All misses count against a threshold, and only the lost ones against a baseline."""
        if self.suspects:
            broken = self.suspects.broken
            return {c: sum(1 << s.row for s in broken if s.case == c) for c in self.test.sizes}
        return (
            self.lost if self.test.comparison and self.cause is not Cause.THRESHOLD else self.missed
        )

    @cached_property
    def lost(self) -> Problems:
        comparison = self.test.comparison
        return comparison.lost_problems(self.observations) if comparison else {}

    @property
    def missed(self) -> Problems:
        return {c: self.observations[c].missed & first(n) for c, n in self.test.sizes.items()}

    @cached_property
    def explained_by(self) -> Outcome | None:
        """Find the commonest outcome behind a failure of which at most half is wrong answers."""
        kinds = self.observations.tally(self.blamed)
        answered = kinds[Outcome.WRONG] + kinds[Outcome.CORRECT]  # A lower score may still pass.
        if not (self.causes and kinds) or 2 * answered > kinds.total():
            return None
        return max((Outcome.TRUNCATED, Outcome.REFUSED, Outcome.NO_ANSWER), key=kinds.__getitem__)

    @cached_property
    def same_as(self) -> Scope | None:
        """Find a narrower test with the same verdict on the same problems. They are one finding."""
        if self.test.twin is None:
            return None
        twin = judge(self.test.twin, self.observations)
        if (twin.status, twin.cause) != (self.status, self.cause):
            return None
        return twin.same_as or twin.test.scope


def judge(test: GateTest, observations: Observations) -> Verdict:
    sample = last_look(test, observations)
    causes = tuple(each.cause for each in test.evidence if each.fails(observations, sample))
    lacks_replies, is_tested = test.count_missing(observations, sample) > 0, test.can_fail
    suspects = None
    if test.rows:
        suspects = test.rows.suspects(observations)
        causes = (Cause.BROKEN_ROWS,) if test.rows.fails(suspects) else ()
        lacks_replies = lacks_replies or (
            is_tested and test.rows.asks_again and bool(suspects.undecided)
        )
        is_tested = is_tested and not suspects.cached
    if causes:
        status = Status.FAILED
    elif lacks_replies or test.ungraded:
        status = Status.ERROR
    else:
        status = Status.PASSED if is_tested else Status.XFAILED
    return Verdict(test, status, sample, causes, observations, suspects)
