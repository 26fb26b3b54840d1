"""Which reader a file needs."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.logs import inspect_ai, junit, lm_eval, promptfoo, table
from symgate.logs._json import opening, top_keys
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


def files_in(path: Path) -> list[Path]:
    """Where only some repeats are compared, the first are. So dated names go newest first."""
    files = sorted(path.rglob("[!.]*"), reverse=True) if path.is_dir() else [path]
    return [file for file in files if file.is_file()]


def logs_in(path: Path) -> list[Log]:
    """Read a file, or all the files of results that a folder has."""
    if not path.exists():
        raise SetupError(f"There is no file or folder {short(path)}. Check the path.")
    logs = [read(file) for file in files_in(path) if (read := reader_of(file))]
    if not logs:
        raise SetupError(f"{short(path)} holds no results that can be read. {_KINDS}")
    return logs


def reader_of(file: Path) -> Reader | None:
    if file.stat().st_size > MOST_BYTES:
        raise SetupError(f"{short(file)} is over {MOST_BYTES // 10**6:,} MB. Split it.")
    suffix = file.suffix.lower()
    if suffix not in (".json", ".jsonl"):
        return _BY_SUFFIX.get(suffix)
    keys, head = top_keys(file), opening(file)
    if "id" in keys:
        return table.read
    if suffix == ".jsonl":
        is_lm_evals = "doc_id" in keys or re.match(r'\[\s*\{\s*"doc_id"', head)
        return lm_eval.read if is_lm_evals else table.read
    if {"version", "eval"} <= keys:
        return inspect_ai.read
    # lm-eval's own results_DATE.json has only means.
    if "evalId" in keys or ("results" in keys and not file.name.startswith("results_2")):
        return promptfoo.read
    return table.read if head.startswith("[") else None


def is_log(path: Path) -> bool:
    """Say whether results are meant, and not a baseline, though the file be missing or damaged."""
    if path.suffix.lower() != ".json":
        return path.exists() or path.suffix.lower() in (*_BY_SUFFIX, ".jsonl")
    with suppress(SetupError, OSError):
        keys = top_keys(path)
        return reader_of(path) is not None or bool(keys and keys.isdisjoint(("format", "cases")))
    return False
