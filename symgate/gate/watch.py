"""The tests for signs of change: which replies they rest on, and what a change does to a run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil

from symgate.gate.baseline import Baseline
from symgate.gate.looks import looks
from symgate.gate.outcomes import Outcomes, Sample, widest
from symgate.gate.readings import Readings
from symgate.gate.signs import Gap, Shift, Sign, measure
from symgate.gate.tests import GateTest
from symgate.gate.verdict import Status
from symgate.tasks.catalogue import SERVING_TASKS
from symgate.tasks.task import Case

Reader = Callable[[Sample], Readings]

_WITH_PROBABILITIES = 40
_SMALL_SAMPLE = 200
_SMALL_SHARE = 0.025


@dataclass(frozen=True)
class SignVerdict:
    sign: Sign
    status: Status
    found: Shift | Gap
    is_change: bool
    missing: int
    """How many of the problems that it should rest on have no reply."""


@dataclass(frozen=True)
class Watch:
    signs: Sequence[Sign]
    baseline: Baseline
    alpha: float
    """Of all five signs together."""
    same_model: bool
    """Otherwise a difference was asked for, and is no finding."""
    fails: bool = False

    def looks_harder(self, tests: Sequence[GateTest], outcomes: Outcomes, read: Reader) -> bool:
        """Whether a change turns early stopping off.

        That is asked once, of all that the tests need with it on, so the order of arrival does not
        matter. The full sample then has the last word on the signs too.
        """
        if not (self.same_model and any(test.early_stop for test in tests)):
            return False
        covered = outcomes.covers(sample_of(tests, outcomes))
        return covered and any(verdict.is_change for verdict in self.judge(tests, outcomes, read))

    def judge(
        self, tests: Sequence[GateTest], outcomes: Outcomes, read: Reader
    ) -> list[SignVerdict]:
        sample = sample_of(tests, outcomes)
        readings, missing = read(sample), sum(sample.values()) - outcomes.replies(sample)
        return [self._verdict(sign, readings, missing) for sign in self.signs]

    def _verdict(self, sign: Sign, readings: Readings, missing: int) -> SignVerdict:
        found = measure(sign, self.baseline, readings, self.alpha / len(Sign))
        is_change = self.same_model and isinstance(found, Shift) and found.moved
        if is_change:
            status = Status.FAILED if self.fails else Status.XFAILED
        elif missing:
            status = Status.ERROR
        else:
            could_fail = self.same_model and isinstance(found, Shift)
            status = Status.PASSED if could_fail else Status.XFAILED
        return SignVerdict(sign, status, found, is_change, missing)


def sample_of(tests: Iterable[GateTest], outcomes: Outcomes) -> Sample:
    return widest(list(looks(test, outcomes))[-1] for test in tests)


def in_full(tests: Iterable[GateTest]) -> list[GateTest]:
    return [replace(test, early_stop=False) for test in tests]


def with_probabilities(cases: Iterable[Case]) -> dict[Case, int]:
    """The problems for which a baseline keeps probabilities: the first of each task's easiest."""
    easiest = {case.task: case for case in sorted(cases, reverse=True)}
    chosen = sorted([*filter(_is_plain, easiest.values())] or easiest.values())
    return {case: ceil(_WITH_PROBABILITIES / len(chosen)) for case in chosen}


def _is_plain(case: Case) -> bool:
    """A data set's rows may be long, as the problems that test serving are."""
    return case.task not in SERVING_TASKS and isinstance(case.level, int)


def small_sample(baseline: Baseline, size: Callable[[Case], int]) -> dict[Case, int]:
    """What the signs ask by themselves: those problems, and more of their cases while it is cheap.

    `size` gives the problems that the suite has of a case, which may be none.
    """
    recorded = baseline.by_case
    cost = {c: (e.input_tokens or 0) + (e.output_tokens or 0) or 1 for c, e in recorded.items()}
    least = with_probabilities(c for c, entry in recorded.items() if entry.readings and size(c))
    most = {case: min(size(case), len(recorded[case].outcomes)) for case in least}
    plain = [*filter(_is_plain, recorded)] or [c for c in recorded if c.task not in SERVING_TASKS]
    tokens = _SMALL_SHARE * sum(cost[case] * len(recorded[case].outcomes) for case in plain)
    each = min(_SMALL_SAMPLE / len(least), tokens / sum(cost[c] for c in least)) if least else 0
    return {case: min(most[case], max(least[case], int(each))) for case in least}
