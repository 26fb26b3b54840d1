"""The six graders that a data set or a task can name."""

import pytest

from symgate.grading.graders import GRADERS, grade_with

CAPITAL = "Which is the capital?\nA) York\nB) New York\nC) Paris\nD) 1.5"


def outcome(grader, reply, cell, question=""):
    rules = GRADERS[grader]
    accepted = [rules.checked(part.strip(), question) for part in rules.split(cell) if part.strip()]
    return grade_with(grader, reply, question, accepted).outcome


@pytest.mark.parametrize(
    ("grader", "reply", "cell", "expected"),
    [
        ("text", ' "Billing." \n', "billing", "correct"),
        ("text", "\u201cBILLING\u201d.", "Billing.", "correct"),
        ("text", "STRASSE", "Straße", "correct"),
        ("text", "cafe\u0301", "café", "correct"),
        ("text", "not billing", "billing", "wrong"),
        ("text", "billing!", "billing", "wrong"),
        ("text", "7", "007", "wrong"),
        ("text", "5", "5'", "wrong"),
        ("text", "invoice", "billing | invoice", "correct"),
        ("text", "a|b", r"a\|b", "correct"),
        ("text", "a", r"a\|b", "wrong"),
        ("text", " ", "billing", "no_answer"),
        ("number", "It comes to $1,234.50.", "1234.5", "correct"),
        ("number", "The answer is 3.5", "3,5", "correct"),
        ("number", "1234567", "1,234,567", "correct"),
        ("number", "1234.5", "1.234,50 €", "correct"),
        ("number", "The answer is 8", "7|8", "correct"),
        ("number", "The answer is 80", "7|8", "wrong"),
        ("number", "I cannot say.", "7", "no_answer"),
        ("contains", "We will REFUND\n it.", "refund it", "correct"),
        ("contains", "We will not.", "refund|", "wrong"),
        ("regex", "Order A-17 is late", r"\b[A-Z]-\d+\b", "correct"),
        ("regex", "cancel\n", "^(refund|cancel)$", "correct"),
        ("regex", "Cancel", "^(refund|cancel)$", "wrong"),
        ("json", '{"b": [1.0], "a": "\\u00e9"}', '{"a":"é","b":[1]}', "correct"),
        ("json", 'Here:\n```json\n{"a": 1}\n```', '{"a": 1}', "correct"),
        ("json", '{"a": "x|y"}', '{"a": 1} | {"a": "x|y"}', "correct"),
        ("json", '{"a": true}', '{"a": 1}', "wrong"),
        ("json", '{"a": "1"}', '{"a": 1}', "wrong"),
        ("json", "[2, 1]", "[1, 2]", "wrong"),
        ("json", "{'a': 1}", '{"a": 1}', "no_answer"),
    ],
)
def test_outcome(grader, reply, cell, expected):
    assert outcome(grader, reply, cell) == expected


def test_a_number_may_be_one_that_the_question_gives():
    question = "Invoice 4471 is for 120 euros, due in 30 days. What is its total?"
    assert outcome("number", "The invoice is for 120 euros.", "120", question) == "correct"


@pytest.mark.parametrize("cell", ["B", "b", "New York", "B) New York", "C|B"])
@pytest.mark.parametrize(
    "reply",
    [
        *(
            "B",
            "b.",
            "(B)",
            "**B**",
            "B) New York",
            "new york",
            "Option B",
            "B. It is the largest.",
        ),
        *("The answer is B.", "Answer: **(b)**", r"\boxed{B}", '{"answer": "B"}', "I'd pick B."),
        *("It is New York.", "A city such as New York.", "It is not York, but New York."),
        "A is too small and D is a number, so the answer is B, I think.",
        "A) York is wrong.\nB) New York is right.\nC) Paris is wrong.\n\nSo it is B.",
        "The answer is A.\nWait, no. The correct answer is B.",
    ],
)
def test_choice_reads_a_letter_or_the_text(reply, cell):
    assert outcome("choice", reply, cell, CAPITAL) == "correct"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("York", "wrong"),
        ("The answer is A, not B.", "wrong"),
        ("A or B", "no_answer"),
        ("The answer is B or C.", "no_answer"),
        ("New York or Paris", "no_answer"),
        ("It is not B.", "no_answer"),
        ("A difficult question. I cannot say.", "no_answer"),
        ("About 11.5", "no_answer"),
        (CAPITAL, "no_answer"),
    ],
)
def test_choice_takes_no_hedge_or_denial(reply, expected):
    assert outcome("choice", reply, "B", CAPITAL) == expected


@pytest.mark.parametrize(
    "options", ["(a) tea (b) coffee", "\nA. tea\nB. coffee", "A: tea, B: coffee"]
)
def test_options_are_found_in_the_usual_forms(options):
    assert outcome("choice", "Coffee", "B", f"Which is darker? {options}") == "correct"


@pytest.mark.parametrize("grader", GRADERS)
def test_every_grader_sets_reasoning_aside(grader):
    question = "A) 7\nB) 8"
    assert outcome(grader, "<think>The answer is 8</think>\n7", "7", question) == "correct"
    assert outcome(grader, "<think>The answer is 7</think>\n8", "7", question) == "wrong"
