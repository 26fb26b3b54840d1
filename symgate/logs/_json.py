"""Read other tools' JSON within the size limits, and turn each fault into a SetupError."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ValidationError

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.logs.log import MOST_BYTES, MOST_ENTRY_BYTES

MOST_DOCUMENT_BYTES = 500_000_000
"""A file that is one JSON document is held whole in memory, and so has a lower limit."""

_HEAD_CHARACTERS = 65_536
_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"?(\s*:)?|[{}\[\]]')
_COPY_AGAIN = "Use the file as its tool wrote it, and copy it again if it was cut short."

Shape = TypeVar("Shape", bound=BaseModel)


@contextmanager
def opened(path: Path, most_bytes: int) -> Iterator[IO[bytes]]:
    try:
        check_size(path.stat().st_size, most_bytes, short(path))
        with path.open("rb") as file:
            yield file
    except OSError as error:
        reason = error.strerror or error
        raise SetupError(f"{short(path)} cannot be read: {reason}. Check the path.") from None


def check_size(size: int, most_bytes: int, place: str) -> None:
    if size > most_bytes:
        raise SetupError(
            f"{place} is over the limit of {most_bytes / 1e6:,g} MB. "
            "Write fewer or shorter samples to each file."
        )


@contextmanager
def _decoded(path: Path, errors: str = "strict") -> Iterator[IO[str]]:
    with opened(path, MOST_BYTES) as file:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        try:
            yield TextIOWrapper(file, encoding, errors)
        except UnicodeDecodeError:
            raise _not_unicode(short(path)) from None


def _not_unicode(place: str) -> SetupError:
    return SetupError(f"{place} is not UTF-8 text. Save the file as UTF-8.")


def opening(path: Path) -> str:
    with _decoded(path, errors="replace") as file:
        return file.read(_HEAD_CHARACTERS).lstrip()


def top_keys(path: Path) -> set[str]:
    """Return the top-level keys at the start of a JSON file. A list has none."""
    head = opening(path)
    keys: set[str] = set()
    if not head.startswith("{"):
        return keys
    depth = 0
    for token in _TOKEN.finditer(head):
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1
        elif depth == 1 and token[2]:
            keys.add(token[1])
        if depth == 0:
            break
    return keys


def lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object of a JSON Lines file with its line number, and pass over blank lines."""
    name = short(path)
    with _decoded(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MOST_ENTRY_BYTES + 1), ""), 1):
            place = f"{name}, line {number}"
            check_size(len(line), MOST_ENTRY_BYTES, place)
            if text := line.removeprefix("\ufeff").strip():  # Files may have been joined.
                yield number, parsed(text, place)


def document(path: Path) -> dict[str, Any]:
    with opened(path, MOST_DOCUMENT_BYTES) as file:
        return parsed(file.read(), short(path))


def parsed(data: bytes | str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except UnicodeDecodeError:
        raise _not_unicode(place) from None
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise SetupError(f"{place} is not valid JSON: {fault}. {_COPY_AGAIN}") from None
    except (ValueError, RecursionError):
        raise SetupError(
            f"{place} is nested too deeply, or has too long a number. {_COPY_AGAIN}"
        ) from None
    if not isinstance(value, dict):
        raise SetupError(f"{place} is not a JSON object in curly brackets. {_COPY_AGAIN}")
    return value


def checked(shape: type[Shape], value: object, place: str, tool: str) -> Shape:
    """Return the value in its shape, or name the first field that does not fit."""
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(step) for step in first["loc"]) or "its content"
        fault = "is missing" if first["type"] == "missing" else "has a value of the wrong kind"
        raise SetupError(
            f"{place} is not as {tool} writes it: {field} {fault}. {_COPY_AGAIN}"
        ) from None


def as_text(value: object) -> str:
    """Return text as it is, and any other value as JSON that does not depend on its keys' order."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
