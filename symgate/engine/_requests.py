"""The open requests: which are ready to leave, and what each answer does to one."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import cache

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures.errors import Doubtful, FeatureRefused, LimitRaised, RequestChanged
from symgate.engine._budget import Budget
from symgate.engine._failures import Failures
from symgate.engine.transport import Request, Response, Scrubber, Transport
from symgate.gate.ending import Halt, Reason
from symgate.store.database import Store
from symgate.text import counted, one_line

MOST_REPLY_CHARACTERS = 8_000_000
MOST_CHANGES = 8

Objection = Callable[[str], str | None]
"""An objection says why a reply that is served under some name must stop the run."""


class OpenRequests:
    def __init__(
        self,
        transport: Transport,
        store: Store,
        budget: Budget,
        scrub: Scrubber,
        objection: Objection,
    ) -> None:
        self.by_key: dict[str, Request] = {}
        self.ready: deque[Request] = deque()
        self.failures = Failures(has_replies=store.has_replies())
        self._transport, self._store, self._budget, self._scrub = transport, store, budget, scrub
        self._served_before, self._objection = store.served_models(), cache(objection)

    def add(self, wanted: Request, receiver: Callable[[Response], None]) -> None:
        """A prompt is bought once, however many wait for it."""
        if (request := self.by_key.setdefault(wanted.key, wanted)) is wanted:
            self.ready.append(request)
            self.failures.opened(request.case, request.key)
        request.prompt = wanted.prompt  # One from the store has had its secrets taken out.
        request.is_right = wanted.is_right
        request.receivers.append(receiver)

    def settle(self, request: Request, response: Response | None) -> Halt | float | None:
        """Return what stops the run, or else the seconds after which to ask again, if at all."""
        if isinstance(response, Doubtful) and request.is_right(response.reply):
            response = response.reply
        if isinstance(response, Reply) and len(response.text) > MOST_REPLY_CHARACTERS:
            limit = f"{MOST_REPLY_CHARACTERS:,} characters"
            response = ModelError(ErrorKind.GARBLED, f"The reply is over the limit of {limit}.")
        if isinstance(response, Reply):
            return self._replied(request, self._scrub.reply(response))
        if response is None:
            self._budget.refund(request.held_usd)
            return 0
        if isinstance(response, RequestChanged) and response.discarded:
            self._budget.settle(request.held_usd, request.prompt, response.discarded)
        else:
            self._budget.release(request.held_usd, response.kind)
        if isinstance(
            response, FeatureRefused
        ):  # It says nothing of an outage, or of other prompts.
            self._deliver(request, FeatureRefused(self._scrub.error(response).message))
            return None
        if isinstance(response, LimitRaised):
            self._budget.expect(response.limit)
        if isinstance(response, RequestChanged) and request.changes < MOST_CHANGES:
            request.changes += 1
            return 0
        return self._failed(request, self._scrub.error(response))

    def retry(self, request: Request) -> None:
        if not request.receivers:  # From before a resume. Whoever wants it will add it again.
            del self.by_key[request.key]
        elif request.failures:
            self.ready.append(request)
        else:
            self.ready.appendleft(request)

    def _replied(self, request: Request, reply: Reply) -> Halt | None:
        cost = self._budget.settle(request.held_usd, request.prompt, reply)
        if message := self._objection(reply.served_model):
            return Halt(Reason.RETIRED, message)
        if self._served_before and reply.served_model not in (*self._served_before, ""):
            change = f"as {self._served_before[0]}, and now as {reply.served_model}"
            return Halt(
                Reason.RETIRED,
                f"The model was served {one_line(change, 300)}. One run must not mix the two: "
                "resume where the first is served, or start anew.",
            )
        prompt = self._scrub.prompt(request.prompt)
        self._store.save_reply(request.key, prompt, request.repeat, reply, cost)
        self.failures.replied(request.case)
        self._deliver(request, reply)
        return None

    def _failed(self, request: Request, error: ModelError) -> Halt | float | None:
        if halt := self.failures.halt_for(error, asyncio.get_running_loop().time()):
            return halt
        request.failures += 1
        if (delay := self._transport.retry_delay(request, error)) is None:
            attempts = counted(request.failures, "attempt")
            error = ModelError(error.kind, f"{error.message} ({attempts})")
        self.failures.failed(request.case, request.key, error, for_good=delay is None)
        if error.retry_after and self.failures.suspects_outage:
            self._transport.pause(error.retry_after)
        if delay is None:
            self._deliver(request, error)
        return delay

    def _deliver(self, request: Request, response: Response) -> None:
        del self.by_key[request.key]
        for receiver in request.receivers:
            receiver(response)
