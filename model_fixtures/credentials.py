"""Where keys and credentials are found."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urlsplit

from pydantic import JsonValue

KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "azure": ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "vertex": (),
    "hf": ("HF_TOKEN",),
}
AWS_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
URL_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "azure": "AZURE_OPENAI_ENDPOINT",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL",
    "vertex": "ANTHROPIC_VERTEX_BASE_URL",
}
# Up to the last @, unless that is in the query of a URL with a path.
_CREDENTIALS = re.compile(r"^([a-zA-Z][\w+.-]*:/+)?+(?:[^?]*|[^/]*)@")
_SECRET_NAME = re.compile(
    r"(key|(?<!eos_)(?<!stop_)token|secret|password|credentials?|auth|authorization|cookie"
    r"|signature)$",
    re.IGNORECASE,
)


def public_url(url: str) -> str:
    """Return the URL without its credentials, query values and fragment."""
    # By pattern, since a URL that is being refused may not parse.
    bare = _CREDENTIALS.sub(lambda found: found[1] or "", url)
    address, _, query = bare.partition("#")[0].partition("?")
    names = [f"{pair.partition('=')[0]}=..." for pair in query.split("&") if "=" in pair]
    return f"{address}?{'&'.join(names)}" if names else address


def without_secrets(settings: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Leave out the settings, at any depth, whose names say that they are secret."""
    return {
        name: without_secrets(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if not (isinstance(value, str) and _SECRET_NAME.search(name))
    }


def sdk_headers(provider: str) -> dict[str, str]:
    lines = os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return {name.strip(): value.strip() for name, value in pairs}


def basic_credentials(url: str) -> str | None:
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return base64.b64encode(pair.encode()).decode()


def named_secrets(settings: Mapping[str, object]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from named_secrets(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            yield value
