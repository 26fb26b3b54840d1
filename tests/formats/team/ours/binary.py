"""Read a binary number."""

from symgate import Dice, Problem, Task


def generate(dice: Dice, level: int) -> Problem:
    number = dice.integer(2 ** (level - 1), 2**level - 1)
    return Problem(f"Binary: {number:b}", number)


def with_leading_zeros(dice: Dice, question: str) -> str:
    return question.replace(": ", ": " + "0" * dice.integer(1, 3))


TASK = Task(
    name="binary_to_decimal",
    instruction="You will be given a number in base 2. Write it in base 10.",
    generate=generate,
    levels=(8, 16, 32, 64),
    profile_levels={"quick": (6, 8)},
    unit="bits",
    max_level=2000,
    equivalent=with_leading_zeros,
)
