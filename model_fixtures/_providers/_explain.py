"""A hosted model's failures, in words that give the cause and the fix."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import aiohttp

from model_fixtures._endpoint import Endpoint
from model_fixtures._features import NOUNS
from model_fixtures._providers._faults import Fault
from model_fixtures._traits import successor_of
from model_fixtures.errors import ErrorKind, FeatureRefused, ModelError
from model_fixtures.messages import Feature
from model_fixtures.prices import price_of
from model_fixtures.spec import ModelSpec

_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)
_FIXES = {
    "enable-auto-tool-choice": "Start vLLM with --enable-auto-tool-choice and --tool-call-parser.",
    "--jinja": "Start llama-server with --jinja.",
    r"/responses\b": "Use --model-option api=responses.",
    "No endpoints found": "Choose a model that has such a provider, or allow more providers.",
}


def explain_fault(fault: Fault, words: str, spec: ModelSpec, endpoint: Endpoint) -> ModelError:
    """Turn a fault into an error. `words` are the server's own, already redacted."""
    server = endpoint.base_url
    said = _status_and_words(fault, words)
    match kind := fault.kind:
        case ErrorKind.AUTH if endpoint.key_source:
            message = (
                f"{server} refused the key in {endpoint.key_source} {said}. "
                f"Set a key that may use {spec.id}."
            )
        case ErrorKind.AUTH:
            message = (
                f"{server} refused access {said}. A --model-url server gets a key only if you "
                "name its variable: --model-option api_key_env=NAME."
            )
        case ErrorKind.RETIRED:
            message = (
                f"{server} does not serve {spec.id}: it is retired or unknown {said}. "
                f"{_successor_hint(spec)}"
            )
        case ErrorKind.QUOTA:
            message = f"No credit or quota is left at {server} {said}. Add some, then --resume."
        case ErrorKind.UNREACHABLE:
            message = f"{server} has no such API {said}. Check the URL: most end in /v1."
        case ErrorKind.REJECTED:
            message = f"{server} rejected the request {said}."
        case _:
            message = f"{server} could not answer {said}."
    error = ModelError(kind, message, fault.retry_after)
    error.status, error.words = fault.first_status, words
    return error


def explain_feature(features: Sequence[Feature], fault: Fault, words: str) -> FeatureRefused:
    """The message names no address, since a baseline may keep it."""
    what = " and ".join(NOUNS[feature] for feature in features)
    fix = next(
        (fix for pattern, fix in _FIXES.items() if re.search(pattern, words)),
        f"Use a model and a server that take {what}, or leave out the tests that need that.",
    )
    return FeatureRefused(f"The server refused {what} {_status_and_words(fault, words)}. {fix}")


def explain_logprobs(fault: Fault, words: str, endpoint: Endpoint) -> ModelError:
    return ModelError(
        ErrorKind.REJECTED,
        f"{endpoint.base_url} refused to give log-probabilities {_status_and_words(fault, words)}. "
        "Leave out the option logprobs.",
    )


def _status_and_words(fault: Fault, words: str) -> str:
    return f"(HTTP {fault.status}: {words})" if words else f"(HTTP {fault.status})"


def _successor_hint(spec: ModelSpec) -> str:
    if not (successor := successor_of(spec.id)):
        return "Check the id against the models that it lists."
    advice = f"Its successor is {successor}: try --model {successor}."
    if price_of(replace(spec, id=successor)) is None:
        advice += (
            " No price is known for it, so --max-cost also needs --model-option input_price=USD "
            "and output_price=USD."
        )
    return advice


def explain_connection_error(
    error: BaseException, quoted: Callable[[str], str], endpoint: Endpoint
) -> ModelError:
    """The SDKs' own classes call a dropped connection a failure to connect, so read aiohttp's."""
    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    server = endpoint.base_url
    # The text of a response error holds the request's whole URL, or the proxy's.
    words = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
    cause = quoted(words) or type(error).__name__
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return ModelError(
            ErrorKind.UNREACHABLE,
            f"The certificate of {server} is not trusted ({cause}). "
            "Name its authority with --model-option ca_bundle=FILE.",
        )
    if isinstance(error, _NEVER_CONNECTED):
        return ModelError(
            ErrorKind.UNREACHABLE,
            f"Nothing answers at {server} ({cause}). Check the URL, the server and any proxy.",
        )
    if isinstance(error, TimeoutError):
        return ModelError(ErrorKind.TIMEOUT, f"{server} stopped answering ({cause}).")
    return ModelError(ErrorKind.DROPPED, f"The connection to {server} broke ({cause}).")
