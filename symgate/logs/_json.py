"""Read other tools' JSON within the size limits, and turn each fault into a SetupError."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any

from model_fixtures.errors import SetupError
from symgate.files import short, trying_to
from symgate.json_text import json_lines, json_object, json_value
from symgate.logs.log import MOST_BYTES, MOST_ENTRY_BYTES

MOST_DOCUMENT_BYTES = 500_000_000
"""A file that is one JSON document is held whole in memory, and so has a lower limit."""

_HEAD_CHARACTERS = 65_536
_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"?(\s*:)?|[{}\[\]]')
COPY_AGAIN = "Use the file as its tool wrote it, and copy it again if it was cut short."


@contextmanager
def opened(path: Path, most_bytes: int) -> Iterator[IO[bytes]]:
    with trying_to(f"read {short(path)}", "Check the path."), path.open("rb") as file:
        check_size(path.stat().st_size, most_bytes, short(path))
        yield file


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
            raise SetupError(f"{short(path)} is not UTF-8 text. Save the file as UTF-8.") from None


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


def lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    name = short(path)

    def bounded(file: IO[str]) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: file.readline(MOST_ENTRY_BYTES + 1), ""), 1):
            check_size(len(line), MOST_ENTRY_BYTES, f"{name}, line {number}")
            yield line

    with _decoded(path) as file:
        yield from json_lines(bounded(file), name, COPY_AGAIN)


def document(path: Path) -> dict[str, Any]:
    with opened(path, MOST_DOCUMENT_BYTES) as file:
        return parsed(file.read(), short(path))


def parsed(data: bytes, place: str) -> dict[str, Any]:
    return json_object(json_value(data, place, COPY_AGAIN), place, COPY_AGAIN)


def as_text(value: object) -> str:
    """Return text as it is, and any other value as JSON that does not depend on its keys' order."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
