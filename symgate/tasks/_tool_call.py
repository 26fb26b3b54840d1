"""`Sequence: 41, 17, 93`, to be handed to a tool. The level is the number of terms."""

import json

from model_fixtures import Tool, ToolCall
from symgate.grading.structured import grade_call
from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, ServingTask

_TERMS = {
    "type": "object",
    "properties": {"terms": {"type": "array", "items": {"type": "integer"}}},
    "required": ["terms"],
}
_ADD = Tool("add_numbers", "Adds up a list of whole numbers.", _TERMS)
_DECOY = Tool("multiply_numbers", "Multiplies a list of whole numbers.", _TERMS)


def _generate(dice: Dice, level: int) -> Problem:
    terms = [dice.integer(10, 99) for _ in range(level)]
    call = ToolCall(_ADD.name, json.dumps({"terms": terms}))
    return Problem(f"Sequence: {', '.join(map(str, terms))}", str(call))


TASK = ServingTask(
    name="tool_call",
    system=(
        "You will be given a sequence of numbers, whose sum is wanted. Do not work it out "
        "yourself: make one tool call, with all of the numbers in their order."
    ),
    generate=_generate,
    grade=lambda reply, problem: grade_call(reply.tool_calls, str(problem.answer)),
    tools=(_ADD, _DECOY),
    levels=(5, 50),
    profile_levels={"quick": (5,)},
    unit="terms",
    min_level=2,
    max_level=20_000,
)
