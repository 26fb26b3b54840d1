"""The problems behind a drop: which to show, and where each answer first goes wrong."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest

from symgate.gate._outcomes import first, members
from symgate.gate._verdict import Status
from symgate.grading._outcome import Outcome
from symgate.report._stored import StoredRun, shortfall
from symgate.runs._store import Row
from symgate.runs._summary import Cause, Result
from symgate.tasks._task import Case

_WINDOW = 26
"""Digits that fit a phone's width."""


@dataclass(frozen=True)
class Marked:
    """A number, split at the first wrong digit."""

    before: str
    digit: str
    after: str


def case_of(test: Result) -> Case:
    return Case(test.task or "", test.level or 0)


def lost(run: StoredRun, case: Case) -> int:
    """The problems that the baseline solved and this run missed."""
    recorded = run.info.baseline.by_case.get(case) if run.info.baseline else None
    return run.outcomes[case].missed & recorded.solved if recorded else 0


def blamed(run: StoredRun, test: Result) -> int:
    """A case's lost problems; all its misses where a threshold is what counts."""
    case = case_of(test)
    by_threshold = run.info.baseline is None or test.cause is Cause.THRESHOLD
    return first(test.problems) & (run.outcomes[case].missed if by_threshold else lost(run, case))


def blamed_outcomes(run: StoredRun, cases: list[Result]) -> Counter[Outcome]:
    counts: Counter[Outcome] = Counter()
    for test in cases:
        problems = blamed(run, test)
        for outcome, having in run.outcomes[case_of(test)].having.items():
            counts[outcome] += (having & problems).bit_count()
    return +counts


def examples(run: StoredRun, most: int) -> list[Row]:
    """In turn from the failed cases and then from the rest, so that none crowds others out."""
    cases = sorted(run.summary.cases, key=lambda test: -shortfall(test))
    chosen: list[tuple[Case, int]] = []
    for failed in (True, False):
        queues = [
            [(case_of(test), number) for number in islice(members(blamed(run, test)), most)]
            for test in cases
            if (test.status is Status.FAILED) == failed
        ]
        chosen += (entry for turn in zip_longest(*queues) for entry in turn if entry)
    return [row for case, number in chosen[:most] for row in run.store.rows(case, [number])]


def provider_errors(run: StoredRun, most: int) -> list[tuple[str, int]]:
    """The commonest texts, each with the number of problems that it left without a reply."""
    query = (
        "SELECT coalesce(error, ''), count(*) FROM problems WHERE outcome = 'error' "
        "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    )
    return list(run.store.sql.execute(query, [most]))


def first_wrong_digit(expected: str, stated: str) -> tuple[Marked, Marked]:
    """Both numbers aligned on the decimal point, so that a column is one place value."""
    parts = [number.partition(".") for number in (expected, stated)]
    left = max(len(whole) for whole, _, _ in parts)
    places = max(len(fraction) for _, _, fraction in parts)
    right, wrong = (
        whole.rjust(left) + (f".{fraction.ljust(places, '0')}" if places else "")
        for whole, _, fraction in parts
    )
    at = next((i for i, (a, b) in enumerate(zip(right, wrong, strict=True)) if a != b), 0)
    start = max(0, min(at - _WINDOW // 2, len(right) - _WINDOW))
    end = start + _WINDOW

    def split(text: str) -> Marked:
        before, after = "…" * (start > 0), "…" * (end < len(text))
        return Marked(before + text[start:at], text[at], text[at + 1 : end] + after)

    return split(right), split(wrong)
