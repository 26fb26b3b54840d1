"""The graders' score on the replies in labelled/."""

import json
from pathlib import Path

import pytest

from symgate import extract_answer
from tests.test_extract import number
from tests.test_graders import outcome


def each_row(*names):
    rows = {}
    for name in names:
        lines = (Path(__file__).with_name("labelled") / f"{name}.jsonl").read_bytes().splitlines()
        rows |= {f"{name}:{place}": json.loads(line) for place, line in enumerate(lines, start=1)}
    return pytest.mark.parametrize("row", rows.values(), ids=rows)


@each_row("forms", "kinds", "smollm2")
def test_the_stated_number_is_found(row):
    assert extract_answer(row["reply"], row["question"]) == number(row["stated"])


@each_row("graders")
def test_a_reply_has_its_labelled_outcome(row):
    assert outcome(row["grader"], row["reply"], row["answer"], row["question"]) == row["expected"]
