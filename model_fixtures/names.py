"""Find the provider and id of what a user calls a model."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from model_fixtures.errors import SetupError, nearest
from model_fixtures.spec import Provider

ALIASES = {
    "gpt-3.5": "openai:gpt-3.5-turbo-0125",
    "gpt-4-0125": "openai:gpt-4-0125-preview",
    "gemini-pro-1.0": "gemini:gemini-1.0-pro",
    "claude-3-haiku": "anthropic:claude-3-haiku-20240307",
    "llama-2-13b": "hf:meta-llama/Llama-2-13b-chat-hf",
    "llemma-7b": "hf:EleutherAI/llemma_7b",
    "deepseek-math-7b": "hf:deepseek-ai/deepseek-math-7b-instruct",
    "metamath-7b": "hf:meta-math/MetaMath-Llemma-7B",
    "smollm2-360m": "hf:HuggingFaceTB/SmolLM2-360M-Instruct",
    "smollm2-135m": "hf:HuggingFaceTB/SmolLM2-135M-Instruct",
}
WITHOUT_CHAT_TEMPLATE = {"EleutherAI/llemma_7b", "meta-math/MetaMath-Llemma-7B"}

_PREFIXES = [provider.value for provider in Provider if provider is not Provider.OWN]
CLOUD_HOSTS = {
    Provider.AZURE: r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)",
    Provider.BEDROCK: r"(.+\.)?bedrock-runtime[.-].+\.amazonaws\.com",
    Provider.VERTEX: r"(.+-)?aiplatform\.(.+\.)?googleapis\.com",
}
_FAMILIES = {
    Provider.OPENAI: r"(ft:|chat)?gpt-.|o\d(-|$)",
    Provider.ANTHROPIC: r"claude-.",
    Provider.GEMINI: r"gemini-.",
}
# To spot and mend slips of the hand. An id need not be here to be used.
_KNOWN_IDS = (
    *("gpt-3.5-turbo", "gpt-3.5-turbo-0125", "gpt-3.5-turbo-instruct", "gpt-4", "gpt-4-turbo"),
    *("gpt-4-0125-preview", "gpt-4o", "gpt-4o-mini", "gpt-4.1", "gpt-4.1-mini", "gpt-4.1-nano"),
    *("gpt-5", "gpt-5-mini", "gpt-5-chat-latest", "gpt-5.4", "gpt-5.4-mini", "gpt-5.5"),
    *("gpt-5.6-luna", "gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol", "gpt-6.3-astra", "o3"),
    *("claude-3-haiku-20240307", "claude-haiku-4-5", "claude-haiku-5-5", "claude-sonnet-4-6"),
    *("claude-sonnet-5-5", "claude-sonnet-5-6", "claude-opus-4-6", "claude-opus-5-5"),
    *("claude-opus-5-6", "claude-fable-5-2", "claude-mythos-5-2", "gemini-1.0-pro"),
    *("gemini-2.5-pro", "gemini-2.5-flash", "gemini-3.5-flash-lite", "gemini-3.8-flash"),
    "gemini-4-argon",
)
_KNOWN_WORDS = {word for known in _KNOWN_IDS for word in re.findall(r"[a-z]{3,}", known)}
_FORMS = (
    "openai:ID, anthropic:ID, gemini:ID, azure:DEPLOYMENT, bedrock:ID, vertex:ID, "
    "hf:ORG/NAME or hf:./FOLDER"
)


def locate(name: str, *, has_url: bool, configured: Iterable[str]) -> tuple[Provider, str]:
    """Return the provider and id of a name. `configured` are the user's own names, to suggest."""
    prefix, colon, model_id = ALIASES.get(name, name).partition(":")
    # Gateways have names such as azure:gpt-4o of their own, so with a URL those go as they are.
    prefixes = [each for each in _PREFIXES if not (has_url and each in CLOUD_HOSTS)]
    if colon and prefix in prefixes:
        if not model_id.strip():
            raise SetupError(f"The model {name!r} has no id after its provider. Write {_FORMS}.")
        if prefix in ("bedrock", "vertex") and not re.search(r"claude|^\s*arn:", model_id):
            raise SetupError(
                f"{prefix}:ID reaches only Claude, and {model_id!r} is not one of its ids. For "
                "another model, give the cloud's OpenAI-compatible address with --model-url."
            )
        return Provider(prefix), model_id.strip()
    if not has_url and re.match(r"([a-z-]+\.)?anthropic\.claude-|arn:aws[\w-]*:bedrock:", name):
        raise SetupError(f"{name!r} is an id on Amazon Bedrock. Write 'bedrock:{name}'.")
    if colon and prefix != "ft":
        # Ollama's names have a colon too, so a server's model is refused only for a near miss.
        close = get_close_matches(prefix.lower(), prefixes, n=1, cutoff=0.8)
        if close or not has_url:
            raise SetupError(
                f"Unknown provider {prefix!r} in the model {name!r}. "
                f"{nearest(prefix.lower(), _PREFIXES)} For a server's own name, add --model-url."
            )
    provider = next((p for p, pattern in _FAMILIES.items() if re.match(pattern, name)), None)
    if has_url:
        return provider or Provider.OPENAI, name
    if provider and not _is_misspelt(name):
        return provider, name
    raise SetupError(_unknown_model_message(name, provider, [*ALIASES, *configured, *_KNOWN_IDS]))


def is_model(name: str) -> bool:
    """Return whether a name means a model by itself, with no table or URL."""
    families = "|".join(_FAMILIES.values())
    return name in ALIASES or ":" in name or bool(re.match(families, name))


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_misspelt(name: str) -> bool:
    """New numbers and new words are a new model. A known id or word slightly off is a slip."""
    if name in _KNOWN_IDS or name.startswith("ft:"):
        return False
    if _letters_and_digits(name) in map(_letters_and_digits, (*_KNOWN_IDS, *ALIASES)):
        return True
    return bool(re.search(r"[\sA-Z]|-$|--|^gpt-40", name)) or any(
        word not in _KNOWN_WORDS and get_close_matches(word, _KNOWN_WORDS, cutoff=0.75)
        for word in re.findall(r"[a-z]{3,}", name)
    )


def _unknown_model_message(name: str, provider: Provider | None, known: list[str]) -> str:
    if "/" in name:
        hint = f"For a local model, write 'hf:{name}'."
    else:
        same = [each for each in known if _letters_and_digits(each) == _letters_and_digits(name)]
        close = same or get_close_matches(name.lower(), known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The aliases: {', '.join(ALIASES)}."
    if provider:
        return f"Unknown model {name!r}. {hint} To send it as it is, write '{provider}:{name}'."
    return f"Unknown model {name!r}. {hint} Any other is {_FORMS}, or needs --model-url."
