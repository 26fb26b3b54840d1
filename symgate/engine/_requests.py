"""The open requests: which are ready to leave, and what each answer does to one.

Nothing here can see an answer or a grade, so whether a reply is kept never depends on its being
right. An import contract holds this module to that.
"""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from uuid import uuid4

from model_fixtures import ErrorKind, ModelError, Prompt, Reply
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
# A gateway's parser may say the same of what a dead server sent it.
_LIKE_A_PARSER = re.compile(
    r"(pars(e|ing)|decod(e|ing)|invalid|malformed).{0,30}(xml|tool.call|arguments|output)"
    r"|xml syntax|expected element|parse json: unexpected end|cannot unmarshal"
    r"|invalid character .{1,8} (after|in) |\AEOF\Z",
    re.IGNORECASE,
)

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
        """These have a schema or tools, and wait for a control to show what their 500 meant."""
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
            if self.uncounted.doubts(request.prompt, reply := self._scrub.reply(response)):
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
        if is_idle and not self._held and all(r.repeat != _CONTROL for r in self.by_key.values()):
            self._ask_control()
        if not (is_idle or self.uncounted.are_a_models or len(self._held) >= _MOST_HELD):
            return []
        held, self._held = self._held, {}
        if self.uncounted.are_kept:
            return [(request, self._replied(request, reply)) for request, reply in held.items()]
        return [(request, self._disbelieved(request, reply)) for request, reply in held.items()]

    def _disbelieved(self, request: Request, reply: Reply) -> Step:
        message = f"{self.uncounted.complaint} It said: {reply.text.strip() or 'nothing'}"
        return self.settle(request, ModelError(ErrorKind.GARBLED, message))

    def _ask_control(self) -> None:
        """Tell an outage from a parser that fails, by asking a prompt that should be answered."""
        if suspects := [r for r, error in self._suspects.items() if _parsers_words(error)]:
            prompt: Prompt | None = Prompt("Say OK.")
        else:
            first = next(iter(self._suspects)).prompt
            suspects = [r for r in self._suspects if r.prompt.has_features_of(first)]
            prompt = self._store.answered_like(first)

        def receive(response: Response | None) -> None:
            for request in suspects:
                words = _parsers_words(error := self._suspects.pop(request))
                if not isinstance(response, Reply):
                    self._deliver(request, error)
                elif words and not (control.failures or self._is_passing(error)):
                    self._missed(request, words)
                else:
                    request.follows_control = True
                    self.retry(request)

        if prompt is None:
            receive(None)
            return
        prompt = replace(prompt, system=f"{prompt.system}\n{uuid4()}")  # No cache must answer.
        self.add(control := Request(reply_key(prompt, _CONTROL), prompt, _CONTROL), receive)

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

    def _missed(self, request: Request, detail: str) -> Halt | None:
        request.held_usd, request.internal_errors = 0, []
        return self._replied(request, Reply("", detail=detail))

    def _failed(self, request: Request, error: ModelError) -> Step:
        if halt := self.failures.halt_for(error, asyncio.get_running_loop().time()):
            return halt
        request.failures += 1
        is_suspect = self._may_be_of_reply(request, error)
        delay = self._transport.retry_delay(request, error)
        if is_suspect and _parsers_words(error):
            delay = None  # Another attempt might parse, which would hide the miss.
        elif delay is None:
            attempts = counted(request.failures, "attempt")
            error = ModelError(error.kind, f"{error.message} ({attempts})")
        else:
            task = request.case.task if request.case else ""
            self._store.count_retry(task, wording_of(error.message), error.message)
        if is_suspect and request.follows_control:
            detail = f"The server fails on this reply and not on others: {error.message}"
            return self._missed(request, detail)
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
        is_telling = is_steady or bool(_parsers_words(error))
        return is_telling and request.repeat != _CONTROL and not self._is_passing(error)

    def _is_passing(self, error: ModelError) -> bool:
        return wording_of(error.message) in self._passing_errors

    def _deliver(self, request: Request, response: Response) -> None:
        del self.by_key[request.key]
        for receiver in request.receivers:
            receiver(response)


def _parsers_words(error: ModelError) -> str:
    """Return the server's own words, if they sound like those of a parser of replies."""
    return error.words if _LIKE_A_PARSER.search(error.words) else ""
