"""Grades JSON and tool calls, by value. A program would read them, so nothing is forgiven."""

import json
from collections.abc import Sequence

from model_fixtures import ToolCall
from model_fixtures.markers import split_reasoning
from symgate.grading.outcome import Grade, Outcome


def grade_json(text: str, answer: str) -> Grade:
    if (stated := _normalised(split_reasoning(text)[0])) is None:
        return Grade(Outcome.NO_ANSWER)
    return Grade(Outcome.CORRECT if stated == _normalised(answer) else Outcome.WRONG, stated)


def grade_call(calls: Sequence[ToolCall], answer: str) -> Grade:
    if not calls:
        return Grade(Outcome.NO_ANSWER)
    tidied = (ToolCall(call.name, _normalised(call.arguments) or call.arguments) for call in calls)
    stated = "; ".join(map(str, tidied))
    return Grade(Outcome.CORRECT if stated == answer else Outcome.WRONG, stated)


def _normalised(text: str) -> str | None:
    """One spelling for each value. None for what is not JSON."""
    try:
        return json.dumps(json.loads(text, parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _number(text: str) -> float:
    """JSON has one kind of number, so 41.0 is 41."""
    return int(value) if (value := float(text)).is_integer() else value
