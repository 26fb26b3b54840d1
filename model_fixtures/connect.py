"""Make the client for a ModelSpec. A provider's module, and so its SDK, is imported only here."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from model_fixtures._endpoint import endpoint_of
from model_fixtures._providers.own import checked_class
from model_fixtures.client import Client
from model_fixtures.errors import SetupError
from model_fixtures.function import function_of, parameters_of
from model_fixtures.spec import ModelSpec, Provider

_CLIENTS = {
    Provider.OWN: ("own", "OwnClient"),
    Provider.HF: ("local", "LocalClient"),
    Provider.ANTHROPIC: ("anthropic_batch", "AnthropicBatchClient"),
    Provider.OPENAI: ("openai_batch", "OpenAIBatchClient"),
    Provider.GEMINI: ("openai", "OpenAIClient"),
    Provider.AZURE: ("openai", "OpenAIClient"),
    Provider.BEDROCK: ("bedrock", "BedrockClient"),
    Provider.VERTEX: ("vertex", "VertexClient"),
}
_EXTRAS = {
    Provider.BEDROCK: ("boto3", "botocore"),
    Provider.VERTEX: ("google", "google.auth", "requests"),
}


def check_ready(spec: ModelSpec) -> None:
    """Raise SetupError for a key, package or file that is missing. Makes no request."""
    if spec.provider is Provider.OWN:
        if parameters_of(spec) is None:
            checked_class(spec)
    elif spec.provider is Provider.HF:
        is_folder = spec.id.startswith(".") or Path(spec.id).is_absolute()
        if is_folder and not Path(spec.id).is_dir():
            raise SetupError(
                f"There is no folder {spec.id}. Give one that holds a saved model, or hf:ORG/NAME."
            )
        _require(spec, ("torch", "transformers", "accelerate"), "symgate[local]")
    else:
        sdk = spec.provider.sdk
        _require(spec, (sdk, "aiohttp"), f"{sdk}[aiohttp]")
        _require(spec, _EXTRAS.get(spec.provider, ()), f"symgate[{spec.provider}]")
        endpoint_of(spec)


def connect(spec: ModelSpec) -> Client:
    check_ready(spec)
    module, name = ("function", "FunctionClient") if function_of(spec) else _CLIENTS[spec.provider]
    client: Client = getattr(import_module(f"model_fixtures._providers.{module}"), name)(spec)
    return client


def supports_batch(spec: ModelSpec) -> bool:
    return spec.provider in (Provider.OPENAI, Provider.ANTHROPIC)


def _require(spec: ModelSpec, modules: tuple[str, ...], requirement: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise SetupError(
                f"{spec.name} needs {module}, which is not installed. "
                f"Run: pip install '{requirement}'"
            )
