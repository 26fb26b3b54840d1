"""What goes to a model and what comes back, whoever serves it."""

from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, Literal

Feature = Literal["schema", "tools"]
"""What a prompt may have beside its text. Not every client or server takes these."""
PROBABILITIES_KEPT = 32


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that the model may call."""

    name: str
    description: str
    parameters: dict[str, Any] = field(hash=False)
    """The JSON schema of its arguments."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    """As the model wrote them, which should be JSON."""

    def __str__(self) -> str:
        return f"{self.name}({self.arguments})"


@dataclass(frozen=True, slots=True)
class Prompt:
    user: str
    system: str = ""
    _: KW_ONLY
    schema: dict[str, Any] | None = field(default=None, hash=False)
    """A JSON schema that the whole reply must follow."""
    tools: tuple[Tool, ...] = ()
    """The model chooses whether to call any."""
    history: tuple[tuple[str, str], ...] = ()
    """The conversation before `user`: each turn's role, `user` or `assistant`, and its text."""

    @property
    def features(self) -> list[Feature]:
        used: dict[Feature, object] = {"schema": self.schema, "tools": self.tools}
        return [feature for feature, value in used.items() if value]

    @property
    def joined(self) -> str:
        """All of it as one text, for a model that knows no roles."""
        text = transcript(self)
        return f"{self.system}\n\n{text}" if self.system else text


def transcript(prompt: Prompt) -> str:
    """The user's prompt, or else the whole conversation with a name before each turn."""
    if not prompt.history:
        return prompt.user
    turns = (*prompt.history, ("user", prompt.user))
    return "".join(f"{role.capitalize()}: {text}\n\n" for role, text in turns) + "Assistant:"


class Stop(StrEnum):
    """Why a reply ended."""

    DONE = "done"
    TOKEN_LIMIT = "token_limit"
    CONTEXT_WINDOW = "context_window"
    PROMPT_CUT = "prompt_cut"
    """The server seems to have dropped a part of the prompt. A right answer stands all the same."""
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    stop: Stop = Stop.DONE
    _: KW_ONLY
    reasoning: str = ""
    """Thinking that the provider keeps apart from the text. It is never graded."""
    tool_calls: tuple[ToolCall, ...] = ()
    detail: str = ""
    """The provider's own words on a refusal or a prompt that does not fit."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    """All that is billed as output, thinking included. None where the server does not say."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """These two are the parts of `input_tokens` that have prices of their own."""
    served_model: str = ""
    response_id: str = ""
    fingerprint: str = ""
    """The server's name for its own build and set-up."""
    token_probabilities: tuple[tuple[str, float], ...] = ()
    """The first 32 tokens of the reply, each with the probability that the model gave it."""
    seconds: float = 0.0
    """How long the successful attempt took. symgate fills this in."""
