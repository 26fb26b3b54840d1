"""`Sequence: 41, 17, 93`. The level is the number of terms."""

from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task

_PREFIX = "Sequence: "


def _generate(dice: Dice, level: int) -> Problem:
    terms = [dice.integer(10, 99) for _ in range(level)]
    return Problem(_PREFIX + ", ".join(map(str, terms)), sum(terms))


def _shuffle_terms(dice: Dice, question: str) -> str:
    return _PREFIX + ", ".join(dice.shuffled(question.removeprefix(_PREFIX).split(", ")))


TASK = Task(
    name="sum_of_sequence",
    instruction="You will be given a sequence of numbers. Add them up and give their sum.",
    generate=_generate,
    equivalent=_shuffle_terms,
    levels=(5, 10, 20, 50, 100, 200, 500),
    profile_levels={"quick": (2, 3), "extended": (50, 100, 200, 500, 1000, 2000, 5000)},
    unit="terms",
    min_level=2,
    max_level=20_000,
    machine="context_free",
)
