"""`symgate frontier`: the level at which a model breaks, and levels that make a sensitive gate."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError, nearest
from symgate.engine.launch import prepare
from symgate.engine.signals import interrupt_once, on_signals
from symgate.files import write_text
from symgate.frontier.run import FrontierRun
from symgate.plan.plan import Plan, Purpose
from symgate.plan.settings import MEASURING
from symgate.report.console import say
from symgate.report.opening import REPLAYING, model_line
from symgate.report.sentences import outcomes_line, usage_line
from symgate.report.terminal import whereabouts
from symgate.report.words import headline
from symgate.store.outputs import LEVELS, check_spares
from symgate.store.summary import EXIT_CODES, INTERRUPTION
from symgate.tasks.catalogue import MACHINES, SERVING_TASKS
from symgate.text import counted, dollars

SEARCHING = MEASURING | {"batch": False}
"""Whatever the configuration says of the gate, a search only measures, and waits for no batch."""


def find_breaking_points(flags: Mapping[str, object], named: list[str], output: Path | None) -> int:
    launch = prepare(
        {**flags, **SEARCHING}, Path.cwd(), ("symgate", "frontier"), purpose=Purpose.SEARCH
    )
    tasks = _tasks(launch.plan, named)
    if output and output.is_dir():
        raise SetupError(f"{output} is a folder. Give -o a file; for the run's, use --run-dir.")
    check_spares(output, launch.plan.flags.gate_config, kind=LEVELS)
    frontier = FrontierRun(launch, tasks)
    say(model_line(launch), REPLAYING if launch.plan.replays else _cost_line(frontier))
    code = INTERRUPTION
    with on_signals(interrupt_once), suppress(KeyboardInterrupt):
        code = EXIT_CODES[frontier.complete(sys.stdout).summary.verdict]
    _conclude(frontier, output)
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


def _cost_line(frontier: FrontierRun) -> str:
    estimator, problems = frontier.estimator, frontier.most_problems
    tasks = counted(len(frontier.searches), "task")
    line = f"symgate: {tasks}, at most {counted(problems, 'problem')}"
    if estimator.price is None:
        return line
    worst = dollars(problems * estimator.price.cost(0, estimator.max_tokens))
    return f"{line}; replies cost {worst} at worst, and prompts grow with the level"


def _conclude(frontier: FrontierRun, output: Path | None) -> None:
    run, summary = frontier.run, frontier.run.summary
    say("", *_breaking_points(frontier), outcomes_line(summary), usage_line(summary))
    for warning in summary.warnings:
        say(f"Warning: {warning}")
    if table := _levels_table(frontier):
        say(f"\nLevels for a sensitive gate, to paste into symgate.toml:\n\n{table}")
    if summary.message:
        say(headline(summary), summary.message, f"To go on: {run.resume_command()}")
    say(whereabouts(run))
    if output is not None and table:
        write_text(output, table)
        say(f"The levels are in {output}.")
    elif output is not None:
        say(f"No search gave levels, so {output} was not written.")


def _breaking_points(frontier: FrontierRun) -> Iterator[str]:
    width = max(len(search.task.name) for search in frontier.searches)
    yield "The pass rate crosses 50% at (95% interval):"
    for search in frontier.searches:
        if not search.replied:
            found = "unknown"
        elif search.limited:
            found = f"unknown: cut-off replies put it at {search.crossing}"
        else:
            found = str(search.crossing)
        basis = counted(search.replied, "reply", "replies")
        if not search.finished:
            basis += ", unfinished"
        yield f"  {search.task.name:<{width}}  {search.task.unit}: {found}, from {basis}"


def _levels_table(frontier: FrontierRun) -> str | None:
    """Write TOML for the searches that ended at the model's own limit."""
    rows = [
        f"{search.task.name} = {search.gate_levels}\n"
        for search in frontier.searches
        if search.finished and search.replied and not search.limited
    ]
    return "".join(["[levels]\n", *rows]) if rows else None
