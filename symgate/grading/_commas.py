"""Rewrite numbers that have a decimal comma, for the grader of a team's own numbers."""

import re
from collections.abc import Sequence

from symgate.grading.outcome import Answer

DECIMAL_COMMA = re.compile(r"(?:\d+|\d{1,3}(?:\.\d{3})+),\d+")
_IN_TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_POINT = re.compile(r"[\d,]+\.\d+")
_WRITTEN = re.compile(r"[(\[]\d++,\d++[)\]]|\d++(?:[.,]\d++)++")
"""A pair in brackets is matched whole, and so left as it is."""


def with_points(reply: str, question: str, accepted: Sequence[Answer]) -> tuple[str, str]:
    """Give both decimal points. Their other numbers say how `1,234` and `1.234` are meant.

    The answer does not say so: 1.234 kg given as `1,234` is a common mistake.
    """
    reply, question = (text.replace("{,}", ",") for text in (reply, question))
    clear = [n for n in _WRITTEN.findall(f"{question}\n{reply}") if not _IN_TWO_WAYS.fullmatch(n)]
    uses_commas = any(map(DECIMAL_COMMA.fullmatch, clear)) and not any(
        map(_DECIMAL_POINT.fullmatch, clear)
    )

    def rewritten(found: re.Match[str]) -> str:
        number = found[0]
        if _IN_TWO_WAYS.fullmatch(number):
            return with_point(number) if uses_commas and number not in accepted else number
        return with_point(number) if DECIMAL_COMMA.fullmatch(number) else number

    return _WRITTEN.sub(rewritten, reply), _WRITTEN.sub(rewritten, question)


def with_point(number: str) -> str:
    return number.replace(".", "").replace(",", ".")
