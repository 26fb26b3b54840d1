"""Where a base model's answer ends, as far as that can be told without grading it."""

import pytest

from model_fixtures.markers import before_invented_problem, stop_sequences
from tests.test_extract import COUNT, MOD, PRODUCT


@pytest.mark.parametrize(
    ("question", "answer", "invented"),
    [
        (PRODUCT, " = 322", "\nExpression: 6 * 5\n"),
        (PRODUCT, "\nAnswer: 322\n", "\nQuestion 2: who wrote it?\n"),
        (PRODUCT, "\nExpression: 14 * 23\nIt is 322.\n", "\nExpression: 6 * 5 = 30\n"),
        (PRODUCT, "\nExpression: 14 * 23 = 322", "\nExpression: 14 * 23 = 322\n"),
        (PRODUCT, "\nResult: 322\n", f"\n{PRODUCT}\n"),
        (PRODUCT, "It is 322.", "Human: and 6 * 5?\n"),
        (PRODUCT, "322", "<|im_end|>"),
        (PRODUCT, "322\n", "\nYou are a number crunching machine. Go on.\n"),
        (PRODUCT, "322", "\nSequence: " + "11, " * 30),
        (MOD, "\n7\n", "\nExpression: (7 + 2) mod 10\n"),
        (COUNT, "\nCount: 3\n", "\nCharacter: b\nString: abba\n"),
        ("Word: fig", "\n3", "\nWord: banana\n"),
    ],
)
def test_a_reply_ends_at_the_problem_that_follows_its_answer(question, answer, invented):
    assert before_invented_problem(answer + invented, question) == answer


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        (PRODUCT, "\n\nExpression: 14 * 23\n\nAnswer: 322\n"),
        (PRODUCT, "\nExpression: 14 * 23\nQuestion: What is 14 times 23?\n322\n"),
        (PRODUCT, "We multiply 14 by 23.\nQuestion: What is 14 times 23?\n322\n"),
        (PRODUCT, "Step 1: split it.\nExpression: 14 * 20 + 14 * 3\n322\n"),
        (PRODUCT, "14 * 20 = 280\nExpression: 280 + 42\n322\n"),
        (PRODUCT, "14 * 20 = 280\nExpression: 42 + 2"),
        (PRODUCT, "\n[INST] 14 * 23 [/INST] 322\n"),
        (MOD, "\nExpression: (42 + 5) mod 10\nExpression: 47 mod 10\n7\n"),
        (COUNT, f"\n{COUNT}\nCharacter: a, count 0\nCharacter: k, count 1\n"),
    ],
)
def test_restating_and_working_end_nothing(question, reply):
    assert before_invented_problem(reply, question) == reply


def as_served(reply, question):
    """What a server leaves of a reply."""
    stops = stop_sequences(question)
    assert len(stops) <= 4
    return reply[: min((reply.find(stop) for stop in stops if stop in reply), default=None)]


@pytest.mark.parametrize("question", [PRODUCT, COUNT, "What is 2 + 2?"])
@pytest.mark.parametrize("opening", ["", "Given ", "Question: "])
def test_stop_sequences_spare_a_reply_that_opens_with_the_question(question, opening):
    reply = f"{opening}{question}\nAnswer: 4"
    assert as_served(reply, question) == reply


@pytest.mark.parametrize("question", [PRODUCT, COUNT])
@pytest.mark.parametrize(
    "gap", ["\n", "\n\n", ".\n", "\n\nYou are a number crunching machine. Go!\n"]
)
def test_stop_sequences_end_a_reply_at_the_next_problem(question, gap):
    assert as_served(f"It is 4{gap}{question}\nIt is 5", question).strip(".\n") == "It is 4"
