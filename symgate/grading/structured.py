"""The graders of JSON and tool calls, which compare by value."""

import json
import re
from collections.abc import Iterator, Sequence

from model_fixtures import ToolCall
from model_fixtures.markers import split_reasoning
from symgate.grading.outcome import Answer, Grade, Outcome, graded
from symgate.text import storable

# A fence that a quote follows on its line stands inside a JSON string, and ends no block.
_CODE_BLOCK = re.compile(r'```[A-Za-z0-9]{0,9}(.*?)(?:(```)(?![^\n"]{0,2000}+")|\Z)', re.DOTALL)
_Path = tuple[str | int, ...]


def grade_value(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    if (stated := _value_in(text)) is None:
        return Grade(Outcome.NO_ANSWER)
    return graded(stated in (_normalised(str(answer)) for answer in accepted), stated)


def grade_fields(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    """Each leaf of the expected value is a part. Of several answers, the closest counts."""
    stated = _value_in(text)
    given = dict(_leaves(stated)) if stated else {}
    grades = []
    for answer in accepted:
        expected = _leaves(_normalised(str(answer)) or "null")
        parts = {_name(path): given.get(path) == value for path, value in expected}
        grades.append(graded(parts, stated or ""))
    return max(grades, key=lambda grade: (grade.outcome is Outcome.CORRECT, grade.score or 0))


def checked_json(answer: str, question: str) -> str:
    try:
        json.loads(answer)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON ({error}). Text needs straight double quotes.") from None
    return answer


def grade_calls(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    """The text lists the calls as JSON. Their order does not count, and `[]` expects none."""
    if (calls := _calls(_value_in(text) or "")) is None:
        return Grade(Outcome.NO_ANSWER)
    is_right = any(calls == _calls(str(answer)) for answer in accepted)
    return graded(is_right, "; ".join(calls) or ("no call" if is_right else ""))


def checked_calls(answer: str, question: str) -> str:
    if _calls(answer) is None:
        raise ValueError(
            'is not a call. Write it as {"name": "NAME", "arguments": {...}}, or a list of those.'
        )
    return answer


def calls_as_json(calls: Sequence[ToolCall]) -> str:
    return json.dumps([{"name": call.name, "arguments": call.arguments} for call in calls])


def _calls(text: str) -> list[str] | None:
    """Write each call in one spelling. Arguments may be an object, or JSON in a string."""
    found = json.loads(_normalised(text) or "null")
    calls = []
    for call in found if isinstance(found, list) else [found]:
        if not (isinstance(call, dict) and isinstance(call.get("name"), str)):
            return None
        if call.keys() - {"name", "arguments", "id", "type"}:  # Its arguments may be in those.
            return None
        given = call.get("arguments") or {}
        arguments = given if isinstance(given, str) else json.dumps(given)
        calls.append(str(ToolCall(call["name"], _normalised(arguments) or arguments)))
    return sorted(calls)


def grade_json(text: str, answer: str) -> Grade:
    """Under a schema a program would read the reply, so nothing around the JSON is forgiven."""
    if (stated := _normalised(split_reasoning(text)[0])) is None:
        return Grade(Outcome.NO_ANSWER)
    return Grade(Outcome.CORRECT if stated == _normalised(answer) else Outcome.WRONG, stated)


def grade_call(calls: Sequence[ToolCall], answer: str) -> Grade:
    if not calls:
        return Grade(Outcome.NO_ANSWER)
    tidied = (ToolCall(call.name, _normalised(call.arguments) or call.arguments) for call in calls)
    stated = "; ".join(map(str, tidied))
    return Grade(Outcome.CORRECT if stated == answer else Outcome.WRONG, stated)


def _value_in(text: str) -> str | None:
    """Read the whole reply, or else its last code block that is JSON."""
    parts = [text, *(block for block, fence in reversed(_CODE_BLOCK.findall(text)) if fence)]
    return next(filter(None, map(_normalised, parts)), None)


def _leaves(text: str) -> Iterator[tuple[_Path, str]]:
    """Yield the path to each value that holds no other, with that value as JSON."""
    waiting: list[tuple[_Path, object]] = [((), json.loads(text))]
    while waiting:
        path, value = waiting.pop()
        if value and isinstance(value, dict | list):
            inside = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [((*path, key), each) for key, each in inside]
        else:
            yield path, json.dumps(value)


def _name(path: _Path) -> str:
    """Write it as `items[0].price`. A key that could be misread there is quoted."""
    steps = (f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in path)
    return "".join(steps).removeprefix(".") or "value"


def _normalised(text: str) -> str | None:
    """Return one spelling for each value, and None for what is not JSON."""
    try:
        return storable(
            json.dumps(json.loads(text, parse_float=_number), sort_keys=True, ensure_ascii=False)
        )
    except (ValueError, RecursionError):
        return None


def _number(text: str) -> float:
    """JSON has one kind of number, so 41.0 is 41."""
    return int(value) if (value := float(text)).is_integer() else value
