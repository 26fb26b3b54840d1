"""How many requests may be in flight, and how long to wait before asking again.

A 429 may mean "too many at once" or be mere chance, and only the first should slow a run. Each one
takes a slot away, and what differs is how fast replies earn slots back. A bold pacer gains a slot a
reply, which outruns chance, and against a full server gets half its requests refused. That is how
it knows one, and turns careful: a slot in 16 replies, so about as few requests are wasted. It turns
bold again when refusals cease, or go on, scattered, far below what the server was seen to take.
"""

import random
from collections import deque
from math import log

from model_fixtures.errors import ErrorKind, ModelError

_START = 16
_CAREFUL_REPLIES = 16
_FAR_BELOW = 0.7
_PATIENCE = (32, 128)
"""This many replies in a row show that a limit has lifted. Each try doubles it, to the second."""
# A running log-likelihood ratio (CUSUM): are half of all requests refused, or a fifth?
_REFUSAL_WEIGHT, _REPLY_WEIGHT = log(0.5 / 0.2), log(0.5 / 0.8)
_EVIDENCE_THRESHOLD = 4.0
_LONGEST_BACKOFF = 60
"""A wait is at most this many times the first."""

_ATTEMPTS_USED = {ErrorKind.TIMEOUT: 3, ErrorKind.GARBLED: 2, ErrorKind.REJECTED: 1000}


class Pacer:
    def __init__(self, most: int, *, gentle: bool, per_minute: float | None = None) -> None:
        self.most = most
        self.limit = min(most, _START) if gentle else most
        self.in_flight = 0
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next_start = 0.0
        self._sent = self._streak = self._seen_at_once = self._safe_limit = 0
        self._replied: deque[tuple[int, int]] = deque(maxlen=2 * most)
        """A reply has its request's number, and that of the last to leave before it came back."""
        self._evidence = _EVIDENCE_THRESHOLD * 0.9
        self._refused: deque[int] = deque(maxlen=24)
        self._bold = True
        self._patience = _PATIENCE[0]

    @property
    def full(self) -> bool:
        return self.in_flight >= self.limit

    def delay(self, now: float) -> float:
        return max(0.0, self._next_start - now)

    def pause(self, until: float) -> None:
        self._next_start = max(self._next_start, until)

    def ramp_up(self) -> bool:
        """Double the limit if nothing has resisted yet, so slow replies do not slow the start."""
        if self._refused or self.limit == self.most:
            return False
        if self.full:
            self.limit = min(self.most, self.limit * 2)
        return True

    def take(self, now: float) -> int:
        """Take a slot, and return the number of its request."""
        self.in_flight += 1
        self._sent += 1
        self._next_start = now + self._gap
        return self._sent

    def release(self, slot: int, failure: ErrorKind | None) -> None:
        self.in_flight -= 1
        if failure is None:
            self._on_reply(slot)
        elif failure is ErrorKind.RATE_LIMIT:
            self._on_rate_limit(slot)

    def cancel(self) -> None:
        """Give back a slot whose request never left."""
        self.in_flight -= 1

    def is_latest(self, slot: int) -> bool:
        return slot == self._sent

    def make_room(self, slot: int, at_most: int) -> None:
        """A server that runs out of context fails all that it holds, so the limit falls fast."""
        self.limit, self._bold = min(self.limit, at_most), False
        self._streak = self._seen_at_once = self._safe_limit = 0
        self._refused.append(slot)

    def _on_rate_limit(self, slot: int) -> None:
        self.limit, self._streak = max(1, self.limit - 1), 0
        self._refused.append(slot)
        self._evidence += _REFUSAL_WEIGHT
        self._bold = self._bold and self._evidence < _EVIDENCE_THRESHOLD

    @property
    def _scattered(self) -> bool:
        """Chance picks single requests, and a full server whole bursts."""
        following = sum(slot - 1 in self._refused for slot in self._refused)
        return following <= len(self._refused) / 2

    def _on_reply(self, slot: int) -> None:
        self._replied.append((slot, self._sent))
        at_once = sum(other <= slot <= last for other, last in self._replied)
        self._seen_at_once = max(self._seen_at_once, at_once)
        self._streak += 1
        if self._refused or self._streak > _START:
            self._evidence = max(0.0, self._evidence + _REPLY_WEIGHT)
        if not self._bold:
            self._maybe_turn_bold()
        if self._bold or self._streak % _CAREFUL_REPLIES == 0:
            self.limit = min(self.most, self.limit + 1)

    def _maybe_turn_bold(self) -> None:
        if self._streak % _CAREFUL_REPLIES == 0:
            self._safe_limit = max(self._safe_limit, self.limit)
        # A busy client sees more at once than the server does, so a calm limit is better proof.
        far_below = self.limit < _FAR_BELOW * (self._safe_limit or self._seen_at_once)
        if far_below and (self._scattered or self.limit <= 2):
            self._seen_at_once = self._safe_limit = 0
        elif self._streak > self.limit + self._patience:
            self._patience = min(2 * self._patience, _PATIENCE[1])
        else:
            return
        self._bold, self._evidence = True, _EVIDENCE_THRESHOLD / 2


def attempts_used(error: ModelError) -> int:
    """Return how many attempts a failure uses up. One that may be billed uses more."""
    return _ATTEMPTS_USED.get(error.kind, 1)


def wait_before_retry(error: ModelError, failures: int, first_wait: float) -> float:
    """Wait no less than the server asked, with jitter so that retries do not come as a wave."""
    backoff = first_wait * min(2.0 ** (failures - 1), _LONGEST_BACKOFF) * random.uniform(0.7, 1)
    if error.retry_after is None:
        return backoff
    asked = error.retry_after + first_wait * random.uniform(0, 0.2)
    # A server that keeps naming too short a wait must not use up the attempts in a moment.
    return max(asked, backoff if failures > 3 else 0)
