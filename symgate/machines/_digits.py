"""The machines for sums and products. They hold a number a digit a cell, the units first."""

from collections.abc import Sequence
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


def sum_terms(terms: Sequence[str], steps: Steps) -> str:
    """Run a pushdown transducer: the two-state adder, and a stack that holds the partial sum."""
    stack = [read(terms[0])]
    for term in terms[1:]:
        partial = stack.pop()
        stack.append(add(partial, read(term), steps))
        if steps.tracing:
            steps.note(f"{written(partial)} + {term} = {written(stack[-1])}")
    return written(stack.pop())


def multiply(left: str, right: str, steps: Steps) -> str:
    return written(tape_product(read(left), read(right), steps))


def tape_product(left: Digits, right: Digits, steps: Steps) -> Digits:
    """Run a linear bounded automaton, which adds up the partial products on a tape."""
    tape = [0] * (len(left) + len(right))
    for shift, factor in enumerate(right):
        before = written(tape) if steps.tracing else ""
        carry = 0
        for cell, digit in enumerate(left, start=shift):
            carry, units = divmod(tape[cell] + digit * factor + carry, 10)
            tape[cell] = steps.digit(units)
        tape[shift + len(left)] = steps.digit(carry)
        if steps.tracing:
            row = f"{written(left)} * {written([0] * shift + [factor])}"
            steps.note(f"{before} + {row} = {written(tape)}")
    return tape
