"""How many problems a night will ask, found by putting simulated nights through the gate."""

import random
from collections import Counter
from collections.abc import Sequence

from symgate.gate.looks import sample_of
from symgate.gate.observations import CaseObservations, Observations
from symgate.gate.problem_sets import first
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

_SIMULATED_PROBLEMS = 200_000
_NIGHTS = (3, 60)


def problems_asked(tests: Sequence[GateTest], share_lost: float) -> dict[Case, float]:
    """Return the mean for each case, where this share of the baseline's pass rate is lost.

    With no baseline, the model starts from solving everything.
    """
    cases = [test for test in tests if not test.scope.pooled]
    nights = _SIMULATED_PROBLEMS // sum(test.size for test in cases)
    nights = min(max(nights, _NIGHTS[0]), _NIGHTS[1])
    dice, totals = random.Random(0), Counter[Case]()
    for _ in range(nights):
        observations = Observations()
        for test in filter(lambda test: test.size, cases):
            ((case, size),) = test.sizes.items()
            before = test.comparison.baseline[case] if test.comparison else None
            if before and (before.scored or before.has_repeats):
                observations[case] = _redrawn(before, size, share_lost, dice)
                continue
            rate = (test.comparison.scores[case] if test.comparison else 1) * (1 - share_lost)
            correct = sum(1 << n for n in range(size) if dice.random() < rate)
            observations[case].mark(Outcome.CORRECT, correct)
            observations[case].mark(Outcome.WRONG, first(size) & ~correct)
        totals += Counter(sample_of(tests, observations))
    return {case: total / nights for case, total in totals.items()}


def _redrawn(
    baseline: CaseObservations, size: int, share_lost: float, dice: random.Random
) -> CaseObservations:
    """Draw each row's replies from its own in the baseline, or from the case's if it has one.

    What is drawn goes back in twice, so that the baseline's own luck counts too.
    """
    night, rows, recorded = CaseObservations(baseline.items), len(baseline.items), baseline.among()
    everything = list(recorded.values())
    for row in range(min(rows, size)):
        own = [recorded[n] for n in range(row, baseline.asked.bit_length(), rows) if n in recorded]
        for repeat in range(-(-size // rows)):
            drawn = dice.choice(own if len(own) > 1 else everything)
            if len(own) > 1:
                own.append(drawn)
            if dice.random() < share_lost:
                drawn = drawn._replace(outcome=Outcome.WRONG, score=None)
            night.add(row, drawn._replace(repeat=repeat))
    return night
