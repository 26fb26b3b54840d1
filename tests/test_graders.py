"""The six graders that a data set or a task can name."""

import json
from decimal import Decimal

import pytest

from model_fixtures import Prompt, Reply, Stop
from model_fixtures.errors import SetupError
from symgate.datasets.recipe import RowRecipe
from symgate.datasets.records import Source
from symgate.datasets.rows import read_dataset
from symgate.datasets.template import Template
from symgate.grading import _text
from symgate.grading.graders import GRADERS, grade_with
from symgate.tasks.item import Item
from symgate.tasks.posed import PosedProblem
from tests.pasting import paste
from tests.test_dataset_files import read, saved
from tests.tickets import FLAGS, SETTINGS, write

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
        ("text", "**refund**", "refund", "correct"),
        ("text", "***Refund.***", "refund", "correct"),
        ("text", '**"Refund"**.', "refund", "correct"),
        ("text", "_`refund`_", "refund", "correct"),
        ("text", "**__init__**", "__init__", "correct"),
        ("text", "init", "__init__", "wrong"),
        ("text", "*p", "p", "wrong"),
        ("text", "**refund** or **cancel**", "refund", "wrong"),
        ("text", "e\u2011mail\u2009me", "e-mail me", "correct"),
        ("text", "it's 1-2", "it\u2019s 1\u20132", "correct"),
        ("text", "refund[EOS]cancel", "refund", "correct"),
        ("number", "It comes to $1,234.50.", "1234.5", "correct"),
        ("number", "The answer is 3.5", "3,5", "correct"),
        ("number", "1234567", "1,234,567", "correct"),
        ("number", "1234.5", "1.234,50 €", "correct"),
        ("number", "The answer is 8", "7|8", "correct"),
        ("number", "The answer is 80", "7|8", "wrong"),
        ("number", "I cannot say.", "7", "no_answer"),
        ("contains", "We will REFUND\n it.", "refund it", "correct"),
        ("contains", "We will not.", "refund|", "wrong"),
        ("contains", "I cannot know.", "no", "wrong"),
        ("contains", "I cannot, so no.", "no", "correct"),
        ("contains", "You can\u2019t.", "can", "wrong"),
        ("contains", "It is Anna's.", "anna", "correct"),
        ("contains", "1420, 42.5, 3.42 or 42,000", "42", "wrong"),
        ("contains", "It is $42.", "42", "correct"),
        ("contains", "non-spam, spam-free or spam_filter", "spam", "wrong"),
        ("contains", "\u22125, -$5, .5, 1/5, 5-6 or 5:30", "5", "wrong"),
        ("contains", "It is \u22125.", "-5", "correct"),
        ("contains", "It is 3-5.", "-5", "wrong"),
        ("contains", "Label:\n- spam\u2014clearly", "spam", "correct"),
        ("contains", "Use C++17.", "C++", "correct"),
        ("contains", "We will **refund** it.", "refund it", "correct"),
        ("contains", "A _refund_ is due.", "refund", "correct"),
        ("contains", "Use a*b.", "a*b", "correct"),
        ("contains", "Привет", "вет", "wrong"),
        ("contains", "भारतीय", "भारत", "wrong"),
        ("contains", "我们会退款给您", "退款", "correct"),
        ("contains", "答案是42个", "42", "correct"),
        ("contains", "コーヒーメーカーです", "メーカー", "correct"),
        ("contains", "환불을 해 드립니다", "환불", "correct"),
        ("contains", "เราจะคืนเงินให้", "คืนเงิน", "correct"),
        ("regex", "Order A-17 is late", r"\b[A-Z]-\d+\b", "correct"),
        ("regex", "cancel\n", "^(refund|cancel)$", "correct"),
        ("regex", "Cancel", "^(refund|cancel)$", "wrong"),
        ("json", '{"b": [1.0], "a": "\\u00e9"}', '{"a":"é","b":[1]}', "correct"),
        ("json", 'Here:\n```json\n{"a": 1}\n```', '{"a": 1}', "correct"),
        ("json", '{"a": "x|y"}', '{"a": 1} | {"a": "x|y"}', "correct"),
        ("json", '```json\n{"a": 1}\n```\nThen:\n```sh\njq .a\n```', '{"a": 1}', "correct"),
        ("json", '```json\n["```py\\nx\\n```"]\n```', '["```py\\nx\\n```"]', "correct"),
        ("json", 'Use ```{"a": 1}``` here.', '{"a": 1}', "correct"),
        ("json", '```json\r\n{"a": 1}```', '{"a": 1}', "correct"),
        ("json", '```json\n{"a": 1}``` is all.', '{"a": 1}', "correct"),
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


