"""Each sign as one figure a night, and the nights on which a sign moved and stayed so."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import expm1, sqrt
from statistics import NormalDist, fmean, median, stdev

from symgate.gate.assessment import Assessment
from symgate.gate.night import SignFigure
from symgate.gate.signs import Shift, Sign
from symgate.gate.statistics import rate_interval


def sign_figures(assessment: Assessment) -> dict[Sign, SignFigure]:
    """Give a figure for each sign that can be measured."""
    return {
        verdict.sign: _figure(verdict.sign, verdict.found)
        for verdict in assessment.signs
        if isinstance(verdict.found, Shift)
    }


def _figure(sign: Sign, shift: Shift) -> SignFigure:
    """Its interval is at 95%."""
    if values := shift.differences:
        half = NormalDist().inv_cdf(0.975) * stdev(values) / sqrt(len(values))
        figures = [fmean(values) + side * half for side in (0, -1, 1)]
    else:
        before = float(shift.before) if sign is Sign.STRAY_SCRIPT else 0.0
        shares = shift.affected / shift.replies, *rate_interval(shift.affected, shift.replies)
        figures = [share - before for share in shares]
    value, low, high = (round(expm1(n) if sign is Sign.REPLY_LENGTH else n, 5) for n in figures)
    names = str(shift.after)[:200] if sign is Sign.SERVED_MODEL and shift.moved else None
    return SignFigure(value=value, interval=(low, high), moved=shift.moved, names=names)


def lasting_moves(figures: Sequence[SignFigure]) -> Iterator[tuple[range, SignFigure]]:
    """Yield the nights of each, with a typical figure. One with no clear beginning starts at 0."""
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
    """Yield the stretches of true flags. A single false one does not end one that has lasted."""
    joined = list(flags)
    for n in range(2, len(flags) - 1):
        joined[n] |= joined[n - 2] and joined[n - 1] and flags[n + 1]
    for flag, group in groupby(range(len(joined)), joined.__getitem__):
        if flag and (places := list(group)):
            yield range(places[0], places[-1] + 1)
