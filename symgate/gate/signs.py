"""The five signs that a model has changed, each measured against the baseline's replies."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from math import exp, log, sqrt
from statistics import NormalDist, fmean, stdev

from symgate.gate.baseline import Baseline
from symgate.gate.readings import Reading, Readings
from symgate.gate.statistics import binomial, sign_test

LEAST_LENGTH_CHANGE = 0.1
LEAST_PROBABILITY_CHANGE = 0.015
"""Rounding to 8 or 16 bits moves a token's probability by less, and 4 or 5 bits by more."""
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

    @property
    def test_name(self) -> str:
        return f"test_unchanged[{self}]"


class Gap(StrEnum):
    """Why a sign cannot be measured."""

    NOT_RECORDED = "not_recorded"
    NOT_REPORTED = "not_reported"
    TOO_FEW = "too_few"


@dataclass(frozen=True)
class Shift:
    moved: bool
    """By more than chance explains, and by enough to matter."""
    before: float | str
    after: float | str
    replies: int
    """How many it rests on."""
    affected: int = 0
    """How many of those differ, for the signs that count replies."""


def measure(sign: Sign, baseline: Baseline, readings: Readings, alpha: float) -> Shift | Gap:
    """An unchanged model moves the sign with a chance of at most `alpha`."""
    return _MEASURES[sign](baseline, readings, alpha)


def _reply_length(baseline: Baseline, readings: Readings, alpha: float) -> Shift | Gap:
    pairs = _pairs(baseline, readings, lambda r: r.output_tokens, _fewest(alpha))
    if isinstance(pairs, Gap):
        return pairs
    # Lengths vary severalfold from run to run, so their logarithms are compared. If nothing has
    # changed, each difference is as likely up as down, and then `z` holds however long the tails.
    logs = [(log(old.output_tokens), log(new.output_tokens)) for old, new in pairs]
    before, after = (exp(fmean(side)) for side in zip(*logs, strict=True))
    z = sum(new - old for old, new in logs) / (sqrt(sum((b - a) ** 2 for a, b in logs)) or 1)
    matters = abs(after / before - 1) > LEAST_LENGTH_CHANGE
    return Shift(matters and 2 * _NORMAL.cdf(-abs(z)) <= alpha, before, after, len(pairs))


def _prompt_tokens(baseline: Baseline, readings: Readings, alpha: float) -> Shift | Gap:
    pairs = _pairs(baseline, readings, lambda r: r.input_tokens, _fewest(alpha))
    if isinstance(pairs, Gap):
        return pairs
    # A gateway that spreads requests over several providers moves counts both ways every night.
    counts = [(old.input_tokens, new.input_tokens) for old, new in pairs]
    ways = [(a, b) for a, b in counts if b > a], [(a, b) for a, b in counts if b < a]
    fewer, more = sorted(ways, key=len)
    nearly_all = len(more) + len(fewer) > _NEW_TOKENISER * len(pairs)
    moved = nearly_all or 2 * sign_test(len(more), len(fewer)) <= alpha
    before, after = map(fmean, zip(*(more if moved else counts), strict=True))
    return Shift(moved, before, after, len(pairs), len(more))


def _stray_script(baseline: Baseline, readings: Readings, alpha: float) -> Shift | Gap:
    """Stray letters are rare, so all of the baseline's replies to a case serve as the yardstick."""
    replies = found = in_all = 0
    expected = before = 0.0
    for old, own in _cases(baseline, readings):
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


def _served_model(baseline: Baseline, readings: Readings, alpha: float) -> Shift | Gap:
    names = Counter(r.served_model for own in readings.values() for r in own.values())
    del names[""]
    # The cases of a baseline may have been recorded at different times, under different names.
    asked = (entry.readings for entry in baseline.cases if readings.get(entry.case))
    known = {name for old in asked if old for name in old.served_models}
    if not (known and names):
        return Gap.NOT_REPORTED if known else Gap.NOT_RECORDED
    new = sorted(names.keys() - known)
    before, after = ", ".join(sorted(known)), ", ".join(new or sorted(names))
    return Shift(bool(new), before, after, names.total(), sum(names[name] for name in new))


def _token_probabilities(baseline: Baseline, readings: Readings, alpha: float) -> Shift | Gap:
    pairs = _pairs(baseline, readings, lambda r: r.probabilities, _FEWEST_WITH_PROBABILITIES)
    if isinstance(pairs, Gap):
        return pairs
    greedy = baseline.model.settings.get("temperature") == 0
    found = (_probability_change(old, new, greedy=greedy) for old, new in pairs)
    if len(changes := [size for size in found if size is not None]) < _FEWEST_WITH_PROBABILITIES:
        return Gap.TOO_FEW
    margin = _NORMAL.inv_cdf(1 - alpha) * stdev(changes) / sqrt(len(changes))
    size = fmean(changes)
    return Shift(size - margin > LEAST_PROBABILITY_CHANGE, 0.0, size, len(changes))


def _probability_change(old: Reading, new: Reading, *, greedy: bool) -> float | None:
    """The mean over their tokens, until the two replies part. None if that shows nothing."""
    tokens = list(zip(old.probabilities, new.probabilities, strict=False))
    shared = takewhile(lambda both: both[0][0] == both[1][0], tokens)
    if changes := [abs(after - before) for (_, before), (_, after) in shared]:
        return fmean(changes)
    # They part at once. If each took its likeliest token, some token has moved by at least the
    # difference. If they drew by chance, only probabilities that add up to over 1 prove anything.
    (_, before), (_, after) = tokens[0]
    if greedy:
        return abs(after - before)
    return before + after - 1 if before + after > 1 else None


def _cases(
    baseline: Baseline, readings: Readings
) -> Iterator[tuple[Mapping[int, Reading], dict[int, Reading]]]:
    """Of each case, the baseline's readings, and those of the run that have a partner there."""
    for entry in baseline.cases:
        old = entry.readings.by_problem if entry.readings else {}
        if own := {n: new for n, new in readings.get(entry.case, {}).items() if n in old}:
            yield old, own


def _pairs(
    baseline: Baseline, readings: Readings, value: Callable[[Reading], object], fewest: int
) -> list[tuple[Reading, Reading]] | Gap:
    """The problems for which both sides have the value."""
    both = [(old[n], new) for old, own in _cases(baseline, readings) for n, new in own.items()]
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


_MEASURES = {
    Sign.REPLY_LENGTH: _reply_length,
    Sign.PROMPT_TOKENS: _prompt_tokens,
    Sign.STRAY_SCRIPT: _stray_script,
    Sign.SERVED_MODEL: _served_model,
    Sign.TOKEN_PROBABILITIES: _token_probabilities,
}
