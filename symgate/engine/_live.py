"""The transport that sends each request by itself, as fast as the server takes them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from model_fixtures import ErrorKind, ModelError, Reply, Stop
from model_fixtures.client import Client
from model_fixtures.errors import LimitRaised, ServerFull
from model_fixtures.pacing import Pacer, attempts_used, wait_before_retry
from model_fixtures.spec import ModelSpec
from symgate.engine.transport import Request, Response, Responses, Transport

_RAMP_SECONDS = (1.5, 0.25)
"""The first doubling waits until even a slow 429 has come. The later ones follow quickly."""
_TRIES_ALONE = 4


class LiveTransport(Transport):
    def __init__(self, client: Client, spec: ModelSpec, pacer: Pacer) -> None:
        self._client, self._spec, self._pacer = client, spec, pacer
        self._next_ramp: float | None = None
        self._longest = 0
        self._most_in_flight: dict[str, int] = {}
        """A request that was crowded out sets such a limit until it is answered."""

    def delay(self) -> float:
        now = _now()
        if self._next_ramp is None:
            self._next_ramp = now + _RAMP_SECONDS[0]
        elif now >= self._next_ramp:
            self._next_ramp = now + _RAMP_SECONDS[1] if self._pacer.ramp_up() else inf
        if self._most_in_flight and self._pacer.in_flight >= min(self._most_in_flight.values()):
            return inf
        return self._next_ramp - now if self._pacer.full else self._pacer.delay(now)

    def send(self, requests: Sequence[Request]) -> Responses:
        (request,) = requests
        slot = self._pacer.take(_now())
        return self._attempt(request, slot, self._pacer.in_flight, self._spec.max_tokens)

    def retry_delay(self, request: Request, error: ModelError) -> float | None:
        request.attempts_used += attempts_used(error)
        if request.attempts_used >= self._spec.options.attempts:
            self._most_in_flight.pop(request.key, None)
            return None
        return wait_before_retry(error, request.failures, self._spec.options.backoff)

    def pause(self, seconds: float) -> None:
        self._pacer.pause(_now() + seconds)

    async def close(self) -> None:
        await self._client.close()

    async def _attempt(self, request: Request, slot: int, at_once: int, limit: int) -> Responses:
        if limit < self._spec.max_tokens:  # It was raised since this reserved its worst case.
            self._pacer.cancel()
            yield request, None
            return
        began = _now()
        response: Response
        try:
            async with asyncio.timeout(self._spec.timeout):
                reply = await self._client.ask(request.prompt)
            # A local model times itself, since a prompt may wait long in its queue.
            own = not self._spec.hosted and reply.seconds
            response = replace(reply, seconds=own or _now() - began)
        except TimeoutError:
            response = ModelError(
                ErrorKind.TIMEOUT,
                f"No reply in {self._spec.timeout:g} s. A slow model needs "
                "--model-option timeout=SECONDS.",
            )
        except ModelError as error:
            response = error
        if isinstance(response, LimitRaised):
            self._spec = replace(self._spec, max_tokens=max(self._spec.max_tokens, response.limit))
        if isinstance(response, ServerFull):
            if at_once == 1 and self._pacer.is_latest(slot):
                response = self._when_alone(request, response)
            else:
                self._thin_out(request, slot, max(at_once, self._pacer.in_flight))
        if isinstance(response, Reply) and response.stop is not Stop.CONTEXT_WINDOW:
            self._longest = max(self._longest, len(request.prompt.joined))
        if not isinstance(response, ServerFull):
            self._most_in_flight.pop(request.key, None)
        self._pacer.release(slot, response.kind if isinstance(response, ModelError) else None)
        yield request, response

    def _when_alone(self, request: Request, full: ServerFull) -> Response:
        """Other clients may be what fills the server, so a prompt gets the blame only if it is
        refused again and again, and no longer one has been answered."""
        tries = min(_TRIES_ALONE, self._spec.options.attempts)
        if len(request.prompt.joined) > self._longest and request.failures + 1 >= tries:
            return full.reply_if_alone
        return ModelError(ErrorKind.SERVER, full.message)

    def _thin_out(self, request: Request, slot: int, at_once: int) -> None:
        """Each time, a request is sent with half as many others, and so in the end alone."""
        fewer = max(1, min(at_once, self._most_in_flight.get(request.key, at_once)) // 2)
        self._most_in_flight[request.key] = fewer
        self._pacer.make_room(slot, fewer)


def _now() -> float:
    return asyncio.get_running_loop().time()
