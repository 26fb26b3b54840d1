"""Where a hosted model's requests go, and with which credentials."""

import os
import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from model_fixtures import credentials
from model_fixtures.credentials import KEY_VARIABLES, URL_VARIABLES, public_url, sdk_headers
from model_fixtures.errors import SetupError
from model_fixtures.options import BedrockOptions, CloudOptions, HostedOptions, VertexOptions
from model_fixtures.spec import ModelSpec, Provider

_DEFAULT_URLS = {
    Provider.OPENAI: "https://api.openai.com/v1",
    Provider.ANTHROPIC: "https://api.anthropic.com",
    Provider.GEMINI: "https://generativelanguage.googleapis.com",
}
_VERTEX_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
_REGION_VARIABLES = {
    Provider.BEDROCK: ("AWS_REGION", "AWS_DEFAULT_REGION"),
    Provider.VERTEX: ("CLOUD_ML_REGION",),
}
# With no key, these sign in with the credentials that their own libraries find.
_SIGN_IN = {Provider.BEDROCK: "your AWS credentials", Provider.VERTEX: "your Google credentials"}
_REQUEST_PATHS = ("/chat/completions", "/completions", "/responses", "/v1/messages")


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    """The URL holds no credentials and no query."""
    key_source: str
    """Messages name the key by this. It is empty if there is no key."""
    key: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    withheld: tuple[str, ...]
    """The SDK would add these headers, but they are not meant for this server."""
    tls: ssl.SSLContext | None


def check_url(url: str, what: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url or "@" in parts.fragment:
        raise SetupError(
            f"{what}, {public_url(url)!r}, is not an http or https URL. Write it like "
            "http://localhost:8000/v1, with any password percent-encoded."
        )
    for ending in _REQUEST_PATHS:
        if parts.path.rstrip("/").endswith(ending):
            raise SetupError(f"{what} must be the server's base URL: take {ending} off its end.")
    return url


def endpoint_of(spec: ModelSpec) -> Endpoint:
    """Read the environment, and raise SetupError for what is missing from it."""
    options = spec.options
    assert isinstance(options, HostedOptions)
    url = spec.url or _provider_url(spec)
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    if spec.provider is Provider.ANTHROPIC:
        path = path.removesuffix("/v1")
    elif spec.provider is Provider.GEMINI and not (path.endswith("/openai") or (spec.url and path)):
        # Google's variable holds the root of its whole API.
        path = path.removesuffix("/v1beta") + "/v1beta/openai"
    elif spec.provider is Provider.AZURE:
        path = re.sub(r"/openai(/v1|/deployments/[^/]*)?$", "", path) + "/openai/v1"

    headers = {name: _header_value(v, f"The header {name}") for name, v in options.headers.items()}
    for name, variable in options.headers_env.items():
        headers[name] = _read_variable(variable, f"headers_env.{name}")
    if basic := credentials.basic_credentials(url):
        headers = {k: v for k, v in headers.items() if k.lower() != "authorization"}
        headers["Authorization"] = f"Basic {basic}"
    key, key_source = _key(spec, options)

    withheld = []
    if spec.url or spec.provider != spec.provider.sdk:
        withheld = ["OpenAI-Organization", "OpenAI-Project", *sdk_headers(spec.provider.sdk)]
    if key and "authorization" in map(str.lower, withheld):
        headers.setdefault("Authorization", f"Bearer {key}")
    if not key:
        withheld.append("Authorization")
    given = {name.lower() for name in headers}
    return Endpoint(
        base_url=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}",
        key_source=key_source,
        key=key,
        query=dict(parse_qsl(parts.query, keep_blank_values=True)),
        headers=headers,
        withheld=tuple(name for name in withheld if name.lower() not in given),
        tls=_tls(options.ca_bundle) if options.ca_bundle else None,
    )


def region_of(spec: ModelSpec) -> str:
    assert isinstance(spec.options, BedrockOptions | VertexOptions)
    variables = _REGION_VARIABLES[spec.provider]
    given = (spec.options.region or "", *(os.environ.get(name, "") for name in variables))
    region = next(filter(None, map(str.strip, given)), "")
    # It becomes part of the name of a host, which is sent the credentials.
    if not re.fullmatch(r"[a-z]+(-[a-z\d]+)*", region):
        example = "us-east-1" if spec.provider is Provider.BEDROCK else "global"
        fault = f"{region!r} is not one" if region else "none is set"
        raise SetupError(
            f"{spec.name} needs a region, and {fault}. "
            f"Set {variables[0]}, or add an option such as --model-option region={example}."
        )
    return region


def _provider_url(spec: ModelSpec) -> str:
    if isinstance(spec.options, CloudOptions) and spec.options.endpoint:
        return check_url(spec.options.endpoint, f"The endpoint of {spec.name!r}")
    variable = URL_VARIABLES[spec.provider]
    if url := os.environ.get(variable, "").strip():
        return check_url(url, variable)
    match spec.provider:
        case Provider.AZURE:
            raise SetupError(
                f"{spec.name} needs the address of your Azure resource. Set {variable}, or add "
                "--model-option endpoint=https://RESOURCE.openai.azure.com."
            )
        case Provider.BEDROCK:
            return f"https://bedrock-runtime.{region_of(spec)}.amazonaws.com"
        case Provider.VERTEX:
            region = region_of(spec)
            return f"https://{_VERTEX_HOSTS.get(region, f'{region}-aiplatform')}.googleapis.com/v1"
    return _DEFAULT_URLS[spec.provider]


def _key(spec: ModelSpec, options: HostedOptions) -> tuple[str, str]:
    if options.api_key_env:
        return _read_variable(options.api_key_env, "api_key_env"), options.api_key_env
    if spec.url:
        return "", ""
    variables = KEY_VARIABLES[spec.provider]
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            return _header_value(key, variable), variable
    if spec.provider in _SIGN_IN:
        return "", _SIGN_IN[spec.provider]
    raise SetupError(
        f"{spec.name} needs a key, and {' or '.join(variables)} is not set. Set it, or name "
        "another variable with --model-option api_key_env=NAME."
    )


def _read_variable(variable: str, option: str) -> str:
    # A name in mixed case may be a key that was pasted in its place.
    shown = variable if variable.isupper() or variable.islower() else "that variable"
    if value := os.environ.get(variable, "").strip():
        return _header_value(value, variable)
    raise SetupError(
        f"The option {option} names an environment variable, and {shown} is not set. "
        "Set it, or name another."
    )


def _header_value(value: str, what: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise SetupError(
            f"{what} holds a line break or a character outside ASCII, which HTTP cannot send. "
            "Copy it again."
        )
    return value.strip()


def _tls(ca_bundle: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_bundle)
    except OSError as error:
        cause = "holds no certificate" if isinstance(error, ssl.SSLError) else "cannot be read"
        raise SetupError(
            f"The CA bundle {ca_bundle} {cause}. Point the option ca_bundle at a PEM file."
        ) from None
