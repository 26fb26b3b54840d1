"""How many requests may be in flight, and how long to wait before asking again.

A 429 may mean "too many at once" or be mere chance, and only the first should slow a run. They
differ in pattern: a full server refuses every request sent above some depth, one after another,
while chance refusals are scattered. So the limit falls only on such a streak, and only to the
depth at which it began. A streak that came by chance then costs a slot or two.
"""

import random
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

from model_fixtures._errors import ErrorKind, ModelError

_START = 16
_STREAK = 3
_PATIENCE = (24, 96)
"""Replies to wait before trying one slot more: at first, and at most."""
_LONGEST_BACKOFF = 60
"""In units of the first."""

_STRIKES = {ErrorKind.TIMEOUT: 3, ErrorKind.GARBLED: 2, ErrorKind.REJECTED: 1000}


@dataclass(eq=False, slots=True)
class Slot:
    depth: int
    """Requests in flight when this one left, itself included."""
    refused: bool = False


class Pacer:
    def __init__(self, most: int, *, gentle: bool, per_minute: float | None = None) -> None:
        self.most = most
        self.limit = min(most, _START) if gentle else most
        self.in_flight = 0
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next_start = 0.0
        self._recent: deque[Slot] = deque(maxlen=2 * most + 32)
        self._wall: int | None = None
        self._calm = 0
        self._patience = _PATIENCE[0]

    @property
    def full(self) -> bool:
        return self.in_flight >= self.limit

    def delay(self, now: float) -> float:
        """Seconds until the requests-a-minute limit allows another."""
        return max(0.0, self._next_start - now)

    def ramp_up(self) -> bool:
        """Double the limit if nothing has resisted yet, so slow replies do not slow the start."""
        if self._wall is not None or self.limit == self.most:
            return False
        if self.full:
            self.limit = min(self.most, self.limit * 2)
        return True

    def take(self, now: float) -> Slot:
        self.in_flight += 1
        self._next_start = now + self._gap
        self._recent.append(slot := Slot(self.in_flight))
        return slot

    def release(self, slot: Slot, failure: ErrorKind | None) -> None:
        self.in_flight -= 1
        if failure is None:
            self._climb(slot)
        elif failure is ErrorKind.RATE_LIMIT:
            slot.refused = True
            self._fall(slot)

    def _climb(self, slot: Slot) -> None:
        self._calm += 1
        if self._wall is None:
            self.limit = min(self.most, self.limit + 1)
        elif slot.depth >= self._wall <= self.limit:
            self._wall = None
        elif self._calm >= self._patience:
            self.limit = self._wall

    def _fall(self, slot: Slot) -> None:
        as_deep = [other for other in self._recent if other.depth >= min(slot.depth, self.limit)]
        if slot not in as_deep:
            return
        place = as_deep.index(slot)
        streak = [
            other
            for side in (as_deep[place:], reversed(as_deep[:place]))
            for other in takewhile(lambda other: other.refused, side)
        ]
        wall = max(2, min(other.depth for other in streak))
        if len(streak) < _STREAK or wall > self.limit:
            return
        probed = self._calm >= self._patience
        # A wall far from the top is worth probing less often; one near it is likely chance.
        far = wall < self.most * 0.75
        self._patience = min(self._patience * (1 + probed), _PATIENCE[1]) if far else _PATIENCE[0]
        self.limit, self._wall, self._calm = wall - 1, wall, 0


def strikes(error: ModelError) -> int:
    """How many of a problem's attempts a failure uses up: more for those that may be billed."""
    return _STRIKES.get(error.kind, 1)


def wait_before_retry(error: ModelError, failures: int, first_wait: float) -> float:
    """Never less than the server asked for, and jittered so that retries do not come as a wave."""
    backoff = first_wait * min(2.0 ** (failures - 1), _LONGEST_BACKOFF) * random.uniform(0.7, 1)
    if error.retry_after is None:
        return backoff
    # A server that keeps naming too short a wait must not use up the attempts in a moment.
    return max(
        error.retry_after + first_wait * random.uniform(0, 0.2), backoff if failures > 3 else 0
    )
