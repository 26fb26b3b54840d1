"""What the engine needs from a provider."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from pydantic import JsonValue

from model_fixtures.errors import ModelError
from model_fixtures.messages import Feature, Prompt, Reply

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""What the token limit is called, in one API or another."""


@dataclass(frozen=True)
class ModelFacts:
    """What a client has learnt of its model. Holds no secret: it is stored and shown."""

    sent: Mapping[str, JsonValue] = field(default_factory=dict)
    """The settings that really go with each request; for a local model, device and dtype too."""
    parameters: int | None = None
    retires: str | None = None
    """The retirement date that the provider reports, as YYYY-MM-DD."""
    wants_at_once: int | None = None
    """How many prompts a client that batches them itself would like to hold."""
    cannot_send: Mapping[Feature, str] = field(default_factory=dict)
    """Why it has no way to send each of these, as a sentence. Known before the first request."""


class Client(Protocol):
    """Made by `connect`, then used from one event loop."""

    @property
    def facts(self) -> ModelFacts:
        """Read after the first reply and at the end of a run, so it may fill up late."""

    async def ask(self, prompt: Prompt) -> Reply:
        """Make exactly one attempt, or raise ModelError. The engine retries and times out."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class BatchProgress:
    ended: bool
    done: int


@runtime_checkable
class BatchClient(Client, Protocol):
    """A provider's batch API. Each method makes one attempt, or raises ModelError."""

    batch_rows: int
    batch_bytes: int

    async def submit_batch(self, prompts: Mapping[str, Prompt], tag: str) -> str:
        """Submit rows by id (32 hex digits), and return the batch's id."""

    async def recent_batches(self, tag: str, rows: int, since: float) -> list[str]:
        """Ids of batches that may be the one whose submission was never acknowledged."""

    def recall_rows(self, prompts: Mapping[str, Prompt]) -> None:
        """Be told of the rows that an earlier process submitted."""

    async def poll_batch(self, batch_id: str) -> BatchProgress: ...

    def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Reply | ModelError]]:
        """The rows of an ended batch, in any order. Expired rows may be absent."""
