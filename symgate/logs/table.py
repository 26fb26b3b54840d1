"""Scores from anywhere, as a table or as JSON objects with an `id` and a `score`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from math import isnan
from pathlib import Path
from typing import Any

from model_fixtures.errors import SetupError
from symgate.datasets.records import Source, records
from symgate.files import short
from symgate.logs._json import lines, opening
from symgate.logs.log import UNNAMED_SET, Entry, Log

_TEXTS = ("model", "answer", "question", "reply", "group", "cluster")
_NO_ERROR = ("", "0", "0.0", "false", "no", "none", "null", "na", "n/a", "nan", "-")
_COLUMNS = "A file of results needs the columns id and score."

Rows = Iterable[tuple[str, Mapping[str, object]]]


def read(path: Path) -> Log:
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") and opening(path)[:1] != "[":
        return _log(short(path), lambda: lines(path))
    source = Source(path, {}, needed=("id",), advice=_COLUMNS)
    return _log(short(path), lambda: ((row.place, row.cells) for row in records(source)))


def of_dicts(name: str, rows: Iterable[object]) -> Log:
    listed = []
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise SetupError(f"{name}, item {number}: it is not a dict. {_COLUMNS}")
        listed.append((f"item {number}", row))
    return _log(name, lambda: listed)


def _log(name: str, rows: Callable[[], Rows]) -> Log:
    def entries() -> Iterator[Entry]:
        """Any other column may be named as the metric."""
        for place, row in rows():
            cells = {str(column).strip().lower(): cell for column, cell in row.items()}
            if len(cells) < len(row):
                raise SetupError(f"{name}, {place}: two columns have the same name. Rename one.")
            if not (key := _text(cells.pop("id", None))):
                raise SetupError(f"{name}, {place}: it has no id. {_COLUMNS}")
            texts: dict[str, Any] = {column: _text(cells.pop(column, None)) for column in _TEXTS}
            said = _text(cells.pop("error", None) or None)
            error = None if said.casefold() in _NO_ERROR else said
            yield Entry(dataset=UNNAMED_SET, row=key, scores=cells, error=error, **texts)

    return Log(entries, usual_metric="score")


def _text(cell: object) -> str:
    """pandas marks a missing value with NaN."""
    is_missing = cell is None or (isinstance(cell, float) and isnan(cell))
    return "" if is_missing else str(cell).strip()
