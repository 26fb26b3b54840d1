"""What a test still needs. With early stopping, it looks after each tenth of its problems."""

from collections.abc import Iterator
from math import sqrt
from statistics import NormalDist

from symgate.gate._outcomes import Outcomes, Sample
from symgate.gate._statistics import chance_to_fail
from symgate.gate._tests import GateTest

_LOOKS = 10
_PLAUSIBLE = 0.02
"""A comparison stops once its chance of failing at the full sample is below this."""
_MOST_UNWATCHED = 0.1
"""A pool is not stopped early if more of what the baseline solved lies in cases it skips."""


def needs(test: GateTest, outcomes: Outcomes) -> Sample:
    """The sample that must be complete before the test can go on; empty once it is decided."""
    return next((look for look in looks(test, outcomes) if not outcomes.covers(look)), {})


def looks(test: GateTest, outcomes: Outcomes) -> Iterator[Sample]:
    """Each sample that the test looks at. Its verdict rests on the last."""
    if test.early_stop and test.solved is not None and not test.can_fail:
        yield {}
        return
    if test.early_stop and test.can_fail and _sees_enough(test):
        compared = not test.can_regress
        for step in range(1, _LOOKS):
            look = {
                case: -(-size * step // _LOOKS)
                for case, size in test.sizes.items()
                if case in test.watched
            }
            if look == test.sizes:
                break
            yield look
            compared = compared or _chance_to_regress(test, outcomes, look) < _PLAUSIBLE
            if compared and _meets_threshold_for_certain(test, outcomes, look):
                return
    yield test.sizes


def risk(test: GateTest, outcomes: Outcomes) -> float:
    """How likely the test is to fail, as far as can be told. It orders work and decides nothing."""
    seen = {case: outcomes[case].asked_in_a_row(size) for case, size in test.sizes.items()}
    regression = _chance_to_regress(test, outcomes, seen) if test.can_regress else 0.0
    if not test.threshold:
        return regression
    count = sum(seen.values())
    rate = (count - outcomes.misses(seen) + 1) / (count + 2)
    return max(
        regression, NormalDist(rate, sqrt(rate * (1 - rate) / (count + 3))).cdf(test.threshold)
    )


def _sees_enough(test: GateTest) -> bool:
    skipped = {case: size for case, size in test.sizes.items() if case not in test.watched}
    return test.solved_in(skipped) <= _MOST_UNWATCHED * test.solved_in(test.sizes)


def _chance_to_regress(test: GateTest, outcomes: Outcomes, look: Sample) -> float:
    lost, gained = test.changes(outcomes, look)
    solved, solved_seen = test.solved_in(test.sizes), test.solved_in(look)
    if not test.regresses(lost + solved - solved_seen, gained):
        return 0.0
    # Only what the baseline solved can be lost, so a look that holds little of it tells little.
    share = min(sum(look.values()) / sum(test.sizes[case] for case in look), solved_seen / solved)
    if share == 1:
        return 1.0
    return chance_to_fail(lost, gained, share, test.alpha)


def _meets_threshold_for_certain(test: GateTest, outcomes: Outcomes, look: Sample) -> bool:
    return outcomes.misses(look) + test.size - sum(look.values()) <= test.spare_misses
