"""The one outcome of an asked problem."""

from collections.abc import Callable
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from symgate.grading.extract import extract_answer

GRADER_VERSION = 2
"""Raised whenever some reply would get another outcome: baselines keep outcomes, not replies."""

Answer = int | Decimal | str


class Outcome(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    ERROR = "error"
    """No usable reply came. The only outcome that is not the model's doing."""


class Grade(NamedTuple):
    outcome: Outcome
    stated: Decimal | str | None = None
    """The answer that the reply states."""


def grade_number(text: str, question: str, answer: Answer) -> Grade:
    if (stated := extract_answer(text, question)) is None:
        return Grade(Outcome.NO_ANSWER)
    return Grade(Outcome.CORRECT if stated == answer else Outcome.WRONG, stated)


GRADERS: dict[str, Callable[[str, str, Answer], Grade]] = {"number": grade_number}
"""By the name that a task gives. Each takes a reply's text, the question and the answer."""
