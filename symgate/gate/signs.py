"""The six signs that a model has changed, each measured against the baseline's replies."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from math import exp, isnan, log, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from symgate.gate.readings import Reading, shared_opening
from symgate.gate.statistics import binomial, sign_test

LEAST_LENGTH_CHANGE = 0.1
LEAST_PROBABILITY_CHANGE = 0.015
"""Rounding to 8 or 16 bits moves a token's probability by less, and 4 or 5 bits by more."""
_MOST_WORDING_KEPT = 2 / 3
"""Rounding to 8 bits keeps three quarters of an opening or more, and 4 bits about half."""
_FEWEST_WITH_PROBABILITIES = 5
_NEW_TOKENISER = 0.95
"""If more than this share of prompts count differently, the direction does not matter."""
_NORMAL = NormalDist()


class Sign(StrEnum):
    REPLY_LENGTH = "reply_length"
    PROMPT_TOKENS = "prompt_tokens"
    STRAY_SCRIPT = "stray_script"
    SERVED_MODEL = "served_model"
    TOKEN_PROBABILITIES = "token_probabilities"
    REPLY_WORDING = "reply_wording"

    @property
    def test_name(self) -> str:
        return f"test_unchanged[{self}]"


class Gap(StrEnum):
    """A gap is why a sign cannot be measured."""

    NOT_RECORDED = "not_recorded"
    NOT_REPORTED = "not_reported"
    TOO_FEW = "too_few"


@dataclass(frozen=True)
class Shift:
    moved: bool
    """It differs by more than chance explains, and by enough to matter."""
    before: float | str
    after: float | str
    replies: int
    affected: int = 0
    """For the signs that count replies, so many of them differ."""
    differences: Sequence[float] = ()
    """For the others, each reply lies so far from the baseline's."""


class CaseReadings(NamedTuple):
    """Both sides go by the problem's number. Each reading of the run has one in the baseline."""

    before: Mapping[int, Reading]
    after: Mapping[int, Reading]


Readings = Sequence[CaseReadings]


def measure(sign: Sign, readings: Readings, alpha: float, *, is_greedy: bool) -> Shift | Gap:
    """An unchanged model moves the sign with a chance of at most `alpha`."""
    match sign:
        case Sign.REPLY_LENGTH:
            return _reply_length(readings, alpha)
        case Sign.PROMPT_TOKENS:
            return _prompt_tokens(readings, alpha)
        case Sign.STRAY_SCRIPT:
            return _stray_script(readings, alpha)
        case Sign.SERVED_MODEL:
            return _served_model(readings)
        case Sign.TOKEN_PROBABILITIES:
            return _token_probabilities(readings, alpha, is_greedy=is_greedy)
        case Sign.REPLY_WORDING:
            return _reply_wording(readings, alpha)


def pairs_in(readings: Iterable[CaseReadings]) -> list[tuple[Reading, Reading]]:
    return [(before[n], new) for before, after in readings for n, new in after.items()]


def _reply_length(readings: Readings, alpha: float) -> Shift | Gap:
    pairs = _pairs(readings, lambda r: r.output_tokens, _fewest(alpha))
    if isinstance(pairs, Gap):
        return pairs
    # Lengths vary severalfold from run to run, so their logarithms are compared.
    logs = [(log(old.output_tokens), log(new.output_tokens)) for old, new in pairs]
    before, after = (exp(fmean(side)) for side in zip(*logs, strict=True))
    differences = [new - old for old, new in logs]
    matters = abs(after / before - 1) > LEAST_LENGTH_CHANGE
    moved = matters and 2 * _chance_of_sum(differences) <= alpha
    return Shift(moved, before, after, len(pairs), differences=differences)


def _reply_wording(readings: Readings, alpha: float) -> Shift | Gap:
    """If nothing has changed, tonight's reply is one more rerun, and shares as much as that did."""
    both = pairs_in(readings)
    shares = [
        (old.rerun_shared, shared_opening(old.opening, new.opening))
        for old, new in both
        if old.rerun_shared is not None
    ]
    if len(shares) < _fewest(alpha):
        return Gap.NOT_RECORDED if both and not shares else Gap.TOO_FEW
    before, after = map(fmean, zip(*shares, strict=True))
    differences = [now - rerun for rerun, now in shares]
    moved = after < _MOST_WORDING_KEPT * before and _chance_of_sum(differences) <= alpha
    return Shift(moved, before, after, len(shares), differences=differences)


def _chance_of_sum(differences: Sequence[float]) -> float:
    """Give the chance of a sum so far to one side, if each is as likely up as down.

    The normal distribution then serves, however long their tails are.
    """
    spread = sqrt(sum(difference**2 for difference in differences))
    return _NORMAL.cdf(-abs(sum(differences)) / spread) if spread else 1


