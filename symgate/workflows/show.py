"""`symgate show`: one problem, with the request that reproduces it."""

import asyncio
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from model_fixtures import ModelError, Reply, Stop
from model_fixtures.curl import curl_command
from model_fixtures.errors import SetupError, nearest
from model_fixtures.messages import transcript
from model_fixtures.redaction import redactor
from symgate.engine.judges import hear_once
from symgate.engine.launch import Launch, prepare
from symgate.engine.once import ask_once
from symgate.engine.own_grader import graded
from symgate.engine.transport import Scrubber
from symgate.files import short
from symgate.gate.observations import Observation, Observations
from symgate.gate.problem_sets import in_rounds, members
from symgate.plan.config import find_root
from symgate.plan.model import spec_of
from symgate.plan.own_data import judges_of
from symgate.plan.settings import Flags
from symgate.report.console import say
from symgate.report.misses import sidelights
from symgate.report.words import score_remark
from symgate.store.database import AskedProblem
from symgate.store.folders import list_runs, locate_run
from symgate.store.run import StoredRun
from symgate.store.summary import NO_VERDICT
from symgate.tasks.posed import PosedProblem
from symgate.tasks.task import Case
from symgate.text import clipped, one_line, percent

_BESIDE_A_REQUEST = 2000
_STOPS = {
    Stop.TOKEN_LIMIT: "It was cut off by the token limit.",
    Stop.CONTEXT_WINDOW: "It did not fit the context window.",
}


def show_problem(
    run_name: str, case_name: str, name: str, flags: Flags, *, is_row: bool, ask: bool
) -> int:
    with StoredRun.open(locate_run(run_name)) as run:
        case, number = _find_problem(run, case_name, name, is_row=is_row)
        asked, baseline = next(run.asked(case, [number]), None), run.assessment.baseline

    @cache
    def replay() -> Launch:
        """Only a reply is stored with its whole prompt, and only the suite can grade a new one."""
        return prepare({"replay": run.folder, "gate_config": flags.gate_config}, Path.cwd())

    def problem() -> PosedProblem:
        return replay().suite.problem(case, number)[0]

    row = f" ({one_line(asked.row)})" if asked and asked.row else ""
    if run.plan.imported and not ask:
        say(f"{case}, problem {number}{row}, in {run.plan.imported.source}")
        if asked and asked.prompt.user:
            _section("Prompt", asked.prompt.user)
        _outcomes(run, case, number, asked, baseline)
        return 0
    prompt = asked.prompt if asked and asked.reply and not ask else problem().prompt
    spec = spec_of(run.plan, flags) if ask else None
    say(f"{case}, problem {number}{row}, in run {run.record.id} of {run.title}")
    shown = prompt
    try:
        reached = spec or spec_of(run.plan, flags)
        shown = Scrubber(redactor(reached)).prompt(prompt)
        command = curl_command(reached, prompt, run.record.sent)
        again = shlex.join(["symgate", "show", short(run.folder), str(case), str(number), "--ask"])
        request = command or f"This model is not reached over HTTP. To ask it again: {again}"
    except SetupError as error:
        command, request = None, f"It cannot be written out. {error}"
    for title, text in (("System prompt", shown.system), ("Prompt", transcript(shown))):
        if text:
            _section(title, clipped(text, _BESIDE_A_REQUEST) if command else text)
    caveats = _caveats(run) if command else ()
    _section("Request", request, *caveats)
    _outcomes(run, case, number, asked, baseline)
    if spec is None:
        return 0
    try:
        reply = asyncio.run(ask_once(spec, prompt, run.record.token_limit))
        judge = judges_of(replay().plan.settings, [case.task]).get(case.task)
        found = asyncio.run(graded(problem(), reply, partial(hear_once, judge) if judge else None))
    except ModelError as error:
        _section("Asked again: error", error.message)
        return NO_VERDICT
    stated = "" if found.stated is None else f" (it states {one_line(str(found.stated), 200)})"
    if found.score is not None:
        stated += f" (it scores {percent(found.score)})"
    _section(f"Asked again: {found.outcome.replace('_', ' ')}{stated}", *_reply_lines(reply))
    return 0


def _outcomes(
    run: StoredRun,
    case: Case,
    number: int,
    asked: AskedProblem | None,
    baseline: Observations | None,
) -> None:
    _outcome("This run", asked)
    if case.task in run.plan.repeats:
        _repeats(run, case, number)
    if baseline is not None:
        _baseline(
            run,
            case,
            number,
            baseline[case].by_number.get(number)
            or baseline[case].by_number.get(number % len(run.plan.items[case])),
        )


def _section(title: str, *lines: str) -> None:
    say(f"\n--- {title}", *lines)


def _caveats(run: StoredRun) -> Iterator[str]:
    if run.plan.settings.batch:
        yield "# The run sent this as a row of a batch."
    if "clipped_to_context_window" in run.record.sent:
        yield "# The run may have sent a lower token limit, to fit the context window."


