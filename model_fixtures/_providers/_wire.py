"""Read a response's bytes, and trust nothing about their shape."""

import json
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # Own clients use this file too, and must not wait for the import.
    import httpx2

Json = dict[str, Any]


class GarbledError(Exception):
    """A 200 held no reply. The message says what it held instead."""


def parse(data: bytes) -> Json:
    text = data.decode("utf-8-sig", errors="replace")
    try:
        found = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise GarbledError(f"no JSON: {text}" if text.strip() else "an empty body") from None
    if isinstance(found, list) and found:  # Gemini wraps its errors in a list.
        found = found[0]
    if not isinstance(found, dict):
        raise GarbledError(f"no JSON object: {text}")
    return found


def encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_dicts(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_str(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**40 else None


async def lines(response: "httpx2.Response") -> AsyncIterator[bytes]:
    """Split at line feeds alone: httpx also splits at characters that JSON strings may hold."""
    unfinished: list[bytes] = []
    async for chunk in response.aiter_bytes():
        *finished, rest = chunk.split(b"\n")
        for end in finished:
            if line := b"".join((*unfinished, end)).strip():
                yield line
            unfinished.clear()
        unfinished.append(rest)
    if line := b"".join(unfinished).strip():
        yield line


async def events(response: "httpx2.Response") -> AsyncIterator[Json]:
    """Yield the data of each server-sent event. One that is named an error has the key `error`."""
    name = b""
    async for line in lines(response):
        field, _, value = line.partition(b":")
        if field == b"event":
            name = value.strip()
        elif field in (b"data", b"error") and value.strip() not in (b"", b"[DONE]"):
            event = parse(value)
            # llama.cpp sends the error object bare.
            if b"error" in (field, name) and not event.get("error"):
                event = event | {"type": "error", "error": event}
            name = b""
            yield event
