"""`symgate show`: one problem, with the request that reproduces it."""

import asyncio
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from model_fixtures import ModelError, Reply, Stop
from model_fixtures.curl import curl_command
from model_fixtures.errors import SetupError
from model_fixtures.messages import transcript
from symgate.cli._shared import NO_VERDICT, GateConfig, locate_run, say
from symgate.engine.launch import prepare
from symgate.engine.once import ask_once
from symgate.engine.own_grader import graded
from symgate.files import short
from symgate.gate.baseline import LETTERS
from symgate.plan.config import find_root, read_flags
from symgate.plan.same_model import spec_of
from symgate.plan.settings import LATEST
from symgate.store.database import AskedProblem
from symgate.store.lookup import find_case, find_number, in_baseline_run
from symgate.store.run import StoredRun
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case
from symgate.text import clipped, one_line

_BESIDE_A_REQUEST = 2000
_STOPS = {
    Stop.TOKEN_LIMIT: "It was cut off by the token limit.",
    Stop.CONTEXT_WINDOW: "It did not fit the context window.",
}


def show(
    words: Annotated[list[str], Argument(metavar="[RUN] CASE NUMBER", show_default=False)],
    ask: Annotated[bool, Option("--ask", help="Ask it again. The run stays as it is.")] = False,
    model_url: Annotated[str | None, Option(metavar="URL", help="If it held a secret.")] = None,
    model_option: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Likewise.")] = None,
    gate_config: GateConfig = None,
) -> int:
    """Show one problem: its exact request, its reply, and the baseline's.

    For example: symgate show 'multiplication[8]' 17
    """
    if len(words) not in (2, 3):
        raise SetupError("Name a case and a problem, as in: symgate show 'multiplication[8]' 17")
    here, (name, case_name, number_text) = Path.cwd(), [LATEST, *words][-3:]
    given = {"model_url": model_url, "model_option": model_option, "gate_config": gate_config}
    flags = read_flags(given, here)
    with StoredRun.open(locate_run(name)) as run:
        case = find_case(run, case_name)
        number = find_number(run, case, number_text)
        asked = next(run.store.rows(case, [number]), None)

    @cache
    def suite() -> Suite:
        """Only a reply is stored with its whole prompt, and only the suite can grade a new one."""
        return prepare({"replay": run.folder, "gate_config": gate_config}, here).suite

    prompt = asked.prompt if asked and asked.reply else suite().prompt(case, number)
    spec = spec_of(run.plan, flags, here) if ask else None
    task, problem = (suite().source(case), suite().problems(case)[number]) if ask else (None, None)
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
    if run.plan.baseline:
        _baseline(run, case, number)
    if spec is None or task is None or problem is None:
        return 0
    try:
        reply = asyncio.run(ask_once(spec, prompt, run.record.token_limit))
        found = asyncio.run(graded(task, problem, reply))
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


def _baseline(run: StoredRun, case: Case, number: int) -> None:
    whose, paired = f"Baseline {run.plan.baseline_name}", run.plan.paired_baseline
    letter = paired.by_case[case].outcomes[number] if paired else ""
    outcome = next((outcome for outcome in LETTERS if LETTERS[outcome] == letter), None)
    if outcome is None:
        _section(f"{whose}: not compared", "The row is new or edited, or repeats another.")
    elif found := in_baseline_run(run, find_root(Path.cwd()), case, number):
        _outcome(f"{whose}, in run {found[0]}", found[1])
    else:
        gone = "A baseline keeps no replies, and the run that it was made from is not here."
        _section(f"{whose}: {outcome.replace('_', ' ')}", gone)


def _reply_lines(reply: Reply) -> Iterator[str]:
    if reply.reasoning:
        yield from ("[reasoning]", reply.reasoning, "[reply]")
    yield from map(str, reply.tool_calls)
    if reply.text or not reply.tool_calls:
        yield reply.text or "(empty)"
    if aside := " ".join(filter(None, [_STOPS.get(reply.stop), reply.detail])):
        yield f"[{aside}]"
