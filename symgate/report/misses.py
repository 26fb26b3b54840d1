"""The problems behind a drop: which to show, and what went wrong in each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from model_fixtures import Stop
from symgate.gate.evidence import Cause
from symgate.gate.observations import Observations
from symgate.gate.problem_sets import ProblemSet, members
from symgate.gate.verdict import Status
from symgate.grading.outcome import Outcome
from symgate.report.words import score_remark
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.store.summary import Result, Summary
from symgate.tasks.task import Case
from symgate.text import one_line, percent

_MOST_NAMED, _MOST_ERRORS_READ = 10, 1000
_WINDOW = 26
"""A phone's width holds this many digits."""


@dataclass(frozen=True)
class SplitAnswer:
    before: str
    digit: str
    after: str


def cases_within(summary: Summary, tests: list[Result]) -> list[Result]:
    return [case for case in summary.cases if any(t.scope.includes(case.scope.case) for t in tests)]


def blamed_outcomes(run: StoredRun, cases: list[Result]) -> Counter[Outcome]:
    return run.assessment.observations.tally(
        {test.scope.case: blamed_in(run, test) for test in cases}
    )


def blamed_in(run: StoredRun, test: Result) -> ProblemSet:
    """The stored summary has the last word on the cause."""
    verdict = run.assessment.verdicts.get(test.scope)
    if verdict is None or (run.plan.baseline and test.lost is None and test.cause is None):
        return 0  # The baseline has none of its rows, so it lost none.
    is_compared = verdict.test.comparison and test.cause is not Cause.THRESHOLD
    return (verdict.lost if is_compared else verdict.missed).get(test.scope.case, 0)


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
    return [row for case, number in chosen[:most] for row in run.asked(case, [number])]


def problem_name(row: AskedProblem) -> str:
    return one_line(row.row, 60) if row.row else f"Problem {row.number}"


def rows_with_errors(observations: Observations, run: StoredRun) -> Iterator[str]:
    """Name the rows of data sets that got an error."""
    errors = {
        c: own.having[Outcome.ERROR]
        for c, own in observations.items()
        if c.task in run.plan.datasets
    }
    asked = (row for case, own in errors.items() for row in run.asked(case, members(own)))
    if names := list(dict.fromkeys(map(problem_name, islice(asked, _MOST_ERRORS_READ)))):
        more = ", and more" if names[_MOST_NAMED:] else ""
        yield f"The rows with errors are {', '.join(names[:_MOST_NAMED])}{more}."


def pieces_noun(run: StoredRun, task: str | None) -> str:
    """Name what is lost or gained in a task or data set, or in the whole suite."""
    if task not in run.plan.datasets:
        return "problem"
    return "cluster" if run.plan.tasks[task].is_clustered else "row"


def described_miss(row: AskedProblem) -> str:
    answers = f"expected {one_line(row.answer, 140)}, {what_came(row)}"
    if row.row:
        lines = [
            one_line(row.prompt.user, 80),
            answers if row.answer else what_came(row),
            *sidelights(row),
        ]
        return f"{problem_name(row)}: " + "\n    ".join(filter(None, lines))
    question = re.sub(r"(?<!:)\n", ", ", row.prompt.user.removeprefix("Expression: "))
    return f"{one_line(question, 80)}: {answers}"


def sidelights(row: AskedProblem) -> Iterator[str]:
    """Give a judge's reason, and the reply that the baseline kept."""
    if row.reason:
        yield f"The judge says: {one_line(row.reason, 300)}"
    if row.before is not None:
        yield f"The baseline's reply was: {one_line(row.before, 200)}"


def what_came(row: AskedProblem) -> str:
    if row.outcome is Outcome.WRONG and not row.stated:  # Another tool's results may have no text.
        return f"it scores {percent(row.score or 0)}"
    limit = "context window" if did_not_fit(row) else "token limit"
    return {
        Outcome.NO_ANSWER: lack_of_answer(row),
        Outcome.TRUNCATED: f"cut off by the {limit}",
        Outcome.REFUSED: "the model refused",
    }.get(row.outcome, f"got {one_line(row.stated or '', 140)}{score_remark(row)}")


def did_not_fit(row: AskedProblem) -> bool:
    return row.reply is not None and row.reply.stop in (Stop.CONTEXT_WINDOW, Stop.PROMPT_CUT)


def lack_of_answer(row: AskedProblem) -> str:
    if where := where_reply_went(row):
        return where
    if row.prompt.tools:
        return "no tool was called"
    if only_reasons(row):
        return "the reply is all in the reasoning field"
    if row.prompt.schema:
        return "the reply is not JSON"
    if row.row:
        said = one_line(row.reply.text, 140) if row.reply else ""
        return f"no answer could be read in: {said}" if said else "the reply is empty"
    return f"no {'number' if _is_number(row.answer) else 'answer'} was stated"


def only_reasons(row: AskedProblem) -> bool:
    # Beside a call, no text is usual.
    if row.reply is None or row.prompt.tools or where_reply_went(row):
        return False
    return bool(row.reply.reasoning.strip() and not row.reply.text.strip())


def where_reply_went(row: AskedProblem) -> str:
    if row.reply is None or row.reply.text.strip():
        return ""
    if row.reply.tool_calls and not row.prompt.tools:
        return f"the reply came as the tool call {one_line(str(row.reply.tool_calls[0]), 140)}"
    if row.reply.detail:
        return f"the server rejected what the model wrote ({one_line(row.reply.detail, 300)})"
    return ""


def _is_number(answer: str) -> bool:
    return re.fullmatch(r"-?[0-9.]+", answer) is not None


def first_wrong_digit(expected: str, stated: str) -> tuple[SplitAnswer, SplitAnswer]:
    """Numbers are aligned on the decimal point, so that a column is one place value."""
    parts = [number.partition(".") for number in (expected, stated)]
    left = max(len(whole) for whole, _, _ in parts)
    places = max(len(fraction) for _, _, fraction in parts)
    right, wrong = (
        whole.rjust(left) + (f".{fraction.ljust(places, '0')}" if places else "")
        for whole, _, fraction in parts
    )
    if not _is_number(expected):
        width = max(len(expected), len(stated))
        right, wrong = (" ".join(text.splitlines()).ljust(width) for text in (expected, stated))
    at = next((i for i, (a, b) in enumerate(zip(right, wrong, strict=True)) if a != b), 0)
    start = max(0, min(at - _WINDOW // 2, len(right) - _WINDOW))
    end = start + _WINDOW

    def split(text: str) -> SplitAnswer:
        before, after = "…" if start else "", "…" if end < len(text) else ""
        return SplitAnswer(before + text[start:at], text[at], text[at + 1 : end] + after)

    return split(right), split(wrong)
