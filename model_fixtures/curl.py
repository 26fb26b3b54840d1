"""A hosted model's request as a curl command, with each key left as a variable."""

import asyncio
import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, cast
from unittest.mock import patch

from model_fixtures.connect import connect
from model_fixtures.credentials import KEY_VARIABLES
from model_fixtures.messages import Prompt
from model_fixtures.options import HostedOptions
from model_fixtures.redaction import redactor
from model_fixtures.spec import ModelSpec

if TYPE_CHECKING:
    import httpx2

_PLACEHOLDER = "symgate-variable({})"
_VARIABLE = re.compile(r"symgate-variable\((\w+)\)")
_SDK_HEADERS = re.compile(r"host|accept.*|connection|user-agent|content-length|x-stainless-.*")


class _WritesRequests(Protocol):
    async def unsent_request(
        self, prompt: Prompt, sent: Mapping[str, object]
    ) -> "httpx2.Request": ...

    async def close(self) -> None: ...


def curl_command(spec: ModelSpec, prompt: Prompt, sent: Mapping[str, object]) -> str | None:
    """Return None for a model that HTTP does not reach. `sent` is what the client had learnt.

    The SDK itself writes the request, with placeholders for the keys, and nothing is sent.
    """
    if not isinstance(options := spec.options, HostedOptions):
        return None
    redact, key = redactor(spec), options.api_key_env
    if not (key or spec.url):
        known = KEY_VARIABLES[spec.provider] or ("VERTEX_ACCESS_TOKEN",)
        key = next(filter(os.environ.get, known), known[0])
    spec = replace(spec, options=options.model_copy(update={"api_key_env": key}))
    variables = filter(None, [key, *options.headers_env.values()])
    with patch.dict(os.environ, {name: _PLACEHOLDER.format(name) for name in variables}):
        request = asyncio.run(_request(spec, prompt, sent))
    headers = (f"{n}: {v}" for n, v in request.headers.items() if not _SDK_HEADERS.fullmatch(n))
    words = [f"curl {shlex.quote(redact(str(request.url)))}"]
    if options.ca_bundle:
        words.append(f"--cacert {shlex.quote(options.ca_bundle)}")
    words += (f"-H {_with_variables(redact(header))}" for header in headers)
    body = redact(json.dumps(json.loads(request.content), indent=2))
    return " \\\n  ".join([*words, f"--data-binary @- <<'END'\n{body}\nEND"])


async def _request(spec: ModelSpec, prompt: Prompt, sent: Mapping[str, object]) -> "httpx2.Request":
    client = cast("_WritesRequests", connect(spec))
    try:
        return await client.unsent_request(prompt, sent)
    finally:
        await client.close()


def _with_variables(text: str) -> str:
    if not _VARIABLE.search(text):
        return shlex.quote(text)
    return '"' + _VARIABLE.sub(r"$\1", re.sub(r'[\\"$`]', r"\\\g<0>", text)) + '"'
