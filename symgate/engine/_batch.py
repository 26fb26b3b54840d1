"""The transport through a provider's batch API.

A batch's rows are stored before it is submitted, and its id before anything waits for it. So a
resume finds every batch again, even one whose submission was never acknowledged.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import count
from math import inf
from typing import TypeVar

from model_fixtures import ErrorKind, ModelError
from model_fixtures.client import BatchClient
from model_fixtures.errors import ServerFull
from model_fixtures.pacing import attempts_used, wait_before_retry
from model_fixtures.spec import ModelSpec
from symgate.engine._failures import Failures
from symgate.engine.transport import Halted, Request, Responses, Scrubber, Transport
from symgate.gate.ending import Halt, Reason
from symgate.store.batches import BatchStore, ProviderBatch, SubmittedRow

T = TypeVar("T")

_ROW_OVERHEAD_BYTES = 1000
_ATTEMPTS_A_ROW = 3
_POLL_SECONDS = (0.25, 30.0)
_PERHAPS_SUBMITTED = (ErrorKind.SERVER, ErrorKind.DROPPED, ErrorKind.TIMEOUT, ErrorKind.GARBLED)
_RETRIED = (*_PERHAPS_SUBMITTED, ErrorKind.RATE_LIMIT, ErrorKind.UNREACHABLE)


class BatchTransport(Transport):
    def __init__(self, api: BatchClient, spec: ModelSpec, store: BatchStore, scrub: Scrubber):
        self.capacity = inf
        self._api, self._options, self._store, self._scrub = api, spec.options, store, scrub
        self._open: list[ProviderBatch] = []
        self._failures = Failures()

    @property
    def progress(self) -> str:
        if not self._open:
            return ""
        done, rows = sum(b.done for b in self._open), sum(len(b.rows) for b in self._open)
        return f"batch {self._open[0].id or 'being submitted'}: {min(done, rows)}/{rows} rows done"

    def recover(self) -> list[Request]:
        self._open = list(self._store.batches())
        if rows := {row_id: row for batch in self._open for row_id, row in batch.rows.items()}:
            self._api.recall_rows({row_id: row.prompt for row_id, row in rows.items()})
        else:
            while self._open:  # The process ended just after their last rows.
                self._store.close(self._open.pop())
        return [Request(r.key, r.prompt, r.repeat, held_usd=r.held_usd) for r in rows.values()]

    def delay(self) -> float:
        """Failed rows, and what the caps held back, wait for the open batches and go as one."""
        return inf if self._open else 0

    def send(self, requests: Sequence[Request]) -> Responses:
        by_key, size = {request.key: request for request in requests}, inf
        if self._open:
            return self._responses(by_key, recovered=True)
        for request in requests:
            size += (row_size := len(request.prompt.joined.encode()) + _ROW_OVERHEAD_BYTES)
            if size > self._api.batch_bytes or len(self._open[-1].rows) == self._api.batch_rows:
                self._open.append(ProviderBatch(secrets.token_hex(8), None, time.time()))
                size = row_size
            prompt = self._scrub.prompt(request.prompt)
            self._open[-1].add(SubmittedRow(request.key, prompt, request.repeat, request.held_usd))
        for batch in self._open:
            self._store.add(batch)
        return self._responses(by_key, recovered=False)

    def retry_delay(self, request: Request, error: ModelError) -> float | None:
        crowded = error.kind is ErrorKind.RATE_LIMIT
        request.attempts_used += 1 if crowded else max(_ATTEMPTS_A_ROW, attempts_used(error))
        return 0 if request.attempts_used < self._options.attempts else None

    async def close(self) -> None:
        await self._api.close()

    async def _responses(self, requests: dict[str, Request], recovered: bool) -> Responses:
        """All batches are submitted before the first is waited for."""
        try:
            for batch in [batch for batch in self._open if batch.id is None]:
                refusal = await (self._find(batch) if recovered else self._submit(batch, requests))
                if batch.id is None:
                    for row_id in list(batch.rows):
                        yield requests[self._store.close_row(batch, row_id).key], None
                    self._close(batch)
                if refusal:
                    raise refusal
            for batch in list(self._open):
                async for answered in self._collect(batch, requests):
                    yield answered
                self._close(batch)
        except ModelError as error:
            which = f"Batch {batch.id} cannot be read" if batch.id else "The batch API failed"
            outage = Halt(Reason.OUTAGE, f"{which}: {self._scrub.error(error).message}")
            raise Halted(self._halt_for(error) or outage) from None

    async def _submit(
        self, batch: ProviderBatch, requests: dict[str, Request]
    ) -> ModelError | None:
        """Return the provider's refusal, and raise where it may have the batch all the same."""
        prompts = {row_id: requests[row.key].prompt for row_id, row in batch.rows.items()}
        failures, perhaps_sent = 0, False
        while batch.id is None:
            try:
                self._store.name(batch, await self._api.submit_batch(prompts, batch.tag))
            except ModelError as error:
                failures += 1
                perhaps_sent = perhaps_sent or error.kind in _PERHAPS_SUBMITTED
                if not await self._waits_to_retry(error, failures):
                    if perhaps_sent:
                        raise
                    return error
                if perhaps_sent:
                    await self._find(batch)
        return None

    async def _find(self, batch: ProviderBatch) -> ModelError | None:
        """A batch at the provider is this one if its results hold these rows."""

        async def holds_rows(found: str) -> bool:
            return any([row in batch.rows async for row, _ in self._api.batch_results(found)])

        recent = partial(self._api.recent_batches, batch.tag, len(batch.rows), batch.submitted)
        for found in await self._retried(recent):
            await self._wait_for_end(batch, found)
            if await self._retried(partial(holds_rows, found)):
                self._store.name(batch, found)
                break
        return None

    async def _collect(self, batch: ProviderBatch, requests: dict[str, Request]) -> Responses:
        await self._wait_for_end(batch, batch_id := str(batch.id))
        size, crowded = len(batch.rows), []
        for failures in count(1):
            try:
                async for row_id, response in self._api.batch_results(batch_id):
                    if row_id in batch.rows:
                        request = requests[self._store.close_row(batch, row_id).key]
                        if isinstance(response, ServerFull) and size == 1:
                            response = response.reply_if_alone
                        elif isinstance(response, ServerFull):
                            self.capacity = min(self.capacity, size // 2)
                        if (
                            isinstance(response, ModelError)
                            and response.kind is ErrorKind.RATE_LIMIT
                        ):
                            crowded.append((response, request.failures + 1))
                        yield request, response
                break
            except ModelError as error:
                if not await self._waits_to_retry(error, failures):
                    raise
        for row_id in list(batch.rows):
            request = requests[self._store.close_row(batch, row_id).key]
            yield request, ModelError(ErrorKind.SERVER, "The batch left it out.")
        if size and len(crowded) == size:  # The provider's queue has no room for so many.
            self.capacity = max(1, size // 2)
            await asyncio.sleep(wait_before_retry(*crowded[0], self._options.backoff))

    async def _wait_for_end(self, batch: ProviderBatch, batch_id: str) -> None:
        pause = _POLL_SECONDS[0]
        while not (found := await self._retried(partial(self._api.poll_batch, batch_id))).ended:
            batch.done = found.done
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _POLL_SECONDS[1])

    async def _retried(self, call: Callable[[], Awaitable[T]], failures: int = 0) -> T:
        """The call must only read from the batch API."""
        try:
            return await call()
        except ModelError as error:
            if not await self._waits_to_retry(error, failures + 1):
                raise
        return await self._retried(call, failures + 1)

    async def _waits_to_retry(self, error: ModelError, failures: int) -> bool:
        # While a batch is at the provider, a network that is down for a minute delays nothing.
        patient = error.kind is ErrorKind.UNREACHABLE and any(batch.id for batch in self._open)
        may_pass = error.kind in _RETRIED and (patient or not self._halt_for(error))
        if retries := may_pass and failures < self._options.attempts:
            await asyncio.sleep(wait_before_retry(error, failures, self._options.backoff))
        return retries

    def _halt_for(self, error: ModelError) -> Halt | None:
        return self._failures.halt_for(self._scrub.error(error), asyncio.get_running_loop().time())

    def _close(self, batch: ProviderBatch) -> None:
        self._store.close(batch)
        self._open.remove(batch)
