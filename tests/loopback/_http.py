"""Between aiohttp and the rest."""

import json

from aiohttp import web


def key_of(headers):
    return headers.get("X-Api-Key") or headers.get("Authorization", "").removeprefix("Bearer ")


def respond(raw):
    body = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
    return web.Response(
        body=body if isinstance(body, bytes) else body.encode(errors="surrogatepass"),
        status=raw.status,
        content_type=raw.content_type,
        headers=raw.headers,
    )
