"""OpenAI's batch API: a file of requests goes up, and files of replies and errors come back."""

import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace

import httpx2

from model_fixtures._providers._batches import CLOCK_SKEW, BatchRows, id_of, segment
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._wire import Json, as_count, as_dict, as_dicts, as_str, encode, parse
from model_fixtures._providers.openai import PATHS, OpenAIClient
from model_fixtures.client import BatchProgress
from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.messages import Prompt, Reply

_ENDED = ("completed", "expired", "cancelled", "failed")
_ONLY_TOOLS = "symgate_only_tools"
"""This marks a batch that went to the Responses API for its tools, while the run uses chat."""


class OpenAIBatchClient(OpenAIClient, BatchRows):
    batch_rows = 50_000
    batch_bytes = 200_000_000

    async def submit_batch(self, prompts: Mapping[str, Prompt], tag: str) -> str:
        only_tools = self._settings.tools_need_responses and all(p.tools for p in prompts.values())
        url = f"/v1{PATHS['responses' if only_tools else self._settings.api]}"
        rows = b"".join(
            encode({"custom_id": row, "method": "POST", "url": url, "body": body}) + b"\n"
            for row, body in self._row_bodies(prompts).items()
        )
        with self._as_model_errors():
            uploaded = await self._sdk.post(
                "/files",
                cast_to=httpx2.Response,
                body={"purpose": "batch"},
                files=[("file", ("symgate.jsonl", rows, "application/jsonl"))],
                options={"headers": self._withheld | {"Content-Type": "multipart/form-data"}},
            )
            metadata = {"symgate": tag}
            if only_tools:
                metadata[_ONLY_TOOLS] = "true"
            batch = {
                "input_file_id": id_of(parse(uploaded.content)),
                "endpoint": url,
                "completion_window": "24h",
                "metadata": metadata,
            }
            return await self._create_batch("/batches", batch)

    async def recent_batches(self, tag: str, rows: int, since: float) -> list[str]:
        found: list[str] = []
        after: Json = {}
        while True:
            page = await self._get("/batches", limit=100, **after)
            batches = as_dicts(page.get("data"))
            found += [
                as_str(batch.get("id"))
                for batch in batches
                if as_dict(batch.get("metadata")).get("symgate") == tag
            ]
            if not (batches and page.get("has_more")):
                return found
            if (as_count(batches[-1].get("created_at")) or 0) < since - CLOCK_SKEW:
                return found
            after = {"after": batches[-1].get("id")}

    async def poll_batch(self, batch_id: str) -> BatchProgress:
        batch = await self._batch("/batches", batch_id, "status")
        counts = as_dict(batch.get("request_counts"))
        done = sum(as_count(counts.get(key)) or 0 for key in ("completed", "failed"))
        return BatchProgress(ended=batch["status"] in _ENDED, done=done)

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Reply | ModelError]]:
        batch = await self._batch("/batches", batch_id, "status")
        if _ONLY_TOOLS in as_dict(batch.get("metadata")):
            self._settings = replace(self._settings, tools_need_responses=self._may_switch)
        elif self._may_switch and as_str(batch.get("endpoint")).endswith(PATHS["responses"]):
            # The process that submitted it may have been an earlier one.
            self._settings = replace(self._settings, api="responses")
        if batch["status"] == "failed":
            # It was refused whole, so its rows are named only in the file that went up.
            if errors := as_dicts(as_dict(batch.get("errors")).get("data")):
                error = errors[0]
                is_queue_full = error.get("code") == "token_limit_exceeded"
                status = 429 if is_queue_full else 400
            else:
                error, status = {"message": "The batch failed."}, 500
            fault = Fault(status, json.dumps(error), of_whole_batch=True)
            async for row in self._file(batch.get("input_file_id")):
                row_id = as_str(row.get("custom_id"))
                yield row_id, self._row_result(row_id, fault)
            return
        for key in ("output_file_id", "error_file_id"):
            async for row in self._file(batch.get(key)):
                yield as_str(row.get("custom_id")), self._read_row(row)

    def _read_row(self, row: Json) -> Reply | ModelError:
        row_id, response = as_str(row.get("custom_id")), as_dict(row.get("response"))
        status, body = as_count(response.get("status_code")), as_dict(response.get("body"))
        if status is None:
            words = self._quoted(as_str(as_dict(row.get("error")).get("message")))
            return ModelError(ErrorKind.SERVER, f"The batch did not run this row: {words}")
        return self._row_result(row_id, body if status == 200 else Fault(status, json.dumps(body)))

    async def _file(self, file_id: object) -> AsyncIterator[Json]:
        if as_str(file_id):
            async for row in self._get_rows(f"/files/{segment(as_str(file_id))}/content"):
                yield row
