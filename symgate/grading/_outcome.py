"""The one outcome of an asked problem."""

from decimal import Decimal
from enum import StrEnum

from model_fixtures import Reply, Stop
from symgate.grading._extract import extract_answer
from symgate.tasks._task import Problem

GRADER_VERSION = 1
"""Raised whenever some reply would get another outcome: baselines keep outcomes, not replies."""


class Outcome(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    ERROR = "error"
    """No usable reply came. The only outcome that is not the model's doing."""


def grade(reply: Reply, problem: Problem) -> tuple[Outcome, Decimal | None]:
    """The outcome, and the number that the reply states."""
    if reply.stop is Stop.REFUSED:
        return Outcome.REFUSED, None
    if reply.stop is not Stop.DONE:
        return Outcome.TRUNCATED, None
    stated = extract_answer(reply.text, problem.question)
    if stated is None:
        return Outcome.NO_ANSWER, None
    return Outcome.CORRECT if stated == problem.answer else Outcome.WRONG, stated
