"""`symgate show`: one problem, with the request that reproduces it."""

import asyncio
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from model_fixtures import ModelError, Reply, Stop
from model_fixtures.curl import curl_command
from model_fixtures.errors import SetupError
from model_fixtures.messages import transcript
from symgate.engine.launch import prepare
from symgate.engine.once import ask_once
from symgate.engine.own_grader import graded
from symgate.files import short
from symgate.gate.observations import Observation
from symgate.plan.config import find_root
from symgate.plan.same_model import spec_of
from symgate.plan.settings import Flags
from symgate.report.console import say
from symgate.store.database import AskedProblem
from symgate.store.folders import locate_run
from symgate.store.lookup import find_problem, in_baseline_run
from symgate.store.run import StoredRun
from symgate.store.summary import NO_VERDICT
from symgate.tasks.posed import PosedProblem
from symgate.tasks.task import Case
from symgate.text import clipped, one_line

_BESIDE_A_REQUEST = 2000
_STOPS = {
    Stop.TOKEN_LIMIT: "It was cut off by the token limit.",
    Stop.CONTEXT_WINDOW: "It did not fit the context window.",
}


def show_problem(
    run_name: str, case_name: str, name: str, flags: Flags, *, is_row: bool, ask: bool
) -> int:
    here = Path.cwd()
    with StoredRun.open(locate_run(run_name)) as run:
        case, number = find_problem(run, case_name, name, is_row=is_row)
        asked, baseline = next(run.store.rows(case, [number]), None), run.assessment.baseline

    @cache
    def problem() -> PosedProblem:
        """Only a reply is stored with its whole prompt, and only the suite can grade a new one."""
        launch = prepare({"replay": run.folder, "gate_config": flags.gate_config}, here)
        return launch.suite.problems(case)[number]

    prompt = asked.prompt if asked and asked.reply and not ask else problem().prompt
    spec = spec_of(run.plan, flags, here) if ask else None
    row = f" ({one_line(asked.row)})" if asked and asked.row else ""
    say(f"{case}, problem {number}{row}, in run {run.record.id} of {run.title}")
    try:
        command = curl_command(spec or spec_of(run.plan, flags, here), prompt, run.record.sent)
        again = shlex.join(["symgate", "show", short(run.folder), str(case), str(number), "--ask"])
        request = command or f"This model is not reached over HTTP. To ask it again: {again}"
    except SetupError as error:
        command, request = None, f"It cannot be written out. {error}"
    for title, text in (("System prompt", prompt.system), ("Prompt", transcript(prompt))):
        if text:
            _section(title, clipped(text, _BESIDE_A_REQUEST) if command else text)
    _section("Request", request, *_caveats(run) if command else ())
    _outcome("This run", asked)
    if baseline is not None:
        _baseline(run, case, number, baseline[case].first_replies().get(number))
    if spec is None:
        return 0
    try:
        reply = asyncio.run(ask_once(spec, prompt, run.record.token_limit))
        found = asyncio.run(graded(problem(), reply))
    except ModelError as error:
        _section("Asked again: error", error.message)
        return NO_VERDICT
    stated = "" if found.stated is None else f" (it states {one_line(str(found.stated), 200)})"
    _section(f"Asked again: {found.outcome.replace('_', ' ')}{stated}", *_reply_lines(reply))
    return 0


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
    title += f" (expected {one_line(asked.answer, 200)}{stated})"
    _section(title, *filter(None, [asked.error]), *_reply_lines(asked.reply) if asked.reply else ())


def _baseline(run: StoredRun, case: Case, number: int, before: Observation | None) -> None:
    whose = f"Baseline {run.plan.baseline_name}"
    if before is None:
        _section(f"{whose}: not compared", "The row is new, or has been edited.")
    elif found := in_baseline_run(run, find_root(Path.cwd()), case, number):
        _outcome(f"{whose}, in run {found[0]}", found[1])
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
