"""How many problems a night will ask, found by putting simulated nights through the gate."""

import random
from collections import Counter
from collections.abc import Sequence

from symgate.gate._looks import looks
from symgate.gate._outcomes import Outcomes, first
from symgate.gate._power import flip_chances
from symgate.gate._tests import GateTest
from symgate.grading._outcome import Outcome
from symgate.tasks._task import Case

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
        for test in cases:
            ((case, size),) = test.sizes.items()
            solved = test.solved[case] if test.solved else first(size)
            lose, gain = flip_chances(solved.bit_count() / size, 1, share_lost)
            correct = sum(
                1 << n for n in range(size) if chance() < (1 - lose if solved >> n & 1 else gain)
            )
            outcomes[case].add(Outcome.CORRECT, correct)
            outcomes[case].add(Outcome.WRONG, first(size) & ~correct)
        asked = Counter[Case]()
        for test in tests:
            asked |= Counter(list(looks(test, outcomes))[-1])
        totals += asked
    return {case: total / nights for case, total in totals.items()}
