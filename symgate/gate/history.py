"""Nights in series that can be compared, and what lastingly changed in each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from symgate.gate.night import Night
from symgate.gate.scopes import Scope
from symgate.gate.sign_figures import lasting_moves
from symgate.gate.signs import Sign
from symgate.gate.steps import lasting_steps


@dataclass(frozen=True)
class LastingChange:
    sign: Sign | None
    """None stands for the pass rate."""
    nights: Sequence[Night]
    before: Night | None
    """With no complete night before it, the change may be older than the series."""
    after: Night | None
    """With no complete night after it, the change is still there."""
    size: float
    """A drop is measured from the nights before, and a sign from the baseline."""
    interval: tuple[float, float]
    scope: Scope | None = None
    names: str | None = None
    hidden_from: Night | None = None
    """The rows that showed it were edited or removed, so it cannot be seen from this night on."""

    @property
    def is_rise(self) -> bool:
        return self.sign is None and self.size < 0


@dataclass(frozen=True)
class Series:
    """These nights have one model, baseline and selection of problems. The oldest is first."""

    nights: Sequence[Night]

    @property
    def latest(self) -> Night:
        return self.nights[-1]

    @property
    def measure(self) -> str:
        return "mean score" if any(night.scored for night in self.nights) else "pass rate"

    @cached_property
    def complete(self) -> list[Night]:
        return [night for night in self.nights if not night.incomplete]

    @cached_property
    def changes(self) -> list[LastingChange]:
        """Those of the pass rate come before those of the signs, each by its first night."""
        signs = sorted(self._of_signs(), key=lambda change: change.nights[0].started)
        return [*self._of_pass_rate(), *signs]

    @cached_property
    def began(self) -> LastingChange | None:
        """Find the first drop that is still there, or else the first such sign."""
        return next((c for c in self.changes if c.before and not (c.after or c.is_rise)), None)

    @cached_property
    def low_start(self) -> Sequence[Night]:
        """List the nights before any step, if most of them had regressed already."""
        steps = (change.nights[0] for change in self.changes if change.sign is None)
        nights = self.complete[: next(map(self.complete.index, steps), None)]
        regressed = sum(night.regressed for night in nights)
        return nights if regressed >= max(2, len(nights) / 2) else []

    @cached_property
    def edits(self) -> list[int]:
        """On these of the complete nights, more of the baseline's rows ceased to be compared."""
        counts = pairwise(night.edited_rows for night in self.complete)
        return [place for place, (before, now) in enumerate(counts, 1) if now > before]

    def _of_pass_rate(self) -> Iterator[LastingChange]:
        nights = self.complete
        for step in lasting_steps([night.answers for night in nights], self.edits):
            hidden = None if step.hidden_from is None else nights[step.hidden_from]
            extent = _extent(nights, step.nights)
            yield LastingChange(None, *extent, step.drop, step.interval, step.scope, None, hidden)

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
    """The series with the latest night comes first, but checks for signs alone come last."""
    groups: dict[tuple[str, ...], list[Night]] = {}
    for night in _each_reply_once(nights):
        key = night.baseline, night.baseline_hash, night.settings_hash, night.selection_hash
        groups.setdefault(key, []).append(night)
    latest_first = sorted(map(Series, groups.values()), key=lambda s: s.latest.started)[::-1]
    return sorted(latest_first, key=lambda series: any(night.is_check for night in series.nights))


def latest_of_each_run(nights: Iterable[Night]) -> list[Night]:
    """The oldest comes first. A run that was resumed has been seen in several states."""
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
