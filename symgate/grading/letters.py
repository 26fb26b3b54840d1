"""Find the sequence of letters that a reply gives as its answer, however they are separated."""

import re
from collections.abc import Iterator

from symgate.grading._visible import visible
from symgate.grading.outcome import Grade, Outcome

_WORD = re.compile(r"[a-z]++(?:['\u2019][a-z]{1,2}\b(?!'))?|(?<!\d):")
_NO_SYMBOL = re.compile(
    r"\\[a-z]+|\b(?:and|then)\b|(?m:^\W{0,9}[A-Za-z]{2,20} \d++[:.)])"
    r"|\b(?:i\.e|e\.g)\.|\b[AI] (?=[a-z]{2})|(?<=[.!\n])\s{0,9}[ai] (?=[a-z]{2})"
)
"""This matches what may stand between two letters, and words of one letter."""
_SHORTEST_GROUP = 4


def grade_letters(text: str, given: str, answer: str) -> Grade:
    """The last run of letters counts, unless it is short, or only repeats those that were given."""
    given, answer = given.replace(" ", ""), answer.replace(" ", "")
    lines = _NO_SYMBOL.sub(" ", visible(text)).lower().splitlines()
    # Groups of two or three letters look like words, so they count only if they are just right.
    for number, line in enumerate(lines):
        if "".join(filter(str.isalpha, line.rpartition(":")[2])) == answer:
            lines[number] = ": " + " ".join(answer)
    runs = [run for run in _runs("\n".join(lines), given) if 2 * len(run) > len(given)]
    if not runs:
        return Grade(Outcome.NO_ANSWER)
    new = (run.removeprefix(given).removesuffix(given) for run in reversed(runs))
    stated = next(filter(None, new), given)
    if 2 * len(stated) > 3 * len(given):  # It is said twice, or said and then corrected.
        stated = stated[-len(given) :]
    correct = answer in (stated, runs[-1])
    return Grade(Outcome.CORRECT if correct else Outcome.WRONG, " ".join(stated))


def _runs(text: str, given: str) -> Iterator[str]:
    run: list[str] = []
    for word in _WORD.findall(text):
        in_groups = len(word) >= _SHORTEST_GROUP or (run and len(run[-1]) > 1)
        is_group = in_groups and word[::-1] in given
        all_in_one = abs(len(word) - len(given)) <= len(given) // 5 and set(word) <= set(given)
        if (len(word) == 1 and word != ":") or is_group or all_in_one:
            run.append(word)
        elif run:
            yield "".join(run)
            run = []
    yield "".join(run)
