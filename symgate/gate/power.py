"""The size of drop that a test can see.

A drop takes the same share off the pass rate of every case in the test. Churn is how far the two
models differ by chance: at 0 they solve the very same problems but for the drop, and at 1 their
successes within a case are unrelated. More churn hides larger drops.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import exp, lgamma, log, sqrt

from symgate.gate.evidence import Comparison
from symgate.gate.outcomes import Outcomes, first
from symgate.gate.tests import Scope
from symgate.gate.verdict import Status, Verdict
from symgate.grading.outcome import Outcome

POWER = 0.8
_STEPS = 1000


def flip_chances(rate: float, churn: float, share_lost: float) -> tuple[float, float]:
    """The chance to lose a solved problem, and to gain an unsolved one."""
    return 1 - (1 - churn * (1 - rate)) * (1 - share_lost), churn * rate * (1 - share_lost)


def power(test: Comparison, share_lost: float, churn: float) -> float:
    """The chance that the comparison fails at its full sample."""
    losses, gains = [], []
    for case, size in test.sizes.items():
        solved = test.solved_in({case: size})
        lose, gain = flip_chances(solved / size, churn, share_lost)
        losses.append((solved, lose))
        gains.append((size - solved, gain))
    lost_chances = list(_distribution(losses))
    failing = sum(chance for _, chance in lost_chances)
    total, place = 0.0, 0
    for gained, chance in _distribution(gains):
        while place < len(lost_chances) and not test.regresses(lost_chances[place][0], gained):
            failing -= lost_chances[place][1]
            place += 1
        total += chance * failing
    return total


def smallest_drop(test: Comparison, churn: float) -> float | None:
    """The drop in pass rate that fails the test 80% of the time; None if no drop can."""
    if not test.can_fail:
        return None
    step = bisect_left(range(_STEPS), True, key=lambda s: power(test, s / _STEPS, churn) >= POWER)
    return step / _STEPS * test.baseline_rate


def samples_to_detect(test: Comparison, drop: float, churn: float, most: int) -> int | None:
    """Samples a case for the test to see `drop` 80% of the time; None if `most` are too few."""
    share_lost = drop / test.baseline_rate

    def enough(samples: int) -> bool:
        solved = {
            case: first(round(test.solved_in({case: size}) / size * samples))
            for case, size in test.sizes.items()
        }
        larger = replace(test, sizes=dict.fromkeys(test.sizes, samples), solved=solved)
        return power(larger, share_lost, churn) >= POWER

    high = 16
    while not enough(min(high, most)):
        if high >= most:
            return None
        high *= 2
    return bisect_left(range(min(high, most)), True, lo=1, key=enough)


def detectable_drops(verdicts: Sequence[Verdict], outcomes: Outcomes) -> dict[Scope, float | None]:
    """For each comparison that passed, the drop that the run would have seen 80% of the time."""
    churn = _observed_churn(verdicts)
    passed = [verdict.test for verdict in verdicts if verdict.status is Status.PASSED]
    return {test.scope: smallest_drop(test.comparison, churn) for test in passed if test.comparison}


def _observed_churn(verdicts: Iterable[Verdict]) -> float:
    """Changes that cancel out within a case, against as many as unrelated successes would give."""
    seen = expected = 0.0
    for verdict in verdicts:
        if verdict.change is not None and not verdict.test.scope.pooled:
            correct = verdict.counts[Outcome.CORRECT]
            solved = correct + verdict.change.lost - verdict.change.gained
            seen += min(verdict.change.lost, verdict.change.gained)
            expected += min(correct, solved) * (1 - max(correct, solved) / verdict.replied)
    return min(1.0, seen / expected) if expected else 0.0


def _distribution(binomials: list[tuple[int, float]]) -> Iterator[tuple[int, float]]:
    """A sum of binomials as the one binomial of the same mean and variance: exact for one case."""
    mean = sum(trials * chance for trials, chance in binomials)
    if mean == 0:
        yield 0, 1.0
        return
    trials = max(1, round(mean**2 / sum(trials * chance**2 for trials, chance in binomials)))
    chance = mean / trials
    if chance >= 1:
        yield trials, 1.0
        return
    reach = 5 * sqrt(mean * (1 - chance)) + 3
    for k in range(max(0, int(mean - reach)), min(trials, int(mean + reach)) + 1):
        ways = lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1)
        yield k, exp(ways + k * log(chance) + (trials - k) * log(1 - chance))
