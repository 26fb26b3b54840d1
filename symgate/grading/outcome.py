"""The one outcome of an asked problem."""

from collections.abc import Mapping
from decimal import Decimal
from enum import StrEnum
from statistics import fmean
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
    score: float | None = None
    """Only a score between 0 and 1 is here. Otherwise the outcome says which of the two it is."""
    parts: Mapping[str, float] | None = None


def score_of(outcome: Outcome, score: float | None) -> float | None:
    """An error has no score."""
    return None if outcome is Outcome.ERROR else score or float(outcome is Outcome.CORRECT)


def grade_number(text: str, question: str, answer: Answer) -> Grade:
    if (stated := extract_answer(text, question)) is None:
        return Grade(Outcome.NO_ANSWER)
    return Grade(Outcome.CORRECT if stated == answer else Outcome.WRONG, stated)


def graded(found: float | Mapping[str, float], stated: str) -> Grade:
    """Take true or false, a score, or named parts whose mean is the score.

    A reply with no text has no answer, unless it scores all the same.
    """
    parts = {name: float(n) for name, n in found.items()} if isinstance(found, Mapping) else None
    score = round(fmean(found.values()) if isinstance(found, Mapping) else float(found), 6)
    if not (score or stated):
        return Grade(Outcome.NO_ANSWER, parts=parts)
    outcome = Outcome.CORRECT if score == 1 else Outcome.WRONG
    return Grade(outcome, clipped(stated, _LONGEST_STATED), score if 0 < score < 1 else None, parts)
