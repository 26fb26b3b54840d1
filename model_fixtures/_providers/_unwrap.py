"""Finds the error in a body, under whatever a server and the gateways before it put around it."""

import json

from model_fixtures._providers._wire import Json, table, tables

_DEEPEST = 16
_DECODER = json.JSONDecoder(strict=False)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


def error_in(body: Json) -> object:
    """Return any error that a 200 holds in place of a reply. OpenRouter may put it in a choice."""
    choices = tables(body.get("choices"))
    return body.get("error") or (choices[0].get("error") if choices else None)


def status_in(error: object) -> int | None:
    """Return the HTTP status that an error object names, by its code or its type."""
    fields = table(error)
    code = str(fields.get("code"))
    if len(code) == 3 and code.isdecimal():
        return int(code)
    return _STATUS_OF_TYPE.get(str(fields.get("type")))


def unwrapped(body: str) -> tuple[str, int | None]:
    """Return the innermost message, or else the body, and the status of any error it quotes."""
    sentence, status, quotes = body, None, 0
    found: object = body
    for _ in range(_DEEPEST):
        if isinstance(found, str):
            sentence, found, quotes = found, _quoted_json(found), quotes + 1
        elif isinstance(found, list) and found:  # Gemini wraps its errors in a list.
            found = found[0]
        elif isinstance(found, dict):
            if quotes > 1:
                status = status_in(found) or status
            found = _inside(found)
        else:
            break
    return sentence, status


def _inside(error: Json) -> object:
    # OpenRouter's own message says only that its provider failed.
    raw = table(error.get("metadata")).get("raw")
    sentences = map(error.get, ("message", "Message", "detail", "error"))
    return raw or table(error.get("error")) or next(filter(None, sentences), None)


def _quoted_json(text: str) -> object:
    """Return the first JSON object in a text, such as "Upstream said: {...}"."""
    try:
        return _DECODER.raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None
