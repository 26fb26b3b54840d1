"""Decimal arithmetic on the multiplier's tape: whole numbers, and a mark for the point."""

from dataclasses import dataclass

from symgate.machines._digits import Digits, add, is_less, read, subtract, tape_product, written
from symgate.machines.steps import Steps


@dataclass(frozen=True)
class _Number:
    digits: Digits
    places: int
    negative: bool = False

    def __str__(self) -> str:
        text = written(self.digits).rjust(self.places + 1, "0")
        sign = "-" if self.negative and any(self.digits) else ""
        point = len(text) - self.places
        return f"{sign}{text[:point]}.{text[point:]}".removesuffix(".")

    def padded(self, places: int) -> Digits:
        return [0] * (places - self.places) + self.digits


def evaluate(first: str, sign: str, second: str, next_sign: str, third: str, steps: Steps) -> str:
    """One of the two signs is `*`, and the other `+` or `-`."""
    a, b, c = map(_read, (first, second, third))
    if sign == "*":
        return str(_combine(_product(a, b, steps), next_sign, c, steps))
    return str(_combine(a, sign, _product(b, c, steps), steps))


def _read(text: str) -> _Number:
    whole, _, fraction = text.partition(".")
    return _Number(read(whole + fraction), len(fraction))


def _product(left: _Number, right: _Number, steps: Steps) -> _Number:
    product = _Number(tape_product(left.digits, right.digits, steps), left.places + right.places)
    steps.note(f"{left} * {right} = {product}")
    return product


def _combine(left: _Number, sign: str, right: _Number, steps: Steps) -> _Number:
    places = max(left.places, right.places)
    upper, lower = left.padded(places), right.padded(places)
    if sign == "+":
        result = _Number(add(upper, lower, steps), places)
    elif is_less(upper, lower):
        result = _Number(subtract(lower, upper, steps), places, negative=True)
    else:
        result = _Number(subtract(upper, lower, steps), places)
    steps.note(f"{left} {sign} {right} = {result}")
    return result
