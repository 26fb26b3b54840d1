"""JSON and JSON Lines that a user names. A fault is a SetupError with its place and the fix."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from model_fixtures.errors import SetupError
from symgate.text import one_line

Shape = TypeVar("Shape", bound=BaseModel)


def json_value(data: bytes | str, place: str, fix: str) -> Any:
    """NaN is read as None, since that is how pandas and NumPy mark a missing value."""
    try:
        return json.loads(data, parse_constant=lambda name: None if name == "NaN" else float(name))
    except (ValueError, RecursionError) as error:
        cause = one_line(str(error), 200).replace(": line 1 column", ": column")
        raise SetupError(f"{place} is not JSON ({cause}). {fix}") from None


def json_object(value: object, place: str, fix: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SetupError(f"{place}: it is not a JSON object. {fix}")
    return value


def json_lines(lines: Iterable[str], name: str, fix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object with a place such as `line 7`, and pass over blank lines."""
    for number, line in enumerate(lines, 1):
        if text := line.removeprefix("\ufeff").strip():  # Files may have been joined.
            place = f"{name}, line {number}"
            yield f"line {number}", json_object(json_value(text, place, fix), place, fix)


def in_shape(shape: type[Shape], value: object, place: str, fix: str) -> Shape:
    """Name the first field that does not fit."""
    try:
        return shape.model_validate(value)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    field = ".".join(map(str, error["loc"]))
    cause = error["msg"].removeprefix("Value error, ")
    fault = f"{field} is missing" if error["type"] == "missing" else f"{field}: {cause}"
    raise SetupError(f"{place}: {one_line(fault, 200)}. {fix}")