def _outcome(whose: str, asked: AskedProblem | None) -> None:
    if asked is None:
        _section(f"{whose}: not asked")
        return
    stated = "" if asked.stated is None else f", got {one_line(asked.stated, 200)}"
    title = f"{whose}: {asked.outcome.replace('_', ' ')}"
    if asked.answer:
        title += f" (expected {one_line(asked.answer, 200)}{stated})"
    _section(title + score_remark(asked))
    if asked.error:
        say(asked.error)
    if asked.reply:
        say(*_reply_lines(asked.reply), *sidelights(asked))


def _repeats(run: StoredRun, case: Case, number: int) -> None:
    rows = len(run.plan.items[case])
    _section("Every reply to this row")
    for other, found in run.assessment.observations[case].among().items():
        if other % rows == number % rows:
            score = "" if found.score is None else f", with a score of {percent(found.score)}"
            say(f"problem {other}: {found.outcome.replace('_', ' ')}{score}")


def _baseline(run: StoredRun, case: Case, number: int, before: Observation | None) -> None:
    whose = f"Baseline {run.plan.baseline_name}"
    if before is None:
        _section(f"{whose}: not compared", "The row is new, or has been edited.")
    elif found := _in_baseline_run(run, case, number):
        run_id, asked = found
        _outcome(f"{whose}, in run {run_id}", asked)
    else:
        gone = "A baseline keeps no replies, and the run that it was made from is not here."
        _section(f"{whose}: {before.outcome.replace('_', ' ')}", gone)


def _reply_lines(reply: Reply) -> Iterator[str]:
    if reply.reasoning:
        yield from ("[reasoning]", reply.reasoning, "[reply]")
    yield from map(str, reply.tool_calls)
    if reply.text or not reply.tool_calls:
        yield reply.text or "(empty)"
    if aside := " ".join(filter(None, [_STOPS.get(reply.stop), reply.detail])):
        yield f"[{aside}]"


def _find_problem(run: StoredRun, case_name: str, name: str, *, is_row: bool) -> tuple[Case, int]:
    """A name that is a number is the problem's, unless `is_row` says that it is a row's id."""
    if is_row and case_name in run.plan.selected:
        cases = [case for case in run.plan.sizes if case.task == case_name]
    else:
        cases = [_find_case(run, case_name)]
    case, size = cases[0], run.rules.sizes[cases[0]]
    if not size:
        raise SetupError(f"Run {run.record.id} left {case} out. Name another case.")
    number = int(name) if not is_row and name.isdecimal() and len(name) < 10 else None
    if number is not None and (
        number < size or number in run.assessment.observations[case].by_number
    ):
        return case, number
    asked = (row for each in cases for row in run.asked(each, range(len(run.plan.items[each]))))
    rows = {row.row: (row.case, row.number) for row in asked if row.row}
    if name in rows:
        return _lowest_scoring(run, *rows[name])
    if is_row and rows:
        raise SetupError(f"The run asked no row {name!r} of {case_name}. {nearest(name, rows)}")
    or_row = ", or --row and the id of a row that was asked" if rows else ""
    raise SetupError(f"{case} has no problem {name!r}. Give a number from 0 to {size - 1}{or_row}.")


def _lowest_scoring(run: StoredRun, case: Case, row: int) -> tuple[Case, int]:
    """Of a row's replies, the worst has most to show."""
    found = run.assessment.observations[case]
    own = in_rounds(1 << row, len(found.items), run.plan.repeats.get(case.task, 1)) & found.replied
    scores = found.scores_of(own)
    return case, min(members(own), key=lambda number: scores.get(number, 0), default=row)


def _find_case(run: StoredRun, name: str) -> Case:
    """A case goes by its own name, and by the name or id of its test."""
    cases = {str(entry.case): entry.case for entry in run.plan.cases}
    for spelling in (name, f"{name}[all]", name.rpartition("::")[2].removeprefix("test_")):
        if spelling in cases:
            return cases[spelling]
    raise SetupError(f"Run {run.record.id} has no case {name!r}. {nearest(name, cases)}")


def _in_baseline_run(run: StoredRun, case: Case, number: int) -> tuple[str, AskedProblem] | None:
    """Of several runs that have the problem, the last accepted is the baseline's."""
    folders, items = list_runs(find_root(Path.cwd())), run.plan.items[case]
    key = items[number % len(items)].key
    for run_id in reversed(run.plan.baseline.runs if run.plan.baseline else ()):
        if run_id not in folders:
            return None  # It may be the one, and an older run's reply would mislead.
        with suppress(SetupError, sqlite3.Error), StoredRun.open(folders[run_id]) as old:
            for theirs, own in old.plan.items.items():
                keys = [item.key for item in own]
                if theirs.task == case.task and key in keys:
                    rows = old.store.rows(theirs, [keys.index(key)])
                    return next(((run_id, row) for row in rows), None)
    return None
