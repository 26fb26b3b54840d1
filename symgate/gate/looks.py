"""What a test still needs. With early stopping, it looks after each tenth of its problems."""

from collections.abc import Iterable, Iterator

from symgate.gate.observations import Observations
from symgate.gate.problem_sets import Sample, first, widest
from symgate.gate.tests import GateTest

_LOOKS = 10
_RARE = 0.1
"""Up to this pass rate in the baseline, most of a case's problems cannot show a loss."""


def needs(test: GateTest, observations: Observations) -> Sample:
    """Return the sample that the test waits for, which is empty once the test is decided."""
    return next((look for look in looks(test, observations) if not observations.covers(look)), {})


def looks(test: GateTest, observations: Observations) -> Iterator[Sample]:
    """Yield each sample that the test looks at. Its verdict rests on the last."""
    if test.early_stop and not test.can_fail:
        yield {}
        return
    unsettled = test.evidence
    if test.early_stop:
        for look in filter(None, (_look(test, step) for step in range(1, _LOOKS + 1))):
            if look == test.sizes:
                break
            yield look
            if not (unsettled := [e for e in unsettled if not e.is_settled(observations, look)]):
                return
    yield test.sizes


def last_look(test: GateTest, observations: Observations) -> Sample:
    return list(looks(test, observations))[-1]


def sample_of(tests: Iterable[GateTest], observations: Observations) -> Sample:
    return widest(last_look(test, observations) for test in tests)


def first_look(test: GateTest) -> Sample:
    """Even the earliest stop asks this much. No reply has a say in it."""
    return _look(test, 1)


def risk(test: GateTest, observations: Observations) -> float:
    """Estimate how likely the test is to fail."""
    seen = {case: observations[case].asked_in_a_row(size) for case, size in test.sizes.items()}
    return max((e.risk(observations, seen) for e in test.evidence), default=0.0)


def _look(test: GateTest, step: int) -> Sample:
    """Take the first `step` tenths of every case.

    Where the baseline rarely solved a case, a pool stops at the last problem that can be lost, as
    such cases cost the most to ask. It takes a tenth or nothing, so that the rate means something.
    """
    look = {case: _tenths(size, step) for case, size in test.sizes.items()}
    if test.scope.pooled and test.comparison:
        for case, solved in test.comparison.solved.items():
            if test.comparison.rates[case] <= _RARE:
                last = (solved & first(look[case])).bit_length()
                look[case] = max(last, _tenths(test.sizes[case], 1)) if last else 0
    return {case: count for case, count in look.items() if count}


def _tenths(size: int, count: int) -> int:
    return -(-size * count // _LOOKS)
