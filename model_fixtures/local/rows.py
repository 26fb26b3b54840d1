"""A prompt on its way through a batch, and the queue in which it waits."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Protocol

from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.messages import PROBABILITIES_KEPT

_BURST_GAP = 0.01
_LONGEST_GATHERING = 0.25


@dataclass(eq=False)
class BatchRow:
    prompt: list[int]
    limit: int
    system: str = ""
    """Rows with the same system prompt and tools start with the same tokens."""
    has_moved_on: Callable[[list[int]], bool] = lambda reply: False
    """A base model writes no end token, so its reply ends once it has gone past its answer."""
    reply: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    """Only the reply's first tokens have one."""
    ended: Future[bool] = field(default_factory=Future)
    """The result says if the model ended the reply itself. It is cancelled if no longer wanted."""
    seconds: float = 0.0
    """Only the time in a batch counts, and not that in the queue."""
    taken_at: float = 0.0

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.reply

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.reply)

    @property
    def wants_probability(self) -> bool:
        return len(self.probabilities) == len(self.reply) and len(self.reply) < PROBABILITIES_KEPT

    def add(self, token: int, last: bool, probability: float | None = None) -> None:
        if probability is not None and self.wants_probability:
            self.probabilities.append(probability)
        self.reply.append(token)
        last = last or (_is_check_due(len(self.reply)) and self.has_moved_on(self.reply))
        if last or len(self.reply) >= self.limit:
            self.leave_batch()
            # The asker may cancel at any moment, from its own thread.
            with suppress(InvalidStateError):
                self.ended.set_result(last)

    def leave_batch(self) -> None:
        self.seconds += perf_counter() - self.taken_at

    def fail(self, message: str) -> None:
        with suppress(InvalidStateError):
            self.ended.set_exception(ModelError(ErrorKind.REJECTED, message))


def _is_check_due(tokens: int) -> bool:
    """A check reads the whole reply, so they grow rarer: every 4 tokens, then every 6 to 12%."""
    return tokens % (1 << max(2, tokens.bit_length() - 4)) == 0


class RowQueue:
    """Rows wait here for a place in the batch. Two threads may use it at once."""

    def __init__(self) -> None:
        self._rows: deque[BatchRow] = deque()
        self._changed = threading.Condition()
        self._last_arrival = 0.0
        self.closed = False

    def join(self, row: BatchRow) -> None:
        with self._changed:
            if self.closed:
                raise ModelError(ErrorKind.REJECTED, "The local model has been closed.")
            self._rows.append(row)
            self._last_arrival = time.monotonic()
            self._changed.notify()

    def put_back(self, rows: Sequence[BatchRow]) -> None:
        for row in rows:
            if not row.ended.done():
                row.leave_batch()
        with self._changed:
            self._rows.extendleft(reversed(rows))

    def take(self, wanted: Callable[[BatchRow], bool], overtaking: bool = False) -> list[BatchRow]:
        """Take the wanted rows. Without overtaking, stop at the first unwanted one."""
        taken: list[BatchRow] = []
        left: deque[BatchRow] = deque()
        with self._changed:
            for row in self._rows:
                if row.ended.done():
                    continue
                if (overtaking or not left) and wanted(row):
                    taken.append(row)
                else:
                    left.append(row)
            self._rows = left
        for row in taken:
            row.taken_at = perf_counter()
        return taken

    def gather(self) -> None:
        """Wait for a row, and then for the rest of its burst."""
        with self._changed:
            self._changed.wait_for(lambda: self._rows or self.closed)
        deadline = time.monotonic() + _LONGEST_GATHERING
        while (pause := min(self._last_arrival + _BURST_GAP, deadline) - time.monotonic()) > 0:
            time.sleep(pause)

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify()


@dataclass
class BatchCapacity:
    """Each row of a batch takes as many tokens as the widest."""

    rows: int
    tokens: int

    def holds(self, rows: int, width: int) -> bool:
        return rows <= 1 or (rows <= self.rows and rows * width <= self.tokens)

    def admitting(
        self, present: Iterable[BatchRow], width: Callable[[BatchRow], int]
    ) -> Callable[[BatchRow], bool]:
        """Return a predicate that counts each row that it accepts as present."""
        widths = [width(row) for row in present]
        count, widest = len(widths), max(widths, default=0)

        def admits(row: BatchRow) -> bool:
            nonlocal count, widest
            if not self.holds(count + 1, max(widest, width(row))):
                return False
            count, widest = count + 1, max(widest, width(row))
            return True

        return admits


class DecodingBatch(Protocol):
    rows: list[BatchRow]
    """A row is here from when the batch takes it from the queue until the batch lets it go."""

    def advance(self, queue: RowQueue, capacity: BatchCapacity) -> None:
        """Take rows from the queue as room allows, and do some of their work."""

    def clear(self) -> None:
        """Forget all rows, and free their memory."""
