"""Untrusted text made safe to show, and figures made easy to read."""

import re
from decimal import Decimal

_SURROGATE = re.compile("[\ud800-\udfff]")
# Controls, what XML forbids, and the marks that reorder a line on screen.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def storable(text: str) -> str:
    """Lone surrogates have no UTF-8 form."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Spell out control characters, so that they steer no terminal and break no XML."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def clipped(text: str, most: int) -> str:
    """Keep the start and the end, where the answer usually is."""
    if len(text) <= most:
        return text
    half = (most - 5) // 2
    return f"{text[:half]} ... {text[-half:]}"


def one_line(text: str, most: int = 100) -> str:
    return printable(clipped(" ".join(text.split()), most))


def percent(rate: float, places: int = 0) -> str:
    """Never round to 0% or 100% what is neither."""
    while 0 < rate < 1 and round(rate * 100, places) in (0, 100):
        places += 1
    return f"{rate:.{places}%}"


def rate_or_dash(rate: float | None) -> str:
    return "-" if rate is None else percent(rate)


def points(drop: float) -> str:
    figure = round(drop * 100, 1 if abs(drop) < 0.1 else 0)
    return f"{figure:zg}"  # `z` drops the sign of -0.


def in_points(drop: float) -> str:
    figure = points(drop)
    return f"{figure} {'point' if figure.lstrip('-') == '1' else 'points'}"


def span(drops: list[float]) -> str:
    """Return the least and the most in points, or an empty text for no drops."""
    if not drops:
        return ""
    least, most = points(min(drops)), points(max(drops))
    return least if least == most else f"{least} to {most}"


def dollars(amount: float) -> str:
    if amount >= 0.1 or amount == 0:
        return f"${amount:,.2f}"
    return f"${Decimal(f'{amount:.2g}'):f}"


def counted(count: int, noun: str, plural: str = "") -> str:
    plural = plural or f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "< 1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
