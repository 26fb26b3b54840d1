"""`Table:`, rows such as `qzkfe = 48213`, and `Key: qzkfe`. The level is the number of rows."""

import re
from string import ascii_lowercase

from model_fixtures import Reply
from symgate.grading.outcome import Grade, grade_number
from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, ServingTask

_ROW_NUMBER = re.compile(r"(?<!\d)(?<!\d[,. ])\d{1,4}+(?!\d|[,. ]\d{3})")


def _generate(dice: Dice, level: int) -> Problem:
    table: dict[str, int] = {}
    while len(table) < level:
        code = dice.integer(0, 26**5 - 1)
        key = "".join(ascii_lowercase[code // 26**place % 26] for place in range(5))
        table[key] = dice.integer(10_000, 99_999)
    key = list(table)[dice.evenly(level)]
    rows = (f"{name} = {value}" for name, value in table.items())
    return Problem("\n".join(["Table:", *rows, f"Key: {key}"]), table[key])


def _grade(reply: Reply, problem: Problem) -> Grade:
    # The grader passes over numbers that the question gave, and here the answer is one of them.
    has_value = re.search(r"\d\d,?\d{3}", reply.text)
    return grade_number(
        _ROW_NUMBER.sub("", reply.text) if has_value else reply.text, "", problem.answer
    )


TASK = ServingTask(
    name="table_lookup",
    system="You will be given a table, and then a key. Reply with that key's number alone.",
    generate=_generate,
    grade=_grade,
    levels=(100, 1000, 3000),
    profile_levels={"quick": (10, 100)},
    unit="rows",
    max_level=50_000,
)
