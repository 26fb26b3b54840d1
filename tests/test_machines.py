"""The machines, held against the generators' answers."""

import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_fixtures.messages import Prompt
from symgate import extract_answer
from symgate.machines.automaton import Automaton
from symgate.tasks.catalogue import PROFILES, TASKS
from symgate.tasks.dice import Dice, seeded_dice
from symgate.tasks.task import problems

EACH_TASK = pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def answer(question, machine=None):
    last = (machine or Automaton()).ask(Prompt(question)).text.splitlines()[-1]
    return Decimal(re.fullmatch(r"The answer is (-?\d+(?:\.\d+)?)\.", last)[1])


@EACH_TASK
@SEEDED
@given(data=st.data())
def test_a_machine_gives_the_generators_answer(task, data):
    dice = Dice(lambda low, high: data.draw(st.integers(low, high)))
    problem = task.generate(dice, data.draw(st.integers(task.min_level, 12)))
    assert answer(problem.question) == problem.answer
    assert answer(task.equivalent(dice, problem.question)) == problem.answer


@EACH_TASK
def test_it_is_right_at_every_profiles_levels_and_at_the_highest(task):
    levels = {level for profile in PROFILES.values() for level in profile.levels(task)}
    for level in {*levels, task.min_level, task.max_level}:
        (problem,) = problems(task, level, 0, 1)
        assert answer(problem.question) == problem.answer


@EACH_TASK
@pytest.mark.parametrize("trace", [False, True])
def test_the_grader_reads_its_replies(task, trace):
    for problem in problems(task, task.levels[2], 0, 20):
        reply = Automaton(trace=trace).ask(Prompt(problem.question))
        assert extract_answer(reply.text, problem.question) == problem.answer
        assert (reply.input_tokens, reply.output_tokens) == (None, None)


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        ("Sequence: 41, 17, 93", ["41 + 17 = 58", "58 + 93 = 151", "The answer is 151."]),
        (
            "Expression: ((3 - 8) * 7) mod 10",
            ["(3 - 8) mod 10 = 5", "(5 * 7) mod 10 = 5", "The answer is 5."],
        ),
        (
            "Expression: 123 * 45",
            ["0 + 123 * 5 = 615", "615 + 123 * 40 = 5535", "The answer is 5535."],
        ),
        (
            "Expression: 0.1 - 0.4 * 0.3",
            [
                "0 + 4 * 3 = 12",
                "12 + 4 * 0 = 12",
                "0.4 * 0.3 = 0.12",
                "0.1 - 0.12 = -0.02",
                "The answer is -0.02.",
            ],
        ),
        ("Character: k\nString: aKkbk", ["a K [k] b [k] -> 2", "The answer is 2."]),
    ],
)
def test_the_trace_shows_the_work(question, lines):
    assert Automaton(trace=True).ask(Prompt(question)).text.splitlines() == lines
    assert Automaton().ask(Prompt(question)).text == lines[-1]


@pytest.mark.parametrize(
    "question",
    [
        "",
        "What is 2 + 2?",
        "Sequence: 1, two",
        "Expression: 1 + 2 + 3",
        "Expression: (1 + 2 mod 10",
        "Expression: (1 + 2)) mod 10",
        "Expression: (12 + 2) mod 10",
        "Expression: (1 / 2) mod 10",
        "Character: ab\nString: abab",
        "\ud800",
    ],
)
def test_another_prompt_gets_no_number(question):
    assert extract_answer(Automaton(trace=True).ask(Prompt(question)).text) is None


@EACH_TASK
def test_slips_depend_on_the_seed_and_the_prompt_alone(task):
    questions = [problem.question for problem in problems(task, 10, 0, 30)]
    machine = Automaton(slip=0.05)
    first = [answer(question, machine) for question in questions]
    assert [answer(question, machine) for question in reversed(questions)] == first[::-1]
    assert [answer(question, Automaton(0.05, trace=True)) for question in questions] == first
    assert [answer(question, Automaton(0.05, seed=1)) for question in questions] != first


@pytest.mark.parametrize(
    ("name", "level", "steps"), [("multiplication", 8, 20), ("symbolic_counting", 20, 20)]
)
def test_each_step_errs_with_the_given_chance(name, level, steps):
    dice, machine = seeded_dice(name), Automaton(slip=0.01)
    asked = [TASKS[name].generate(dice, level) for _ in range(3000)]
    rate = sum(answer(problem.question, machine) == problem.answer for problem in asked) / 3000
    assert rate == pytest.approx(0.99**steps, abs=0.025)


@EACH_TASK
def test_a_machine_that_always_slips_still_states_a_number(task):
    asked = problems(task, 6, 0, 50)
    assert sum(answer(p.question, Automaton(slip=1)) == p.answer for p in asked) < 15


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("slip", value) for value in (-0.1, 1.5, float("nan"), "often", True)),
        *(("seed", value) for value in (0.5, "one")),
        ("trace", "yes"),
    ],
)
def test_a_bad_option_is_refused_with_a_good_one(option, value):
    with pytest.raises(ValueError, match=f"^{option}=.* Give .*{option}="):
        Automaton(**{option: value})
