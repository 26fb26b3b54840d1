"""Hands a question to the machine that reads its form."""

import re

from symgate.machines import _adder, _brackets, _counter, _decimals, _multiplier
from symgate.machines.steps import Steps

_NUMBER = r"([0-9]+(?:\.[0-9]+)?)"
_SUM = re.compile(r"Sequence: ([0-9]+(?:, [0-9]+)*)")
_BRACKETS = re.compile(r"Expression: (.+) mod 10")
_PRODUCT = re.compile(r"Expression: ([0-9]+) \* ([0-9]+)")
_PRODUCT_FIRST = re.compile(rf"Expression: {_NUMBER} (\*) {_NUMBER} ([+-]) {_NUMBER}")
_PRODUCT_LAST = re.compile(rf"Expression: {_NUMBER} ([+-]) {_NUMBER} (\*) {_NUMBER}")
_COUNT = re.compile(r"Character: (\S)\r?\nString: (.+)")


def solve(question: str, steps: Steps) -> str | None:
    """The answer as the machine writes it, or None for a question of none of the five tasks."""
    question = question.strip()
    if found := _SUM.fullmatch(question):
        return _adder.sum_terms(found[1].split(", "), steps)
    if found := _BRACKETS.fullmatch(question):
        return _brackets.evaluate(found[1], steps)
    if found := _PRODUCT.fullmatch(question):
        return _multiplier.multiply(found[1], found[2], steps)
    if found := _PRODUCT_FIRST.fullmatch(question) or _PRODUCT_LAST.fullmatch(question):
        first, sign, second, next_sign, third = found.groups()
        return _decimals.evaluate(first, sign, second, next_sign, third, steps)
    if found := _COUNT.fullmatch(question):
        return _counter.count(found[1], found[2], steps)
    return None
