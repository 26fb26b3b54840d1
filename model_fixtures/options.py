"""A model's options: `--model-option KEY=VALUE`, or its table in the configuration."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Api = Literal["chat", "responses", "completions"]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    context_window: int | None = Field(None, gt=0)
    parameters: float | None = Field(None, gt=0)
    input_price: float | None = Field(None, ge=0)
    output_price: float | None = Field(None, ge=0)
    requests_per_minute: float | None = Field(None, gt=0)
    timeout: float | None = Field(None, gt=0)
    served_as: str | None = Field(None, min_length=1)
    attempts: int = Field(12, ge=1, le=100)
    backoff: float = Field(0.25, ge=0, le=60)


class HostedOptions(Options):
    temperature: Annotated[float, Field(ge=0, le=2)] | Literal["none"] | None = None
    reasoning_effort: str | None = Field(None, min_length=1)
    extra_body: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    system_role: bool = True
    api_key_env: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    headers_env: dict[str, str] = Field(default_factory=dict, repr=False)
    ca_bundle: str | None = None
    stream: bool = False


class OpenAIOptions(HostedOptions):
    api: Api = "chat"
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    logprobs: bool = False


class AnthropicOptions(HostedOptions):
    thinking: Literal["adaptive", "disabled"] | Annotated[int, Field(ge=1024)] | None = None


class CloudOptions(HostedOptions):
    endpoint: str | None = Field(None, repr=False)


class AzureOptions(OpenAIOptions, CloudOptions):
    pass


class BedrockOptions(AnthropicOptions, CloudOptions):
    region: str | None = None


class VertexOptions(AnthropicOptions, CloudOptions):
    region: str | None = None
    project: str | None = None


class OwnOptions(Options):
    """Any other option is an argument of the client's class."""

    client: str
    simulated: bool = False
    folder: str | None = None
    """The client is a function, which is imported from this folder or from its `src`."""


class LocalOptions(Options):
    temperature: float = Field(0, ge=0)
    device: str = "auto"
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    batch_size: int | None = Field(None, ge=1, le=4096)
    revision: str | None = None
    chat_template: bool = True
    thinking: bool | None = None
    trust_remote_code: bool = False


OPTIONS_OF: dict[str, type[Options]] = {
    "openai": OpenAIOptions,
    "gemini": OpenAIOptions,
    "anthropic": AnthropicOptions,
    "azure": AzureOptions,
    "bedrock": BedrockOptions,
    "vertex": VertexOptions,
    "hf": LocalOptions,
    "own": OwnOptions,
}
