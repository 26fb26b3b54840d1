"""A team's own tools and JSON schema, from the files that a data set names."""

from pathlib import Path
from typing import Any

from model_fixtures import Tool
from model_fixtures.errors import SetupError
from symgate.files import read_text, short
from symgate.json_text import json_value
from symgate.text import one_line

_MOST_BYTES = 1_000_000
_FORM = 'Write a list of {"name": ..., "description": ..., "parameters": {...}}, or OpenAI\'s form.'


def read_schema(file: Path) -> dict[str, Any]:
    """The schema may stand alone, or inside OpenAI's `response_format`."""
    match found := _read_json(file, "schema"):
        case {"json_schema": {"schema": inner}} | {"name": str(), "schema": inner}:
            found = inner
    return _checked(found, short(file))


def read_tools(file: Path) -> tuple[Tool, ...]:
    found = _read_json(file, "file of tools")
    listed = found.get("tools", [found]) if isinstance(found, dict) else found
    if not (listed and isinstance(listed, list)):
        raise SetupError(f"{short(file)} lists no tool. {_FORM}")
    tools = tuple(_tool(entry, f"{short(file)}, tool {n}") for n, entry in enumerate(listed, 1))
    names = [tool.name for tool in tools]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SetupError(f"{short(file)} has two tools called {twice[0]!r}. Rename one.")
    return tools


def _tool(entry: object, place: str) -> Tool:
    fields = entry.get("function", entry) if isinstance(entry, dict) else None
    if not (isinstance(fields, dict) and isinstance(fields.get("name"), str) and fields["name"]):
        raise SetupError(f"{place} has no name. {_FORM}")
    known = {"type", "name", "description", "parameters", "input_schema", "strict", "cache_control"}
    if unknown := fields.keys() - known:
        raise SetupError(f"{place} has the unknown key {min(unknown)!r}. {_FORM}")
    parameters = fields.get("parameters") or fields.get("input_schema")
    schema = _checked(parameters or {"type": "object", "properties": {}}, place)
    return Tool(fields["name"], str(fields.get("description") or ""), schema)


def _checked(schema: object, place: str) -> dict[str, Any]:
    from jsonschema import SchemaError, validators

    if not (schema and isinstance(schema, dict)):
        raise SetupError(
            f'{place} is no JSON schema. Write an object, such as {{"type": "object"}}.'
        )
    try:
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise SetupError(
            f"{place} is not a valid JSON schema: at {error.json_path}, "
            f"{one_line(error.message, 200)}. Mend that."
        ) from None
    return schema


def _read_json(file: Path, what: str) -> object:
    return json_value(read_text(file, what, _MOST_BYTES), short(file), "Mend that place.")
