"""A test's verdict, from the outcomes so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from symgate.gate.evidence import Cause, Comparison
from symgate.gate.looks import looks
from symgate.gate.outcomes import Outcomes, ProblemSet, Sample, first
from symgate.gate.statistics import sign_test
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    XFAILED = "xfailed"
    ERROR = "error"


@dataclass(frozen=True)
class Change:
    """Against the baseline, over the problems that got a reply."""

    lost: int
    gained: int
    paired: int

    @property
    def drop(self) -> float:
        return (self.lost - self.gained) / self.paired


@dataclass(frozen=True)
class Verdict:
    """Its figures are those of its sample. `gate.rates` has the ones to show."""

    counts: Mapping[Outcome, int]
    test: GateTest
    status: Status
    sample: Sample
    """The problems that it rests on."""
    causes: tuple[Cause, ...]
    """Of a failure; a regression comes first."""
    change: Change | None
    p_value: float | None
    """With every error and unasked problem counted correct."""

    @property
    def asked(self) -> int:
        return sum(self.counts.values())

    @property
    def errors(self) -> int:
        return self.counts[Outcome.ERROR]

    @property
    def replied(self) -> int:
        return self.asked - self.errors

    @property
    def pass_rate(self) -> float | None:
        return self.counts[Outcome.CORRECT] / self.replied if self.replied else None

    @property
    def cause(self) -> Cause | None:
        return next(iter(self.causes), None)

    @property
    def missing(self) -> int:
        return sum(self.sample.values()) - self.replied

    @property
    def partial(self) -> bool:
        return self.replied < self.test.size


def judge(test: GateTest, outcomes: Outcomes) -> Verdict:
    *_, sample = looks(test, outcomes)
    causes = tuple(evidence.cause for evidence in test.evidence if evidence.fails(outcomes, sample))
    counts = {outcome: outcomes.count(outcome, sample) for outcome in Outcome}
    if causes:
        status = Status.FAILED
    elif counts[Outcome.ERROR] or not outcomes.covers(sample):
        status = Status.ERROR
    else:
        status = Status.PASSED if test.can_fail else Status.XFAILED
    change = p_value = None
    if test.comparison and (change := measure_change(test.comparison, outcomes, sample)):
        p_value = sign_test(*test.comparison.lost_and_gained(outcomes, sample))
    return Verdict(counts, test, status, sample, causes, change, p_value)


def measure_change(comparison: Comparison, outcomes: Outcomes, sample: Sample) -> Change | None:
    lost = gained = paired = 0
    for case, solved in comparison.solved.items():
        seen = comparison.paired(case, sample.get(case, 0))
        correct, missed = outcomes[case].having[Outcome.CORRECT], outcomes[case].missed
        lost += (seen & solved & missed).bit_count()
        gained += (seen & correct & ~solved).bit_count()
        paired += (seen & (correct | missed)).bit_count()
    return Change(lost, gained, paired) if paired else None


def blamed(test: GateTest, cause: Cause | None, outcomes: Outcomes) -> dict[Case, ProblemSet]:
    """The misses that count against a test: all under a threshold, and else the lost ones."""
    comparison = None if cause is Cause.THRESHOLD else test.comparison
    return {
        case: outcomes[case].missed & (comparison.solved[case] if comparison else first(size))
        for case, size in test.sizes.items()
    }


def main_miss(verdict: Verdict, outcomes: Outcomes) -> Outcome | None:
    """The commonest outcome behind a failure, if wrong answers are behind at most half of it."""
    kinds = outcomes.tally(blamed(verdict.test, verdict.cause, outcomes) if verdict.causes else {})
    if not kinds or 2 * kinds[Outcome.WRONG] > kinds.total():
        return None
    return max((Outcome.TRUNCATED, Outcome.REFUSED, Outcome.NO_ANSWER), key=kinds.__getitem__)
