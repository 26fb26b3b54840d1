"""A linear bounded automaton for products: partial products are added up on a tape."""

from symgate.machines._digits import Digits, read, written
from symgate.machines.steps import Steps


def multiply(left: str, right: str, steps: Steps) -> str:
    return written(tape_product(read(left), read(right), steps))


def tape_product(left: Digits, right: Digits, steps: Steps) -> Digits:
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
