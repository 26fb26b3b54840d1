"""What the providers' batch APIs have in common."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from model_fixtures._features import check_sendable
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._hosted import HostedClient
from model_fixtures._providers._wire import GarbledError, Json, as_dict, as_str, parse
from model_fixtures.errors import ErrorKind, ModelError, RequestChanged
from model_fixtures.messages import Prompt, Reply, Stop

CLOCK_SKEW = 600
"""A provider's clock may be this many seconds behind ours."""


class BatchRows(HostedClient):
    """The client remembers each row's settings, so as to read it as it would a direct reply."""

    def recall_rows(self, prompts: Mapping[str, Prompt]) -> None:
        """Assume that an earlier process submitted these rows as this one would have."""
        self._submitted |= {row: (text, self._settings_for(text)) for row, text in prompts.items()}
        self._recalled |= prompts.keys()
        self._start_retirement_lookup()

    async def _batch(self, path: str, batch_id: str, status_field: str) -> Json:
        batch = await self._get(f"{path}/{segment(batch_id)}")
        with self._as_model_errors():
            if not as_str(batch.get(status_field)):
                raise GarbledError("a batch that has no status")
        return batch

    def _row_bodies(self, prompts: Mapping[str, Prompt]) -> dict[str, Json]:
        for prompt in prompts.values():
            check_sendable(prompt, self._cannot_send)
        rows = {row: (prompt, self._settings_for(prompt)) for row, prompt in prompts.items()}
        # A batch goes to one API. Rows that this one refuses are asked again, in the end alone.
        if all(prompt.tools for prompt in prompts.values()):
            rows = {row: (prompt, sent.for_tools()) for row, (prompt, sent) in rows.items()}
        self._submitted.update(rows)
        self._start_retirement_lookup()
        return {
            row: self._body(prompt, replace(sent, stream=False))
            for row, (prompt, sent) in rows.items()
        }

    async def _create_batch(self, path: str, body: Json) -> str:
        response = await self._post(path, body, replace(self._settings, stream=False))
        return id_of(parse(response.content))

    def _row_result(self, row: str, result: Json | Fault) -> Reply | ModelError:
        try:
            with self._as_model_errors():
                if row not in self._submitted:  # It may be another run's, so it teaches nothing.
                    return self._reply(as_dict(result))
                prompt, sent = self._submitted[row]
                if isinstance(result, Fault):
                    return self._read_fault(result, prompt, sent)
                reply = self._read_body(result, prompt, sent)
        except ModelError as error:
            return error
        cut_early = reply.stop is Stop.TOKEN_LIMIT and 0 < (reply.output_tokens or 0) < sent.limit
        if cut_early and row in self._recalled:
            return RequestChanged(ErrorKind.GARBLED, "The row was sent with a lower token limit.")
        return reply


def id_of(created: Json) -> str:
    if not as_str(created.get("id")):
        raise GarbledError("no id for what it was sent")
    return as_str(created["id"])


def segment(name: str) -> str:
    return quote(name, safe="")
