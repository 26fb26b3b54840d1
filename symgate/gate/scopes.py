"""What a test covers: a case, a task or data set pooled, or the whole suite pooled."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from symgate.tasks.task import Case, Level

Levels = Mapping[str, Sequence[Level]]


class Scope(NamedTuple):
    """A pool has no level, and the suite's pool has no task either."""

    task: str | None = None
    level: Level | None = None
    of_rows: bool = False
    """A data set's test for broken rows covers what its pool does."""

    @property
    def pooled(self) -> bool:
        return self.level is None

    @property
    def case(self) -> Case:
        """A pool has no case, and gives one that matches nothing."""
        return Case(self.task or "", self.level or 0)

    @property
    def test_name(self) -> str:
        if not self.pooled:
            return f"test_{self}"
        return f"test_{self.task or 'suite'}_{'rows' if self.of_rows else 'pooled'}"

    def includes(self, case: Case) -> bool:
        return self.task in (None, case.task) and self.level in (None, case.level)

    def __str__(self) -> str:
        if self.task is None:
            return "the suite pooled"
        if self.of_rows:
            return f"{self.task}, row by row"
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


def all_scopes(levels: Levels, by_row: Collection[str] = ()) -> list[Scope]:
    """A run has each task's cases, its pool and any test of its rows, and last the suite's pool."""
    scopes = []
    for task in levels:
        scopes += [Scope(task, level) for level in (*levels[task], None)]
        if task in by_row:
            scopes.append(Scope(task, of_rows=True))
    return [*scopes, Scope()]
