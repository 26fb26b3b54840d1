"""Files whose rows are objects: JSON, JSON Lines and Parquet. Each row comes with its place."""

import json
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import read_bytes, read_text, short
from symgate.json_text import json_lines, json_object, json_value
from symgate.text import one_line

_Rows = Iterator[tuple[str, dict[str, object]]]
_MOST_UNPACKED = 200_000_000


def _from_json_lines(file: Path, most_bytes: int) -> _Rows:
    lines = read_text(file, "data set", most_bytes).split("\n")
    return json_lines(lines, short(file), "Write each row as {...} on a line of its own.")


def _from_json(file: Path, most_bytes: int) -> _Rows:
    fix = "Write it as a list of objects, [{...}, {...}]. With an object a line, name it .jsonl."
    rows = json_value(read_text(file, "data set", most_bytes), short(file), fix)
    if not isinstance(rows, list):
        raise SetupError(f"{short(file)} is not a list. {fix}")
    for number, row in enumerate(rows, 1):
        yield f"item {number}", json_object(row, f"{short(file)}, item {number}", fix)


def _from_parquet(file: Path, most_bytes: int) -> _Rows:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise SetupError(
            f"Reading {short(file)} needs pyarrow. Install symgate with its extra `parquet`, as in "
            "pip install 'symgate[parquet]', or save the rows as JSON Lines."
        ) from None
    data, number, size = BytesIO(read_bytes(file, "data set", most_bytes)), 0, 0
    try:
        for batch in parquet.ParquetFile(data).iter_batches(256):
            if (size := size + batch.nbytes) > _MOST_UNPACKED:
                raise ValueError(f"it unpacks to over {_MOST_UNPACKED // 10**6} MB")
            for row in batch.to_pylist():
                number += 1
                text = json.dumps(row, default=str)  # Dates become text.
                yield f"row {number}", json_value(text, short(file), "Export it again.")
    except (ArrowException, ValueError, OSError) as error:
        raise SetupError(
            f"{short(file)} cannot be read as Parquet ({one_line(str(error))}). Export it again, "
            "with fewer rows if it is too large."
        ) from None


READERS: dict[str, Callable[[Path, int], _Rows]] = {
    ".jsonl": _from_json_lines,
    ".ndjson": _from_json_lines,
    ".json": _from_json,
    ".parquet": _from_parquet,
}
