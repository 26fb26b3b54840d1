"""The four tasks that `nightly` adds: their problems, graders and machines."""

import json
from collections import Counter

import pytest

from model_fixtures import Reply, ToolCall
from symgate.machines.automaton import Automaton
from symgate.tasks.catalogue import SERVING_TASKS
from symgate.tasks.posed import fingerprint, pose
from symgate.tasks.task import Problem, PromptStyle, problems, prompt_for

TABLE, REVERSE, JSON, TOOL = SERVING_TASKS.values()
each_task = pytest.mark.parametrize("task", SERVING_TASKS.values(), ids=list(SERVING_TASKS))


def outcome(task, question, answer, reply):
    reply = Reply(reply) if isinstance(reply, str) else reply
    return pose(task, Problem(question, answer), PromptStyle.PAPER).grade(reply).outcome


def test_the_problems_never_change():
    found = [fingerprint(problems(task, task.levels[0], 0, 4)) for task in SERVING_TASKS.values()]
    assert found == ["oVuy3yE4", "2zPvZ1V0", "52Mj4U51", "zfVk4iaW"]


@pytest.mark.parametrize("rows", [100, 1000])
def test_the_wanted_row_lies_as_often_in_each_tenth_of_the_table(rows):
    depths = []
    for problem in problems(TABLE, rows, 3, 30):
        title, *lines, key = problem.question.splitlines()
        table = dict(line.split(" = ") for line in lines)
        assert (title, len(table), int(table[key[5:]])) == ("Table:", rows, problem.answer)
        depths.append(list(table).index(key[5:]) * 10 // rows)
    assert Counter(depths) == dict.fromkeys(range(10), 3)


@pytest.mark.parametrize("style", PromptStyle)
def test_only_the_schema_names_its_fields(style):
    prompt = prompt_for(JSON, "Sequence: 41, 17, 93", style)
    assert list(prompt.schema["properties"]) == ["first", "last", "terms"]
    assert not any(word in prompt.joined.lower() for word in ("first", "last", "terms", "json"))


@each_task
def test_the_automaton_solves_them_until_it_slips(task):
    def right(machine):
        asked = problems(task, task.levels[1], 0, 8)
        replies = (machine.ask(prompt_for(task, p.question, PromptStyle.PAPER)) for p in asked)
        return sum(
            pose(task, problem, PromptStyle.PAPER).grade(reply).outcome == "correct"
            for problem, reply in zip(asked, replies, strict=True)
        )

    assert (right(Automaton()), right(Automaton(trace=True)), right(Automaton(0.2))) == (8, 8, 0)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("48213", "correct"),
        ("qzkfe = 48213", "correct"),
        ("The number for `qzkfe` is **48,213**.", "correct"),
        ("<think>wmbta = 90317</think>The value for the key qzkfe is 48213.", "correct"),
        ("It has the value 48213. It is 1 of 100 rows.", "correct"),
        ("482", "wrong"),
        ("90317", "wrong"),
        ("That key is not in the table.", "no_answer"),
    ],
)
def test_a_table_is_read(reply, expected):
    question = "Table:\nqzkfe = 48213\nwmbta = 90317\nKey: qzkfe"
    assert outcome(TABLE, question, 48213, reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("w d c x i b s t a k", "correct"),
        ("wdcxibstak", "correct"),
        ("wdcxi bstak", "correct"),
        ("W, D, C, X, I, B, S, T, A, and K.", "correct"),
        ("['w', 'd', 'c', 'x', 'i', 'b', 's', 't', 'a', 'k']", "correct"),
        ("\n".join(f"{n}. {letter}" for n, letter in enumerate("wdcxibstak", 1)), "correct"),
        ("Here's a list: w-d-c-x-i-b-s-t-a-k\n\nI hope that's a help.", "correct"),
        ("k a t s b i x c d w\n\nw d c x i b s t a k", "correct"),
        (
            "Reversed: \\boxed{w\\,d\\,c\\,x\\,i\\,b\\,s\\,t\\,a\\,k}, from k a t s b i x c d w",
            "correct",
        ),
        ("wd cx ib st ak", "correct"),
        ("w d c x i b s t a k (wdcxibstak)", "correct"),
        ("A: w d c x i b s t a k (I reversed the order)", "correct"),
        ("It ends on the first, k: i.e. w d c x i b s t a k. Done", "correct"),
        ("\n".join(f"Position {n}: {letter}" for n, letter in enumerate("wdcxibstak")), "correct"),
        ("w d c x i b s t a k\n\n**w d c x i b s t k a**", "wrong"),
        ("w d c x i b s t k a", "wrong"),
        ("wdcxibstka", "wrong"),
        ("w d c x i b s t a", "wrong"),
        ("w d c x i b s t a k k", "wrong"),
        ("k a t s b i x c d w", "wrong"),
        ("First try: w d c x i b s t a k. Wait, it is w d c x b i s t a k", "wrong"),
        ("<think>w d c x i b s t a k</think>I am not able to.", "no_answer"),
    ],
)
def test_letters_are_read_however_they_are_separated(reply, expected):
    question, answer = "Symbols: k a t s b i x c d w", "w d c x i b s t a k"
    assert outcome(REVERSE, question, answer, reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('\n{"terms":[41,17.0],\n "last":17, "first":41} ', "correct"),
        ('<think>Hm.</think>{"first": 41, "last": 17, "terms": [41, 17]}', "correct"),
        ('{"first": 41, "last": 17, "terms": [41, 17], "sum": 58}', "wrong"),
        ('{"first": "41", "last": 17, "terms": [41, 17]}', "wrong"),
        ('{"first": 1e999}', "wrong"),
        ('```json\n{"first": 41, "last": 17, "terms": [41, 17]}\n```', "no_answer"),
        ("It starts with 41 and ends with 17.", "no_answer"),
        pytest.param("[" * 100_000, "no_answer", id="deep"),
    ],
)
def test_the_whole_reply_must_be_the_json(reply, expected):
    answer = json.dumps({"first": 41, "last": 17, "terms": [41, 17]})
    assert outcome(JSON, "", answer, reply) == expected


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("add_numbers", '{ "terms":[41,17] }')], "correct"),
        ([("add_numbers", '{"terms": [41, 17]}')] * 2, "wrong"),
        ([("multiply_numbers", '{"terms": [41, 17]}')], "wrong"),
        ([("add_numbers", '{"terms": "[41, 17]"}')], "wrong"),
        ([("add_numbers", '{"terms": [41, 17')], "wrong"),
        ([], "no_answer"),
    ],
)
def test_there_must_be_one_call_with_the_terms(calls, expected):
    text = '<tool_call>{"name": "add_numbers", "arguments": {"terms": [41, 17]}}</tool_call>'
    reply = Reply(text, tool_calls=tuple(ToolCall(*call) for call in calls))
    assert outcome(TOOL, "", 'add_numbers({"terms": [41, 17]})', reply) == expected
