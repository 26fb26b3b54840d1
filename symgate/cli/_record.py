"""`symgate baseline record`: measures a model, and keeps that as a baseline."""

import argparse
import signal
import sys
from contextlib import suppress
from pathlib import Path

import typer

from model_fixtures.errors import SetupError
from symgate.api import recording as recordings
from symgate.api.live_run import LiveRun
from symgate.api.recording import MEASURING, Destination, Written
from symgate.cli._frontier import run_search
from symgate.cli._shared import (
    INTERRUPTION,
    NO_VERDICT,
    FlagParser,
    locate_run,
    on_signals,
    say,
    say_table,
)
from symgate.engine.launch import Launch
from symgate.files import short
from symgate.frontier.recording import recording_after, search_before
from symgate.frontier.run import FrontierRun
from symgate.frontier.text import fitting_line
from symgate.plan.baselines import check_destination
from symgate.plan.commands import gate_command
from symgate.plan.config import read_flags
from symgate.plan.selection import Choice
from symgate.plan.settings import LATEST, Flags, add_flags, given_flags
from symgate.report.opening import model_line
from symgate.report.recorded import difference_lines, task_rows
from symgate.report.saturation import own_saturation
from symgate.report.sentences import used
from symgate.store.accept import doubts
from symgate.store.folders import holds_run
from symgate.store.run import Recording, StoredRun
from symgate.text import counted

_ABOUT = """Measure a model, and keep that as the bar that later runs must meet.

  symgate baseline record --model claude-haiku-4-5 --as prod --fit --max-cost 5
  symgate baseline record -m tickets --as prod        # add to a baseline"""


def record(context: typer.Context) -> int:
    """Measure a model, and write that as a baseline. --fit first finds levels that suit it."""
    given, start = _parser().parse_args(context.args), Path.cwd()
    check_destination(given.name, given.output)
    to = Destination(given.name, given.output, given.replace, given.allow_mixed)
    flags = read_flags(given_flags(given) | MEASURING, start)
    launch = (_new if flags.resume is None else _resumed)(given, flags, to, start)
    runs: list[StoredRun] = []
    with on_signals(_interrupt), suppress(KeyboardInterrupt):
        say(model_line(launch, f"{launch.plan.profile} profile"))
        for warning in (_recording(launch).plan or launch.plan).baseline_warnings:
            say(f"Warning: {warning}")
        if plan := _recording(launch).plan:
            search = FrontierRun(launch, plan.searchable)
            runs.append(search.live.run)
            say(fitting_line(search))
            if run_search(search).summary.message:
                return _stopped(runs[-1], INTERRUPTION if search.interrupted else NO_VERDICT)
            launch = recording_after(launch, search.searches, flags, start)
            _check(launch, runs[-1])
        live = LiveRun(launch)
        runs.append(live.run)
        say(live.cost_line())
        if live.complete(sys.stdout).summary.message:
            return _stopped(live.run, NO_VERDICT)
        _conclude(launch)
        return 0
    return _stopped(runs[-1], INTERRUPTION) if runs else INTERRUPTION


def _parser() -> FlagParser:
    parser = FlagParser("baseline record", _ABOUT)
    add = parser.add_argument
    add("--as", dest="name", metavar="NAME", help="the baseline's name (default: the model's)")
    add("-o", "--output", type=Path, metavar="FILE", help="write this file instead")
    add("--fit", action="store_true", help="first find the levels at which the model is sensitive")
    add("-m", default="", metavar="MARKERS", help="select tasks and data sets, as in pytest")
    add("-k", default="", metavar="NAMES", help="select cases by name, as in pytest")
    add("--replace", action="store_true", help="keep nothing of an existing baseline")
    add("--allow-mixed", action="store_true", help="take replies from several served models")
    add_flags(add, leaving_out={*MEASURING, "alpha", "tolerance", "on_change", "replay"})
    return parser


def _new(given: argparse.Namespace, flags: Flags, to: Destination, start: Path) -> Launch:
    if given.fit and flags.levels:
        raise SetupError("--fit chooses the levels, and --levels names them. Give one of the two.")
    launch = recordings.new_recording(flags, Choice(given.m, given.k), to, start)
    plan = launch.plan
    if given.fit:
        launch = search_before(launch, _recording(launch), flags, start)
    recordings.check_fits(plan, _recording(launch))
    return launch


def _resumed(given: argparse.Namespace, flags: Flags, to: Destination, start: Path) -> Launch:
    if given.m or given.k:
        raise SetupError("A recording is finished as it was selected. Leave out -m and -k.")
    named = flags.run_dir if flags.resume in (True, LATEST) and flags.run_dir else flags.resume
    if isinstance(named, Path) and not holds_run(named):
        named /= "search"
    with StoredRun.open(locate_run(LATEST if named is True else str(named))) as run:
        recording = run.record.recording
    if recording and recording.folder and holds_run(recording.folder):
        return _resumed(given, flags.replace(resume=str(recording.folder)), to, start)
    if given.fit and recording and not (recording.plan or recording.fitted or recording.notes):
        raise SetupError(f"Run {run.record.id} began without --fit. Leave it out, or start anew.")
    flags = flags.without("run_dir").replace(resume=named is True or str(run.folder))
    launch = recordings.resumed_recording(flags, to, run, start)
    _check(launch, run)
    return launch


def _recording(launch: Launch) -> Recording:
    assert launch.record.recording is not None
    return launch.record.recording


def _interrupt(*_: object) -> None:
    """A second Ctrl-C must not cost the run its summary."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _check(launch: Launch, paid: StoredRun) -> None:
    try:
        recordings.check_fits(_recording(launch).plan or launch.plan, _recording(launch))
    except SetupError as error:
        raise _with_way_on(error, paid) from None


def _with_way_on(error: SetupError, run: StoredRun) -> SetupError:
    return SetupError(
        f"{error}\nThe replies so far are stored. To use them, add any such flag to: "
        f"{run.resume_command()}"
    )


def _stopped(run: StoredRun, code: int) -> int:
    say("", run.summary.message or "The run was interrupted.", f"Used: {used(run.summary)}")
    say(f"No baseline was written. To finish, buying nothing twice: {run.resume_command()}")
    return code


def _conclude(launch: Launch) -> None:
    to = _recording(launch)
    with StoredRun.open(launch.folder, thorough=False) as run:
        try:
            written = recordings.write_baseline(run, to)
        except SetupError as error:
            raise _with_way_on(error, run) from None
    _describe(run, to, written)


def _describe(run: StoredRun, to: Recording, written: Written) -> None:
    old, fresh, new = written
    say("", f"Recorded {fresh.model.title} in {short(to.file)}, with these pass rates:")
    say_table(list(task_rows(run.plan, old, fresh)))
    if kept := len(new.cases) - len(fresh.cases):
        say(f"It keeps {counted(kept, 'other case')} from before.")
    if old and (gone := len(old.by_case.keys() - new.by_case.keys())):
        say(f"It drops {counted(gone, 'case')} from before.")
    plan = recordings.gated(run.plan, to, new)
    say(
        *difference_lines(old, fresh, new),
        f"Used{', with the search' * bool(to.fitted)}: {used(run.summary)}",
    )
    warnings = [*to.notes, *run.summary.warnings, *doubts(fresh.replace(left_out={}))]
    for warning in (*warnings, *own_saturation(plan)):
        if warning not in plan.baseline_warnings:
            say(f"Warning: {warning}")
    say(f"Commit that file. To gate against it: {gate_command(plan)}")
