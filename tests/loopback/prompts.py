"""Prompts with a schema, with tools and with long input, written without symgate's tasks."""

import random
import string

from model_fixtures import Prompt, Tool


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


INTEGER = {"type": "integer"}
INTEGERS = {"type": "array", "items": INTEGER}
SCHEMA = closed(first=INTEGER, last=INTEGER, terms=INTEGERS)
TOOLS = (
    Tool("add_numbers", "Adds whole numbers.", closed(terms=INTEGERS)),
    Tool("sort_numbers", "Sorts whole numbers.", closed(values=INTEGERS)),
)
PLAIN = Prompt("Sequence: 41, 17, 93", "Be exact.")
WITH_SCHEMA = Prompt(PLAIN.user, PLAIN.system, schema=SCHEMA)
WITH_TOOLS = Prompt(PLAIN.user, PLAIN.system, tools=TOOLS)


def table(rows, seed=0):
    """A prompt that looks up the middle row, and that row's number."""
    dice = random.Random(f"{rows} {seed}")
    pairs = [
        ("".join(dice.choices(string.ascii_lowercase, k=5)), dice.randrange(10_000, 100_000))
        for _ in range(rows)
    ]
    key, number = pairs[rows // 2]
    lines = ["Table:", *(f"{key} = {number}" for key, number in pairs), f"Key: {key}"]
    return Prompt("\n".join(lines), "Find the key in the table, and state its number."), number