@pytest.mark.parametrize(
    ("question", "reply", "cell", "expected"),
    [
        ("", "3,5", "3.5", "correct"),
        ("", "3,5", "35|3|5", "wrong"),
        ("", "Das macht **1.234,50 €**.", "1234,5", "correct"),
        ("", "Cela fait 1\u202f234,50 €.", "1234.5", "correct"),
        ("", r"\boxed{-3{,}14159}", "-3,14159", "correct"),
        ("", "0,125", "0.125", "correct"),
        ("", "1,234", "1.234", "wrong"),
        ("", "1,234", "1234", "correct"),
        ("", "1.234", "1234", "wrong"),
        ("", "1,2,5", "1.2|2.5", "no_answer"),
        ("", "(3,5)", "3.5", "no_answer"),
        ("", "0,617 * 2 = 1,234", "1.234", "correct"),
        ("Was ist 0,617 mal 2?", "1,234", "1.234", "correct"),
        ("Was ist 0,617 mal 2?", "1.234", "1.234", "correct"),
        ("Was ist 0,617 mal 2?", "1,234", "1234", "wrong"),
        ("Was ist 308,5 mal 4?", "Es sind 1.234 Euro.", "1234", "correct"),
        ("Was ist 308,5 mal 4?", "308.5 * 4 = 1,234", "1234", "correct"),
        ("How far is (0,0) from (0,1234)?", "1,234", "1234", "correct"),
        ("Was kosten 2 kg zu 1,75 €?", "3,50 € bei 1,75 € pro kg.", "3,5", "correct"),
    ],
)
def test_a_decimal_comma_is_read(question, reply, cell, expected):
    assert outcome("number", reply, cell, question) == expected


@pytest.mark.parametrize("template", [None, Template("{{ answer }}", "answer_template")])
@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (("1.250", "12,5"), r"row 2: .* two ways.* Write 1250 or 1,2500\."),
        (("0,125", "7 | -1.250 €"), r"row 3: .* two ways.* Write -1250 € or -1,2500 €\."),
    ],
)
def test_a_point_is_ambiguous_in_a_set_with_decimal_commas(tmp_path, template, cells, words):
    file = saved(tmp_path, "question;answer\na;{}\nb;{}\n".format(*cells))
    recipe = RowRecipe(grader="number", answer_template=template)
    with pytest.raises(SetupError, match=words):
        read_dataset("ours", Source(file, {}, None), recipe, 0)


@pytest.mark.parametrize(
    "answers",
    [
        *(["1.250", "12.5"], ["1.250", "1,234,567"], ["1.250", "1,234.5"]),
        *(["0.250", "12,5"], ["1,2500", "12,5"], [1.255, "12,5"]),
    ],
)
def test_a_point_is_decimal_where_there_is_no_doubt(tmp_path, answers):
    rows = (json.dumps({"question": f"{answer}?", "answer": answer}) for answer in answers)
    assert len(read(saved(tmp_path, "\n".join(rows), "ours.jsonl"), "number").groups["all"]) == 2


def test_a_generated_problem_takes_no_decimal_comma():
    assert grade_with("number", "3,5", "7 / 2", [Decimal("3.5")]).outcome == "no_answer"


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
        *(
            "答案是B",
            "答案\uff1a\uff22",
            "答案是B\uff0c因为C在法国。",
            "正解はBです。",
            "정답은 B입니다.",
        ),
        "Option A is incorrect. Option B is correct.",
        "B is correct; C is in France.",
        "A, C and D are all wrong, which leaves B.",
        "The answer is New York (B), as Paris (C) is in France.",
        "The answer is New York, since Paris is in France.",
        "New York, because Paris is in France.",
        "New York is larger than Paris.",
        "**B) New York**\n\nA) York is small.\nB) New York is large.\nC) Paris is in France.",
        "**New York**\n\nThe others:\n- **A) York** is small.\n- **C) Paris** is in France.",
        "A) York\n**B) New York**\nC) Paris",
        "Take each answer:\nA) York: a town.\nB) New York: correct.\nC) Paris: in France.",
        "A) York is small.\nB) New York is large.\nC) Paris is in France.\n\nB",
        "York is small. Paris is in France. Therefore, it must be New York.",
        "## Answer\nB\n\n## Why\nC is in France.",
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
        ("B is incorrect", "no_answer"),
        ("New York is wrong", "no_answer"),
        ("B) New York is clearly wrong.", "no_answer"),
        ("New York (B) isn't the capital.", "no_answer"),
        ("B: incorrect.", "no_answer"),
        ("答案不是B", "no_answer"),
        ("A or B is correct.", "no_answer"),
        ("B is incorrect. C is correct.", "wrong"),
        ("It is Paris.\n\nNew York is in America.", "no_answer"),
        ("A) York is small.\nB) New York is large.", "no_answer"),
        ("**A) York**\n\nB) New York is large.\nC) Paris is in France.", "wrong"),
    ],
)
def test_choice_takes_no_hedge_or_denial(reply, expected):
    assert outcome("choice", reply, "B", CAPITAL) == expected


