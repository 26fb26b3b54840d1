"""A model, as resolved from its name and options."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from model_fixtures._traits import temperature_for
from model_fixtures.credentials import without_secrets
from model_fixtures.options import HostedOptions, Options, OwnOptions

# These change how a reply travels, or what it costs, and not what it says.
_NOT_SHAPING = {
    *Options.model_fields.keys() - {"context_window"},
    *("api_key_env", "headers", "headers_env", "ca_bundle", "stream", "max_tokens_field"),
    *("endpoint", "region", "project", "logprobs"),
    *("device", "batch_size", "trust_remote_code", "client", "simulated", "folder"),
}


class Provider(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    AZURE = "azure"
    BEDROCK = "bedrock"
    VERTEX = "vertex"
    HF = "hf"
    OWN = "own"

    @property
    def sdk(self) -> str:
        claude = (Provider.ANTHROPIC, Provider.BEDROCK, Provider.VERTEX)
        return "anthropic" if self in claude else "openai"


@dataclass(frozen=True)
class ModelSpec:
    name: str
    """The user asked for the model by this name."""
    provider: Provider
    id: str
    max_tokens: int
    options: Options
    url: str | None = field(default=None, repr=False)
    max_tokens_is_default: bool = True
    """Only a limit that the user did not set may be lowered to please a server."""
    arguments: Mapping[str, object] = field(default_factory=dict, repr=False)
    """These go to the class of an own client."""

    @property
    def ref(self) -> str:
        return f"{self.provider}:{self.id}"

    @property
    def simulated(self) -> bool:
        return isinstance(self.options, OwnOptions) and self.options.simulated

    @property
    def hosted(self) -> bool:
        return self.provider is not Provider.HF

    @property
    def timeout(self) -> float | None:
        """Return an attempt's seconds: by default, the longest reply at 20 tokens a second."""
        if not self.hosted:
            return None
        return self.options.timeout or max(600, self.max_tokens / 20)

    def shaping(self) -> dict[str, JsonValue]:
        """Return the settings that shape a reply, less defaults, so a new option changes none."""
        settings = self.options.model_dump(exclude=_NOT_SHAPING, exclude_defaults=True)
        settings["max_tokens"] = self.max_tokens
        if isinstance(self.options, HostedOptions):
            settings["temperature"] = temperature_for(self.id, self.options)
        elif isinstance(self.options, OwnOptions):
            settings["client"] = self.options.client.rpartition(":")[2]
            settings |= {k: v for k, v in self.arguments.items() if "://" not in str(v)}
        else:
            settings["temperature"] = float(getattr(self.options, "temperature", 0))
        return without_secrets(to_jsonable_python(dict(sorted(settings.items())), fallback=str))
