"""Asks through a provider's batch API.

A batch's rows are stored before it is submitted, and its id before anything waits for it. So a
resume finds every batch again, even one whose submission was never acknowledged.
"""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar, cast

from model_fixtures import ErrorKind, ModelError, Prompt
from model_fixtures._client import BatchClient
from model_fixtures._pacing import wait_before_retry
from symgate.runs._asker import Asker, Job
from symgate.runs._summary import Reason

T = TypeVar("T")

_ROW_OVERHEAD_BYTES = 1000
_STRIKES_A_ROW = 3
_POLL_SECONDS = (0.25, 30.0)
_NOT_SUBMITTED = (ErrorKind.RATE_LIMIT, ErrorKind.UNREACHABLE)


@dataclass(eq=False)
class _Batch:
    tag: str
    id: str | None
    submitted: float
    rows: dict[str, tuple[Job, float]]
    """Those still open, by row id, with what each holds of the budget."""
    done: int = 0

    def add(self, job: Job, held: float) -> None:
        # The tag keeps another run's batch, with the same prompts, from passing for this one.
        self.rows[hashlib.sha256(f"{self.tag}{job.key}".encode()).hexdigest()[:32]] = job, held


class BatchAsker(Asker):
    @cached_property
    def _batches(self) -> list[_Batch]:
        return []

    @property
    def _api(self) -> BatchClient:
        return cast(BatchClient, self.client)

    @property
    def progress(self) -> str:
        batches = list(self._batches)
        if not batches:
            return ""
        done, rows = sum(batch.done for batch in batches), sum(len(b.rows) for b in batches)
        return f"batch {batches[0].id or 'being submitted'}: {min(done, rows)}/{rows} rows done"

    def start(self) -> None:
        sql = self._store.sql
        for tag, batch_id, submitted in sql.execute("SELECT * FROM batches").fetchall():
            batch = _Batch(tag, batch_id, submitted, {})
            for key, _, system, user, repeat, held in sql.execute(
                "SELECT * FROM batch_rows WHERE tag = ?", [tag]
            ):
                self._jobs[key] = Job(key, Prompt(user, system), repeat)
                batch.add(self._jobs[key], held)
            self._spawn(self._see_through(batch, resumed=True))
        self.pump()

    def _launch(self) -> None:
        # Failed rows and what the caps held back wait for the open batches, and go as one.
        if not self._tasks:
            while self._submit_next():
                pass

    def _submit_next(self) -> bool:
        batch, size = _Batch(secrets.token_hex(8), None, time.time(), {}), 0
        while len(batch.rows) < self._api.batch_rows and self._has_work():
            job = self._ready[0]
            size += len(job.prompt.joined.encode()) + _ROW_OVERHEAD_BYTES
            busy = bool(self._tasks or batch.rows)
            if (size > self._api.batch_bytes and batch.rows) or not self._affordable(
                job, busy=busy
            ):
                break
            held = self.budget.reserve(self._ready.popleft().prompt)
            batch.add(job, held)
            self._store.sql.execute(
                "INSERT INTO batch_rows VALUES (?, ?, ?, ?, ?, ?)",
                [job.key, batch.tag, job.prompt.system, job.prompt.user, job.repeat, held],
            )
        if batch.rows:
            self._store.sql.execute(
                "INSERT INTO batches VALUES (?, NULL, ?)", [batch.tag, batch.submitted]
            )
            self._spawn(self._see_through(batch, resumed=False))
        return bool(batch.rows)

    def _strikes(self, error: ModelError) -> int:
        return max(_STRIKES_A_ROW, super()._strikes(error))

    def _retry(self, job: Job, error: ModelError) -> None:
        self._ready.append(job)

    async def _see_through(self, batch: _Batch, *, resumed: bool) -> None:
        self._batches.append(batch)
        try:
            if batch.id is None:
                await self._submit(batch, perhaps_sent=resumed)
            if batch.id is not None and batch.rows:
                await self._collect(batch, batch.id)
        except ModelError as error:
            error = self._clean_error(error)
            if not self._halts(error):
                self.halt(Reason.OUTAGE, f"The batch API failed: {error.message}")
            return
        finally:
            self._batches.remove(batch)
        for row_id in list(batch.rows):
            expired = ModelError(ErrorKind.SERVER, "The batch ended without this row.")
            self._settle(*self._close_row(batch, row_id), expired)
        self._store.sql.execute("DELETE FROM batches WHERE tag = ?", [batch.tag])

    async def _submit(self, batch: _Batch, *, perhaps_sent: bool) -> None:
        size = len(batch.rows)

        async def attempt() -> None:
            nonlocal perhaps_sent
            if batch.id is not None:
                return
            if perhaps_sent:
                for found in await self._api.recent_batches(batch.tag, size, batch.submitted):
                    await self._collect(batch, found)
                    if batch.id is not None:
                        return
            prompts = {row_id: job.prompt for row_id, (job, _) in batch.rows.items()}
            try:
                self._remember(batch, await self._api.submit_batch(prompts, batch.tag))
            except ModelError as error:
                perhaps_sent = perhaps_sent or error.kind not in _NOT_SUBMITTED
                raise

        await self._persistently(attempt)

    def _remember(self, batch: _Batch, batch_id: str) -> None:
        batch.id = batch_id
        self._store.sql.execute("UPDATE batches SET id = ? WHERE tag = ?", [batch_id, batch.tag])
        self._store.commit()

    async def _collect(self, batch: _Batch, batch_id: str) -> None:
        pause = _POLL_SECONDS[0]
        while not (
            found := await self._persistently(partial(self._api.poll_batch, batch_id))
        ).ended:
            batch.done = found.done
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _POLL_SECONDS[1])

        async def read() -> None:
            async for row_id, answer in self._api.batch_results(batch_id):
                if row_id in batch.rows:
                    if batch.id is None:
                        self._remember(batch, batch_id)
                    self._settle(*self._close_row(batch, row_id), answer)
                    self._commit()

        await self._persistently(read)

    def _close_row(self, batch: _Batch, row_id: str) -> tuple[Job, float]:
        job, held = batch.rows.pop(row_id)
        self._store.sql.execute("DELETE FROM batch_rows WHERE key = ?", [job.key])
        return job, held

    async def _persistently(self, call: Callable[[], Awaitable[T]]) -> T:
        """A call to the batch API itself, retried like a request."""
        failures = 0
        while True:
            try:
                return await call()
            except ModelError as error:
                failures += 1
                spent = failures >= self._spec.options.attempts
                if (
                    spent
                    or error.kind is ErrorKind.REJECTED
                    or self._halts(self._clean_error(error))
                ):
                    raise
                await asyncio.sleep(wait_before_retry(error, failures, self._spec.options.backoff))
