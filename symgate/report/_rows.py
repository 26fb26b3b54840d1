"""A row for each reply, as CSV or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from model_fixtures import Prompt, Reply
from symgate._text import printable
from symgate.gate._baseline import LETTERS
from symgate.gate._outcomes import members
from symgate.report._stored import StoredRun

_OUTCOMES = {letter: outcome for outcome, letter in LETTERS.items()}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# Spreadsheets skip blanks before a formula, and some take the full-width signs too.
_FORMULA = re.compile(r"[\s\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]|\t")


@dataclass(frozen=True, kw_only=True)
class Record:
    """The columns, in their order. A reply to the `model` fixture has no task and no outcome."""

    run: str
    model: str
    label: str | None
    simulated: bool
    task: str | None = None
    level: int | None = None
    problem: int | None = None
    outcome: str | None = None
    baseline_outcome: str | None = None
    expected: str | None = None
    stated: str | None = None
    error: str | None = None
    stop: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    seconds: float | None
    served_model: str | None
    system_prompt: str
    prompt: str
    reply: str | None
    reasoning: str | None
    detail: str | None


def jsonl_lines(runs: Sequence[StoredRun]) -> Iterator[str]:
    # ASCII alone: exact to a parser, and harmless on a terminal.
    return (json.dumps(vars(record)) + "\n" for run in runs for record in _records(run))


def csv_lines(runs: Sequence[StoredRun]) -> Iterator[str]:
    yield ",".join(field.name for field in fields(Record)) + "\n"
    for run in runs:
        for record in _records(run):
            line = io.StringIO()
            # All text is quoted, so that no other locale's separator can start a new cell in it.
            writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
            writer.writerow(map(_cell, vars(record).values()))
            yield line.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_formula = _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return "'" * bool(is_formula) + printable(value)


def _records(run: StoredRun) -> Iterator[Record]:
    recorded = run.info.baseline.by_case if run.info.baseline else {}
    # The store may hold cases that a resume or a replay did not select.
    for case in dict.fromkeys([*run.info.sizes, *run.outcomes]):
        letters = recorded[case].outcomes if case in recorded and case in run.info.sizes else ""
        for row in run.store.rows(case, members(run.outcomes[case].asked)):
            yield replace(
                _record(run, row.prompt, row.reply, row.cost_usd),
                task=case.task,
                level=case.level,
                problem=row.number,
                outcome=row.outcome,
                baseline_outcome=_OUTCOMES.get(letters[row.number : row.number + 1]),
                expected=row.answer,
                stated=row.stated,
                error=row.error,
            )
    for prompt, reply, cost in run.store.other_replies():
        yield _record(run, prompt, reply, cost)


def _record(run: StoredRun, prompt: Prompt, reply: Reply | None, cost: float | None) -> Record:
    return Record(
        run=run.info.id,
        model=run.summary.model,
        label=run.summary.label,
        simulated=run.summary.simulated,
        stop=reply.stop if reply else None,
        input_tokens=reply.input_tokens if reply else None,
        output_tokens=reply.output_tokens if reply else None,
        cost_usd=cost,
        seconds=round(reply.seconds, 6) if reply else None,
        served_model=reply.served_model if reply else None,
        system_prompt=prompt.system,
        prompt=prompt.user,
        reply=reply.text if reply else None,
        reasoning=reply.reasoning if reply else None,
        detail=reply.detail if reply else None,
    )