def _prompt_tokens(readings: Readings, alpha: float) -> Shift | Gap:
    pairs = _pairs(readings, lambda r: r.input_tokens, _fewest(alpha))
    if isinstance(pairs, Gap):
        return pairs
    # A gateway that spreads requests over several providers moves counts both ways every night.
    counts = [(old.input_tokens, new.input_tokens) for old, new in pairs]
    ways = [(a, b) for a, b in counts if b > a], [(a, b) for a, b in counts if b < a]
    fewer, more = sorted(ways, key=len)
    nearly_all = len(more) + len(fewer) > _NEW_TOKENISER * len(pairs)
    moved = nearly_all or 2 * sign_test(len(more), len(fewer)) <= alpha
    before, after = map(fmean, zip(*(more if moved else counts), strict=True))
    return Shift(moved, before, after, len(pairs), len(more), [b - a for a, b in counts])


def _stray_script(readings: Readings, alpha: float) -> Shift | Gap:
    """Stray letters are rare, so all of the baseline's replies to a case serve as the yardstick."""
    replies = found = in_all = 0
    expected = before = 0.0
    for old, own in readings:
        theirs, ours = (
            sum(r.has_stray_script for r in side) for side in (old.values(), own.values())
        )
        replies, found, in_all = replies + len(own), found + ours, in_all + ours + theirs
        expected += (ours + theirs) * len(own) / (len(own) + len(old))
        before += theirs * len(own) / len(old)
    if replies < _fewest(alpha):
        return Gap.TOO_FEW
    # If nothing has changed, a case's stray replies fall to each side by its number of replies.
    tail = range(found, in_all + 1) if found > expected else range(found + 1)
    p_value = 2 * sum(binomial(n, in_all, expected / in_all) for n in tail) if in_all else 1
    return Shift(p_value <= alpha, before / replies, found / replies, replies, found)


def _served_model(readings: Readings) -> Shift | Gap:
    pairs = pairs_in(readings)
    names = Counter(name for _, new in pairs for name in new.served_models)
    known = {name for old, _ in pairs for name in old.served_models}
    if not (known and names):
        return Gap.NOT_REPORTED if known else Gap.NOT_RECORDED
    new = sorted(names.keys() - known)
    before, after = ", ".join(sorted(known)), ", ".join(new or sorted(names))
    return Shift(bool(new), before, after, names.total(), sum(names[name] for name in new))


def _token_probabilities(readings: Readings, alpha: float, *, is_greedy: bool) -> Shift | Gap:
    """A probability that is not a number needs no test, where the baseline had none such."""
    both = pairs_in(readings)
    broken = sum(_has_nan(new) for _, new in both)
    if broken and not any(_has_nan(old) for old, _ in both):
        return Shift(True, 0.0, broken / len(both), len(both), broken)
    pairs = _pairs(readings, lambda r: r.probabilities, _FEWEST_WITH_PROBABILITIES)
    if isinstance(pairs, Gap):
        return pairs
    found = (_probability_change(old, new, is_greedy=is_greedy) for old, new in pairs)
    changes = [size for size in found if size is not None and not isnan(size)]
    if len(changes) < _FEWEST_WITH_PROBABILITIES:
        return Gap.TOO_FEW
    size, margin = fmean(changes), _NORMAL.inv_cdf(1 - alpha) * stdev(changes) / sqrt(len(changes))
    moved = size - margin > LEAST_PROBABILITY_CHANGE
    return Shift(moved, 0.0, size, len(changes), differences=changes)


def _has_nan(reading: Reading) -> bool:
    return any(isnan(chance) for _, chance in reading.probabilities)


def _probability_change(old: Reading, new: Reading, *, is_greedy: bool) -> float | None:
    """Take the mean over their tokens until the two replies part, if that shows anything."""
    tokens = list(zip(old.probabilities, new.probabilities, strict=False))
    shared = takewhile(lambda both: both[0][0] == both[1][0], tokens)
    if changes := [abs(after - before) for (_, before), (_, after) in shared]:
        return fmean(changes)
    # They part at once. If each took its likeliest token, some token has moved by at least the
    # difference. If they drew by chance, only probabilities that add up to over 1 prove anything.
    (_, before), (_, after) = tokens[0]
    if is_greedy:
        return abs(after - before)
    return before + after - 1 if before + after > 1 else None


def _pairs(
    readings: Readings, value: Callable[[Reading], object], fewest: int
) -> list[tuple[Reading, Reading]] | Gap:
    """Keep the problems for which both sides have the value."""
    both = pairs_in(readings)
    recorded = [(old, new) for old, new in both if value(old)]
    pairs = [(old, new) for old, new in recorded if value(new)]
    if len(pairs) >= fewest:
        return pairs
    if both and not pairs:
        return Gap.NOT_REPORTED if recorded else Gap.NOT_RECORDED
    return Gap.TOO_FEW


def _fewest(alpha: float) -> int:
    """With fewer replies, even all of them moving one way could be chance."""
    return int(log(2 / alpha, 2)) + 1
