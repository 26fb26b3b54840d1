"""The seam between the scheduler and the ways of reaching a model."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from model_fixtures import ErrorKind, ModelError, Prompt, Reply, ToolCall
from symgate.store.ending import NOTHING_ASKED, Halt
from symgate.tasks.task import Case
from symgate.text import one_line, storable

Answer = Reply | ModelError


class Halted(ModelError):
    """The run stopped asking before this had its replies."""

    def __init__(self, halt: Halt) -> None:
        super().__init__(ErrorKind.REJECTED, halt.message)
        self.halt, self.args = halt, (halt,)


@dataclass(eq=False)
class Request:
    """A prompt, from its first attempt until it has a reply or is given up."""

    key: str
    prompt: Prompt
    repeat: int
    case: Case | None = None
    is_right: Callable[[Reply], bool] = lambda reply: False
    receivers: list[Callable[[Answer], None]] = field(default_factory=list)
    held_usd: float = 0.0
    """What the attempt in flight has reserved."""
    failures: int = 0
    strikes: int = 0
    """How many of its allowed attempts those failures have used up."""
    changes: int = 0
    """How often the client has changed the request to suit the server."""


Answers = AsyncIterator[tuple[Request, Answer | None]]
"""None for a request that never reached the provider."""


class Transport(Protocol):
    """Makes single attempts. What to ask, and whether to ask again, is the scheduler's affair."""

    halt: Halt | None = None
    """Why it will send nothing."""
    capacity: float = 1
    """How many requests go in one `send`."""

    @property
    def progress(self) -> str:
        return ""

    def recover(self) -> list[Request]:
        """What an earlier process left in flight. To `send` it is to wait for it."""
        return []

    def delay(self) -> float:
        """Seconds until it can send; infinite if something must come back first."""
        return 0

    def send(self, requests: Sequence[Request]) -> Answers:
        """Raises Halted when it is of no more use."""

    def retry_delay(self, request: Request, error: ModelError) -> float | None:
        """Count a failure against the request. None if that was its last attempt."""
        return None

    def pause(self, seconds: float) -> None:
        """The server has asked for this wait, and not of one request alone."""
        return

    async def close(self) -> None:
        return


class ReplayTransport(Transport):
    """Sends nothing, so that the stored replies are all there is."""

    halt: Halt | None = NOTHING_ASKED

    def send(self, requests: Sequence[Request]) -> Answers:
        raise Halted(NOTHING_ASKED)


@dataclass(frozen=True)
class Scrubber:
    """Takes secrets, and what UTF-8 cannot hold, out of all that is stored or shown."""

    redact: Callable[[str], str] = str

    def text(self, text: str) -> str:
        return storable(self.redact(text))

    def prompt(self, prompt: Prompt) -> Prompt:
        user, system = self.text(prompt.user), self.text(prompt.system)
        history = tuple((role, self.text(text)) for role, text in prompt.history)
        return replace(prompt, user=user, system=system, history=history)

    def reply(self, reply: Reply) -> Reply:
        names = ("text", "reasoning", "detail", "served_model", "response_id", "fingerprint")
        clean: dict[str, Any] = {name: self.text(getattr(reply, name)) for name in names}
        calls = (ToolCall(self.text(c.name), self.text(c.arguments)) for c in reply.tool_calls)
        # No one token would show a secret, but together they spell out the start of the reply.
        spelt = "".join(token for token, _ in reply.token_probabilities)
        if spelt and (self.redact(spelt) != spelt or self.redact(reply.text) != reply.text):
            clean["token_probabilities"] = ()
        return replace(reply, tool_calls=tuple(calls), **clean)

    def error(self, error: ModelError) -> ModelError:
        return ModelError(error.kind, one_line(self.text(error.message), 700), error.retry_after)
