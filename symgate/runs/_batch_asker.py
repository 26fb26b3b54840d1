"""Asks through a provider's batch API.

A batch's rows are stored before it is submitted, and its id before anything waits for it. So a
resume finds every batch again, even one whose submission was never acknowledged.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TypeVar, cast

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures._client import BatchClient
from model_fixtures._pacing import wait_before_retry
from symgate.runs._asker import Asker, Job
from symgate.runs._batch_store import Batch, BatchRow, BatchStore
from symgate.runs._summary import Reason

T = TypeVar("T")

_ROW_OVERHEAD_BYTES = 1000
_STRIKES_A_ROW = 3
_POLL_SECONDS = (0.25, 30.0)
_PERHAPS_SUBMITTED = (ErrorKind.SERVER, ErrorKind.DROPPED, ErrorKind.TIMEOUT, ErrorKind.GARBLED)
_RETRIED = (*_PERHAPS_SUBMITTED, ErrorKind.RATE_LIMIT, ErrorKind.UNREACHABLE)


class BatchAsker(Asker):
    _queue_room: int | None = None
    """Rows that the provider's queue may take, once it has refused a batch as too large."""

    @cached_property
    def _open(self) -> list[Batch]:
        return []

    @property
    def _api(self) -> BatchClient:
        return cast(BatchClient, self.client)

    @property
    def _kept(self) -> BatchStore:
        return BatchStore(self._store)

    @property
    def progress(self) -> str:
        if not self._open:
            return ""
        done, rows = sum(b.done for b in self._open), sum(len(b.rows) for b in self._open)
        return f"batch {self._open[0].id or 'being submitted'}: {min(done, rows)}/{rows} rows done"

    def start(self) -> None:
        for batch in self._kept.batches():
            for row in batch.rows.values():
                self._jobs[row.key] = Job(row.key, row.prompt, row.repeat)
                self.budget.reopen(row.held_usd)
            self._api.recall_rows({row_id: row.prompt for row_id, row in batch.rows.items()})
            self._spawn(self._see_through(batch, resumed=True))
        self.pump()

    def _launch(self) -> None:
        # Failed rows and what the caps held back wait for the open batches, and go as one.
        if not self._tasks:
            for job in [job for job in self._ready if not job.waiting]:
                self._ready.remove(self._jobs.pop(job.key))  # From before a resume, and unwanted.
            while self._submit_next() and self._queue_room is None:
                pass

    def _submit_next(self) -> bool:
        batch, size = Batch(secrets.token_hex(8), None, time.time()), 0
        while len(batch.rows) < (self._queue_room or self._api.batch_rows) and self._has_work():
            job = self._ready[0]
            size += len(job.prompt.joined.encode()) + _ROW_OVERHEAD_BYTES
            too_large = size > self._api.batch_bytes and batch.rows
            if too_large or not self._affordable(job, busy=bool(self._tasks or batch.rows)):
                break
            held = self.budget.reserve(self._ready.popleft().prompt)
            batch.add(BatchRow(job.key, self._clean_prompt(job), job.repeat, held))
        if batch.rows:
            self._kept.add(batch)
            self._spawn(self._see_through(batch, resumed=False))
        return bool(batch.rows)

    def _strikes(self, error: ModelError) -> int:
        if error.kind is ErrorKind.RATE_LIMIT:
            return 1
        return max(_STRIKES_A_ROW, super()._strikes(error))

    def _retry(self, job: Job, error: ModelError) -> None:
        self._ready.append(job)

    async def _see_through(self, batch: Batch, *, resumed: bool) -> None:
        self._open.append(batch)
        try:
            if batch.id is None:
                await (self._find(batch) if resumed else self._submit(batch))
            if batch.id is None:
                self._withdraw(batch)
                return
            if batch.rows:
                await self._collect(batch, batch.id)
        except ModelError as error:
            if not self._halts(error := self._clean_error(error)):
                which = f"Batch {batch.id} cannot be read" if batch.id else "The batch API failed"
                self.halt(Reason.OUTAGE, f"{which}: {error.message}")
            return
        finally:
            self._open.remove(batch)
        for row_id in list(batch.rows):
            self._settle_row(batch, row_id, ModelError(ErrorKind.SERVER, "The batch left it out."))
        self._kept.close(batch)

    async def _submit(self, batch: Batch) -> None:
        prompts = {row_id: self._jobs[row.key].prompt for row_id, row in batch.rows.items()}
        failures, perhaps_sent = 0, False
        while batch.id is None:
            try:
                self._kept.name(batch, await self._api.submit_batch(prompts, batch.tag))
            except ModelError as error:
                failures += 1
                perhaps_sent = perhaps_sent or error.kind in _PERHAPS_SUBMITTED
                if not self._retries(error, failures):
                    if not perhaps_sent:
                        self._withdraw(batch)
                    raise
                await self._back_off(error, failures)
                if perhaps_sent:
                    await self._find(batch)

    async def _find(self, batch: Batch) -> None:
        """A batch at the provider is this one if its results hold these rows."""
        recent = partial(self._api.recent_batches, batch.tag, len(batch.rows), batch.submitted)
        for found in await self._persistently(recent):
            if batch.id is None:
                await self._collect(batch, found)

    def _withdraw(self, batch: Batch) -> None:
        """The provider does not have it."""
        for row_id in list(batch.rows):
            row = self._kept.close_row(batch, row_id)
            self.budget.refund(row.held_usd)
            self._ready.append(self._jobs[row.key])
        self._kept.close(batch)

    async def _collect(self, batch: Batch, batch_id: str) -> None:
        pause, poll = _POLL_SECONDS[0], partial(self._api.poll_batch, batch_id)
        while not (found := await self._persistently(poll)).ended:
            batch.done = found.done
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _POLL_SECONDS[1])
        size = len(batch.rows)
        crowded: list[ModelError] = []

        async def read() -> None:
            async for row_id, answer in self._api.batch_results(batch_id):
                if row_id in batch.rows:
                    if batch.id is None:
                        self._kept.name(batch, batch_id)
                    if isinstance(answer, ModelError) and answer.kind is ErrorKind.RATE_LIMIT:
                        crowded.append(answer)
                    self._settle_row(batch, row_id, answer)
                    self._commit()

        await self._persistently(read)
        if len(crowded) == size:
            self._queue_room = max(1, size // 2)
            await self._back_off(crowded[0], max((job.failures for job in self._ready), default=1))

    def _settle_row(self, batch: Batch, row_id: str, answer: Reply | ModelError) -> None:
        row = self._kept.close_row(batch, row_id)
        self._settle(self._jobs[row.key], row.held_usd, answer)

    async def _persistently(self, call: Callable[[], Awaitable[T]]) -> T:
        """A call that only reads from the batch API, retried like a request."""
        failures = 0
        while True:
            try:
                return await call()
            except ModelError as error:
                failures += 1
                if not self._retries(error, failures):
                    raise
                await self._back_off(error, failures)

    def _retries(self, error: ModelError, failures: int) -> bool:
        # While a batch is at the provider, a network that is down for a minute delays nothing.
        patient = error.kind is ErrorKind.UNREACHABLE and any(batch.id for batch in self._open)
        return (
            error.kind in _RETRIED
            and failures < self._spec.options.attempts
            and (patient or not self._halts(self._clean_error(error)))
        )

    async def _back_off(self, error: ModelError, failures: int) -> None:
        await asyncio.sleep(wait_before_retry(error, failures, self._spec.options.backoff))
