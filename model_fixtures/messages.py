"""What goes to a model and what comes back, whoever serves it."""

from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, Literal

Feature = Literal["schema", "tools"]
"""A prompt may have these beside its text. Not every client or server takes them."""
PROBABILITIES_KEPT = 32


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool is a function that the model may call."""

    name: str
    description: str
    parameters: dict[str, Any] = field(hash=False)
    """This JSON schema describes its arguments."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    """The arguments are as the model wrote them, which should be JSON."""

    def __str__(self) -> str:
        return f"{self.name}({self.arguments})"


@dataclass(frozen=True, slots=True)
class Prompt:
    user: str
    system: str = ""
    _: KW_ONLY
    schema: dict[str, Any] | None = field(default=None, hash=False)
    """The whole reply must follow this JSON schema."""
    tools: tuple[Tool, ...] = ()
    """The model chooses whether to call any."""
    history: tuple[tuple[str, str], ...] = ()
    """These turns come before `user`. Each has its role, `user` or `assistant`, and its text."""
    row: dict[str, Any] | None = field(default=None, hash=False)
    """Where the model is a function, these are the cells of the row that it takes."""

    @property
    def features(self) -> list[Feature]:
        used: dict[Feature, object] = {"schema": self.schema, "tools": self.tools}
        return [feature for feature, value in used.items() if value]

    def has_features_of(self, other: "Prompt") -> bool:
        return (self.schema, self.tools) == (other.schema, other.tools)

    @property
    def joined(self) -> str:
        """Return the whole prompt as one text, for a model that knows no roles."""
        text = transcript(self)
        return f"{self.system}\n\n{text}" if self.system else text


def transcript(prompt: Prompt) -> str:
    """Return the user's prompt, or else the whole conversation with a name before each turn."""
    if not prompt.history:
        return prompt.user
    turns = (*prompt.history, ("user", prompt.user))
    return "".join(f"{role.capitalize()}: {text}\n\n" for role, text in turns) + "Assistant:"


class Stop(StrEnum):
    """A stop reason says why a reply ended."""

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
    """The provider keeps this thinking apart from the text. It is never graded."""
    tool_calls: tuple[ToolCall, ...] = ()
    detail: str = ""
    """The provider said this of a refusal, or of a prompt that does not fit."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    """This counts all billed output, thinking included. It is None if the server does not say."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """These two are the parts of `input_tokens` that have prices of their own."""
    served_model: str = ""
    response_id: str = ""
    fingerprint: str = ""
    """The server gives this name to its own build and set-up."""
    token_probabilities: tuple[tuple[str, float], ...] = ()
    """Each of the reply's first 32 tokens comes with the probability that the model gave it.

    That is NaN where the model computed none."""
    seconds: float = 0.0
    """The successful attempt took this long. symgate fills it in."""
