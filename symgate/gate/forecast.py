"""How many problems a night will ask, found by putting simulated nights through the gate."""

import random
from collections import Counter
from collections.abc import Sequence

from symgate.gate.looks import looks
from symgate.gate.outcomes import Outcomes, first, widest
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

_SIMULATED_PROBLEMS = 200_000
_NIGHTS = (3, 60)


def problems_asked(tests: Sequence[GateTest], share_lost: float) -> dict[Case, float]:
    """The mean for each case, where the model has lost this share of the baseline's pass rate.

    With no baseline, the model starts from solving everything.
    """
    cases = [test for test in tests if not test.scope.pooled]
    nights = _SIMULATED_PROBLEMS // sum(test.size for test in cases)
    nights = min(max(nights, _NIGHTS[0]), _NIGHTS[1])
    chance, totals = random.Random(0).random, Counter[Case]()
    for _ in range(nights):
        outcomes = Outcomes()
        for test in filter(lambda test: test.size, cases):
            ((case, size),) = test.sizes.items()
            rate = (test.comparison.rates[case] if test.comparison else 1) * (1 - share_lost)
            correct = sum(1 << n for n in range(size) if chance() < rate)
            outcomes[case].add(Outcome.CORRECT, correct)
            outcomes[case].add(Outcome.WRONG, first(size) & ~correct)
        totals += widest(list(looks(test, outcomes))[-1] for test in tests)
    return {case: total / nights for case, total in totals.items()}