@pytest.mark.parametrize(
    "options",
    [
        *("(a) tea (b) coffee", "\nA. tea\nB. coffee", "A: tea, B: coffee", "A = tea, B = coffee"),
        *("\n**A.** tea\n**B.** coffee", "\nA.tea\nB.coffee", "\n| A | tea |\n| B | coffee |"),
        *("\uff21\uff0e tea \uff22\uff0e coffee", "A、tea B、coffee"),
        "(A) tea (B) coffee\nReply with (A) or (B).",
    ],
)
def test_options_are_found_in_the_usual_forms(options):
    assert outcome("choice", "Coffee", "B", f"Which is darker? {options}") == "correct"


@pytest.mark.parametrize("form", ["{}", "**{}**.", "The answer is {}.", "It must be {} here."])
@pytest.mark.parametrize("texts", [("AA", "Aa", "aa"), ("Mb", "MB", "GB")])
def test_options_may_differ_only_by_case(texts, form):
    question = "Which?\nA) {}\nB) {}\nC) {}".format(*texts)
    for letter, cell in zip("ABC", texts, strict=True):
        for said in texts:
            found = {outcome("choice", form.format(said), c, question) for c in (letter, cell)}
            assert found == {"correct" if said == cell else "wrong"}


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Which statement is false?\nA) Ice is cold\nB) Ice is hot", "B is incorrect."),
        ("Which is NOT a fish?\nA) Cod\nB) Whale", "The whale is not a fish."),
        ("What is 2 + 2?\nA) 1\nB) 4\nC) 2", "1. Take both.\n2. Add them to get 4."),
        ("Which is it?\nA) 5\nB) '5'", "'5'"),
    ],
)
def test_choice_reads_a_reply_in_the_light_of_its_question(question, reply):
    assert outcome("choice", reply, "B", question) == "correct"


@pytest.mark.parametrize(
    "system", ["", "Answer with A, B, C or D.", "Reply with (A), (B), (C) or (D)."]
)
def test_a_letter_with_no_options_is_refused(system):
    with pytest.raises(ValueError, match=r"sees no other column\. Add them to the question"):
        GRADERS["choice"].checked("B", f"{system}\nWhich is the capital?")


@pytest.mark.parametrize("where", [{"system": CAPITAL}, {"history": (("user", CAPITAL),)}])
def test_options_may_stand_before_the_question(where):
    row = PosedProblem(Item("", ""), Prompt("Well?", **where), "B", ["B"], "choice")
    found = row.grade(Reply("New York", Stop.DONE))
    assert found[:2] == ("correct", "B) New York")


def test_a_pattern_that_backtracks_without_end_is_an_error(project, server, monkeypatch):
    monkeypatch.setattr(_text, "_SEARCH_SECONDS", 0.05)
    settings = SETTINGS + 'grader = "regex"\n'
    write(project, [["T1", "", "Well?", "^(a|aa)+$"]], settings=settings)
    server.hook = lambda ask: "a" * 80 + "!"
    for flags in (FLAGS, ["--replay"]):
        ran = project.pytest(*flags)
        assert (ran.code, ran.summary["reason"]) == (75, "grader"), ran.output
        assert "`^(a|aa)+$` for T1 took too long" in ran.output
        assert sum(case["wrong"] + case["no_answer"] for case in ran.summary["cases"]) == 0
    write(project, [["T1", "", "Well?", "^a+!$"]], settings=settings)
    ran = paste(project, ran.output, "what is missing: ")
    assert (ran.code, len(server.log)) == (0, 1), ran.output


@pytest.mark.parametrize("grader", [name for name in GRADERS if name != "tool_call"])
def test_every_grader_sets_reasoning_aside(grader):
    question = "A) 7\nB) 8"
    assert outcome(grader, "<think>The answer is 8</think>\n7", "7", question) == "correct"
    assert outcome(grader, "<think>The answer is 7</think>\n8", "7", question) == "wrong"
