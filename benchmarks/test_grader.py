"""The grader's cost: on a usual reply, and on 1 MB of each shape that could slow a pattern."""

import time
import timeit

import pytest

from symgate.grading.extract import extract_answer
from symgate.grading.graders import grade_with

QUESTION = "Character: k\nString: " + "aKkb" * 12_500 + "\nmod 10"

SHAPES = {
    "digits": "9",
    "spaces": " ",
    "newlines": "\n",
    "letters": "a",
    "grouped": ",123",
    "sum": "12 + ",
    "equations": "1=",
    "numbers": "7 ",
    "sentences": "a 7. ",
    "lines": "a7\n",
    "asides": "Note 7\n",
    "brackets": "(",
    "remarks": "1 (ab ",
    "stars": "* ",
    "underscores": "_",
    "backslashes": "\\",
    "boxes": "\\boxed{",
    "fractions": "\\frac{1}{",
    "marks": "answer: ",
    "tags": "<answer>",
    "hashes": "#",
    "reasoning": "<think></think>",
    "programs": "```c\n",
    "words": "is one ",
    "list": "1.5, ",
    "hedges": "1 or 2 ",
    "checks": "check 1=1\n",
    "problems": "\nQ: 1 + 1",
    "own_labels": "\nCharacter: 1\nString: 2",
    "speakers": "1.User: 2 ",
    "questions": "Answer: 1\n\n2 3?\n",
    "markers": "<|channel|><a_",
    "denials": "not to be ",
    "doubts": "i doubt ",
    "mixed": "1 1/2 ½",
    "superscripts": "²",
    "confidence": "\nConfidence:\n1",
    "foreign": "和是12个。",
    "ligatures": "\ufdfa",
    "combining": "\u0316\u0301",
}

WORKING = "".join(
    f"{step}. Add {step + 10}: {step * 50} + 37 = {step * 50 + 37}\n" for step in range(75)
)
ENDINGS = {
    "boxed": "\\[\n\\boxed{3737}\n\\]",
    "bare": "3737",
    "prose": "Therefore, the sum of the sequence is **3,737**.",
    "equation": "",
}


def reply_of(shape, size):
    unit = SHAPES[shape]
    return f"So 1 {unit * (size // len(unit))} = x"


def cpu_seconds(reply):
    timer = timeit.Timer(lambda: extract_answer(reply, QUESTION), timer=time.process_time)
    return min(timer.repeat(repeat=3, number=1))


@pytest.mark.parametrize("ending", ENDINGS)
def test_usual_reply(benchmark, ending):
    benchmark.group = "grader, 2 KB"
    assert benchmark(extract_answer, WORKING + ENDINGS[ending], "Sequence: 41, 17, 93") == 3737


@pytest.mark.parametrize("shape", SHAPES)
def test_megabyte(benchmark, shape):
    benchmark.group = "grader, 1 MB"
    reply = reply_of(shape, 1_000_000)
    benchmark.pedantic(extract_answer, (reply, QUESTION), rounds=2)
    ratio = cpu_seconds(reply) / cpu_seconds(reply_of(shape, 100_000))
    benchmark.extra_info["against_100_kb"] = ratio
    # Linear time gives 10, and quadratic time 100.
    assert ratio < 30


CHOICE = "Which?\nA) tea\nB) 7"
# Text is compared in NFC, which Python finds in quadratic time for a run of combining marks.
OTHER_SHAPES = {shape: unit for shape, unit in SHAPES.items() if shape != "combining"} | {
    "options": "A) tea\nB) 7\n",
    "rivals": "B, A or ",
    "corrections": "Answer: B. Wait, ",
    "fences": '```json\n"',
    "inline_fences": "```a",
}


@pytest.mark.parametrize("shape", OTHER_SHAPES)
@pytest.mark.parametrize("grader", ["choice", "contains", "json"])
def test_the_other_graders_are_linear(grader, shape):
    def seconds(size):
        reply = OTHER_SHAPES[shape] * (size // len(OTHER_SHAPES[shape]))
        timer = timeit.Timer(
            lambda: grade_with(grader, reply, CHOICE, ["1"]), timer=time.process_time
        )
        return min(timer.repeat(repeat=3, number=1))

    assert seconds(20_000) < 30 * max(seconds(2_000), 0.001)
