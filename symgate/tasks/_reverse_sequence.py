"""`Symbols: k a t`. The level is the number of letters."""

from string import ascii_lowercase

from model_fixtures import Reply
from symgate.grading.letters import grade_letters
from symgate.grading.outcome import Grade
from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, ServingTask

_PREFIX = "Symbols: "


def _generate(dice: Dice, level: int) -> Problem:
    letters = [dice.choice(ascii_lowercase) for _ in range(level)]
    return Problem(_PREFIX + " ".join(letters), " ".join(reversed(letters)))


def _grade(reply: Reply, problem: Problem) -> Grade:
    return grade_letters(reply.text, problem.question.removeprefix(_PREFIX), str(problem.answer))


TASK = ServingTask(
    name="reverse_sequence",
    system="You will be given a sequence of letters. Reply with them in reverse order.",
    generate=_generate,
    grade=_grade,
    levels=(10, 100, 500),
    profile_levels={"quick": (3, 10)},
    unit="letters",
    min_level=3,
    max_level=20_000,
)
