"""Keeps keys and credentials out of all that is stored or shown."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from pydantic import JsonValue

from model_fixtures._options import HostedOptions

if TYPE_CHECKING:
    from model_fixtures._spec import ModelSpec

KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "hf": ("HF_TOKEN",),
}
URL_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
}
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# Up to the last @, unless that is in the query of a URL with a path.
_CREDENTIALS = re.compile(r"^([a-zA-Z][\w+.-]*:/+)?+(?:[^?]*|[^/]*)@")
_HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(
    r"(key|(?<!eos_)(?<!stop_)token|secret|password|credentials?|auth|authorization|cookie"
    r"|signature)$",
    re.IGNORECASE,
)


def public_url(url: str) -> str:
    """The URL without its credentials, query values and fragment."""
    # By pattern, since a URL that is being refused may not parse.
    bare = _CREDENTIALS.sub(lambda found: found[1] or "", url)
    address, _, query = bare.partition("#")[0].partition("?")
    names = [f"{pair.partition('=')[0]}=..." for pair in query.split("&") if "=" in pair]
    return f"{address}?{'&'.join(names)}" if names else address


def without_secrets(settings: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """The settings less those, at any depth, whose names say that they are secret."""
    return {
        name: without_secrets(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if not (isinstance(value, str) and _SECRET_NAME.search(name))
    }


def sdk_headers(provider: str) -> dict[str, str]:
    """The headers that a provider's SDK takes from the environment."""
    lines = os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return {name.strip(): value.strip() for name, value in pairs}


def basic_credentials(url: str) -> str | None:
    """The URL's user and password as Basic authentication sends them."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return base64.b64encode(pair.encode()).decode()


def redactor(spec: "ModelSpec") -> Callable[[str], str]:
    """A function that takes this model's secrets out of any text."""
    forms = {
        form
        for secret in map(str.strip, _secrets_of(spec))
        if _is_telling(secret)
        for form in (secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1])
    }
    longest_first = sorted(forms, key=len, reverse=True)

    def redact(text: str) -> str:
        for form in longest_first:
            text = text.replace(form, _HIDDEN)
        return text

    return redact


def _is_telling(secret: str) -> bool:
    """A dummy key such as `x` or `1234` guards nothing, and could be part of an answer."""
    if not re.search(r"[^\d\s.,-]", secret):
        return len(secret) >= 20
    return len(secret) >= (8 if secret.isalpha() else 6)


def _secrets_of(spec: "ModelSpec") -> Iterator[str]:
    variables = [name for names in KEY_VARIABLES.values() for name in names]
    values = list(_named_secrets(spec.arguments))
    if isinstance(options := spec.options, HostedOptions):
        variables += [options.api_key_env or "", *options.headers_env.values()]
        for named in (options.headers, options.extra_body, sdk_headers(spec.provider)):
            values += _named_secrets(named)
    for value in values + [os.environ.get(name, "") for name in variables]:
        yield value
        yield value.strip().rpartition(" ")[2]  # The token of "Bearer TOKEN".
    url_variables = (*URL_VARIABLES.values(), *_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES))
    for url in (spec.url, *map(os.environ.get, url_variables), *spec.arguments.values()):
        if isinstance(url, str) and "://" in url:
            yield from _url_secrets(url)


def _named_secrets(settings: Mapping[str, object]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _named_secrets(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            yield value


def _url_secrets(url: str) -> Iterator[str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        yield url
        return
    query = [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
    for value in (parts.netloc.rpartition("@")[0], parts.password or parts.username or "", *query):
        yield value
        yield unquote(value)
    yield basic_credentials(url) or ""
