"""`Expression: ((3 - 8) * 7) mod 10`. The level is the number of operands."""

import operator
import re

from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def _expression(dice: Dice, operands: int, residue: int) -> str:
    """Return an expression with the given value modulo 10.

    Random operands would make even answers, and 0 above all, too likely. So the answer is drawn
    first, and each bracket is split into two parts that give it.
    """
    if operands == 1:
        return str(residue)
    symbol = dice.choice("+-*")
    left, right = dice.choice(_PARTS[symbol, residue])
    split = dice.integer(1, operands - 1)
    return (
        f"({_expression(dice, split, left)} {symbol} {_expression(dice, operands - split, right)})"
    )


# No factor is 0 modulo 10: it would let a model skip the whole of the other one.
_PARTS = {
    (symbol, residue): [
        (left, right)
        for left in range(10)
        for right in range(10)
        if operation(left, right) % 10 == residue and (symbol != "*" or left * right)
    ]
    for symbol, operation in _OPERATIONS.items()
    for residue in range(10)
}


def _generate(dice: Dice, level: int) -> Problem:
    answer = dice.integer(0, 9)
    return Problem(f"Expression: {_expression(dice, level, answer)} mod 10", answer)


def _swap_operands(dice: Dice, question: str) -> str:
    """Swap the sides of every sum and product."""
    stack: list[str] = []
    for token in re.findall(r"[\d+*)-]", question.removesuffix(" mod 10")):
        if token == ")":
            right, symbol, left = stack.pop(), stack.pop(), stack.pop()
            stack.append(f"({left} - {right})" if symbol == "-" else f"({right} {symbol} {left})")
        else:
            stack.append(token)
    return f"Expression: {stack.pop()} mod 10"


TASK = Task(
    name="modular_arithmetic",
    instruction=(
        "You will be given an arithmetic expression with brackets. "
        "Compute its value modulo 10, a number from 0 to 9."
    ),
    generate=_generate,
    equivalent=_swap_operands,
    guess_rate=0.12,
    levels=(3, 5, 10, 20, 50, 100, 200),
    profile_levels={"quick": (2, 3), "extended": (20, 50, 100, 200, 300, 500, 1000)},
    unit="operands",
    min_level=2,
    max_level=5_000,
    machine="context_free",
)
