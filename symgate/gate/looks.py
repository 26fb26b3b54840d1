"""What a test still needs. With early stopping, it looks after each tenth of its problems.

A case with repeats is asked in whole rounds instead.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from symgate.gate.comparison import Comparison
from symgate.gate.evidence import Threshold
from symgate.gate.observations import Observations
from symgate.gate.problem_sets import Problems, Sample, first, problems_in, widest
from symgate.gate.stopping import chance_to_fail, is_settled
from symgate.gate.tests import GateTest
from symgate.tasks.task import Case

_LOOKS = 10
_RARE = 0.1
"""Up to this pass rate in the baseline, most of a case's problems cannot show a loss."""


def needs(test: GateTest, observations: Observations) -> Problems:
    """Return the problems that the test waits for, which are none once it is decided."""
    for look in looks(test, observations):
        problems = problems_in(look)
        if not observations.has_all(problems):
            return problems
    return test.rows.suspects(observations).to_ask if test.rows else {}


def looks(test: GateTest, observations: Observations) -> Iterator[Sample]:
    """Yield each sample that the test looks at. Its verdict rests on the last."""
    if not test.early_stop:
        yield test.sizes
    elif test.rows:
        yield first_look(test)
    elif not test.can_fail:
        yield {}
    else:
        unsettled = test.evidence
        for look, _ in groupby(filter(None, (_look(test, n) for n in range(1, _LOOKS + 1)))):
            if look == test.sizes:
                break
            yield look
            if not (unsettled := [e for e in unsettled if not _is_settled(e, observations, look)]):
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
    risks = [
        each.risk(observations, seen)
        if isinstance(each, Threshold)
        else chance_to_fail(each, observations, seen)
        for each in test.evidence
    ]
    return max(risks, default=0.0)


def _is_settled(evidence: Comparison | Threshold, observations: Observations, look: Sample) -> bool:
    if isinstance(evidence, Threshold):
        return evidence.is_settled(observations, look)
    return is_settled(evidence, observations, look)


def _look(test: GateTest, step: int) -> Sample:
    """Take the first `step` tenths of every case.

    Where the baseline rarely solved a case, a pool stops at the last problem that can be lost, as
    such cases cost the most to ask. It takes a tenth or nothing, so that the rate means something.
    """
    look = {case: _part(test, case, step) for case in test.sizes}
    if test.scope.pooled and test.comparison:
        for case, earned in test.comparison.earned.items():
            if test.comparison.scores[case] <= _RARE and case not in test.grouping.rows:
                last = (earned & first(look[case])).bit_length()
                look[case] = max(last, _part(test, case, 1)) if last else 0
    return {case: count for case, count in look.items() if count}


def _part(test: GateTest, case: Case, step: int) -> int:
    size = test.sizes[case]
    if rows := test.grouping.rows.get(case):
        return rows * (1 + (size // rows - 1) * (step - 1) // (_LOOKS - 1))
    return -(-size * step // _LOOKS)
