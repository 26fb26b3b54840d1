"""The text that Allure attaches to a test: its missed problems, with their replies."""

from collections.abc import Iterator
from itertools import chain, islice

from model_fixtures.messages import transcript
from symgate.gate.problem_sets import first, members
from symgate.grading.outcome import Outcome
from symgate.report.misses import blamed_in, first_wrong_digit, problem_name
from symgate.report.words import score_remark
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import clipped, counted, printable

_RUN_CHARACTERS, _CASE_CHARACTERS, _LEAST_CHARACTERS = 4_000_000, 100_000, 2_000
_PROBLEMS, _PROMPT_CHARACTERS = 20, 5_000


def missed_problems(run: StoredRun, test: Result) -> tuple[str, str] | None:
    """Give a name and a text. Lost problems come first, and those with no reply last."""
    case = test.scope.case
    outcomes, own = run.assessment.observations[case], first(test.problems)
    lost = blamed_in(run, test.replace(cause=None)) if run.plan.baseline else 0
    missed, unanswered = outcomes.missed & own & ~lost, outcomes.having[Outcome.ERROR] & own
    groups = (lost, missed, unanswered)
    total = sum(group.bit_count() for group in groups)
    if not total:
        return None
    share = _RUN_CHARACTERS // len(run.summary.cases)
    most = room = max(_LEAST_CHARACTERS, min(_CASE_CHARACTERS, share))
    entries: list[str] = []
    for row in run.asked(case, islice(chain(*map(members, groups)), _PROBLEMS)):
        entry = "\n".join(_lines(row, was_solved=bool(lost >> row.number & 1)))
        entry = clipped(printable(clipped(entry, most)), most)
        if len(entry) > room:
            break
        room -= len(entry)
        entries.append(entry)
    if more := total - len(entries):
        entries.append(f"And {more:,} more. For all: symgate report {run.record.id} --format jsonl")
    kind = "missed problem" if lost or missed else "unanswered problem"
    return counted(total, kind), "\n\n".join(entries) + "\n"


def _lines(row: AskedProblem, *, was_solved: bool) -> Iterator[str]:
    before = ""
    if was_solved:
        before = " (the baseline did better)" if row.row else " (the baseline solved it)"
    yield f"===== {problem_name(row)}: {row.outcome.replace('_', ' ')}{score_remark(row)}{before}"
    yield clipped(transcript(row.prompt), _PROMPT_CHARACTERS)
    if row.stated is None:
        yield f"expected  {row.answer}"
    elif row.row:
        yield from (f"expected  {row.answer}", f"got       {row.stated}")
    else:
        right, wrong = first_wrong_digit(row.answer, row.stated)
        yield f"expected  {right.before}{right.digit}{right.after}"
        yield f"got       {wrong.before}{wrong.digit}{wrong.after}"
        yield f"          {' ' * len(wrong.before)}^"
    parts = {"error": row.error, "the judge says": row.reason, "the baseline's reply": row.before}
    if row.reply is not None:
        parts |= {
            "the provider says": row.reply.detail,
            "reasoning": row.reply.reasoning,
            "tool calls": "\n".join(map(str, row.reply.tool_calls)),
            "reply": row.reply.text or "(empty)",
        }
    yield from (f"----- {name}\n{text}" for name, text in parts.items() if text)
