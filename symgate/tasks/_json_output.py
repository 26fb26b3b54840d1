"""`Sequence: 41, 17, 93`, to be answered in JSON. The level is the number of terms.

Only the request's schema names the fields, so a server that ignores it cannot pass.
"""

import json

from symgate.grading.structured import grade_json
from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, ServingTask

_SCHEMA = {
    "type": "object",
    "properties": {
        "first": {"type": "integer", "description": "The first number of the sequence."},
        "last": {"type": "integer", "description": "The last number of the sequence."},
        "terms": {
            "type": "array",
            "items": {"type": "integer"},
            "description": "Every number of the sequence, in order.",
        },
    },
    "required": ["first", "last", "terms"],
    "additionalProperties": False,
}


def _generate(dice: Dice, level: int) -> Problem:
    terms = [dice.integer(10, 99) for _ in range(level)]
    answer = json.dumps({"first": terms[0], "last": terms[-1], "terms": terms})
    return Problem(f"Sequence: {', '.join(map(str, terms))}", answer)


TASK = ServingTask(
    name="json_output",
    system="You will be given a sequence of numbers. Copy it into the required format.",
    generate=_generate,
    grade=lambda reply, problem: grade_json(reply.text, str(problem.answer)),
    schema=_SCHEMA,
    levels=(5, 50),
    profile_levels={"quick": (5,)},
    unit="terms",
    max_level=20_000,
)
