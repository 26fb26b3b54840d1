"""A reply's outcome in a few words."""

from decimal import Decimal

from symgate._text import clipped
from symgate.grading._outcome import Outcome

_NO_NUMBER = {
    Outcome.NO_ANSWER: "no answer",
    Outcome.TRUNCATED: "a reply that was cut off (try --max-tokens)",
    Outcome.REFUSED: "a refusal",
}


def said(outcome: Outcome, stated: Decimal | None) -> str:
    return _NO_NUMBER[outcome] if stated is None else clipped(str(stated), 120)
