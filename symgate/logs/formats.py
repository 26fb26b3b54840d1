"""Which reader a file needs."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.logs import inspect_ai, junit, lm_eval, promptfoo, table
from symgate.logs._json import lines, top_keys
from symgate.logs.log import MOST_BYTES, Log

Reader = Callable[[Path], Log]

_BY_SUFFIX: dict[str, Reader] = {
    ".eval": inspect_ai.read,
    ".xml": junit.read,
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet", ".ndjson"), table.read),
}
_KINDS = (
    "symgate reads Inspect's .eval and .json logs, lm-eval's samples_*.jsonl (from --log_samples), "
    "promptfoo's results.json, JUnit XML, and tables or JSON Lines with an id and a score."
)


def logs_in(path: Path) -> list[Log]:
    """Read a file, or all the files of results that a folder has."""
    if not path.exists():
        raise SetupError(f"There is no file or folder {short(path)}. Check the path.")
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    logs = [read(file) for file in files if file.is_file() and (read := reader_of(file))]
    if not logs:
        raise SetupError(f"{short(path)} holds no results that can be read. {_KINDS}")
    return logs


def reader_of(file: Path) -> Reader | None:
    if file.stat().st_size > MOST_BYTES:
        raise SetupError(f"{short(file)} is over {MOST_BYTES // 10**6:,} MB. Split it.")
    suffix = file.suffix.lower()
    if suffix == ".jsonl":
        is_list = _starts_a_list(file)  # Its reader says which versions wrote those.
        return lm_eval.read if is_list or "doc_id" in next(lines(file), (0, {}))[1] else table.read
    if suffix != ".json":
        return _BY_SUFFIX.get(suffix)
    keys = top_keys(file)
    if {"version", "eval"} <= keys:
        return inspect_ai.read
    # lm-eval's own results_DATE.json has only means.
    if "evalId" in keys or ("results" in keys and not file.name.startswith("results_2")):
        return promptfoo.read
    return table.read if _starts_a_list(file) else None


def _starts_a_list(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(100).lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"[")


def is_log(path: Path) -> bool:
    """A JSON file that no tool wrote is taken for a baseline, however damaged."""
    if path.suffix.lower() != ".json":
        return path.exists()
    with suppress(SetupError, OSError):
        return reader_of(path) is not None
    return False
