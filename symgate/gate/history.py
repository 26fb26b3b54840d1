"""Sorts nights into series that can be compared, and says what lastingly changed in each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from symgate.gate.night import Night
from symgate.gate.sign_figures import lasting_moves
from symgate.gate.signs import Sign
from symgate.gate.steps import lasting_steps
from symgate.gate.tests import Scope


@dataclass(frozen=True)
class LastingChange:
    sign: Sign | None
    """None for the pass rate."""
    nights: Sequence[Night]
    before: Night | None
    """The last complete night without it. With none, it may be older than the series."""
    after: Night | None
    """The first complete night on which it was gone."""
    size: float
    """The drop since the nights before; for a sign, its figure against the baseline."""
    interval: tuple[float, float]
    scope: Scope | None = None
    names: str | None = None

    @property
    def is_rise(self) -> bool:
        return self.sign is None and self.size < 0


@dataclass(frozen=True)
class Series:
    """Nights with one model, baseline and selection of problems, oldest first."""

    nights: Sequence[Night]

    @property
    def latest(self) -> Night:
        return self.nights[-1]

    @cached_property
    def complete(self) -> list[Night]:
        return [night for night in self.nights if not night.incomplete]

    @cached_property
    def changes(self) -> list[LastingChange]:
        """Those of the pass rate and then those of the signs, each by its first night."""
        signs = sorted(self._of_signs(), key=lambda change: change.nights[0].started)
        return [*self._of_pass_rate(), *signs]

    @cached_property
    def began(self) -> LastingChange | None:
        """The first drop that is still there, or else the first such sign."""
        return next((c for c in self.changes if c.before and not (c.after or c.is_rise)), None)

    @cached_property
    def low_start(self) -> Sequence[Night]:
        """The nights before any step, if mostly they had regressed already."""
        steps = (change.nights[0] for change in self.changes if change.sign is None)
        nights = self.complete[: next(map(self.complete.index, steps), None)]
        regressed = sum(night.regressed for night in nights)
        return nights if regressed >= max(2, len(nights) / 2) else []

    def _of_pass_rate(self) -> Iterator[LastingChange]:
        for step in lasting_steps([night.answers for night in self.complete]):
            extent = _extent(self.complete, step.nights)
            yield LastingChange(None, *extent, step.drop, step.interval, step.scope)

    def _of_signs(self) -> Iterator[LastingChange]:
        for sign in Sign:
            measured = [night for night in self.complete if sign in night.signs]
            for places, figure in lasting_moves([night.signs[sign] for night in measured]):
                extent = _extent(measured, places)
                yield LastingChange(
                    sign, *extent, figure.value, figure.interval, None, figure.names
                )


def _extent(
    nights: Sequence[Night], places: range
) -> tuple[Sequence[Night], Night | None, Night | None]:
    before = nights[places.start - 1] if places.start else None
    return nights[places.start : places.stop], before, next(iter(nights[places.stop :]), None)


def series_of(nights: Iterable[Night]) -> list[Series]:
    """The one with the latest night comes first."""
    groups: dict[tuple[str, ...], list[Night]] = {}
    for night in _each_reply_once(nights):
        key = night.baseline, night.baseline_hash, night.settings_hash, night.selection_hash
        groups.setdefault(key, []).append(night)
    return sorted(map(Series, groups.values()), key=lambda s: s.latest.started, reverse=True)


def latest_of_each_run(nights: Iterable[Night]) -> list[Night]:
    """Oldest first. A run that was resumed has been seen in several states."""
    ordered = sorted(nights, key=lambda night: night.summarised or night.started)
    latest = {night.run: night for night in ordered}
    return sorted(latest.values(), key=lambda night: (night.started, night.run))


def _each_reply_once(nights: Iterable[Night]) -> list[Night]:
    """A merge stands for its shards, and a run for its replays."""
    runs = {night.run: night for night in latest_of_each_run(nights)}
    sources: dict[str, set[str]] = {}
    for run in sorted(runs):  # Ids sort by time, so a copy comes after what it copies.
        sources[run] = {run}.union(*(sources.get(old, {old}) for old in runs[run].copied_from))
    counted: dict[str, set[str]] = {}
    for night in sorted(runs.values(), key=lambda n: (-n.problems, bool(n.incomplete), n.run)):
        taken = counted.setdefault(night.baseline_hash, set())
        if taken & sources[night.run]:
            del runs[night.run]
        taken |= sources[night.run]
    return list(runs.values())
