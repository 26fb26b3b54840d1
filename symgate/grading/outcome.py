"""The one outcome of an asked problem."""

from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from symgate.grading.extract import extract_answer
from symgate.text import clipped

GRADER_VERSION = 3
"""Raise this whenever a reply would get another outcome: baselines keep outcomes, not replies."""

Answer = int | Decimal | str
_LONGEST_STATED = 2000


class Outcome(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    ERROR = "error"
    """No usable reply came, or the grader failed. Only this is not the model's doing."""


class Grade(NamedTuple):
    outcome: Outcome
    stated: Decimal | str | None = None


def grade_number(text: str, question: str, answer: Answer) -> Grade:
    if (stated := extract_answer(text, question)) is None:
        return Grade(Outcome.NO_ANSWER)
    return Grade(Outcome.CORRECT if stated == answer else Outcome.WRONG, stated)


def graded(correct: bool, stated: str) -> Grade:
    """A reply with no text is right only where that is the answer."""
    if not (correct or stated):
        return Grade(Outcome.NO_ANSWER)
    return Grade(Outcome.CORRECT if correct else Outcome.WRONG, clipped(stated, _LONGEST_STATED))
