"""Read a log of Inspect, as an `.eval` archive or as JSON. Its epochs are repeats."""

import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import BaseModel, Field

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.json_text import in_shape
from symgate.logs._json import COPY_AGAIN, check_size, document, opened, parsed
from symgate.logs.log import MOST_BYTES, MOST_ENTRY_BYTES, Entry, Log

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_NEWEST_FORMAT = 2
_SAMPLE_MEMBER = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)
"""A sample is one member, or a folder of chunks whose sample.json has the scores."""
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError, ValueError)
_CONVERT = "Convert it with `inspect log convert --to json`."


class _Eval(BaseModel):
    task: str
    model: str
    created: datetime | None = None


class _Header(BaseModel):
    status: str = "started"
    eval: _Eval
    samples: list[Any] | None = None


class _ContentPart(BaseModel):
    text: str = ""


class _ChatMessage(BaseModel):
    content: str | list[_ContentPart] = ""


class _OutputChoice(BaseModel):
    message: _ChatMessage


class _ModelUsage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None


class _Output(BaseModel):
    choices: list[_OutputChoice] = Field(default_factory=list)
    usage: _ModelUsage | None = None


class _Score(BaseModel):
    value: Any


class _Error(BaseModel):
    message: str


class _Event(BaseModel):
    model: Any = None
    cache: Any = None


class _EvalSample(BaseModel):
    id: int | str
    input: str | list[_ChatMessage]
    target: str | list[str] = ""
    choices: list[str] | None = None
    output: _Output = Field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    score: _Score | None = None
    """The first format had one score and no name for it."""
    error: _Error | None = None
    events: list[_Event] = Field(default_factory=list)
    attachments: dict[str, str] = Field(default_factory=dict)


def read(path: Path) -> Log:
    with opened(path, MOST_BYTES) as file:
        is_archive = file.read(2) == b"PK"
    header = _archive_header(path) if is_archive else _header(document(path), short(path))

    def entries() -> Iterator[Entry]:
        samples = _archive_samples(path) if is_archive else _listed_samples(path, header)
        for place, sample in samples:
            yield _entry(in_shape(_EvalSample, sample, place, COPY_AGAIN), header.eval)

    unfinished = None
    if header.status != "success":
        unfinished = f"Inspect gives the run's status as {header.status!r}, not 'success'."
    return Log(entries, unfinished, started=header.eval.created)


def _header(content: dict[str, Any], place: str) -> _Header:
    version = content.get("version")
    if isinstance(version, int) and version > _NEWEST_FORMAT:
        raise SetupError(
            f"{place} is in version {version} of Inspect's log format, and symgate reads up to "
            f"version {_NEWEST_FORMAT}. Upgrade symgate, or export the scores as a CSV file."
        )
    return in_shape(_Header, content, place, COPY_AGAIN)


def _listed_samples(path: Path, header: _Header) -> Iterator[tuple[str, object]]:
    for number, sample in enumerate(header.samples or [], 1):
        yield f"{short(path)}, sample {number}", sample


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with opened(path, MOST_BYTES) as file, zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_size(unpacked, MOST_BYTES, f"What {short(path)} unpacks to")
            yield archive
    except _DAMAGE as error:
        raise SetupError(
            f"{short(path)} is a damaged archive: {error}. "
            "Copy it again once Inspect has finished writing it."
        ) from None


def _archive_header(path: Path) -> _Header:
    with _archive(path) as archive:
        # Inspect writes header.json last, so a run that was killed has only its journal.
        for name in ("header.json", "_journal/start.json"):
            if name in archive.namelist():
                place = f"{short(path)}, {name}"
                return _header(_member(archive, name, place), place)
    raise SetupError(f"{short(path)} has no header.json. Give an .eval file that Inspect wrote.")


def _archive_samples(path: Path) -> Iterator[tuple[str, object]]:
    file_name = short(path)
    with _archive(path) as archive:
        # A sample that was written again has two members of one name, and the last one counts.
        for name in dict.fromkeys(archive.namelist()):
            if _SAMPLE_MEMBER.fullmatch(name):
                place = f"{file_name}, {name}"
                yield place, _member(archive, name, place)


def _member(archive: zipfile.ZipFile, name: str, place: str) -> dict[str, Any]:
    member = archive.getinfo(name)
    check_size(member.file_size, MOST_ENTRY_BYTES, place)
    if member.compress_type not in _COMPRESSIONS:
        raise SetupError(f"{place} is compressed with neither deflate nor Zstandard. {_CONVERT}")
    with archive.open(member) as file:
        # Small reads bound the memory taken by a member that is larger than it claims to be.
        return parsed(b"".join(iter(partial(file.read, 4096), b"")), place)


def _entry(sample: _EvalSample, run: _Eval) -> Entry:
    messages = (
        [_ChatMessage(content=sample.input)] if isinstance(sample.input, str) else sample.input
    )
    replies = [choice.message for choice in sample.output.choices[:1]]
    usage = sample.output.usage or _ModelUsage()
    error = None
    if sample.error:
        error = sample.error.message or "Inspect recorded an error."
    return Entry(
        model=run.model,
        dataset=run.task,
        row=str(sample.id),
        scores={} if error else _scores(sample),
        error=error,
        answer=_answer(sample),
        question=_text(messages, sample.attachments),
        reply=_text(replies, sample.attachments),
        is_cached=any(each.cache == "read" and each.model == run.model for each in sample.events),
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
    )


def _text(messages: list[_ChatMessage], attachments: dict[str, str]) -> str:
    texts = []
    for message in messages:
        if isinstance(message.content, str):
            texts.append(message.content)
        else:
            texts.extend(part.text for part in message.content if part.text)
    return "\n".join(_resolved(text, attachments) for text in texts)


def _resolved(text: str, attachments: dict[str, str]) -> str:
    scheme, _, key = text.partition("://")
    return attachments.get(key, text) if scheme in ("attachment", "tc") else text


def _answer(sample: _EvalSample) -> str:
    """Return the target. A choice stands for its letter, which changes if they are shuffled."""
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    choices = dict(zip(ascii_uppercase, sample.choices or [], strict=False))
    return " | ".join(choices.get(target, target) for target in targets)


def _scores(sample: _EvalSample) -> dict[str, object]:
    named = sample.scores or ({"score": sample.score} if sample.score else {})
    scores = {}
    for scorer, score in named.items():
        if isinstance(score.value, dict):
            for key, value in score.value.items():
                scores[f"{scorer}/{key}"] = _number(value)
        else:
            scores[scorer] = _number(score.value)
    return scores


def _number(value: object) -> object:
    """Return the number that Inspect takes a word for, and any other value as it is."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return _GRADES.get(value, _WORDS.get(value.lower(), value))
