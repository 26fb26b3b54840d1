"""`Expression: 1.07 - 3.14 * 2.58`. The level is the decimal places of each operand."""

import re
from decimal import Decimal

from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task


def _operand(dice: Dice, places: int) -> int:
    """Count in units of the last place, which is never 0: that would be an easier level."""
    return dice.integer(0, 10**places - 1) * 10 + dice.integer(1, 9)


def _decimal(units: int, places: int) -> Decimal:
    # Built from text, since Decimal arithmetic would round to the context's precision.
    return Decimal(f"{units}e-{places}")


def _generate(dice: Dice, level: int) -> Problem:
    a, b, c = (_operand(dice, level) for _ in range(3))
    x, y, z = (f"{_decimal(units, level):f}" for units in (a, b, c))
    symbol, sign = dice.choice((("+", 1), ("-", -1)))
    if dice.choice((True, False)):
        text, units = f"{x} * {y} {symbol} {z}", a * b + sign * c * 10**level
    else:
        text, units = f"{x} {symbol} {y} * {z}", a * 10**level + sign * b * c
    return Problem(f"Expression: {text}", _decimal(units, 2 * level))


def _swap_factors(dice: Dice, question: str) -> str:
    return re.sub(r"(\S+) \* (\S+)", r"\2 * \1", question)


TASK = Task(
    name="decimal_arithmetic",
    instruction=(
        "You will be given an arithmetic expression with decimal numbers. "
        "Compute its exact value, without rounding."
    ),
    generate=_generate,
    equivalent=_swap_factors,
    levels=(1, 2, 3, 4, 6, 8, 10),
    profile_levels={"quick": (1,), "extended": (4, 6, 8, 10, 15, 20, 30)},
    unit="decimal places",
    max_level=200,
    machine="context_sensitive",
)
