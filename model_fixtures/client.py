"""What the engine needs from a provider."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from pydantic import JsonValue

from model_fixtures.errors import ModelError
from model_fixtures.messages import Feature, Prompt, Reply

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""Each API calls the token limit by one of these names."""


@dataclass(frozen=True)
class ModelFacts:
    """A client has learnt these of its model. They are stored and shown, so hold no secret."""

    sent: Mapping[str, JsonValue] = field(default_factory=dict)
    """These settings really go with each request. A local model adds its device and dtype."""
    parameters: int | None = None
    retires: str | None = None
    """The provider reports this retirement date, as YYYY-MM-DD."""
    preferred_concurrency: int | None = None
    """A client that batches prompts itself would like to hold this many."""
    cannot_send: Mapping[Feature, str] = field(default_factory=dict)
    """A sentence says why each of these cannot be sent. It is known before the first request."""


class Client(Protocol):
    """`connect` makes a client, which is then used from one event loop."""

    @property
    def facts(self) -> ModelFacts:
        """The engine reads these after the first reply and at the end, so they may come late."""

    async def ask(self, prompt: Prompt) -> Reply:
        """Make exactly one attempt, or raise ModelError. The engine retries and times out."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class BatchProgress:
    ended: bool
    done: int


@runtime_checkable
class BatchClient(Client, Protocol):
    """Each method makes one attempt at a provider's batch API, or raises ModelError."""

    batch_rows: int
    batch_bytes: int

    async def submit_batch(self, prompts: Mapping[str, Prompt], tag: str) -> str:
        """Submit rows by id (32 hex digits), and return the batch's id."""

    async def recent_batches(self, tag: str, rows: int, since: float) -> list[str]:
        """Return the ids of batches that may be the one that was never acknowledged."""

    def recall_rows(self, prompts: Mapping[str, Prompt]) -> None:
        """Take note of the rows that an earlier process submitted."""

    async def poll_batch(self, batch_id: str) -> BatchProgress: ...

    def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Reply | ModelError]]:
        """Yield the rows of an ended batch, in any order. Expired rows may be absent."""
