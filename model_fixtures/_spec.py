"""A model, as resolved from its name and options."""

from dataclasses import dataclass
from enum import StrEnum

from model_fixtures._options import Options


class Provider(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    HF = "hf"
    OWN = "own"


@dataclass(frozen=True)
class ModelSpec:
    name: str
    """As the user asked for it."""
    provider: Provider
    id: str
    max_tokens: int
    options: Options
    url: str | None = None
