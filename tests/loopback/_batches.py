"""OpenAI's and Anthropic's batch APIs. Rows meet the hook on submission, and return reversed."""

import asyncio
import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.loopback._http import respond
from tests.loopback._responses import CompatibleResponses, Responses
from tests.loopback._script import Drop, Expire, Hang, Raw, Status


@dataclass
class Batch:
    id: str
    provider: str
    created: float
    rows: dict = field(default_factory=dict)
    """By custom_id, each row's response, or None if it expired."""
    given: dict = field(default_factory=dict)
    failure: str | None = None
    polls: int = 0


class _Batches:
    def __init__(self, server, dialect):
        self.server, self.dialect = server, dialect

    def add_routes(self, app, root):
        for method, path, handler in self.routes():
            app.router.add_route(method, root + path, self._guarded(handler))

    def _guarded(self, handler):
        async def guarded(request):
            refusal = self.server.refuse_key(self.dialect, request.headers)
            match self.server.batch_hook and self.server.batch_hook(request.method, request.path):
                case Status() as status:
                    refusal = self.server.render(self.dialect, None, status)
                case Hang():
                    await asyncio.Event().wait()
                case Drop():
                    request.transport.abort()
                    refusal = Raw("")
            return respond(refusal or await handler(request))

        return guarded

    def accept(self, request, rows, **details):
        batch = Batch(
            f"batch_{len(self.server.batches) + 1}", self.dialect.name, time.time(), **details
        )
        self.server.batches[batch.id] = batch
        dialect, path = self.dialect, batch.given.get("endpoint")
        if path == "/v1/responses":
            dialect = Responses() if dialect.name == "openai" else CompatibleResponses()
        for row, body in () if batch.failure else rows:
            ask = self.server.receive(dialect, body, request, batch.id, path)
            action, _ = self.server.decide(dialect, ask)
            batch.rows[row] = None
            if not isinstance(action, Expire | Hang | Drop):
                batch.rows[row] = self.server.render(dialect, ask, action)
                ask.status, ask.ended = batch.rows[row].status, time.monotonic()
        if self.server.lose_batch_ids:
            request.transport.abort()
        return Raw(self.describe(batch, ended=False))

    async def retrieve(self, request):
        if not (batch := self.server.batches.get(request.match_info["id"])):
            return self.dialect.error(404, "No batch has that id.")
        batch.polls += 1
        return Raw(self.describe(batch, ended=not self.server.hold_batches))

    async def newest_first(self, request):
        ids = [
            b.id for b in reversed(self.server.batches.values()) if b.provider == self.dialect.name
        ]
        after = request.query.get("after") or request.query.get("after_id")
        ids = ids[ids.index(after) + 1 :] if after else ids
        page = ids[: int(request.query.get("limit", 20))]
        data = [self.describe(self.server.batches[i], not self.server.hold_batches) for i in page]
        return Raw({"data": data, "has_more": len(page) < len(ids)})


