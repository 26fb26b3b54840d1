"""The nights on which the pass rate took a lasting step, down or up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import sqrt
from statistics import NormalDist

from symgate.gate._contrast import Contrast, NightTable
from symgate.gate.night import Answers
from symgate.gate.scopes import Scope

_CHANCE = 0.01
"""This is shared among the nights, and among the scopes of one width. It was set by simulation."""
_STILL_THERE = 2.0
"""From this z on, a step, once found, counts as present in a stretch of nights."""
_LEAST_STEP, _LEAST_PROBLEMS = 0.01, 3
"""Enough nights make any difference certain, even one problem that is now answered otherwise."""
_NORMAL = NormalDist()


@dataclass
class Step:
    before: range
    nights: range
    scope: Scope
    """The step is clearest here."""
    contrast: Contrast
    hidden_from: int | None = None
    """On this night the rows that showed it were edited or removed."""

    @property
    def drop(self) -> float:
        """A rise is negative."""
        return self.contrast.lost / self.contrast.size

    @property
    def interval(self) -> tuple[float, float]:
        half = _NORMAL.inv_cdf(0.975) * sqrt(self.contrast.lost_variance) / self.contrast.size
        return max(-1.0, self.drop - half), min(1.0, self.drop + half)


def lasting_steps(nights: Sequence[Answers], edits: Sequence[int] = ()) -> list[Step]:
    """Return them by their first nights. On each of `edits`, some rows ceased to be compared."""
    if not any(nights):
        return []
    search = _StepSearch(nights)
    steps = [search.measured(step) for step in search.steps() if search.lasts(step)]
    for edit in edits:
        for step in lasting_steps(nights[:edit]):
            if step.drop > 0 and step.nights.stop == edit:
                steps = search.keeping(step, steps)
    return sorted(steps, key=lambda step: step.nights.start)


class _StepSearch:
    def __init__(self, nights: Sequence[Answers]) -> None:
        self._table, self._count = NightTable(nights), len(nights)
        self._contrasts = self._table.contrasts
        self._all_cuts = self._cuts(range(self._count))

    def steps(self) -> list[Step]:
        """Each stretch ends the steps that it no longer shows, and may begin one of its own."""
        cuts = [0, *self._all_cuts, self._count]
        usual, *stretches = (range(*ends) for ends in pairwise(cuts))
        steps: list[Step] = []
        for stretch in stretches:
            for step in reversed([step for step in steps if step.nights.stop == self._count]):
                if not self._shows(step, step.before, stretch):
                    step.nights, usual = range(step.nights.start, stretch.start), step.before
            if found := self._clearest(usual, stretch):
                self._begin(Step(usual, range(stretch.start, self._count), *found[1:]), steps)
            is_adjacent = not found and usual.stop == stretch.start
            usual = range(usual.start, stretch.stop) if is_adjacent else stretch
        return steps

    def lasts(self, step: Step) -> bool:
        """One odd night lies in one half only. A rise must not be the end of one bad night."""
        pairs = [(step.before, half) for half in _halves(step.nights)]
        if step.contrast.z < 0:
            pairs += [(half, step.nights) for half in _halves(step.before)]
        return all(self._shows(step, *pair) for pair in pairs)

    def measured(self, step: Step) -> Step:
        """Over its first stretch alone, a step that was found by its size would look too large."""
        contrast = self._contrasts(step.before, step.nights)[step.scope]
        return replace(step, contrast=contrast)

    def keeping(self, old: Step, steps: list[Step]) -> list[Step]:
        """Keep a drop that was there at an edit, until the rows that remain show it to be over."""
        edit, same = old.nights.stop, [s for s in steps if s.drop > 0 and _begin_together(s, old)]
        ends = (cut for cut in self._all_cuts if cut >= edit and self._is_over(old, cut))
        end = next(ends, self._count)
        is_visible = self._shows(old, old.before, range(edit, end))
        if is_visible and same:
            return steps
        hidden_from = None if is_visible or end < self._count else edit
        kept = replace(old, nights=range(old.nights.start, end), hidden_from=hidden_from)
        return [kept, *(step for step in steps if step not in same)]

    def _is_over(self, step: Step, cut: int) -> bool:
        later = range(cut, self._count)
        has_risen = self._contrasts(step.nights, later)[step.scope].z <= -_STILL_THERE
        return has_risen and not self._shows(step, step.before, later)

    def _begin(self, new: Step, steps: list[Step]) -> None:
        for old in steps:
            # One good night does not split a drop in two.
            paused = old.nights.stop == new.nights.start - 1 and len(old.nights) > 1
            if paused and self._shows(old, old.before, new.nights[:1]):
                old.nights = range(old.nights.start, self._count)
                return
        steps.append(new)

    def _shows(self, step: Step, before: range, after: range) -> bool:
        z = self._contrasts(before, after)[step.scope].z
        return (z if step.contrast.z > 0 else -z) >= _STILL_THERE

    def _cuts(self, nights: range) -> list[int]:
        """Split at the clearest cut of any window, then each side again: binary segmentation."""
        found = [
            (clearest[0], cut)
            for window in _windows(nights)
            for cut in window[1:]
            if (clearest := self._clearest(range(window.start, cut), range(cut, window.stop)))
        ]
        if not found:
            return []
        _, cut = max(found)
        return [*self._cuts(range(nights.start, cut)), cut, *self._cuts(range(cut, nights.stop))]

    def _clearest(self, before: range, after: range) -> tuple[float, Scope, Contrast] | None:
        """Find the scope in which the two differ most clearly, if they do in any."""
        clear = [
            (margin, scope, found)
            for scope, found in self._contrasts(before, after).items()
            if _matters(found)
            and (margin := found.z**2 - _bar(self._count * self._table.alike(scope))) > 0
        ]
        return max(clear, key=lambda each: each[0], default=None)


def _begin_together(one: Step, other: Step) -> bool:
    return abs(one.nights.start - other.nights.start) <= 1


def _matters(found: Contrast) -> bool:
    lost = found.lost if found.excess > 0 else -found.lost
    return lost >= max(_LEAST_PROBLEMS, _LEAST_STEP * found.size)


@cache
def _bar(tries: int) -> float:
    return _NORMAL.inv_cdf(_CHANCE / 2 / tries) ** 2


def _halves(nights: range) -> tuple[range, range]:
    return nights[: len(nights) // 2], nights[len(nights) // 2 :]


def _windows(nights: range) -> Iterator[range]:
    """Yield all the nights, and then ever shorter parts, each overlapping the next by half."""
    width = len(nights)
    while width >= 2:
        last = len(nights) - width
        yield from (nights[start:][:width] for start in (*range(0, last, width // 2), last))
        width = (width + 1) // 2
