"""What goes to a model and what comes back, whoever serves it."""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class Prompt:
    user: str
    system: str = ""

    @property
    def joined(self) -> str:
        """Both parts as one text, for a model with no system role."""
        return f"{self.system}\n\n{self.user}" if self.system else self.user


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
    seconds: float = 0.0
    """How long the successful attempt took. symgate fills this in."""
