"""What is to blame for a red run."""

from collections.abc import Sequence
from enum import StrEnum

from symgate.gate.evidence import Cause
from symgate.gate.rules import Changes
from symgate.gate.verdict import Verdict


class Blame(StrEnum):
    THRESHOLD = "threshold"
    """Nothing regressed, and only a threshold was missed."""
    GRADER = "grader"
    OWN_CHANGE = "own_change"
    """The team has edited a system prompt or its own client."""
    MODEL = "model"
    MODEL_IN_PART = "model_in_part"
    """In some of the failed tests, most misses were cut off, refused or unreadable."""
    NO_ANSWERS = "no_answers"
    """That is so in all of them."""
    PROBABLY_MODEL = "probably_model"
    """That is so in all of them, and a sign shows that the model has changed."""


def blame_for(findings: Sequence[Verdict], changes: Changes, *, has_moved: bool) -> Blame:
    """A change to one task or data set explains nothing in another."""
    tasks = {
        case.task
        for verdict in findings
        for case, lost in verdict.blamed.items()
        if lost and verdict.cause is not Cause.THRESHOLD
    }
    if not tasks:
        return Blame.THRESHOLD
    if not tasks.isdisjoint(changes.graders):
        return Blame.GRADER
    if changes.code or not tasks.isdisjoint(changes.prompts):
        return Blame.OWN_CHANGE
    explained = [verdict for verdict in findings if verdict.explained_by]
    if not explained:
        return Blame.MODEL
    if len(explained) < len(findings):
        return Blame.MODEL_IN_PART
    # Under the baseline's own settings, it was no new limit of ours that cut the replies.
    return Blame.PROBABLY_MODEL if has_moved and not changes.model else Blame.NO_ANSWERS