class OpenAIBatches(_Batches):
    def __init__(self, server, dialect):
        super().__init__(server, dialect)
        self._files = {}

    def routes(self):
        yield "POST", "/files", self.upload
        yield "GET", "/files/{id}/content", self.download
        yield "POST", "/batches", self.create
        yield "GET", "/batches", self.newest_first
        yield "GET", "/batches/{id}", self.retrieve

    async def upload(self, request):
        form = await request.post()
        with form["file"].file as file:
            content = file.read()
        if form["purpose"] != "batch" or not form["file"].filename.endswith(".jsonl"):
            return self.dialect.error(400, "A batch's file must be .jsonl, with purpose batch.")
        file_id = f"file-{len(self._files) + 1}"
        self._files[file_id] = content
        return Raw({"id": file_id, "object": "file", "purpose": "batch"})

    async def download(self, request):
        if (content := self._files.get(request.match_info["id"])) is None:
            return self.dialect.error(404, "No file has that id.")
        return Raw(content, content_type="application/octet-stream")

    async def create(self, request):
        body = await request.json()
        if body.get("completion_window") != "24h" or body.get("input_file_id") not in self._files:
            return self.dialect.error(400, "Invalid completion_window or input_file_id.")
        rows = [json.loads(line) for line in self._files[body["input_file_id"]].splitlines()]
        failure = self.server.fail_batches
        if len(rows) > (self.server.queue_rows or len(rows)):
            failure = "token_limit_exceeded"
        if len({row["custom_id"] for row in rows}) < len(rows):
            failure = "duplicate_custom_id"
        if any((r["method"], r["url"]) != ("POST", body["endpoint"]) for r in rows):
            failure = "mismatched_endpoint"
        if any(row["body"].get("stream") for row in rows):
            failure = "invalid_request"
        pairs = [(row["custom_id"], row["body"]) for row in rows]
        return self.accept(request, pairs, given=body, failure=failure)

    def describe(self, batch, ended):
        found = batch.given | {
            "id": batch.id,
            "object": "batch",
            "created_at": int(batch.created),
        }
        total = len(batch.rows)
        if not ended:
            counts = {"total": total, "completed": total // 2, "failed": 0}
            return found | {"status": "in_progress", "request_counts": counts}
        if batch.failure:
            error = {"code": batch.failure, "message": f"The batch failed: {batch.failure}."}
            return found | {"status": "failed", "errors": {"data": [error]}}
        files = {"output_file_id": [], "error_file_id": []}
        for row, raw in reversed(batch.rows.items()):
            files["output_file_id" if raw and raw.status == 200 else "error_file_id"].append(
                {
                    "custom_id": row,
                    "response": raw and {"status_code": raw.status, "body": raw.body},
                    "error": None if raw else {"code": "batch_expired", "message": "It expired."},
                }
            )
        for key, lines in files.items():
            self._files[f"{batch.id}-{key}"] = _jsonl(lines)
            found[key] = f"{batch.id}-{key}" if lines else None
        completed, failed = map(len, files.values())
        return found | {
            "status": "completed" if all(batch.rows.values()) else "expired",
            "request_counts": {"total": total, "completed": completed, "failed": failed},
        }


class AnthropicBatches(_Batches):
    def routes(self):
        yield "POST", "/messages/batches", self.create
        yield "GET", "/messages/batches", self.newest_first
        yield "GET", "/messages/batches/{id}", self.retrieve
        yield "GET", "/messages/batches/{id}/results", self.results

    async def create(self, request):
        rows = [(row["custom_id"], row["params"]) for row in (await request.json())["requests"]]
        if len({row for row, _ in rows if re.fullmatch(r"[\w-]{1,64}", row, re.A)}) < len(rows):
            return self.dialect.error(400, "custom_id: must be unique, and match ^[\\w-]{1,64}$")
        if any(params.get("stream") for _, params in rows):
            return self.dialect.error(400, "stream: not supported in a batch")
        return self.accept(request, rows)

    async def results(self, request):
        batch = self.server.batches.get(request.match_info["id"])
        if not batch or self.server.hold_batches:
            return self.dialect.error(404, "That batch has no results.")
        lines = [{"custom_id": row, "result": _result(raw)} for row, raw in batch.rows.items()]
        return Raw(_jsonl(reversed(lines)), content_type="application/binary")

    def describe(self, batch, ended):
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        for raw in batch.rows.values():
            counts[_result(raw)["type"] if ended else "processing"] += 1
        results = f"{self.server.url('anthropic')}/v1/messages/batches/{batch.id}/results"
        return {
            "id": batch.id,
            "type": "message_batch",
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts,
            "results_url": results if ended else None,
        }


def _result(raw):
    if raw is None:
        return {"type": "expired"}
    if raw.status == 200:
        return {"type": "succeeded", "message": raw.body}
    return {"type": "errored", "error": raw.body}


def _jsonl(lines):
    return "".join(f"{json.dumps(line)}\n" for line in lines)
