"""Read one `samples_TASK_DATE.jsonl` of lm-eval, with the `results_DATE.json` beside it."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.json_text import in_shape
from symgate.logs._json import COPY_AGAIN, as_text, document, lines, opening
from symgate.logs.log import Entry, Log

_NAME = re.compile(r"samples_(?P<task>.+?)(_(?P<date>\d{4}-\d\d-\d\dT[\d.:-]+))?")
_HASHES = {"doc_hash", "prompt_hash", "target_hash"}


class _ResultsFile(BaseModel):
    model_name: str | None = None
    date: datetime | None = None
    results: dict[str, dict[str, Any]] = Field(default_factory=dict)


class _Sample(BaseModel):
    doc_id: int
    doc: Any
    target: Any = None
    arguments: Any = None
    resps: Any = None
    filtered_resps: Any
    filter: str | None = None
    metrics: list[str] | None = None


def read(path: Path) -> Log:
    if opening(path).startswith("["):
        raise SetupError(
            f"{short(path)} is one JSON list, as lm-eval wrote its samples up to version 0.4.2. "
            "Run a newer lm-eval with --log_samples, or put each sample on a line."
        )
    named = _NAME.fullmatch(path.stem)
    # Files that were renamed share one data set. The digest in `row` keeps their tasks apart.
    task = named["task"] if named else "lm-eval"
    results = _ResultsFile()
    if named and (beside := path.with_name(f"results_{named['date']}.json")).is_file():
        results = in_shape(_ResultsFile, document(beside), short(beside), COPY_AGAIN)
    # lm-eval names a folder after the model, but a file that was renamed may lie anywhere.
    model = results.model_name or (path.absolute().parent.name if named else "")
    keys = results.results.get(task, {})
    filters = list(dict.fromkeys(key.partition(",")[2] for key in keys if "," in key))

    def entries() -> Iterator[Entry]:
        file_name = short(path)
        lines_seen: Counter[int] = Counter()
        for place, line in lines(path):
            sample = in_shape(_Sample, line, f"{file_name}, {place}", COPY_AGAIN)
            filter_name = sample.filter or _nth_filter(filters, lines_seen[sample.doc_id])
            lines_seen[sample.doc_id] += 1
            yield Entry(
                model=model,
                dataset=task,
                row=_row(sample),
                scores=_scores(sample, line, filter_name),
                answer=as_text(sample.target),
                question=as_text(_first(sample.arguments)),
                reply=_reply(sample),
                name=f"doc {sample.doc_id}",
            )

    return Log(entries, started=results.date)


def _nth_filter(filters: list[str], index: int) -> str:
    """Older logs name no filter, but give a document's lines in the order of the results."""
    if index < len(filters):
        return filters[index]
    return f"filter-{index + 1}" if index else "none"


def _row(sample: _Sample) -> str:
    """The digest is of the document and not of the prompt. Older logs have no `doc_hash`."""
    digest = hashlib.sha256(json.dumps(sample.doc, sort_keys=True).encode()).hexdigest()
    return f"{sample.doc_id}-{digest[:12]}"


def _scores(sample: _Sample, line: dict[str, Any], filter_name: str) -> dict[str, object]:
    metrics = sample.metrics
    if metrics is None:
        metrics = [key for key in line if key not in _Sample.model_fields and key not in _HASHES]
    suffix = "" if filter_name == "none" else f",{filter_name}"
    return {metric + suffix: line.get(metric) for metric in metrics}


def _reply(sample: _Sample) -> str:
    """Return the text before any filter, or else the likelihoods of all the choices."""
    if isinstance(sample.resps, list) and len(sample.resps) == 1:
        return as_text(_first(sample.resps))
    return as_text(sample.filtered_resps)


def _first(value: object) -> object:
    """Return the first leaf of lm-eval's nested lists and dicts."""
    while value and isinstance(value, list | dict):
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return value
