"""Read tool calls from what a model wrote, as a server's tool parser would."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from model_fixtures._features import call_of, chat_tools
from model_fixtures.messages import Prompt, ToolCall

_DECODER = json.JSONDecoder(strict=False)
_SEPARATOR = re.compile(r"[\s;,]*")
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_FUNCTION = re.compile(r"\s*<function=([^>\n]+)>(.*)</function>\s*", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>\n]+)>(.*?)</parameter>", re.DOTALL)
_LLAMA = "<|python_tag|>"
_MISTRAL = "[TOOL_CALLS]"
_NAMED = re.compile(r"\s*([\w.-]+)(?:\[CALL_ID\]\w+)?\[ARGS\](.*)", re.DOTALL)


class Calls(NamedTuple):
    text: str
    calls: tuple[ToolCall, ...]


def parse_with_template(
    tokenizer: Any, prompt: Prompt, before: Sequence[int], reply: Sequence[int]
) -> Calls | None:
    """Return the calls that the tokenizer's own `response_template` finds, or None."""
    try:
        message = tokenizer.parse_response(
            list(reply), prefix=list(before), tools=chat_tools(prompt)
        )
        found = message.get("tool_calls") or []
        calls = tuple(map(_call, found if isinstance(found, list) else [found]))
    except Exception:
        # A template's parsers may refuse a malformed call in any way they like.
        return None
    return Calls(str(message.get("content") or ""), calls) if calls else None


def parse_calls(text: str, without_special: Callable[[str], str]) -> Calls | None:
    """Read text with its special tokens. Return None if it has no call, or a malformed one."""
    try:
        if tagged := _TAGGED.findall(text):
            beside = _TAGGED.sub("", text)
            calls = [call for each in tagged for call in _tagged(without_special(each))]
        elif _MISTRAL in text:
            beside, *parts = text.split(_MISTRAL)
            calls = [call for each in parts for call in _mistral(each, without_special)]
        else:
            beside, calls = "", list(_json_calls(without_special(text.replace(_LLAMA, ""))))
    except (ValueError, RecursionError):
        return None
    return Calls(without_special(beside).strip(), tuple(calls)) if calls else None


def _tagged(text: str) -> Iterator[ToolCall]:
    """Hermes and Qwen write JSON between the tags, and Qwen's later models further tags."""
    if function := _FUNCTION.fullmatch(text):
        arguments = {name: _value(value) for name, value in _PARAMETER.findall(function[2])}
        yield call_of(function[1], arguments)
    else:
        yield from _json_calls(text)


def _mistral(text: str, without_special: Callable[[str], str]) -> Iterator[ToolCall]:
    if named := _NAMED.fullmatch(text):
        yield ToolCall(named[1], without_special(named[2]).strip())
    else:
        yield from _json_calls(without_special(text))


def _json_calls(text: str) -> Iterator[ToolCall]:
    """The whole text must be calls: objects one after another, or a list of them."""
    rest = text.strip()
    while rest:
        found, end = _DECODER.raw_decode(rest)
        yield from map(_call, found if isinstance(found, list) else [found])
        rest = _SEPARATOR.sub("", rest[end:], count=1)


def _call(found: object) -> ToolCall:
    match found:
        case {"function": dict(function)}:
            return _call(function)
        case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given}:
            return call_of(name, given)
    raise ValueError("not a call")


def _value(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text.strip()
