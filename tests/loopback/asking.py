"""Drives a hosted client against the server, as the engine would."""

import asyncio
import os
from pathlib import Path

import pytest

from model_fixtures import ModelError, Prompt, Reply
from model_fixtures.connect import connect
from model_fixtures.resolve import resolve
from tests.loopback import Loopback

PROMPT = Prompt("Expression: 12 * 34", "Compute the product.")
ANSWER = "The answer is 408."
MODELS = ["gpt-4o-mini", "claude-haiku-4-5", "gemini-3.5-flash-lite"]
every_provider = pytest.mark.parametrize("name", MODELS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(name="server")
def loopback_server(monkeypatch):
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AZURE_", "AWS_", "CLOUD_ML_")
        ):
            monkeypatch.delenv(name)
    with Loopback() as server:
        for name, value in server.env().items():
            monkeypatch.setenv(name, value)
        yield server


def spec_for(name, url=None, max_tokens=None, tables=None, base=Path(), **options):
    flags = {"url": url, "max_tokens": max_tokens, "options": options}
    return resolve(name, tables=tables or {}, default_max_tokens=4096, base=base, **flags)


def client_for(name, **settings):
    return connect(spec_for(name, **settings))


def run(client, work):
    async def closing():
        try:
            return await work
        finally:
            await client.close()

    return asyncio.run(closing())


async def attempt(client, prompt=PROMPT):
    try:
        return await client.ask(prompt)
    except ModelError as error:
        return error


async def persist(client, prompt=PROMPT):
    """Ask again, as the engine does, while the client says that it has changed its request."""
    for _ in range(12):
        result = await attempt(client, prompt)
        if isinstance(result, Reply) or result.retry_after != 0:
            break
    return result


def ask_once(name, **settings):
    client = client_for(name, **settings)
    return run(client, attempt(client))


def settings_of(ask):
    return {k: v for k, v in ask.body.items() if k not in ("model", "messages", "system")}
