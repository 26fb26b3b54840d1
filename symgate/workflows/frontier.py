"""`symgate frontier`: the level at which a model breaks, and levels that make a sensitive gate."""

import re
import sys
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError, nearest
from symgate.engine.launch import prepare
from symgate.engine.signals import interrupt_once, on_signals
from symgate.files import read_text, write_text
from symgate.frontier.run import FrontierRun
from symgate.frontier.text import breaking_points, levels_table, opening
from symgate.plan.plan import Plan, Purpose
from symgate.plan.settings import MEASURING
from symgate.report.console import say
from symgate.report.sentences import outcomes_line, usage_line
from symgate.report.terminal import whereabouts
from symgate.report.words import headline
from symgate.store.summary import EXIT_CODES, INTERRUPTION
from symgate.tasks.catalogue import MACHINES, SERVING_TASKS

SEARCHING = MEASURING | {"batch": False}
"""Whatever the configuration says of the gate, a search only measures, and waits for no batch."""


def find_breaking_points(flags: Mapping[str, object], named: list[str], output: Path | None) -> int:
    launch = prepare(
        {**flags, **SEARCHING}, Path.cwd(), ("symgate", "frontier"), purpose=Purpose.SEARCH
    )
    tasks, code = _tasks(launch.plan, named), INTERRUPTION
    if output is not None:
        _check_output(output)
    search = FrontierRun(launch, tasks)
    say(*opening(search))
    with on_signals(interrupt_once), suppress(KeyboardInterrupt):
        code = EXIT_CODES[search.complete(sys.stdout).summary.verdict]
    _conclude(search, output)
    return code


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


def _conclude(search: FrontierRun, output: Path | None) -> None:
    run, summary = search.run, search.run.summary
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
