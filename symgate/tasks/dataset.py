"""A team's own questions: rows in groups, where a task has generated problems in levels."""

import base64
import hashlib
import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from model_fixtures import Prompt
from symgate.grading.graders import OwnGrader
from symgate.grading.outcome import Answer
from symgate.tasks.task import Problem

WHOLE_SET = "all"
"""The one group of a set that has none."""
MARKS = r"^([A-Za-z0-9_-]{10}[:=][A-Za-z0-9_-]{4}( |$))+$"


class Mark(NamedTuple):
    """Stands for a row in a plan or a baseline, and gives away nothing of its text."""

    key: str
    """Of its id, or else of its question."""
    content: str
    repeats: bool = False
    """It asks what another row asks, so its outcome is no evidence of its own."""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.repeats else ':'}{self.content}"


@lru_cache(maxsize=256)
def marks_in(text: str) -> tuple[Mark, ...]:
    return tuple(Mark(mark[:10], mark[11:], mark[10] == "=") for mark in text.split())


@dataclass(frozen=True, slots=True, kw_only=True)
class Row(Problem):
    name: str
    """Its id, or else its place in the file."""
    mark: Mark
    listed: Sequence[Answer]
    system: str = ""
    history: tuple[tuple[str, str], ...] = ()

    @property
    def accepted(self) -> Sequence[Answer]:
        return self.listed


@dataclass(frozen=True)
class DataSet:
    name: str
    system: str
    grader: str | OwnGrader
    groups: Mapping[str, tuple[Row, ...]]
    """By name, each in the order in which its rows are asked."""

    @property
    def marks(self) -> dict[str, str]:
        return {name: " ".join(str(r.mark) for r in rows) for name, rows in self.groups.items()}

    def prompt(self, row: Row) -> Prompt:
        system = "\n\n".join(filter(None, [self.system, row.system]))
        return Prompt(row.question, system, history=row.history)


def shared_rows(datasets: Sequence[DataSet]) -> dict[str, dict[str, dict[int, str]]]:
    """By set, group and number: a hash of each prompt that more than one set has."""
    places: defaultdict[Prompt, list[tuple[str, str, int]]] = defaultdict(list)
    for dataset in datasets if len(datasets) > 1 else ():
        for group, rows in dataset.groups.items():
            for number, row in enumerate(rows):
                places[dataset.prompt(row)].append((dataset.name, group, number))
    shared: dict[str, dict[str, dict[int, str]]] = {}
    for prompt, found in places.items():
        if len({name for name, _, _ in found}) > 1:
            mark = digest([prompt.system, prompt.history, prompt.user], 10)
            for name, group, number in found:
                shared.setdefault(name, {}).setdefault(group, {})[number] = mark
    return shared


def shuffled(rows: Iterable[Row], seed: int) -> tuple[Row, ...]:
    """Neither the order of the file nor its other rows move a row before another."""
    return tuple(sorted(rows, key=lambda row: digest([seed, row.mark.key], 16)))


def digest(value: object, length: int) -> str:
    text = unicodedata.normalize("NFC", json.dumps(value, ensure_ascii=False))
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest())[:length].decode()
