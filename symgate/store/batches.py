"""The batches that a run has open, as its store keeps them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from model_fixtures import Prompt
from symgate.store._columns import features_column, prompt_from
from symgate.store.database import Store


@dataclass(frozen=True)
class SubmittedRow:
    key: str
    prompt: Prompt
    """The prompt is stored without its secrets."""
    repeat: int
    held_usd: float


@dataclass(eq=False)
class ProviderBatch:
    tag: str
    id: str | None
    """A batch has no id until the provider is known to have it."""
    submitted: float
    rows: dict[str, SubmittedRow] = field(default_factory=dict)
    """Only the rows that are still open are here, by id."""
    done: int = 0

    def add(self, row: SubmittedRow) -> None:
        # The tag keeps another run's batch, with the same prompts, from passing for this one.
        self.rows[hashlib.sha256(f"{self.tag}{row.key}".encode()).hexdigest()[:32]] = row


class BatchStore:
    def __init__(self, store: Store) -> None:
        self._sql = store.sql

    def batches(self) -> Iterator[ProviderBatch]:
        for tag, batch_id, submitted in self._sql.execute("SELECT * FROM batches").fetchall():
            batch = ProviderBatch(tag, batch_id, submitted)
            for key, system, user, repeat, held, features in self._sql.execute(
                "SELECT key, system, user, repeat, held_usd, features FROM batch_rows "
                "WHERE tag = ?",
                [tag],
            ):
                batch.add(SubmittedRow(key, prompt_from(user, system, features), repeat, held))
            yield batch

    def add(self, batch: ProviderBatch) -> None:
        self._sql.execute("INSERT INTO batches VALUES (?, NULL, ?)", [batch.tag, batch.submitted])
        for row in batch.rows.values():
            system, user, features = row.prompt.system, row.prompt.user, features_column(row.prompt)
            self._sql.execute(
                "INSERT INTO batch_rows VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                [row.key, batch.tag, system, user, row.repeat, row.held_usd, features],
            )

    def name(self, batch: ProviderBatch, batch_id: str) -> None:
        batch.id = batch_id
        self._sql.execute("UPDATE batches SET id = ? WHERE tag = ?", [batch_id, batch.tag])
        self._sql.commit()

    def close_row(self, batch: ProviderBatch, row_id: str) -> SubmittedRow:
        row = batch.rows.pop(row_id)
        self._sql.execute("DELETE FROM batch_rows WHERE key = ?", [row.key])
        return row

    def close(self, batch: ProviderBatch) -> None:
        self._sql.execute("DELETE FROM batches WHERE tag = ?", [batch.tag])
