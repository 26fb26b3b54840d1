"""What a test still needs. With early stopping, it looks after each tenth of its problems."""

from collections.abc import Iterator

from symgate.gate.outcomes import Outcomes, Sample
from symgate.gate.tests import GateTest

_LOOKS = 10
_MOST_UNWATCHED = 0.1
"""A pool is not stopped early if more of what the baseline solved lies in cases it skips."""


def needs(test: GateTest, outcomes: Outcomes) -> Sample:
    """The sample that must be complete before the test can go on; empty once it is decided."""
    return next((look for look in looks(test, outcomes) if not outcomes.covers(look)), {})


def looks(test: GateTest, outcomes: Outcomes) -> Iterator[Sample]:
    """Each sample that the test looks at. Its verdict rests on the last."""
    if test.early_stop and test.comparison and not test.can_fail:
        yield {}
        return
    unsettled = [evidence for evidence in test.evidence if evidence.can_fail]
    if test.early_stop and unsettled and _sees_enough(test):
        for step in range(1, _LOOKS):
            look = {
                case: -(-size * step // _LOOKS)
                for case, size in test.sizes.items()
                if case in test.watched
            }
            if look == test.sizes:
                break
            yield look
            if not (unsettled := [e for e in unsettled if not e.is_settled(outcomes, look)]):
                return
    yield test.sizes


def risk(test: GateTest, outcomes: Outcomes) -> float:
    """How likely the test is to fail, as far as can be told."""
    seen = {case: outcomes[case].asked_in_a_row(size) for case, size in test.sizes.items()}
    return max((e.risk(outcomes, seen) for e in test.evidence if e.can_fail), default=0.0)


def _sees_enough(test: GateTest) -> bool:
    skipped = {case: size for case, size in test.sizes.items() if case not in test.watched}
    if (comparison := test.comparison) is None:
        return True
    return comparison.solved_in(skipped) <= _MOST_UNWATCHED * comparison.solved_in(test.sizes)
