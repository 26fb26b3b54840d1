"""Prompts and replies as the columns of a row, and back."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from model_fixtures import Prompt, Reply, Stop, Tool, ToolCall

_PLAIN = (
    *("text", "stop", "reasoning", "detail", "input_tokens", "output_tokens", "served_model"),
    *("response_id", "seconds", "fingerprint"),
)
REPLY = ", ".join([*_PLAIN, "tool_calls", "token_probabilities"])


def reply_columns(reply: Reply) -> list[object]:
    lists = ([*map(astuple, reply.tool_calls)], reply.token_probabilities)
    packed = (json.dumps(entries) if entries else None for entries in lists)
    return [*(getattr(reply, name) for name in _PLAIN), *packed]


def reply_from(values: Sequence[Any]) -> Reply:
    fields = dict(zip(_PLAIN, values, strict=False))
    fields["stop"] = Stop(fields["stop"])
    calls, probabilities = (json.loads(text) if text else () for text in values[len(_PLAIN) :])
    return Reply(
        **fields,
        tool_calls=tuple(ToolCall(*call) for call in calls),
        token_probabilities=tuple(map(tuple, probabilities)),
    )


def features_column(prompt: Prompt) -> str | None:
    """Hold its schema, its tools, its earlier turns and its row, if it has any of those."""
    if not (prompt.features or prompt.history or prompt.row):
        return None
    tools = [*map(astuple, prompt.tools)]
    return json.dumps([prompt.schema, tools, *prompt.history, *filter(None, [prompt.row])])


def prompt_from(user: str, system: str | None, features: str | None) -> Prompt:
    schema, tools, *turns = json.loads(features) if features else (None, ())
    row = turns.pop() if turns and isinstance(turns[-1], dict) else None
    tools, history = tuple(Tool(*tool) for tool in tools), tuple(map(tuple, turns))
    return Prompt(user, system or "", schema=schema, tools=tools, history=history, row=row)
