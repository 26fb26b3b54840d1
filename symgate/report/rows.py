"""A row for each reply, as CSV or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime

from model_fixtures import Prompt, Reply
from model_fixtures.messages import transcript
from symgate.gate.problem_sets import first, members
from symgate.grading.outcome import score_of
from symgate.store.run import StoredRun
from symgate.tasks.task import Level
from symgate.text import printable

_AS_IN_THE_REPLY = ("input_tokens", "output_tokens", "served_model", "reasoning", "detail")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# Spreadsheets skip blanks before a formula, and some take the full-width signs too.
_FORMULA = re.compile(r"[\s\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]|\t")


@dataclass(frozen=True)
class ExportRow:
    """The fields are the columns. A reply to the `model` fixture has no task and no outcome."""

    run: str
    model: str
    label: str | None
    simulated: bool
    task: str | None = None
    level: Level | None = None
    """A data set has its group here."""
    problem: int | None = None
    outcome: str | None = None
    baseline_outcome: str | None = None
    expected: str | None = None
    stated: str | None = None
    error: str | None = None
    stop: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None
    served_model: str | None = None
    system_prompt: str = ""
    prompt: str = ""
    reply: str | None = None
    reasoning: str | None = None
    detail: str | None = None
    time: str | None = None
    """The reply's time of arrival is in ISO 8601."""
    tool_calls: str | None = None
    row: str | None = None
    """A data set's row has its id here, or else its place in the file."""
    repeat: int | None = None
    score: float | None = None
    baseline_score: float | None = None
    parts: str | None = None
    """The named parts of the score are a JSON object."""
    judge_reason: str | None = None
    baseline_reply: str | None = None


def jsonl_lines(runs: Sequence[StoredRun]) -> Iterator[str]:
    # ASCII alone: exact to a parser, and harmless on a terminal.
    return (json.dumps(vars(row)) + "\n" for run in runs for row in export_rows(run))


def csv_lines(runs: Sequence[StoredRun]) -> Iterator[str]:
    yield ",".join(field.name for field in fields(ExportRow)) + "\n"
    for run in runs:
        for row in export_rows(run):
            line = io.StringIO()
            # All text is quoted, so that no other locale's separator can start a new cell in it.
            writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
            writer.writerow(map(_cell, vars(row).values()))
            yield line.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_formula = _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{printable(value)}" if is_formula else printable(value)


def export_rows(run: StoredRun) -> Iterator[ExportRow]:
    # A replay may select only a part of what the store holds, and a killed search lists no case.
    sizes = run.rules.sizes if run.plan.cases or not run.plan.is_search else run.store.sizes()
    baseline = run.assessment.baseline
    for case, size in sizes.items():
        before = {} if baseline is None else baseline[case].among()
        # Beyond the full sample lie the rows that were asked again.
        again = members(run.assessment.observations[case].asked & ~first(size))
        for row in run.asked(case, [*range(size), *again]):
            old = before.get(row.number)
            yield replace(
                _export_row(run, row.prompt, row.reply, row.cost_usd, row.received),
                task=case.task,
                level=case.level,
                problem=row.number,
                outcome=row.outcome.value,
                baseline_outcome=old.outcome.value if old else None,
                expected=row.answer,
                stated=row.stated,
                error=row.error,
                row=row.row,
                repeat=row.repeat,
                judge_reason=row.reason,
                baseline_reply=row.before,
                score=score_of(row.outcome, row.score),
                baseline_score=score_of(old.outcome, old.score) if old else None,
                parts=json.dumps(row.parts) if row.parts else None,
            )
    yield from (_export_row(run, *other) for other in run.store.other_replies())


def _export_row(
    run: StoredRun, prompt: Prompt, reply: Reply | None, cost: float | None, received: float | None
) -> ExportRow:
    model = run.plan.model
    row = ExportRow(run.record.id, model.name, model.label, model.simulated)
    row = replace(row, system_prompt=prompt.system, prompt=transcript(prompt), cost_usd=cost)
    if reply is None or received is None:
        return row
    return replace(
        row,
        **{name: getattr(reply, name) for name in _AS_IN_THE_REPLY},
        reply=reply.text,
        tool_calls="\n".join(map(str, reply.tool_calls)),
        stop=reply.stop.value,
        seconds=round(reply.seconds, 6),
        time=datetime.fromtimestamp(received, UTC).isoformat(timespec="milliseconds"),
    )
