"""Each sign as one figure a night, and the nights on which a sign moved and stayed so."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import expm1, log, sqrt
from statistics import NormalDist, fmean, median, stdev

from symgate.gate.baseline import Baseline
from symgate.gate.night import SignFigure
from symgate.gate.outcomes import Outcomes
from symgate.gate.readings import Reading, Readings
from symgate.gate.signs import Shift, Sign, measure
from symgate.gate.statistics import rate_interval
from symgate.gate.tests import GateTest
from symgate.gate.watch import Reader, Watch, sample_of
from symgate.tasks.task import Case


def sign_figures(
    watch: Watch, tests: Sequence[GateTest], outcomes: Outcomes, read: Reader
) -> dict[Sign, SignFigure]:
    """Of the signs that can be measured, on the replies that their tests rest on."""
    readings = read(sample_of(tests, outcomes))
    return {
        verdict.sign: figure
        for verdict in watch.judge(tests, outcomes, lambda _: readings)
        if isinstance(verdict.found, Shift)
        and (figure := _figure(verdict.sign, verdict.found, watch.baseline, readings))
    }


def _figure(sign: Sign, shift: Shift, baseline: Baseline, readings: Readings) -> SignFigure | None:
    """With its 95% interval, from the readings that `shift` was measured on, if they give one."""
    if sign in (Sign.STRAY_SCRIPT, Sign.SERVED_MODEL):
        before = float(shift.before) if sign is Sign.STRAY_SCRIPT else 0.0
        shares = shift.affected / shift.replies, *rate_interval(shift.affected, shift.replies)
        figures = [share - before for share in shares]
    elif len(values := _differences(sign, shift, baseline, readings)) > 1:
        half = NormalDist().inv_cdf(0.975) * stdev(values) / sqrt(len(values))
        figures = [fmean(values) + side * half for side in (0, -1, 1)]
    else:
        return None
    value, low, high = (round(expm1(n) if sign is Sign.REPLY_LENGTH else n, 5) for n in figures)
    names = str(shift.after)[:200] if sign is Sign.SERVED_MODEL and shift.moved else None
    return SignFigure(value=value, interval=(low, high), moved=shift.moved, names=names)


def _differences(sign: Sign, shift: Shift, baseline: Baseline, readings: Readings) -> list[float]:
    """Of each reply from the baseline's. Lengths are compared by their logarithms."""
    pairs = {
        (entry.case, number): (old, new)
        for entry in baseline.cases
        for number, new in readings.get(entry.case, {}).items()
        if entry.readings and (old := entry.readings.by_problem.get(number))
    }
    if sign is Sign.REPLY_LENGTH:
        counts = ((old.output_tokens, new.output_tokens) for old, new in pairs.values())
        return [log(now / then) for then, now in counts if then and now]
    if sign is Sign.PROMPT_TOKENS:
        counts = ((old.input_tokens, new.input_tokens) for old, new in pairs.values())
        return [now - then for then, now in counts if then and now]
    # The sign is a mean, so a reply's own part in it shows when that reply is left out.
    probed = {place: new for place, (old, new) in pairs.items() if old.probabilities}
    parts = []
    for left_out in probed:
        others: dict[Case, dict[int, Reading]] = {}
        for case, number in probed.keys() - {left_out}:
            others.setdefault(case, {})[number] = probed[case, number]
        rest = measure(sign, baseline, others, alpha=0.5)
        if isinstance(rest, Shift) and rest.replies < shift.replies:
            parts.append(shift.replies * float(shift.after) - rest.replies * float(rest.after))
    return parts


def lasting_moves(figures: Sequence[SignFigure]) -> Iterator[tuple[range, SignFigure]]:
    """The nights of each, with a typical figure. One that has no clear beginning starts at 0."""
    for way in dict.fromkeys(_way(figure) for figure in figures if figure.moved):
        moved = [figure.moved and _way(figure) == way for figure in figures]
        level = median(figure.value for figure, own in zip(figures, moved, strict=True) if own)
        # A small move is clear on some nights only, and is there on the others too.
        alike = [
            own or (not figure.names and 2 * figure.value * level > level**2)
            for figure, own in zip(figures, moved, strict=True)
        ]
        moves: list[tuple[range, SignFigure]] = []
        for nights in _stretches(alike):
            clear = sorted((figures[n] for n in nights if moved[n]), key=lambda f: f.value)
            if len(clear) < 2 or not any(alike[n] and alike[n + 1] for n in nights[:-1]):
                continue
            typical = clear[len(clear) // 2]
            low, high = zip(*(figure.interval for figure in figures), strict=True)
            unlike = [not low[n] <= typical.value <= high[n] for n in range(nights.start)]
            is_dated = typical.names or 2 * sum(unlike) > len(unlike)
            moves = [*moves, (nights, typical)] if is_dated else [(range(nights.stop), typical)]
        yield from moves


def _way(figure: SignFigure) -> str | bool:
    return figure.names or figure.value > 0


def _stretches(flags: Sequence[bool]) -> Iterator[range]:
    """Of true ones. A single false one does not end a stretch that has lasted."""
    joined = list(flags)
    for n in range(2, len(flags) - 1):
        joined[n] |= joined[n - 2] and joined[n - 1] and flags[n + 1]
    for flag, group in groupby(range(len(joined)), joined.__getitem__):
        if flag and (places := list(group)):
            yield range(places[0], places[-1] + 1)
