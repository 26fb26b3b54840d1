"""What the wording of a question tells the grader. Nothing here works out its answer."""

import re
from decimal import Decimal
from functools import cached_property

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MODULUS = re.compile(r"mod(?:ulo)? (\d{1,9})\b")
_WORD = re.compile(r"\w+")


def numbers_in(text: str) -> set[str]:
    return set(_NUMBER.findall(text))


class Question:
    def __init__(self, text: str) -> None:
        self.text = text
        self.has_decimals = "." in text and any("." in number for number in self.numbers)
        self.modulus = int(asked[1]) if (asked := _MODULUS.search(text)) else None
        self.counted_letter = text.partition("Character: ")[2][:1]

    @cached_property
    def numbers(self) -> set[str]:
        return numbers_in(self.text)

    def gives(self, number: str) -> bool:
        return number.removeprefix("-").replace(",", "") in self.numbers

    def includes(self, text: str) -> bool:
        """Return whether the text repeats a part of the question, whatever its punctuation."""
        return " ".join(_WORD.findall(text)) in " ".join(_WORD.findall(self.text))

    def is_unreduced(self, value: Decimal | None) -> bool:
        """Return whether a remainder is asked for, and `value` is out of range for one."""
        return value is not None and self.modulus is not None and not 0 <= value < self.modulus

    def is_echoed_by(self, sentence: str) -> bool:
        shared = set(_WORD.findall(sentence.lower())) & set(_WORD.findall(self.text.lower()))
        return sum(len(word) > 3 and word.isalpha() for word in shared) >= 2
