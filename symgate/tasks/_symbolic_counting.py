"""`Character: k`, then `String: aKkbk`. The level is the length of the string."""

from string import ascii_letters

from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task

_LABEL = "\nString: "


def _generate(dice: Dice, level: int) -> Problem:
    target = dice.choice(ascii_letters)
    # In a uniformly random string the count is nearly always 0 or 1, so it is drawn first.
    count = dice.integer(0, min(level, max(9, level // 4)))
    # The other case of the letter comes often, so that ignoring case does not pay either.
    others = ascii_letters.replace(target, "") + target.swapcase() * 5
    letters = [target] * count + [dice.choice(others) for _ in range(level - count)]
    return Problem(f"Character: {target}{_LABEL}{''.join(dice.shuffled(letters))}", count)


def _shuffle_characters(dice: Dice, question: str) -> str:
    head, string = question.split(_LABEL)
    return f"{head}{_LABEL}{''.join(dice.shuffled(string))}"


TASK = Task(
    name="symbolic_counting",
    instruction=(
        "You will be given a character and a string. "
        "Count how many times the character occurs in the string. "
        "Upper case and lower case letters are different characters."
    ),
    generate=_generate,
    equivalent=_shuffle_characters,
    guess_rate=0.25,
    levels=(5, 10, 20, 50, 100, 200, 500),
    profile_levels={"quick": (5, 10), "extended": (50, 100, 200, 500, 1000, 2000, 5000)},
    unit="characters",
    min_level=4,
    max_level=50_000,
    machine="counter_machine",
)
