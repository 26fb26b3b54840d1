"""The open requests: which are ready to leave, and what each answer does to one.

Nothing here can see an answer or a grade, so whether a reply is kept never depends on its being
right. An import contract holds this module to that.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures.errors import FeatureRefused, LimitRaised, RequestChanged
from symgate.engine._budget import Budget
from symgate.engine._failures import Failures
from symgate.engine._uncounted import UncountedReplies, wording_of
from symgate.engine.transport import Request, Response, Scrubber, Transport
from symgate.gate.ending import Halt, Reason
from symgate.store.database import Store, reply_key
from symgate.text import counted, one_line

MOST_REPLY_CHARACTERS = 8_000_000
MOST_CHANGES = 8
_MOST_HELD = 128
_FEWEST_ERRORS_TO_BLAME = 4
_CONTROL = -(2**31)
"""A request with this `repeat` only tests the server, and its reply is not kept."""

Objection = Callable[[str], str | None]
"""An objection says why a reply that is served under some name must stop the run."""
Step = Halt | float | None
"""A step is what stops the run, or else the seconds after which to ask again, if at all."""


class OpenRequests:
    def __init__(
        self,
        transport: Transport,
        store: Store,
        budget: Budget,
        scrub: Scrubber,
        objection: Objection,
        uncounted: UncountedReplies | None,
    ) -> None:
        self.by_key: dict[str, Request] = {}
        self.ready: deque[Request] = deque()
        self.failures = Failures(has_replies=store.has_replies())
        self._transport, self._store, self._budget, self._scrub = transport, store, budget, scrub
        self._served_before, self._objection = store.served_models(), cache(objection)
        self.uncounted = uncounted or UncountedReplies()
        self._held: dict[Request, Reply] = {}
        self._suspects: dict[Request, ModelError] = {}
        """These have a schema or tools, and used up their attempts on a 500."""
        self._passing_errors: set[str] = set()
        """A 500 with one of these wordings went away, or came for a plain prompt."""

    def add(self, wanted: Request, receiver: Callable[[Response], None]) -> None:
        """A prompt is bought once, however many wait for it."""
        if (request := self.by_key.setdefault(wanted.key, wanted)) is wanted:
            self.ready.append(request)
            self.failures.opened(request.case, request.key)
        request.prompt = wanted.prompt  # One from the store has had its secrets taken out.
        request.receivers.append(receiver)

    def settle(self, request: Request, response: Response | None) -> Step:
        if isinstance(response, Reply) and len(response.text) > MOST_REPLY_CHARACTERS:
            limit = f"{MOST_REPLY_CHARACTERS:,} characters"
            response = ModelError(ErrorKind.GARBLED, f"The reply is over the limit of {limit}.")
        if isinstance(response, Reply):
            if self.uncounted.doubts(request.key, reply := self._scrub.reply(response)):
                self._held[request] = reply
                return None
            return self._replied(request, reply)
        if response is None:
            self._budget.refund(request.held_usd)
            return 0
        if isinstance(response, RequestChanged) and response.discarded:
            self._budget.settle(request.held_usd, request.prompt, response.discarded)
        else:
            self._budget.release(request.held_usd, response.kind)
        if isinstance(response, FeatureRefused):  # It is no sign of an outage.
            self._deliver(request, FeatureRefused(self._scrub.error(response).message))
            return None
        if isinstance(response, LimitRaised):
            self._budget.expect(response.limit)
        if isinstance(response, RequestChanged) and request.changes < MOST_CHANGES:
            request.changes += 1
            return 0
        return self._failed(request, self._scrub.error(response))

    @property
    def awaits_evidence(self) -> bool:
        return bool(self._held or self._suspects)

    def release(self, *, is_idle: bool) -> list[tuple[Request, Step]]:
        """Settle what was held back, once there is evidence, or no more of it will come."""
        if is_idle and not self._held:
            self._ask_control()
        if not (is_idle or self.uncounted.are_a_models or len(self._held) >= _MOST_HELD):
            return []
        held, self._held = self._held, {}
        if self.uncounted.are_kept:
            return [(request, self._replied(request, reply)) for request, reply in held.items()]
        complaint = f"{self.uncounted.complaint} It said:"
        return [
            (request, self.settle(request, ModelError(ErrorKind.GARBLED, f"{complaint} {r.text}")))
            for request, r in held.items()
        ]

    def _ask_control(self) -> None:
        """Tell an outage from a parser that fails, by asking a prompt that has been answered."""
        first = next(iter(self._suspects)).prompt

        def receive(response: Response | None) -> None:
            for request in [r for r in self._suspects if r.prompt.has_features_of(first)]:
                error = self._suspects.pop(request)
                if isinstance(response, Reply):
                    request.follows_control = True
                    self.retry(request)
                else:
                    self._deliver(request, error)

        if (prompt := self._store.answered_like(first)) is None:
            receive(None)
            return
        prompt = replace(prompt, system=f"{prompt.system}\n.")  # A gateway's cache must not answer.
        if (key := reply_key(prompt, _CONTROL)) not in self.by_key:
            self.add(Request(key, prompt, _CONTROL), receive)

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
        if request.repeat != _CONTROL:
            self._store.save_reply(request.key, prompt, request.repeat, reply, cost)
        self._passing_errors.update(request.internal_errors)
        self.failures.replied(request.case)
        self._deliver(request, reply)
        return None

    def _failed(self, request: Request, error: ModelError) -> Step:
        if halt := self.failures.halt_for(error, asyncio.get_running_loop().time()):
            return halt
        request.failures += 1
        is_suspect = self._may_be_of_reply(request, error)
        if (delay := self._transport.retry_delay(request, error)) is None:
            attempts = counted(request.failures, "attempt")
            error = ModelError(error.kind, f"{error.message} ({attempts})")
        else:
            task = request.case.task if request.case else ""
            self._store.count_retry(task, wording_of(error.message), error.message)
        if is_suspect and request.follows_control:
            request.held_usd, request.internal_errors = 0, []
            detail = f"The server fails on this reply and not on others: {error.message}"
            return self._replied(request, Reply("", detail=detail))
        is_final = delay is None and not is_suspect
        self.failures.failed(request.case, request.key, error, for_good=is_final)
        if error.retry_after and self.failures.suspects_outage:
            self._transport.pause(error.retry_after)
        if is_final:
            self._deliver(request, error)
        elif delay is None:
            self._suspects[request] = error
        return delay

    def _may_be_of_reply(self, request: Request, error: ModelError) -> bool:
        """Note a failure. Return whether it may be a parser's, whatever its words."""
        if error.status != 500:
            return False
        request.internal_errors.append(wording := wording_of(error.message))
        if not request.prompt.features:
            self._passing_errors.add(wording)
        is_steady = len(request.internal_errors) >= _FEWEST_ERRORS_TO_BLAME
        return is_steady and request.repeat != _CONTROL and wording not in self._passing_errors

    def _deliver(self, request: Request, response: Response) -> None:
        del self.by_key[request.key]
        for receiver in request.receivers:
            receiver(response)
