"""How a data set's file has changed since the baseline was recorded."""

from collections.abc import Sequence

from pydantic import Field

from symgate.gate.baseline import Baseline
from symgate.gate.stored import Stored, is_none
from symgate.tasks.item import Item


class RowCounts(Stored):
    name: str
    rows: int
    repeated: int
    """So many rows ask what an earlier row asks."""
    clusters: int | None = Field(None, exclude_if=is_none)
    """A data set with clusters has their number, and `repeated` is then 0."""
    in_baseline: bool
    added: int = 0
    edited: int = 0
    removed: int = 0

    @property
    def mostly_changed(self) -> bool:
        kept = self.rows - self.added - self.edited
        return 2 * kept < max(self.rows, kept + self.edited + self.removed) and self.in_baseline


def with_todays_keys(baseline: Baseline, name: str, items: Sequence[Item]) -> Baseline:
    """A row that has only been given another id is still the baseline's row."""
    old = [item for entry in baseline.cases if entry.task == name for item in entry.items]
    known, present = set(old), set(items)
    free: dict[str, list[str]] = {}
    for item in items:
        if item not in known:
            free.setdefault(item.content, []).append(item.key)
    gone = [item for item in old if item not in present]
    keys = {item.key: free[item.content].pop() for item in gone if free.get(item.content)}
    if not keys:
        return baseline
    taken = set(keys.values()) - keys.keys()  # The rows that had these keys are gone.
    return baseline.rekeyed(
        name, keys | {item.key: f"{item.key}-" for item in gone if item.key in taken}
    )


def row_counts(
    name: str, items: Sequence[Item], baseline: Baseline | None, *, is_clustered: bool
) -> RowCounts:
    recorded = [entry for entry in baseline.cases if entry.task == name] if baseline else []
    old = {item.key: item for entry in recorded if entry.rows for item in entry.items}
    pieces = len({item.piece or item.key for item in items})
    counts = RowCounts(
        name=name, rows=len(items), repeated=len(items) - pieces, in_baseline=bool(old)
    )
    if is_clustered:
        counts = counts.replace(repeated=0, clusters=pieces)
    known = [item for item in items if item.key in old]
    edited = sum(old[item.key] != item for item in known)
    added, removed = len(items) - len(known), len(old) - len(known)
    return counts.replace(added=added, edited=edited, removed=removed) if old else counts
