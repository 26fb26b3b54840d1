"""`symgate frontier`: the level at which a model breaks, and levels that make a sensitive gate."""

import re
import shlex
import signal
import sys
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from model_fixtures._errors import SetupError, nearest
from symgate._files import path_flag, read_text, short, write_text
from symgate.cli._shared import GateConfig, say

if TYPE_CHECKING:
    from symgate.frontier._run import FrontierRun
    from symgate.runs._summary import Summary
    from symgate.settings._setup import Setup

_NOT_SETTINGS = ("task", "output", "resume", "replay")
# Whatever the configuration says of the gate, a search only measures, and waits for no batch.
_MEASURING: dict[str, Any] = {
    "threshold": "none",
    "baseline": "none",
    "early_stop": False,
    "batch": False,
}


class Command(TyperCommand):
    """--resume and --replay may go without their value, as they may in pytest."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt = [
            f"{word}=latest" if word in ("--resume", "--replay") and after[:1] == "-" else word
            for word, after in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, spelt)


def _flag(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def frontier(
    context: typer.Context,
    model: Annotated[str | None, _flag("NAME", "An alias, a known id, or PROVIDER:ID.")] = None,
    task: Annotated[
        list[str] | None, _flag("TASK", "Only this task; may be repeated.", "-m", "--task")
    ] = None,
    budget: Annotated[str | None, _flag("N", "Problems a task (default 150).")] = None,
    output: Annotated[
        Path | None, _flag("FILE", "Also write the levels, as TOML.", "-o", "--output")
    ] = None,
    model_url: Annotated[str | None, _flag("URL", "A compatible server.")] = None,
    model_option: Annotated[list[str] | None, _flag("KEY=VALUE", "May be repeated.")] = None,
    label: Annotated[str | None, _flag("NAME", "Tells apart builds of one model id.")] = None,
    profile: Annotated[str | None, _flag("NAME", "Gives the default --max-tokens.")] = None,
    prompt: Annotated[str | None, _flag("STYLE", "paper (default) or direct.")] = None,
    seed: Annotated[str | None, _flag("N", "Chooses the problems (default 0).")] = None,
    max_tokens: Annotated[str | None, _flag("N", "The longest reply.")] = None,
    concurrency: Annotated[str | None, _flag("N", "Requests in flight (default 16).")] = None,
    max_cost: Annotated[str | None, _flag("USD", "Never spend more.")] = None,
    max_requests: Annotated[str | None, _flag("N", "Never send more, retries included.")] = None,
    run_dir: Annotated[str | None, _flag("DIR", "Default: a new reports/runs/ID.")] = None,
    gate_config: GateConfig = None,
    resume: Annotated[str | None, _flag("[RUN]", "Go on with a search; the latest run.")] = None,
    replay: Annotated[str | None, _flag("[RUN]", "Judge its replies again; ask nothing.")] = None,
) -> int:
    """Find the level at which a model's pass rate crosses 50%.

    Also prints levels that would make a sensitive gate.
    """
    from symgate.frontier._run import COMMAND, FrontierRun
    from symgate.runs._summary import EXIT_CODES
    from symgate.settings._setup import prepare

    flags: dict[str, Any] = {
        name: list(value) if name == "model_option" else str(value)
        for name, value in context.params.items()
        if name not in _NOT_SETTINGS and value not in (None, (), [])
    }
    setup = prepare(flags | _MEASURING, Path.cwd(), resume, replay, command=COMMAND)
    tasks = _tasks(setup, task or [])
    if output is not None:
        _check_output(output)
    search = FrontierRun(setup, tasks)
    summary = _search(search)
    _conclude(search, summary, output)
    return 2 if search.interrupted else EXIT_CODES[summary.verdict]


def _tasks(setup: "Setup", given: list[str]) -> list[str]:
    from symgate.tasks._catalogue import MACHINES

    known = setup.suite.tasks
    names = [name for text in given for name in re.split(r"\s*,\s*|\s+or\s+", text.strip())]
    # A resume may add tasks. It drops none, since the run would lose sight of what it has paid for.
    names += setup.earlier.test_names if setup.earlier else ()
    for name in names:
        if name not in known and name not in MACHINES:
            raise SetupError(f"--task: {name!r} is not a task. {nearest(name, known)}")
    return [name for name, task in known.items() if not names or {name, task.machine} & {*names}]


def _check_output(file: Path) -> None:
    if file.is_file() or file.is_dir():
        with suppress(ValueError, SetupError):
            if tomllib.loads(read_text(file, "levels file", 1_000_000)).keys() <= {"levels"}:
                return
        raise SetupError(
            f"-o would replace {file}, which holds more than levels. Name a new file, and paste "
            "from that. For the run's folder, use --run-dir."
        )


def _search(search: "FrontierRun") -> "Summary":
    from symgate.frontier._text import opening
    from symgate.plugin._progress import ProgressLine

    run = search.run
    say("\n".join(opening(run.setup, run.estimator.price, len(search.trails), search.budget)))
    sys.stdout.flush()
    progress = ProgressLine(run.engine.progress, lambda: False)
    with _on_signals(signal.SIG_IGN):  # A second Ctrl-C must not cost the run its summary.
        try:
            with _on_signals(signal.default_int_handler):
                search.search()
        finally:
            progress.close()
            summary = search.finish()
    return summary


@contextmanager
def _on_signals(handler: Any) -> Iterator[None]:
    with ExitStack() as cleanup:
        with suppress(ValueError):  # Only the main thread has signals.
            for number in (signal.SIGINT, signal.SIGTERM):
                cleanup.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _resume_command(search: "FrontierRun", summary: "Summary") -> str:
    setup = search.run.setup
    words = ["symgate frontier", path_flag("resume", setup.folder)]
    if summary.reason == "cap" and setup.settings.max_requests is not None:
        left = sum(search.budget - trail.replied for trail in search.trails if not trail.finished)
        enough = max(setup.settings.max_requests, summary.usage.requests + left * 3 // 2)
        words.append(f"--max-requests={enough}")
    if summary.reason == "cap" and setup.settings.max_cost is not None:
        words.append("--max-cost=...")
    return " ".join(words + [f"{flag}=..." for flag in search.run.info.withheld])


def _conclude(search: "FrontierRun", summary: "Summary", output: Path | None) -> None:
    from symgate.frontier._text import breaking_points, levels_table
    from symgate.report._headline import headline, outcomes_line, usage_line

    folder = short(search.run.setup.folder)
    for line in ("", *breaking_points(search.trails), outcomes_line(summary), usage_line(summary)):
        say(line)
    for warning in summary.warnings:
        say(f"Warning: {warning}")
    if table := levels_table(search.trails):
        say(f"\nLevels for a sensitive gate, to paste into symgate.toml:\n\n{table}")
    if summary.message:
        say(f"{headline(summary)}\n{summary.message}")
        say(f"To go on: {_resume_command(search, summary)}")
    say(f"The run is in {folder}; for a page to read: symgate report {shlex.quote(folder)}")
    if output is not None and table:
        write_text(output, table)
        say(f"The levels are in {output}.")
    elif output is not None:
        say(f"No search gave levels, so {output} was not written.")
