"""The one source of chance that generators use."""

import hashlib
import random
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")

_CHUNK = 2**32


class Dice:
    """Every draw comes from `integer`, so that Hypothesis can make and shrink problems."""

    def __init__(self, draw: Callable[[int, int], int]) -> None:
        self._draw = draw
        self._tenth: int | None = None

    def integer(self, low: int, high: int) -> int:
        """Return a whole number from `low` to `high`, both included."""
        if low > high:
            raise ValueError(f"dice.integer({low}, {high}): the range is empty")
        return self._draw(low, high)

    def choice(self, items: Sequence[T]) -> T:
        return items[self.integer(0, len(items) - 1)]

    def evenly(self, count: int) -> int:
        """Return a place among `count`, from 0. Any ten calls in a row fall one in each tenth."""
        self._tenth = self.integer(0, 9) if self._tenth is None else (self._tenth + 3) % 10
        return (self._tenth * count + self.integer(0, count - 1)) // 10

    def shuffled(self, items: Iterable[T]) -> list[T]:
        result = list(items)
        for place in range(len(result) - 1):
            other = self.integer(place, len(result) - 1)
            result[place], result[other] = result[other], result[place]
        return result


def seeded_dice(*parts: object) -> Dice:
    """Return dice that depend on `parts` alone. Hashing keeps neighbouring seeds unrelated."""
    digest = hashlib.sha256("/".join(map(str, parts)).encode()).digest()
    # Python promises the same stream in every version for random() only, not for randrange().
    uniform = random.Random(int.from_bytes(digest)).random

    def draw(low: int, high: int) -> int:
        span = high - low + 1
        if span <= _CHUNK:
            return low + int(uniform() * span)
        wide = 0
        for _ in range(span.bit_length() // 32 + 2):
            wide = wide * _CHUNK + int(uniform() * _CHUNK)
        return low + wide % span

    return Dice(draw)
