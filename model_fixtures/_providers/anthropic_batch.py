"""Anthropic's batch API."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime

from model_fixtures._providers._anthropic import AnthropicClient
from model_fixtures._providers._batches import CLOCK_SKEW, BatchRows, segment
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._wire import Json, as_count, as_dict, as_dicts, as_str
from model_fixtures.client import BatchProgress
from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.messages import Prompt, Reply

_BATCHES = "/v1/messages/batches"


class AnthropicBatchClient(AnthropicClient, BatchRows):
    batch_rows = 100_000
    batch_bytes = 256_000_000

    async def submit_batch(self, prompts: Mapping[str, Prompt], tag: str) -> str:
        rows = [{"custom_id": k, "params": v} for k, v in self._row_bodies(prompts).items()]
        with self._as_model_errors():
            return await self._create_batch(_BATCHES, {"requests": rows})

    async def recent_batches(self, tag: str, rows: int, since: float) -> list[str]:
        """A batch here carries no tag, so any of the right size and age may be the one."""
        found: list[str] = []
        after: Json = {}
        while True:
            page = await self._get(_BATCHES, limit=100, **after)
            batches = as_dicts(page.get("data"))
            recent = [batch for batch in batches if _created(batch) >= since - CLOCK_SKEW]
            found += [as_str(b.get("id")) for b in recent if sum(_counts(b).values()) == rows]
            if not (batches and page.get("has_more")) or len(recent) < len(batches):
                return found
            after = {"after_id": batches[-1].get("id")}

    async def poll_batch(self, batch_id: str) -> BatchProgress:
        batch = await self._batch(_BATCHES, batch_id, "processing_status")
        done = sum(rows for state, rows in _counts(batch).items() if state != "processing")
        return BatchProgress(ended=batch["processing_status"] == "ended", done=done)

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Reply | ModelError]]:
        # Not the batch's results_url: behind a gateway, that would take the key past it.
        async for row in self._get_rows(f"{_BATCHES}/{segment(batch_id)}/results"):
            row_id, result = as_str(row.get("custom_id")), as_dict(row.get("result"))
            match state := result.get("type"):
                case "succeeded":
                    yield row_id, self._row_result(row_id, as_dict(result.get("message")))
                case "errored":
                    error = as_dict(result.get("error"))
                    fault = Fault.of_error(error.get("error", error))
                    yield row_id, self._row_result(row_id, fault)
                case _:
                    words = f"The batch did not run this row: {self._quoted(str(state))}"
                    yield row_id, ModelError(ErrorKind.SERVER, words)


def _counts(batch: Json) -> dict[str, int]:
    return {
        state: as_count(rows) or 0 for state, rows in as_dict(batch.get("request_counts")).items()
    }


def _created(batch: Json) -> float:
    try:
        return datetime.fromisoformat(as_str(batch.get("created_at"))).timestamp()
    except ValueError:
        return 0
