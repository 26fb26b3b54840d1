"""From a ModelSpec to a client. A provider's module, and so its SDK, is imported only here."""

from importlib.util import find_spec
from pathlib import Path

from model_fixtures._client import Client
from model_fixtures._endpoint import endpoint_of
from model_fixtures._errors import SetupError
from model_fixtures._providers._own import OwnClient, checked_class
from model_fixtures._spec import ModelSpec, Provider


def check_ready(spec: ModelSpec) -> None:
    """Raise SetupError for a key, package or file that is missing. Makes no request."""
    if spec.provider is Provider.OWN:
        checked_class(spec)
    elif spec.provider is Provider.HF:
        is_folder = spec.id.startswith(".") or Path(spec.id).is_absolute()
        if is_folder and not Path(spec.id).is_dir():
            raise SetupError(
                f"There is no folder {spec.id}. Give one that holds a saved model, or hf:ORG/NAME."
            )
        _require(spec, ("torch", "transformers", "accelerate"), "symgate[local]")
    else:
        sdk = "anthropic" if spec.provider is Provider.ANTHROPIC else "openai"
        _require(spec, (sdk, "aiohttp"), f"{sdk}[aiohttp]")
        endpoint_of(spec)


def connect(spec: ModelSpec) -> Client:
    check_ready(spec)
    match spec.provider:
        case Provider.OWN:
            return OwnClient(spec)
        case Provider.HF:
            from model_fixtures._providers._local import LocalClient

            return LocalClient(spec)
        case Provider.ANTHROPIC:
            from model_fixtures._providers._anthropic_batch import AnthropicBatchClient

            return AnthropicBatchClient(spec)
        case Provider.OPENAI:
            from model_fixtures._providers._openai_batch import OpenAIBatchClient

            return OpenAIBatchClient(spec)
        case Provider.GEMINI:
            from model_fixtures._providers._openai import OpenAIClient

            return OpenAIClient(spec)


def supports_batch(spec: ModelSpec) -> bool:
    return spec.provider in (Provider.OPENAI, Provider.ANTHROPIC)


def _require(spec: ModelSpec, modules: tuple[str, ...], requirement: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise SetupError(
                f"{spec.name} needs {module}, which is not installed. "
                f"Run: pip install '{requirement}'"
            )
