"""Whole numbers as a machine holds them: a digit a cell, the units first."""

from itertools import zip_longest

from symgate.machines.steps import Steps

Digits = list[int]


def read(text: str) -> Digits:
    return [int(symbol) for symbol in reversed(text)]


def written(digits: Digits) -> str:
    return "".join(map(str, reversed(digits))).lstrip("0") or "0"


def add(left: Digits, right: Digits, steps: Steps) -> Digits:
    """The two-state adder reads from the right, and its state is the carry."""
    total, carry = [], 0
    for upper, lower in zip_longest(left, right, fillvalue=0):
        carry, digit = divmod(upper + lower + carry, 10)
        total.append(steps.digit(digit))
    if carry:
        total.append(steps.digit(carry))
    return total


def subtract(larger: Digits, smaller: Digits, steps: Steps) -> Digits:
    """The subtracter mirrors the adder, and its state is the borrow."""
    difference, borrow = [], 0
    for upper, lower in zip_longest(larger, smaller, fillvalue=0):
        borrow, digit = divmod(upper - lower + borrow, 10)
        difference.append(steps.digit(digit))
    return difference


def is_less(left: Digits, right: Digits) -> bool:
    for upper, lower in reversed(list(zip_longest(left, right, fillvalue=0))):
        if upper != lower:
            return upper < lower
    return False
