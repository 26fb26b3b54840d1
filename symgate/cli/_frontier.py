"""`symgate frontier`: the level at which a model breaks, and levels that make a sensitive gate."""

import re
import signal
import sys
import tomllib
from contextlib import closing, suppress
from pathlib import Path

import typer

from model_fixtures.errors import SetupError, nearest
from symgate.api.recording import MEASURING
from symgate.cli._shared import INTERRUPTION, FlagParser, on_signals, say
from symgate.engine.launch import prepare
from symgate.files import read_text, write_text
from symgate.frontier.run import FrontierRun
from symgate.frontier.text import breaking_points, levels_table, opening
from symgate.plan.plan import Plan, Purpose
from symgate.plan.settings import add_flags, given_flags
from symgate.report.progress_line import ProgressLine
from symgate.report.sentences import outcomes_line, usage_line
from symgate.report.terminal import whereabouts
from symgate.report.words import headline
from symgate.store.run import StoredRun
from symgate.store.summary import EXIT_CODES
from symgate.tasks.catalogue import MACHINES, SERVING_TASKS

_ABOUT = "Find the level at which a model's pass rate crosses 50%, and levels for a sensitive gate."
# Whatever the configuration says of the gate, a search only measures, and waits for no batch.
_MEASURING = MEASURING | {"batch": False}


def frontier(context: typer.Context) -> int:
    """Find the level at which a model's pass rate crosses 50%."""
    parser = FlagParser("frontier", _ABOUT)
    add = parser.add_argument
    add("-m", "--task", action="append", default=[], help="only this task; may be repeated")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the levels, as TOML")
    add_flags(add, leaving_out={*_MEASURING, "samples", "levels", "alpha", "tolerance"})
    given = parser.parse_args(context.args)
    flags = given_flags(given) | _MEASURING
    launch = prepare(flags, Path.cwd(), ("symgate", "frontier"), purpose=Purpose.SEARCH)
    tasks = _tasks(launch.plan, given.task)
    if given.output is not None:
        _check_output(given.output)
    search = FrontierRun(launch, tasks)
    say(*opening(search))
    run = run_search(search)
    _conclude(search, run, given.output)
    return INTERRUPTION if search.interrupted else EXIT_CODES[run.summary.verdict]


def run_search(search: FrontierRun) -> StoredRun:
    with on_signals(signal.SIG_IGN):  # A second Ctrl-C must not cost the run its summary.
        try:
            progress = ProgressLine(search.live.progress, sys.stdout)
            with closing(progress), on_signals(signal.default_int_handler):
                search.search()
        finally:
            run = search.finish()
    return run


def _tasks(plan: Plan, given: list[str]) -> list[str]:
    names = [name for text in given for name in re.split(r"\s*,\s*|\s+or\s+", text.strip())]
    # A resume may add tasks. It drops none, since the run would lose sight of what it has paid for.
    names += plan.test_names
    for name in names:
        if name in SERVING_TASKS and (name not in plan.tasks or plan.tasks[name].tests_serving):
            raise SetupError(
                f"--task: {name} tests how a model is served, and is not searched. "
                f"To try other levels: symgate run -m {name} --levels N,N"
            )
        if name not in plan.tasks and name not in MACHINES:
            raise SetupError(
                f"--task: {name!r} is not a task with levels. {nearest(name, plan.tasks)}"
            )
    searched = {name: task for name, task in plan.tasks.items() if not task.tests_serving}
    return [n for n, task in searched.items() if not names or {n, task.machine} & {*names}]


def _check_output(file: Path) -> None:
    if file.is_file() or file.is_dir():
        with suppress(ValueError, SetupError):
            if tomllib.loads(read_text(file, "levels file", 1_000_000)).keys() <= {"levels"}:
                return
        raise SetupError(
            f"-o would replace {file}, which holds more than levels. Name a new file, and paste "
            "from that. For the run's folder, use --run-dir."
        )


def _conclude(search: FrontierRun, run: StoredRun, output: Path | None) -> None:
    summary = run.summary
    say("", *breaking_points(search.searches), outcomes_line(summary), usage_line(summary))
    for warning in summary.warnings:
        say(f"Warning: {warning}")
    if table := levels_table(search.searches):
        say(f"\nLevels for a sensitive gate, to paste into symgate.toml:\n\n{table}")
    if summary.message:
        say(headline(summary), summary.message, f"To go on: {run.resume_command()}")
    say(whereabouts(run))
    if output is not None and table:
        write_text(output, table)
        say(f"The levels are in {output}.")
    elif output is not None:
        say(f"No search gave levels, so {output} was not written.")
