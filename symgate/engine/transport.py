"""The seam between the scheduler and the ways of reaching a model."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Protocol

from model_fixtures import ErrorKind, ModelError, Prompt, Reply, Tool, ToolCall
from symgate.gate.ending import NOTHING_ASKED, Halt
from symgate.tasks.task import Case
from symgate.text import one_line, storable

Response = Reply | ModelError


class Halted(ModelError):
    """The run stopped asking before this had its replies."""

    def __init__(self, halt: Halt) -> None:
        super().__init__(ErrorKind.REJECTED, halt.message)
        self.halt, self.args = halt, (halt,)


@dataclass(eq=False)
class Request:
    """A request is a prompt, from its first attempt until it has a reply or is given up."""

    key: str
    prompt: Prompt
    repeat: int
    case: Case | None = None
    receivers: list[Callable[[Response], None]] = field(default_factory=list)
    held_usd: float = 0.0
    """The attempt in flight has reserved this."""
    failures: int = 0
    attempts_used: int = 0
    """Those failures have used up so many of its allowed attempts."""
    changes: int = 0
    """So often has the client changed the request to suit the server."""
    internal_errors: list[str] = field(default_factory=list)
    """These are the wordings of the 500s that it has had."""
    follows_control: bool = False
    """The server has just answered a like prompt, and so is up."""


Responses = AsyncIterator[tuple[Request, Response | None]]
"""None stands for a request that never reached the provider."""


class Transport(Protocol):
    """A transport makes single attempts. The scheduler decides what to ask, and how often."""

    halt: Halt | None = None
    """This says why it will send nothing."""
    capacity: float = 1
    """So many requests go in one `send`."""

    @property
    def progress(self) -> str:
        return ""

    def recover(self) -> list[Request]:
        """Return what an earlier process left in flight. To `send` it is to wait for it."""
        return []

    def delay(self) -> float:
        """Return the seconds until it can send, or infinity if something must come back first."""
        return 0

    def send(self, requests: Sequence[Request]) -> Responses:
        """Raise Halted when the transport is of no more use."""

    def retry_delay(self, request: Request, error: ModelError) -> float | None:
        """Count a failure against the request. Return None if that was its last attempt."""
        return None

    def pause(self, seconds: float) -> None:
        """The server has asked for this wait, and not of one request alone."""
        return

    async def close(self) -> None:
        return


class ReplayTransport(Transport):
    """This sends nothing, so that the stored replies are all there is."""

    halt: Halt | None = NOTHING_ASKED

    def send(self, requests: Sequence[Request]) -> Responses:
        raise Halted(NOTHING_ASKED)


@dataclass(frozen=True)
class Scrubber:
    """This takes secrets, and what UTF-8 cannot hold, out of all that is stored or shown."""

    redact: Callable[[str], str] = str

    def text(self, text: str) -> str:
        return storable(self.redact(text))

    def prompt(self, prompt: Prompt) -> Prompt:
        user, system = self.text(prompt.user), self.text(prompt.system)
        history = tuple((role, self.text(text)) for role, text in prompt.history)
        if prompt.features:
            tools = tuple(Tool(*self._json(astuple(tool))) for tool in prompt.tools)
            prompt = replace(prompt, schema=self._json(prompt.schema), tools=tools)
        return replace(
            prompt, user=user, system=system, history=history, row=self._json(prompt.row)
        )

    def _json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._json(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._json(inner) for inner in value]
        return self.text(value) if isinstance(value, str) else value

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
        clean = ModelError(error.kind, one_line(self.text(error.message), 700), error.retry_after)
        clean.status, clean.words = error.status, self.text(error.words)
        return clean
