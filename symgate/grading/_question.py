"""What the wording of a question tells the grader. Nothing here works out its answer."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MODULUS = re.compile(r"mod(?:ulo)? (\d{1,9})\b")
_CHARACTER = re.compile(r"Character: (\w)$", re.MULTILINE)
_TOKEN = re.compile(r"\w+")
_WORD = re.compile(r"[a-z]{4,}")


@dataclass(frozen=True)
class Question:
    """Each fact is found on first use: most replies need none of them."""

    text: str

    def gives(self, number: str) -> bool:
        return number.removeprefix("-").replace(",", "") in self._numbers

    def includes(self, text: str) -> bool:
        """Return whether the text repeats a part of the question, whatever its punctuation."""
        return " ".join(_TOKEN.findall(text)) in self._tokens

    def is_partly_used_by(self, working: str) -> bool:
        return frozenset() < self._numbers.intersection(_NUMBER.findall(working)) < self._numbers

    def is_unrelated(self, problem: str, working: str) -> bool:
        """Return whether a problem has several numbers that are in neither question nor working.

        Until the working has used all of the question's numbers, the problem must share none.
        """
        numbers = set(_NUMBER.findall(problem))
        new = numbers.difference(self._numbers, _NUMBER.findall(working))
        return len(new) > 1 and (new == numbers or not self.is_partly_used_by(working))

    def is_unreduced(self, value: Decimal | None) -> bool:
        """Return whether a remainder is asked for, and `value` is out of range for one."""
        return value is not None and self._modulus is not None and not 0 <= value < self._modulus

    def is_remainder(self, value: Decimal | None) -> bool:
        """Return whether a remainder is asked for, and `value` could be it."""
        return value is not None and self._modulus is not None and not self.is_unreduced(value)

    def is_echoed_by(self, sentence: str) -> bool:
        return len(self._words.intersection(_WORD.findall(sentence.lower()))) >= 2

    @cached_property
    def has_decimals(self) -> bool:
        return any("." in number for number in self._numbers)

    @cached_property
    def asks_for_count(self) -> bool:
        return _CHARACTER.search(self.text) is not None

    @cached_property
    def other_case(self) -> str | None:
        """Return `K`, when `k` is to be counted."""
        asked = _CHARACTER.search(self.text)
        return asked[1].swapcase() if asked and asked[1].swapcase() != asked[1] else None

    @cached_property
    def _numbers(self) -> frozenset[str]:
        return frozenset(_NUMBER.findall(self.text))

    @cached_property
    def _tokens(self) -> str:
        return " ".join(_TOKEN.findall(self.text))

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.text.lower()))

    @cached_property
    def _modulus(self) -> int | None:
        asked = _MODULUS.search(self.text)
        return int(asked[1]) if asked else None
