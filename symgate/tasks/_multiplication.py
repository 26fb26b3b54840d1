"""`Expression: 123 * 456`. The level is the digits of both operands together."""

from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task

_PREFIX = "Expression: "


def _generate(dice: Dice, level: int) -> Problem:
    left, right = (
        dice.integer(10 ** (digits - 1), 10**digits - 1)
        for digits in (level - level // 2, level // 2)
    )
    return Problem(f"{_PREFIX}{left} * {right}", left * right)


def _swap_operands(dice: Dice, question: str) -> str:
    left, right = question.removeprefix(_PREFIX).split(" * ")
    return f"{_PREFIX}{right} * {left}"


TASK = Task(
    name="multiplication",
    instruction="You will be given an expression that multiplies two numbers. Compute the product.",
    generate=_generate,
    equivalent=_swap_operands,
    levels=(2, 4, 6, 8, 10, 12, 16),
    profile_levels={"quick": (2, 3, 4), "extended": (8, 12, 16, 20, 30, 40, 60)},
    unit="digits",
    min_level=2,
    max_level=500,
    machine="context_sensitive",
)
