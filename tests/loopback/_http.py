"""Between aiohttp and the rest."""

import json

from aiohttp import web

from tests.loopback._script import Raw


def key_of(headers):
    return headers.get("X-Api-Key") or headers.get("Authorization", "").removeprefix("Bearer ")


def server_sent(events):
    stream = "".join(
        (f"event: {name}\n" if name else "")
        + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
        for name, data in events
    )
    return Raw(stream, content_type="text/event-stream")


def respond(raw):
    body = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
    return web.Response(
        body=body if isinstance(body, bytes) else body.encode(errors="surrogatepass"),
        status=raw.status,
        content_type=raw.content_type,
        headers=raw.headers,
    )
