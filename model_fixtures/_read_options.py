"""Turn flags and tables into checked options. No message repeats a value that may be a secret."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import ValidationError

from model_fixtures.errors import SetupError, nearest
from model_fixtures.options import HostedOptions, Options

TABLE_KEYS = ("id", "url", "max_tokens")

_AnyOptions = TypeVar("_AnyOptions", bound=Options)
_MAPPINGS = ("extra_body", "headers", "headers_env")
_PRIVATE = (*_MAPPINGS, "api_key_env", "endpoint")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# The caps, the record of what was sent and the reading of replies rest on these fields.
_RESERVED_FIELDS = {
    "model": "--model names the model",
    "messages": "symgate writes the prompt",
    "prompt": "symgate writes the prompt",
    "system": "symgate writes the prompt",
    "input": "symgate writes the prompt",
    "instructions": "symgate writes the prompt",
    "background": "symgate waits for each reply",
    "n": "each problem gets one reply",
    "max_tokens": "use --max-tokens",
    "max_completion_tokens": "use --max-tokens and the option max_tokens_field",
    "max_output_tokens": "use --max-tokens",
    "temperature": "use the option temperature",
    "reasoning_effort": "use the option reasoning_effort",
    "stream": "use the option stream",
}


def merged(under: Mapping[str, object], over: Mapping[str, object]) -> dict[str, object]:
    result = dict(under)
    for key, value in over.items():
        below = result.get(key)
        if isinstance(below, Mapping) and isinstance(value, Mapping):
            value = merged(below, value)
        result[key] = value
    return result


def from_flags(flags: Mapping[str, object], known: Iterable[str]) -> dict[str, object]:
    """Return the flags as a table would hold them. Pydantic converts the text of `known` ones."""
    as_text = {*known} - {*_MAPPINGS}
    table: dict[str, object] = {}
    for key, value in flags.items():
        head, *path = key.split(".")
        if head in ("headers", "headers_env") and path:
            path = [".".join(path)]
        elif isinstance(value, str) and head not in as_text:
            value = _json_or_text(value)
        for name in reversed(path):
            value = {name: value}
        table = merged(table, {head: value})
    return table


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def check_keys(keys: Iterable[str], known: Iterable[str], where: str) -> None:
    choices = {*known, *TABLE_KEYS}
    for key in keys:
        if key not in choices:
            hint = nearest(key, choices)
            if key in ("api_key", "key") and "api_key_env" in choices:
                hint = "Put the key in an environment variable, and name that in api_key_env."
            raise SetupError(f"Unknown option {key!r} {where}. {hint}")


def validated(kind: type[_AnyOptions], values: Mapping[str, object], name: str) -> _AnyOptions:
    for key, value in values.items():
        # Pydantic would read true as 1.
        if isinstance(value, bool) and "bool" not in str(kind.model_fields[key].annotation):
            raise SetupError(f"The option {key} of {name!r} takes a value, not true or false.")
    try:
        options = kind.model_validate(values)
    except ValidationError as error:
        raise SetupError(_explain(error, values, name)) from None
    if isinstance(options, HostedOptions):
        _check_hosted(options, name)
    return options


def _explain(error: ValidationError, values: Mapping[str, object], name: str) -> str:
    faults = error.errors()
    key = str(faults[0]["loc"][0])
    if key in _MAPPINGS:
        holds = "JSON values" if key == "extra_body" else "strings"
        return (
            f"The option {key} of {name!r} must be a table of {holds}. "
            f'As a flag, write {key}.NAME=VALUE or {key}={{"NAME": "VALUE"}}.'
        )
    wanted = dict.fromkeys(
        fault["msg"].removeprefix("Input should be ").partition(", unable")[0]
        for fault in faults
        if fault["loc"][0] == key
    )
    given = "" if key in _PRIVATE else f", not {values.get(key)!r}"
    return f"The option {key} of {name!r} must be {' or '.join(wanted)}{given}."


def _check_hosted(options: HostedOptions, name: str) -> None:
    for field in options.extra_body:
        if field in _RESERVED_FIELDS:
            raise SetupError(
                f"extra_body of {name!r} may not set {field!r}: {_RESERVED_FIELDS[field]}."
            )
    if not all(map(_HEADER_NAME.fullmatch, (*options.headers, *options.headers_env))):
        raise SetupError(
            f"A header name of {name!r} has a space, a colon or another character that HTTP "
            "forbids there. Write headers.X-Name=VALUE."
        )
    variables = {f"headers_env.{header}": each for header, each in options.headers_env.items()}
    if options.api_key_env is not None:
        variables["api_key_env"] = options.api_key_env
    for key, variable in variables.items():
        if not _VARIABLE_NAME.fullmatch(variable):
            raise SetupError(
                f"The option {key} of {name!r} must be the name of an environment variable, "
                "such as PROD_KEY, and not its value."
            )
