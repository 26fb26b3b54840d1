"""What a test covers: a case, a task or data set pooled, or the whole suite pooled."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from symgate.tasks.task import Case, Level

Levels = Mapping[str, Sequence[Level]]


class Scope(NamedTuple):
    """A pool has no level, and the suite's pool has no task either."""

    task: str | None = None
    level: Level | None = None

    @property
    def pooled(self) -> bool:
        return self.level is None

    @property
    def case(self) -> Case:
        """A pool has no case, and gives one that matches nothing."""
        return Case(self.task or "", self.level or 0)

    @property
    def test_name(self) -> str:
        return f"test_{self.task or 'suite'}_pooled" if self.pooled else f"test_{self}"

    def includes(self, case: Case) -> bool:
        return self.task in (None, case.task) and self.level in (None, case.level)

    def __str__(self) -> str:
        if self.task is None:
            return "the suite pooled"
        return f"{self.task} pooled" if self.pooled else f"{self.task}[{self.level}]"


def complete_scopes(scopes: Iterable[Scope], levels: Levels) -> list[Scope]:
    """Leave out each pool that lacks some of its cases."""
    chosen = list(scopes)
    left_out = [
        Case(task, level)
        for task in levels
        for level in levels[task]
        if Scope(task, level) not in chosen
    ]
    return [scope for scope in chosen if not any(map(scope.includes, left_out))]


def all_scopes(levels: Levels) -> list[Scope]:
    """A run has each task's cases and then its pool, and last the suite's pool."""
    return [*(Scope(task, n) for task in levels for n in (*levels[task], None)), Scope()]
