"""Hand a question to the machine that reads its form."""

import re

from symgate.machines import _decimals, _digits, _symbols
from symgate.machines.steps import Steps

_NUMBER = r"([0-9]+(?:\.[0-9]+)?)"
_SUM = re.compile(r"Sequence: ([0-9]+(?:, [0-9]+)*)")
_BRACKETS = re.compile(r"Expression: (.+) mod 10")
_PRODUCT = re.compile(r"Expression: ([0-9]+) \* ([0-9]+)")
_PRODUCT_FIRST = re.compile(rf"Expression: {_NUMBER} (\*) {_NUMBER} ([+-]) {_NUMBER}")
_PRODUCT_LAST = re.compile(rf"Expression: {_NUMBER} ([+-]) {_NUMBER} (\*) {_NUMBER}")
_COUNT = re.compile(r"Character: (\S)\r?\nString: (.+)")
_TABLE = re.compile(r"Table:\n((?:[a-z]+ = [0-9]{1,99}\n)+)Key: ([a-z]+)")
_SYMBOLS = re.compile(r"Symbols: ([a-z](?: [a-z])*)")


def solve(question: str, steps: Steps) -> str | None:
    """Return the answer as the machine writes it, or None for a question of no built-in task."""
    question = question.strip()
    if found := _SUM.fullmatch(question):
        return _digits.sum_terms(found[1].split(", "), steps)
    if found := _BRACKETS.fullmatch(question):
        return _symbols.evaluate_mod_10(found[1], steps)
    if found := _PRODUCT.fullmatch(question):
        return _digits.multiply(found[1], found[2], steps)
    if found := _PRODUCT_FIRST.fullmatch(question) or _PRODUCT_LAST.fullmatch(question):
        first, sign, second, next_sign, third = found.groups()
        return _decimals.evaluate(first, sign, second, next_sign, third, steps)
    if found := _COUNT.fullmatch(question):
        return _symbols.count(found[1], found[2], steps)
    if found := _TABLE.fullmatch(question):
        return _symbols.look_up(found[1].splitlines(), found[2], steps) or "not in the table"
    if found := _SYMBOLS.fullmatch(question):
        return _symbols.reverse(found[1].split(), steps)
    return None


def copy_terms(question: str, steps: Steps) -> list[int] | None:
    found = _SUM.fullmatch(question.strip())
    return [_symbols.copy(term, steps) for term in found[1].split(", ")] if found else None
