"""The size of drop that a test can see, wherever among its cases the drop lies.

Churn is how far the two models differ by chance: at 0 they solve the very same problems but for the
drop, and at 1 their successes within a case are unrelated. More churn hides larger drops.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from statistics import pvariance

from symgate.gate.comparison import Comparison
from symgate.gate.observations import Observations
from symgate.gate.pieces import Grouping, Pieces
from symgate.gate.problem_sets import first, problems_in, widest
from symgate.gate.scopes import Scope
from symgate.gate.statistics import binomial, sign_test
from symgate.gate.verdict import Status, Verdict
from symgate.tasks.task import Case

_AIM = 0.85
"""The promise is 80%. The rest is room for early stopping, and for churn that was judged low."""
_DROPS = [n / 1000 for n in (*range(1, 100), *range(100, 1001, 10))]
"""These print exactly, so that rounding never makes a claim bolder."""


def power(test: Comparison, drop: float, churn: float, samples: int | None = None) -> float:
    """Return the chance that the comparison fails at its full sample, or at `samples` a case.

    The baseline counts as a draw too, and the problems as one population. No way of sharing the
    drop out among the cases then gives a wider spread of lost less gained. Nor does a fall of a
    part of a score: the drop is taken to lie in pieces that are lost whole, where it shows least.
    """
    unrelated = sum(test.paired.weight(case) * test.variances[case] for case in test.sizes)
    gain = churn * unrelated / test.size
    if len(test.sizes) == 1:
        # A drop takes gains with it. In a pool it may lie in cases that had none.
        gain *= 1 - drop / test.baseline_score
    gain = max(0.0, min(gain, test.baseline_score - drop))
    if samples is not None:
        test = replace(
            test, paired=Pieces(problems_in(dict.fromkeys(test.sizes, samples)), Grouping())
        )
    return _chance_to_regress(test, gain + drop, gain)


def smallest_drop(test: Comparison, churn: float) -> float | None:
    """Find the drop in pass rate that fails the test at least 80% of the time, if any can."""
    if not test.can_fail:
        return None
    drops = [drop for drop in _DROPS if drop < test.baseline_score]
    place = bisect_left(drops, True, key=lambda drop: power(test, drop, churn) >= _AIM)
    return drops[place] if place < len(drops) else test.baseline_score


def churn_of_repeats(test: Comparison) -> float:
    """Give the churn between two runs of the baseline's own model, as far as its repeats show."""
    noise = unrelated = 0.0
    for case, problems in test.paired.problems.items():
        between, rounds = test.variances[case], test.paired.rounds(case)
        unrelated += test.paired.weight(case) * between
        if rounds > 1:
            scores = [*test.baseline[case].scores_of(problems).values()]
            in_all = pvariance(scores + [0.0] * (problems.bit_count() - len(scores)))
            noise += test.paired.weight(case) * max(0.0, in_all - between) / (rounds - 1)
    return min(1.0, noise / unrelated) if unrelated else 0.0


def sees_spread_drop(test: Comparison, drop: float) -> bool:
    """Say whether a drop that lies evenly over all rows and repeats would be seen, at any churn."""
    replies = sum(test.paired.weight(case) * test.paired.rounds(case) for case in test.sizes)
    return power(test, drop, 1, max(1, round(replies / len(test.sizes)))) >= _AIM


def samples_to_detect(test: Comparison, drop: float, churn: float, most: int) -> int | None:
    """Find the samples a case that see `drop` at least 80% of the time, if `most` are enough."""

    def enough(samples: int) -> bool:
        return power(test, drop, churn, samples) >= _AIM

    high = 16
    while not enough(min(high, most)):
        if high >= most:
            return None
        high *= 2
    return bisect_left(range(min(high, most)), True, lo=1, key=enough)


def detectable_drops(
    verdicts: Sequence[Verdict], observations: Observations
) -> dict[Scope, float | None]:
    """Give each comparison that passed the drop that the run would have seen.

    Churn is that of the whole run, or the test's own where that is more.
    """
    asked = widest(verdict.sample for verdict in verdicts)
    changes: dict[Case, float] = {}
    if_unrelated: dict[Case, float] = {}
    for verdict in verdicts:
        test, holds = verdict.test, verdict.status in (Status.PASSED, Status.XFAILED)
        if holds and test.comparison and not test.scope.pooled:
            case = test.scope.case
            paired = test.comparison.paired
            rows = paired.repeats_of(case, paired.rows_in(case, first(asked[case])))
            # A fall in a part of the rounds stands for a larger one in all of them.
            stretch = paired.weight(case, rows) / (paired.weight(case, first(asked[case])) or 1)
            changes[case] = test.comparison.falls(observations, asked).squares * stretch
            if_unrelated[case] = 2 * paired.weight(case, rows) * test.comparison.variances[case]

    def churn(scope: Scope, doubt: int = 0) -> float:
        cases = [case for case in changes if scope.includes(case)]
        seen = doubt + sum(changes[case] for case in cases)
        most = sum(if_unrelated[case] for case in cases)
        return seen / most if seen < most else 1.0

    # One change is added, so that a short run with none is not taken for a deterministic model.
    overall = churn(Scope(), doubt=1)
    return {
        test.scope: smallest_drop(test.comparison, max(overall, churn(test.scope)))
        for test in (verdict.test for verdict in verdicts if verdict.status is Status.PASSED)
        if test.comparison
    }


def _chance_to_regress(test: Comparison, lose: float, gain: float) -> float:
    """Return the sign test's exact power, where a problem is lost or gained with these chances."""

    def regresses(lost: int, gained: int) -> bool:
        return lost - gained > test.tolerated_loss and sign_test(lost, gained) <= test.alpha

    change = min(1.0, lose + gain)
    losing = lose / (lose + gain)
    mean, reach = test.size * change, 5 * sqrt(test.size * change * (1 - change)) + 3
    # `failing` is the chance that at least `least` of the changes are losses.
    total, least, failing = 0.0, 0, 1.0
    for changes in range(max(0, int(mean - reach)), min(test.size, int(mean + reach)) + 1):
        while least <= changes and not regresses(least, changes - least):
            failing -= binomial(least, changes, losing)
            least += 1
        total += binomial(changes, test.size, change) * failing
        failing += losing * binomial(least - 1, changes, losing)
    return total
