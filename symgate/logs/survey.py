"""From the entries of logs to what a run is made of: models, rows, repeats and scores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import isnan, nan
from typing import NamedTuple
from unicodedata import normalize

from model_fixtures.errors import SetupError
from symgate.datasets.rows import LONGEST_GROUP, MOST_GROUPS
from symgate.logs.log import Entry, Log
from symgate.tasks.item import Item, digest
from symgate.tasks.task import Case
from symgate.text import one_line

MOST_ENTRIES, _MOST_REPEATS = 500_000, 1000
_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed"), 0.0),
    **dict.fromkeys(("", "na", "n/a", "null"), nan),
}

System = tuple[str, str | None]
"""A system is a model, with the label of a prompt if its file tries several."""
WantedMetrics = Callable[[System, str], Sequence[str]]
"""This gives the metrics that may score a system's data set, with the preferred one first."""


class Scored(NamedTuple):
    system: System
    case: Case
    row: int
    item: Item
    repeat: int
    score: float | None
    """An entry that failed, or was not scored, has none."""
    entry: Entry


@dataclass
class Rows:
    """These are one system's rows of one data set."""

    groups: defaultdict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))
    replies: Counter[str] = field(default_factory=Counter)
    """Each row's key has its number of entries here."""
    places: dict[str, tuple[str, int]] = field(default_factory=dict)
    cached: int = 0

    def place(self, entry: Entry) -> tuple[str, int, int]:
        """Give the entry its group, its row there, and its repeat."""
        key = digest(entry.row, 10)
        if key not in self.places:
            group, piece = _group(entry), digest(entry.cluster, 10) if entry.cluster else ""
            self.places[key] = group, len(self.groups[group])
            self.groups[group].append(Item(key, digest(entry.answer, 4), piece))
        self.replies[key] += 1
        return *self.places[key], self.replies[key] - 1


class Survey:
    def __init__(self, name: str, logs: Sequence[Log], wanted: WantedMetrics) -> None:
        """Read all once, to find any fault before a run is made. `name` is for messages."""
        self._name, self._logs = name, logs
        self.metrics = self._metrics(wanted)
        self.systems: dict[System, dict[str, Rows]] = {}
        for _ in self._scored(self.systems):
            pass
        for sets in self.systems.values():
            for rows in sets.values():
                if len(rows.groups) > MOST_GROUPS or max(rows.replies.values()) > _MOST_REPEATS:
                    raise SetupError(
                        f"{name} has over {MOST_GROUPS} groups, or an id with over "
                        f"{_MOST_REPEATS:,} repeats. Join some groups, and give each row an id."
                    )

    def scored(self) -> Iterator[Scored]:
        return self._scored({})

    def _entries(self) -> Iterator[tuple[Log, str, Entry]]:
        for log in self._logs:
            yield from ((log, one_line(entry.dataset, 100), entry) for entry in log.entries())

    def _metrics(self, wanted: WantedMetrics) -> dict[str, str]:
        found: defaultdict[str, dict[str, None]] = defaultdict(dict)
        usual, systems = {}, {}
        for count, (log, dataset, entry) in enumerate(self._entries()):
            if count == MOST_ENTRIES:
                raise SetupError(f"{self._name} has over {MOST_ENTRIES:,} results. Split it.")
            found[dataset] |= dict.fromkeys(entry.scores)
            usual[dataset], systems[dataset] = log.usual_metric, (entry.model, entry.label)
        if not found:
            raise SetupError(f"{self._name} has no results. Name a file that has some.")
        return {
            name: self._metric(name, [*own], wanted(systems[name], name), usual[name])
            for name, own in found.items()
        }

    def _metric(self, name: str, has: list[str], wanted: Sequence[str], usual: str | None) -> str:
        """Where every request failed, there may be no metric at all."""
        asked = [metric.casefold() for metric in wanted or filter(None, [usual])]
        if chosen := [m for each in asked for m in has if m.casefold() == each]:
            return chosen[0]
        if (len(has) == 1 and not wanted) or not (has or usual):
            return next(iter(has), "")
        fault = f"has no metric {' or '.join(map(repr, wanted))}" if wanted else "needs a metric"
        raise SetupError(
            f"{self._name}: {name} {fault}. Name one with --metric, and give that again for each "
            f"data set that needs another. It has: {one_line('; '.join(has), 600) or 'none'}."
        )

    def _scored(self, systems: dict[System, dict[str, Rows]]) -> Iterator[Scored]:
        for log, dataset, entry in self._entries():
            metric, system = self.metrics[dataset], (entry.model, entry.label)
            # lm-eval gives each filter an entry of its own. In a table, a lacking score is a fault.
            if (
                entry.scores
                and metric not in entry.scores
                and not (entry.error or log.usual_metric)
            ):
                continue
            rows = systems.setdefault(system, {}).setdefault(dataset, Rows())
            rows.cached += entry.is_cached
            if not (entry.is_cached and digest(entry.row, 10) in rows.places):
                group, row, repeat = rows.place(entry)
                score = None if entry.error else self._score(entry, metric)
                item = rows.groups[group][row]
                if repeat and not _is_repeat(entry, group, item):
                    raise SetupError(
                        f"{self._name} has the id {one_line(entry.name or entry.row)} with more "
                        "than one group, cluster or answer, so those cannot be repeats of one "
                        "row. Give each row an id of its own."
                    )
                yield Scored(system, Case(dataset, group), row, item, repeat, score, entry)

    def _score(self, entry: Entry, metric: str) -> float | None:
        given = entry.scores.get(metric)
        text = "" if given is None else str(given).strip().lower()
        with suppress(ValueError):
            number = _WORDS[text] if text in _WORDS else _number(text)
            if isnan(number) or 0 <= number <= 1:
                return None if isnan(number) else round(number, 6)
        others = one_line("; ".join(name for name in entry.scores if name != metric), 600)
        fix = f"Scale it, or give --metric another of: {others}." if others else "Scale it."
        raise SetupError(
            f"{self._name}: {metric} of {one_line(entry.name or entry.row)} is "
            f"{one_line(repr(given))}, and a score must be a number from 0 to 1, or true or false. "
            + fix
        )


def _group(entry: Entry) -> str:
    return one_line(normalize("NFC", entry.group), LONGEST_GROUP) or "all"


def _is_repeat(entry: Entry, group: str, first: Item) -> bool:
    """A repeat may leave out what the row's first entry has said."""
    return (
        (not entry.group or _group(entry) == group)
        and (not entry.cluster or digest(entry.cluster, 10) == first.piece)
        and (not entry.answer or digest(entry.answer, 4) == first.content)
    )


def _number(text: str) -> float:
    """No score needs a separator of thousands, so a comma is a decimal one."""
    number = float(text.removesuffix("%").replace(",", "."))
    return number / 100 if text.endswith("%") else number
