"""`symgate choose`: an ordinary run of each candidate, under one cap, and one table of them."""

import gc
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import typer

from model_fixtures.errors import SetupError
from model_fixtures.spec import Provider
from symgate.api.live_run import LiveRun
from symgate.cli._candidates import plan_candidates
from symgate.cli._shared import INTERRUPTION, NO_VERDICT, FlagParser, on_signals, tell
from symgate.cli._shared_caps import SharedCaps
from symgate.cli._shortlist import FORMAT_HELP, OUTPUT_HELP, TableFormat, check_output, show_table
from symgate.engine.launch import Launch
from symgate.engine.transport import Halted
from symgate.files import short
from symgate.gate.standing import case_comparisons
from symgate.plan.config import names_a_file, read_flags
from symgate.plan.selection import Choice
from symgate.plan.settings import add_flags, given_flags
from symgate.report.progress_line import ProgressLine
from symgate.report.summarise import open_runs
from symgate.store.ending import INTERRUPTED, Ending
from symgate.store.run import StoredRun
from symgate.text import counted, dollars

_ABOUT = """Run each model against one baseline, and show them in one table. For example:

  symgate choose claude-haiku-5-5 gpt-5.6-luna --baseline prod --max-cost 10

A flag holds for every model, and a cap for all of them together. To give one model
settings of its own, name a [models.NAME] table of symgate.toml."""


def choose(context: typer.Context) -> int:
    """Run several models against one baseline, and show them in one table."""
    parser = FlagParser("choose", _ABOUT)
    parser.usage = "%(prog)s MODEL... --baseline NAME [FLAGS]"
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="an alias, a known id, or PROVIDER:ID")
    add("-m", default="", metavar="MARKERS", help="select tasks, as in pytest")
    add("-k", default="", metavar="NAMES", help="select tests by name, as in pytest")
    add("--format", choices=[*map(str, TableFormat)], metavar="FORMAT", help=FORMAT_HELP)
    add("-o", "--output", type=Path, metavar="FILE", help=OUTPUT_HELP)
    add_flags(add, leaving_out={"model", "resume", "replay"})
    given = parser.parse_intermixed_args(context.args)
    check_output(given.output)
    # A standing needs every problem, so only the command line can turn early stopping on.
    flags = read_flags({"early_stop": False} | given_flags(given), Path.cwd())
    launches = plan_candidates(given.models, flags, Choice(given.m, given.k))
    caps = SharedCaps(launches[0].plan.settings)
    with on_signals(signal.SIG_IGN):  # A second Ctrl-C must not cost a run its summary.
        folders, interrupted = _run_each(launches, caps)
        caps.divide_rest()
    tell(f"symgate: in all, {_spent(caps)}\n")
    with open_runs(folders) as opened:
        runs = [run for run in opened if case_comparisons(run.tests.values())] or opened
        for run in (run for run in opened if run not in runs):
            tell(f"ERROR: {run.title} is left out of the table. {' '.join(run.summary.warnings)}")
        code = show_table(runs, given.format and TableFormat(given.format), given.output)
        again = _compare_command(launches[0], runs)
    page = "--format html " * (len(runs) == 1) + "-o choice.html"
    tell(f"\nTo see the table again (add {page} for a page with a plot):\n  {again}")
    return INTERRUPTION if interrupted else NO_VERDICT if len(runs) < len(launches) else code


def _run_each(launches: Sequence[Launch], caps: SharedCaps) -> tuple[list[Path], bool]:
    """The runs' folders, and whether Ctrl-C ended it."""
    started, interrupted = set[Path](), False
    # Local models go first, since only loading one shows whether it can be loaded.
    for launch in sorted(launches, key=lambda each: not _is_local(each)):
        if interrupted and _is_local(launch):
            continue
        tell(f"symgate: {'leaving' if interrupted else 'asking'} {launch.plan.model.title}")
        record = launch.record.replace(started=datetime.now(UTC))
        try:
            with on_signals(signal.default_int_handler):
                live = LiveRun(replace(launch, plan=caps.for_next(launch.plan), record=record))
        except (SetupError, KeyboardInterrupt) as error:
            if not started:
                raise
            interrupted = interrupted or isinstance(error, KeyboardInterrupt)
            tell(f"ERROR: {launch.plan.model.title} is left out of the table. {error}")
            continue
        # After Ctrl-C the others still get a folder, so that each can be resumed.
        ending = Ending(broken=INTERRUPTED) if interrupted else _ask(live)
        interrupted = interrupted or INTERRUPTED in (ending.broken, live.halt)
        caps.count(live.finish(ending))
        started.add(launch.folder)
        del live
        gc.collect()  # A local model's weights must go before the next one's come.
    return [launch.folder for launch in launches if launch.folder in started], interrupted


def _is_local(launch: Launch) -> bool:
    return launch.spec is not None and launch.spec.provider is Provider.HF


def _ask(live: LiveRun) -> Ending:
    progress = ProgressLine(live.progress, sys.stderr)
    try:
        with suppress(KeyboardInterrupt), closing(progress), on_signals(signal.default_int_handler):
            live.start()
            for test in live.run.plan.work():
                live.result(test.scope)
            return Ending()
    except Halted as halted:
        return Ending(broken=halted.halt)
    return Ending(broken=INTERRUPTED)


def _spent(caps: SharedCaps) -> str:
    used = [run.summary.usage for run in caps.runs]
    words = counted(sum(usage.requests for usage in used), "request")
    if usd := sum(usage.cost_usd or 0 for usage in used):
        some = any(usage.cost_usd is None for usage in used)
        words += f", and {dollars(usd)}{' for the models with a known price' * some}"
    if unconfirmed := sum(usage.unconfirmed_usd for usage in used):
        words += f", and up to {dollars(unconfirmed)} for attempts with no bill"
    return words


def _compare_command(launch: Launch, runs: Sequence[StoredRun]) -> str:
    settings = launch.plan.settings
    baseline = str(settings.baseline)
    words = ["symgate", "compare", short(Path(baseline)) if names_a_file(baseline) else baseline]
    words += [short(run.folder) if settings.run_dir else run.record.id for run in runs]
    words += ["--format=text"] * (len(runs) == 1)
    words += [f"--gate-config={short(settings.gate_config)}"] if settings.gate_config else []
    return shlex.join(words)
