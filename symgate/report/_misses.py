"""The problems behind a drop: which to show, and where each answer first goes wrong."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest

from symgate.gate.problem_sets import ProblemSet, members
from symgate.gate.verdict import Status, blamed
from symgate.grading.outcome import Outcome
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.tasks.task import Case
from symgate.text import one_line

_WINDOW = 26
"""So many digits fit a phone's width."""


@dataclass(frozen=True)
class Marked:
    """This is a number, split at the first wrong digit."""

    before: str
    digit: str
    after: str


def blamed_outcomes(run: StoredRun, cases: list[Result]) -> Counter[Outcome]:
    return run.assessment.observations.tally(
        {test.scope.case: blamed_in(run, test) for test in cases}
    )


def blamed_in(run: StoredRun, test: Result) -> ProblemSet:
    """The stored summary has the last word on the cause."""
    verdict = run.assessment.verdicts.get(test.scope)
    if verdict is None or (run.plan.baseline and test.lost is None and test.cause is None):
        return 0  # The baseline has none of its rows, so it lost none.
    return blamed(verdict.test, test.cause, verdict.observations).get(test.scope.case, 0)


def examples(run: StoredRun, most: int) -> list[AskedProblem]:
    """Take them in turn from the failed cases and then the rest, so that each gets a place."""
    cases = sorted(run.summary.cases, key=lambda test: -test.shortfall)
    chosen: list[tuple[Case, int]] = []
    for failed in (True, False):
        queues = [
            [(test.scope.case, number) for number in islice(members(blamed_in(run, test)), most)]
            for test in cases
            if (test.status is Status.FAILED) == failed
        ]
        chosen += (entry for turn in zip_longest(*queues) for entry in turn if entry)
    return [row for case, number in chosen[:most] for row in run.store.rows(case, [number])]


def problem_name(row: AskedProblem) -> str:
    return one_line(row.row, 60) if row.row else f"Problem {row.number}"


def is_number(answer: str) -> bool:
    return re.fullmatch(r"-?[0-9.]+", answer) is not None


def first_wrong_digit(expected: str, stated: str) -> tuple[Marked, Marked]:
    """Numbers are aligned on the decimal point, so that a column is one place value."""
    parts = [number.partition(".") for number in (expected, stated)]
    left = max(len(whole) for whole, _, _ in parts)
    places = max(len(fraction) for _, _, fraction in parts)
    right, wrong = (
        whole.rjust(left) + (f".{fraction.ljust(places, '0')}" if places else "")
        for whole, _, fraction in parts
    )
    if not is_number(expected):
        width = max(len(expected), len(stated))
        right, wrong = (" ".join(text.splitlines()).ljust(width) for text in (expected, stated))
    at = next((i for i, (a, b) in enumerate(zip(right, wrong, strict=True)) if a != b), 0)
    start = max(0, min(at - _WINDOW // 2, len(right) - _WINDOW))
    end = start + _WINDOW

    def split(text: str) -> Marked:
        before, after = "…" if start else "", "…" if end < len(text) else ""
        return Marked(before + text[start:at], text[at], text[at + 1 : end] + after)

    return split(right), split(wrong)
