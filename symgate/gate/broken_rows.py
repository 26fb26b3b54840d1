"""Rows that passed every time in the baseline, and now miss more often in a row than chance can.

The bound on that chance covers the passes and the misses together, and alpha is shared among all
the rows. So it costs nothing that the same replies pick a row out and then count against it.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from symgate.gate.observations import Observations
from symgate.gate.problem_sets import (
    Problems,
    ProblemSet,
    Sample,
    first,
    in_rounds,
    members,
    rounds_of,
    rows_in,
)
from symgate.gate.statistics import misses_to_confirm
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

FEWEST_REPEATS = 3
_HANDFUL = 5
"""So many rows are confirmed beyond those that are allowed."""


class Suspect(NamedTuple):
    """This row passed every time in the baseline, and has not passed since."""

    case: Case
    row: int
    passes: int
    misses: int


@dataclass
class Suspects:
    broken: list[Suspect] = field(default_factory=list)
    undecided: list[Suspect] = field(default_factory=list)
    """These lack replies."""
    cached: list[Suspect] = field(default_factory=list)
    """The repeats of these came from a cache, and prove nothing."""
    beyond: list[Suspect] = field(default_factory=list)
    """These are not asked again, since a handful come before them."""
    to_ask: dict[Case, ProblemSet] = field(default_factory=dict)


@dataclass(frozen=True)
class BrokenRows:
    rows: Sample
    repeats: int
    baseline: Observations
    alpha: float
    allowed: int | None
    """With no number, the rows are only listed."""
    asks_at_once: bool = False
    """A batch may take a day, so it has all of a row's further problems."""
    asks_again: bool = True

    @cached_property
    def steady(self) -> Problems:
        """These rows have enough replies in the baseline, and passed in all of them."""
        steady = {}
        for case, rows in self.rows.items():
            before = self.baseline[case]
            later_rounds = before.asked & ~first(rows * (FEWEST_REPEATS - 1))
            steady[case] = rows_in(later_rounds, rows) & ~rows_in(
                before.asked & ~before.correct, rows
            )
        return steady

    @cached_property
    def count_steady(self) -> int:
        return sum(own.bit_count() for own in self.steady.values())

    @property
    def can_fail(self) -> bool:
        can_tell = self.asks_again or self.misses_needed(self.repeats) <= self.repeats
        return can_tell and self.allowed is not None and self.count_steady > self.allowed

    def misses_needed(self, passes: int) -> int:
        return max(self.repeats, misses_to_confirm(passes, self.alpha / sum(self.rows.values())))

    def fails(self, found: Suspects) -> bool:
        return self.allowed is not None and len(found.broken) > self.allowed

    def suspects(self, observations: Observations) -> Suspects:
        """They are taken in the order of the rows, so the order of arrival does not matter.

        Copies of a row share its replies, so only the first of them counts.
        """
        found, most, seen = Suspects(), (self.allowed or 0) + _HANDFUL, set()
        for case, rows in self.rows.items():
            now, cached = observations[case], observations[case].cached_rows
            before, missed = rounds_of(self.baseline[case].asked, rows), rounds_of(now.missed, rows)
            failed, wanted = rows_in(now.having[Outcome.ERROR], rows), 0
            for row in members(self.steady[case] & ~rows_in(now.correct, rows)):
                item = now.items[row]
                if item.piece and (item.piece, item.content) in seen:
                    continue
                seen.add((item.piece, item.content))
                passes, misses = (sum(own >> row & 1 for own in side) for side in (before, missed))
                suspect, needed = Suspect(case, row, passes, misses), self.misses_needed(passes)
                if row in cached:
                    found.cached.append(suspect)
                    continue
                if len(found.broken) + len(found.undecided) == most:
                    found.beyond.append(suspect)
                    needed = self.repeats
                else:
                    (found.broken if misses >= needed else found.undecided).append(suspect)
                if misses < needed and not failed >> row & 1:
                    unasked = in_rounds(1 << row, rows, needed) & ~now.asked
                    wanted |= unasked if self.asks_at_once else unasked & -unasked
            if wanted:
                found.to_ask[case] = wanted
        return found
