import ast
import hashlib
import operator
import re
from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgate.tasks.catalogue import PROFILES, TASKS
from symgate.tasks.dice import Dice, seeded_dice
from symgate.tasks.posed import fingerprint
from symgate.tasks.task import PromptStyle, problems, system_prompt

quick = settings(derandomize=True, database=None, deadline=None, max_examples=40)
seeds = st.integers(-(2**70), 2**70)
each_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def recomputed(question):
    """From the text alone, by Python's parser and exact fractions."""
    label, text = question.split(": ", 1)
    if label == "Sequence":
        return sum(ast.literal_eval(text))
    if label == "Character":
        letter, string = text.split("\nString: ")
        return len(re.findall(letter, string))

    def value(node):
        if isinstance(node, ast.Constant):
            return Fraction(text[node.col_offset : node.end_col_offset])
        return OPERATORS[type(node.op)](value(node.left), value(node.right))

    result = value(ast.parse(text.removesuffix(" mod 10"), mode="eval").body)
    return result % 10 if text.endswith(" mod 10") else result


@each_task
@quick
@given(seed=seeds, level=st.integers(4, 60))
def test_answers_are_right_and_exact(task, seed, level):
    for problem in problems(task, level, seed, 3):
        assert isinstance(problem.answer, int | Decimal)
        assert Fraction(problem.answer) == recomputed(problem.question)


@each_task
def test_answers_are_right_at_the_ends_of_the_range_and_in_every_profile(task):
    levels = {level for profile in PROFILES.values() for level in profile.levels(task)}
    assert task.min_level <= min(levels) < max(levels) <= task.max_level
    for level in {task.min_level, task.max_level, *levels}:
        with localcontext(prec=3):
            (problem,) = problems(task, level, 0, 1)
        assert Fraction(problem.answer) == recomputed(problem.question)


@each_task
@quick
@given(seed=seeds, level=st.integers(4, 30))
def test_an_equivalent_form_has_the_same_answer(task, seed, level):
    (problem,) = problems(task, level, seed, 1)
    other = task.equivalent(seeded_dice(seed), problem.question)
    assert recomputed(other) == Fraction(problem.answer)
    assert Counter(other) == Counter(problem.question)


@quick
@given(seed=seeds, level=st.integers(4, 40))
def test_a_level_means_what_the_docs_say(seed, level):
    def question(name):
        return problems(TASKS[name], level, seed, 1)[0].question

    assert re.fullmatch(
        rf"Sequence: ([1-9]\d, ){{{level - 1}}}[1-9]\d", question("sum_of_sequence")
    )
    assert re.fullmatch(
        rf"Character: [a-zA-Z]\nString: [a-zA-Z]{{{level}}}", question("symbolic_counting")
    )
    left, right = re.fullmatch(
        r"Expression: ([1-9]\d*) \* ([1-9]\d*)", question("multiplication")
    ).groups()
    assert (len(left), len(right)) == ((level + 1) // 2, level // 2)
    number = rf"\d\.\d{{{level - 1}}}[1-9]"
    assert re.fullmatch(
        rf"Expression: {number} (\* {number} [+-]|[+-] {number} \*) {number}",
        question("decimal_arithmetic"),
    )
    brackets = re.fullmatch(r"Expression: (\(.*\)) mod 10", question("modular_arithmetic"))[1]
    assert [len(operand) for operand in re.findall(r"\d+", brackets)] == [1] * level


@each_task
def test_more_samples_only_add_to_the_end(task):
    level = task.levels[1]
    many = problems(task, level, 7, 60)
    assert problems(task, level, 7, 9) == many[:9]
    assert fingerprint(many).startswith(fingerprint(many[:9]))
    assert len({problem.question for problem in many}) == 60


@each_task
def test_neighbouring_seeds_share_no_problem(task):
    first, second = (set(problems(task, task.levels[3], seed, 100)) for seed in (0, 1))
    assert not first & second


def test_a_small_case_asks_each_problem_once():
    asked = [problem.question for problem in problems(TASKS["multiplication"], 2, 0, 100)]
    assert sorted(asked) == [f"Expression: {a} * {b}" for a in range(1, 10) for b in range(1, 10)]


@pytest.mark.parametrize(
    ("name", "samples", "most"),
    [
        ("modular_arithmetic", 100, 0.12),
        ("modular_arithmetic", 20, 0.15),
        ("symbolic_counting", 100, 0.25),
        ("symbolic_counting", 10, 0.3),
    ],
)
@quick
@given(seed=seeds, level=st.integers(4, 12))
def test_a_constant_answer_does_not_pay(name, samples, most, seed, level):
    answers = Counter(problem.answer for problem in problems(TASKS[name], level, seed, samples))
    assert answers.total() == samples
    assert max(answers.values()) / samples <= most


def test_balancing_the_answers_leaves_no_problem_of_a_small_case_out():
    assert len(problems(TASKS["modular_arithmetic"], 2, 0, 1000)) == 100 + 100 + 81


GOLDEN = {
    "sum_of_sequence": ("Sequence: 69, 35, 93, 60, 30", "ZtkheL0Z", "3b56a19774c99768"),
    "modular_arithmetic": ("Expression: ((0 + 9) * 7) mod 10", "RMeRjN13", "cabb1b4d3af51c2b"),
    "decimal_arithmetic": ("Expression: 7.3 - 7.9 * 9.3", "QYtvC2H9", "ea34ca838b04f8f6"),
    "multiplication": ("Expression: 8 * 9", "V9CpTa3B", "9532ead8d4fb3646"),
    "symbolic_counting": ("Character: H\nString: bPHHH", "Mqh13oMv", "6b603e152a4bd8cb"),
}


@each_task
def test_the_problems_never_change(task):
    """Every stored baseline rests on these. A change needs a new task name."""
    every = [problem for level in task.levels for problem in problems(task, level, 0, 100)]
    digest = hashlib.sha256(repr(every).encode()).hexdigest()[:16]
    assert (every[0].question, fingerprint(every[:4]), digest) == GOLDEN[task.name]


@each_task
def test_prompt_styles_differ_only_in_their_last_sentence(task):
    paper, direct = (system_prompt(task, style) for style in PromptStyle)
    start = paper.removesuffix("Let's think step by step.")
    assert start != paper
    assert direct.startswith(start)
    assert "step by step" not in direct
    assert "last line" in direct


@quick
@given(seed=seeds, low=st.integers(-(10**30), 10**30), span=st.integers(0, 10**40))
def test_dice_stay_in_range(seed, low, span):
    assert low <= seeded_dice(seed).integer(low, low + span) <= low + span


def test_an_empty_range_is_refused():
    with pytest.raises(ValueError, match="empty"):
        Dice(min).integer(2, 1)
