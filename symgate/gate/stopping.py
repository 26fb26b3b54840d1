"""Whether a comparison may stop early: how likely it is to fail, from a part of its sample."""

from collections import Counter

from symgate.gate.comparison import WHOLE, Comparison, Falls
from symgate.gate.observations import Observations
from symgate.gate.problem_sets import Problems, Sample, first, members
from symgate.gate.statistics import Forecast

_PLAUSIBLE = 0.02
"""A comparison stops once its chance of failing at the full sample is below this."""
_GAINLESS_ROOM = 5
"""Adding to the room in which gains were seen keeps a lucky few from being multiplied."""


def is_settled(test: Comparison, observations: Observations, look: Sample) -> bool:
    if chance_to_fail(test, observations, look) >= _PLAUSIBLE:
        return False
    # Cases that look well say nothing about those in which no loss could have shown yet.
    seen = test.paired.whole_in(look)
    unseen = {case: own for case, own in test.losable.items() if not own & seen[case]}
    return not _may_regress(test, observations, seen, test.count_losable(unseen))


def chance_to_fail(test: Comparison, observations: Observations, sample: Sample) -> float:
    """A case with repeats is seen a round at a time, and any other a few problems at a time."""
    paired, seen = test.paired, test.paired.whole_in(sample)
    if seen == paired.problems:
        return float(test.regresses(test.falls(observations, sample)))
    repeated = {case: own for case, own in seen.items() if paired.rounds(case) > 1}
    once = {case: own for case, own in seen.items() if case not in repeated}
    losable = test.count_losable(dict.fromkeys(once, -1))
    losable_seen = test.count_losable(once)
    if not (repeated or _may_regress(test, observations, seen, losable - losable_seen)):
        return 0.0
    # Only what the baseline solved can be lost, so that measures how much has been seen.
    share = losable_seen / losable if losable else 1.0
    if not share or (share == 1 and not repeated):
        return 1.0
    parts = [_from_problems(test, observations, once, share)] if losable else []
    for rounds in {paired.rounds(case) for case in repeated}:
        alike = {case: own for case, own in repeated.items() if paired.rounds(case) == rounds}
        parts.append(_from_rounds(test, observations, alike, rounds))
    return Forecast._make(map(sum, zip(*parts, strict=True))).chance_to_fail(test.alpha)


def _may_regress(test: Comparison, observations: Observations, seen: Problems, more: int) -> bool:
    """Say whether it would, if so many more pieces were lost whole."""
    falls = Falls.of(test.falls_by_case(observations, seen))
    falls[WHOLE] += more
    return test.regresses(falls)


def _from_problems(
    test: Comparison, observations: Observations, seen: Problems, share: float
) -> Forecast:
    """Half a fall is added, so that a short run with no change at all is not taken for proof."""

    def room_to_gain(problems: Problems) -> float:
        weight = test.paired.weight
        return sum(weight(c, own & ~test.earned[c]) * test.scores[c] for c, own in problems.items())

    falls = Falls.of(test.falls_by_case(observations, seen))
    # A look that leaves out unsolved problems misses gains. Estimate them from those it holds.
    room = room_to_gain(seen)
    left_out = max(0.0, share * room_to_gain(dict.fromkeys(seen, -1)) - room)
    gains = left_out * falls[-WHOLE] / (room + _GAINLESS_ROOM)
    squares = (falls.squares + gains + falls.unit**2) / share
    total = (falls.net - gains + falls.unit / 2) / share
    return Forecast(total, squares * (1 - share) / share, squares)


def _from_rounds(
    test: Comparison, observations: Observations, seen: Problems, rounds: int
) -> Forecast:
    """Set the rounds so far against all of the baseline's, which have less noise than a few.

    Let v be the variance of one round's sum. With k rounds of n seen, the falls have the variance
    v/k + v/n, which gives v. The rounds to come can move their sum by v/k - v/n, and the test will
    at last see 2v/n.
    """
    paired, rows = test.paired, test.paired.grouping.rows
    so_far = max(1, min(-(-own.bit_length() // rows[case]) for case, own in seen.items()))
    values = {}
    for case, own in seen.items():
        now, asked = observations[case], own & first(so_far * rows[case])
        in_full = paired.repeats_of(case, paired.rows_in(case, own))
        repeats = Counter(number % rows[case] for number in members(in_full))
        values[case] = falls = test.baseline[case].scores_of(in_full)
        scores = now.scores_of(asked) | dict.fromkeys(members(asked & ~now.replied), 1.0)
        for number, score in scores.items():
            stands_for = max(1, repeats[number % rows[case]] / so_far)
            falls[number] = falls.get(number, 0) - score * stands_for
    total = Falls.of((case, round(fall * WHOLE), 1) for case, fall in paired.sums(values))
    noise = total.squares / (1 / so_far + 1 / rounds)
    return Forecast(total.net, noise * (1 / so_far - 1 / rounds), 2 * noise / rounds)
