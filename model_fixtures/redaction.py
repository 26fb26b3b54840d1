"""Keep keys and credentials out of all that is stored or shown."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from urllib.parse import quote, unquote, urlsplit

from model_fixtures import credentials
from model_fixtures.credentials import KEY_VARIABLES, URL_VARIABLES, named_secrets, sdk_headers
from model_fixtures.options import CloudOptions, HostedOptions, OwnOptions
from model_fixtures.spec import ModelSpec

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_LIKE_A_SECRET = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_HIDDEN = "[hidden]"
_LONGEST_TEXT = 400
_ANY_SECRET = r"(?:Bearer |Basic )?\S+"


def redactor(*specs: ModelSpec, more: Iterable[str] = ()) -> Callable[[str], str]:
    """Return a function that hides the secrets of these models, and any more that are given."""
    forms = {
        form
        for secret in map(str.strip, chain(more, *map(_secrets_of, specs)))
        if _is_worth_hiding(secret)
        for form in (secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1])
    }
    longest_first = sorted(forms, key=len, reverse=True)

    def redact(text: str) -> str:
        for form in longest_first:
            text = text.replace(form, _HIDDEN)
        return text

    return redact


def cleaner(spec: ModelSpec, *more: str) -> Callable[[str], str]:
    """Return a function that gives one line of bounded length, with no secret in it."""
    redact = redactor(spec, more=more)

    def clean(text: str) -> str:
        # Redact first, or half a key may be left.
        line = " ".join(redact(text)[: 20 * _LONGEST_TEXT].split())
        return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}..."

    return clean


def differ_but_for_secrets(one: str, other: str) -> bool:
    """Either text may have its secrets hidden. No key is needed, so that a replay can tell too."""
    return one != other and not any(
        re.fullmatch(_ANY_SECRET.join(map(re.escape, hidden.split(_HIDDEN))), plain)
        for hidden, plain in ((one, other), (other, one))
    )


def _is_worth_hiding(secret: str) -> bool:
    """A dummy key such as `x` or `1234` guards nothing, and could be part of an answer."""
    if not re.search(r"[^\d\s.,-]", secret):
        return len(secret) >= 20
    return len(secret) >= (8 if secret.isalpha() else 6)


def _secrets_of(spec: ModelSpec) -> Iterator[str]:
    variables = [
        name for names in (*KEY_VARIABLES.values(), credentials.AWS_VARIABLES) for name in names
    ]
    values = list(named_secrets(spec.arguments))
    if isinstance(options := spec.options, HostedOptions):
        variables += [options.api_key_env or "", *options.headers_env.values()]
        for named in (options.headers, options.extra_body, sdk_headers(spec.provider.sdk)):
            values += named_secrets(named)
    elif isinstance(options, OwnOptions) and options.folder:  # An application has keys of its own.
        variables += filter(_LIKE_A_SECRET.search, os.environ)
    for value in values + [os.environ.get(name, "") for name in variables]:
        yield value
        yield value.strip().rpartition(" ")[2]  # The token of "Bearer TOKEN".
    url_variables = (*URL_VARIABLES.values(), *_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES))
    endpoint = options.endpoint if isinstance(options, CloudOptions) else None
    for url in (spec.url, endpoint, *map(os.environ.get, url_variables), *spec.arguments.values()):
        if isinstance(url, str) and "://" in url:
            yield from _url_secrets(url)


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
    yield credentials.basic_credentials(url) or ""
