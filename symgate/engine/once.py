"""Asks one prompt outside any run: nothing is stored, and a failure is not retried."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from model_fixtures import ErrorKind, ModelError, Prompt, Reply
from model_fixtures.connect import connect
from model_fixtures.errors import RequestChanged
from model_fixtures.redaction import redactor
from model_fixtures.spec import ModelSpec
from symgate.engine._requests import MOST_CHANGES
from symgate.engine.progress import say_if_loading
from symgate.engine.transport import Scrubber


async def ask_once(spec: ModelSpec, prompt: Prompt, token_limit: int | None) -> Reply:
    """`token_limit` is the one that a run has found to suit the model."""
    say_if_loading(spec)
    spec = replace(spec, max_tokens=token_limit or spec.max_tokens)
    client, scrub = connect(spec), Scrubber(redactor(spec))
    try:
        async with asyncio.timeout(spec.timeout):
            for _ in range(MOST_CHANGES):
                with suppress(RequestChanged):  # The client is learning what the server takes.
                    return scrub.reply(await client.ask(prompt))
            return scrub.reply(await client.ask(prompt))
    except TimeoutError:
        raise ModelError(ErrorKind.TIMEOUT, f"No reply in {spec.timeout:g} s.") from None
    except ModelError as error:
        raise scrub.error(error) from None
    finally:
        with suppress(Exception):  # A client that fails to close must not cost the reply.
            await asyncio.wait_for(client.close(), spec.timeout)
