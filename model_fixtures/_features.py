"""What all clients do alike with a prompt's conversation, schema and tools."""

import json
from collections.abc import Mapping
from typing import Any

from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.messages import Feature, Prompt, Tool, ToolCall

NOUNS: dict[Feature, str] = {"schema": "a JSON schema", "tools": "tools"}


def check_sendable(prompt: Prompt, cannot_send: Mapping[Feature, str]) -> None:
    """Refuse features that a client cannot send: left out, they would cause a false miss."""
    for feature in prompt.features:
        if feature in cannot_send:
            raise ModelError(ErrorKind.REJECTED, cannot_send[feature])


def chat_messages(prompt: Prompt, *, system_role: bool) -> list[dict[str, Any]]:
    """Without a system role, the system prompt goes before the text of the first turn."""
    turns = [*prompt.history, ("user", prompt.user)]
    if prompt.system and system_role:
        turns.insert(0, ("system", prompt.system))
    elif prompt.system:
        turns[0] = (turns[0][0], f"{prompt.system}\n\n{turns[0][1]}")
    return [{"role": role, "content": text} for role, text in turns]


def is_strict(schema: object) -> bool:
    """OpenAI holds a model to a schema only if each object requires all its fields, and no more."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object":
        is_whole = set(schema.get("properties", ())) <= set(schema.get("required", ()))
        if not is_whole or schema.get("additionalProperties") is not False:
            return False
    return all(map(is_strict, schema.values()))


def function_of(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def chat_tools(prompt: Prompt) -> list[dict[str, Any]]:
    """Return the tools in the form of OpenAI's chat API, which chat templates take too."""
    return [{"type": "function", "function": function_of(tool)} for tool in prompt.tools]


def call_of(name: object, arguments: object) -> ToolCall:
    """Some servers give the arguments as the model's text, and some have parsed them."""
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(name if isinstance(name, str) else "", arguments)
