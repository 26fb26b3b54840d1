"""A test's verdict, from the outcomes so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from symgate.gate._looks import looks
from symgate.gate._outcomes import Outcomes, Sample, first
from symgate.gate._statistics import drop_interval, rate_interval, sign_test
from symgate.gate._tests import GateTest
from symgate.grading._outcome import Outcome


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

    @property
    def interval(self) -> tuple[float, float]:
        return drop_interval(self.lost, self.gained, self.paired)


@dataclass(frozen=True)
class Counts:
    counts: Mapping[Outcome, int]

    @property
    def asked(self) -> int:
        return sum(self.counts.values())

    @property
    def replied(self) -> int:
        return self.asked - self.counts[Outcome.ERROR]


@dataclass(frozen=True)
class Verdict(Counts):
    test: GateTest
    status: Status
    sample: Sample
    """The problems that it rests on."""
    regressed: bool
    under_threshold: bool
    change: Change | None
    p_value: float | None
    """With every error and unasked problem counted correct."""

    @property
    def missing(self) -> int:
        return sum(self.sample.values()) - self.replied

    @property
    def partial(self) -> bool:
        return self.replied < self.test.size

    @property
    def pass_rate(self) -> float | None:
        return self.counts[Outcome.CORRECT] / self.replied if self.replied else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return rate_interval(self.counts[Outcome.CORRECT], self.replied) if self.replied else None

    @property
    def baseline_rate(self) -> float | None:
        """Over the same problems as the pass rate; over all of them where none got a reply."""
        if self.change is not None:
            solved = self.counts[Outcome.CORRECT] + self.change.lost - self.change.gained
            return solved / self.replied
        if self.test.solved is None:
            return None
        return self.test.solved_in(self.test.sizes) / self.test.size


def judge(test: GateTest, outcomes: Outcomes) -> Verdict:
    *_, sample = looks(test, outcomes)
    lost, gained = test.changes(outcomes, sample)
    regressed = sample == test.sizes and test.regresses(lost, gained)
    under_threshold = outcomes.misses(sample) > test.spare_misses
    counts = {outcome: outcomes.count(outcome, sample) for outcome in Outcome}
    if regressed or under_threshold:
        status = Status.FAILED
    elif counts[Outcome.ERROR] or not outcomes.covers(sample):
        status = Status.ERROR
    else:
        status = Status.PASSED if test.can_fail else Status.XFAILED
    change = measure_change(test, outcomes, sample)
    p_value = None if change is None else sign_test(lost, gained)
    return Verdict(counts, test, status, sample, regressed, under_threshold, change, p_value)


def measure_change(test: GateTest, outcomes: Outcomes, sample: Sample) -> Change | None:
    lost = gained = paired = 0
    for case, solved in (test.solved or {}).items():
        seen = first(sample.get(case, 0))
        correct, missed = outcomes[case].having[Outcome.CORRECT], outcomes[case].missed
        lost += (seen & solved & missed).bit_count()
        gained += (seen & correct & ~solved).bit_count()
        paired += (seen & (correct | missed)).bit_count()
    return Change(lost, gained, paired) if paired else None
