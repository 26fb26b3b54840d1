"""`symgate baseline record`: measures a model, and keeps that as a baseline."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.api.live_run import LiveRun
from symgate.engine.launch import Launch, prepare
from symgate.engine.signals import interrupt_once, on_signals
from symgate.files import short
from symgate.frontier.recording import fitting_line, recording_after, search_before
from symgate.frontier.run import FrontierRun
from symgate.plan.baselines import default_name, name_of
from symgate.plan.commands import RECORD, gate_command
from symgate.plan.config import read_settings
from symgate.plan.selection import Choice, chosen_scopes
from symgate.plan.settings import LATEST, Flags
from symgate.report.console import aligned, say
from symgate.report.opening import model_line
from symgate.report.recorded import (
    difference_lines,
    doubts,
    next_step,
    task_rows,
    too_small,
    unsolved,
    unused_columns,
)
from symgate.report.saturation import own_saturation
from symgate.report.sentences import used
from symgate.store.combine import existing
from symgate.store.folders import holds_run, locate_run
from symgate.store.run import StoredRun
from symgate.store.summary import INTERRUPTION, NO_VERDICT
from symgate.tasks.catalogue import OPT_IN, UNCHANGED
from symgate.text import counted
from symgate.workflows.destination import Destination, check_fits, gated, write_baseline


def record(flags: Flags, choice: Choice, to: Destination, *, fit: bool) -> int:
    if flags.resume is None:
        launch = _new(flags, choice, to, fit=fit)
    elif choice.narrows:
        raise SetupError("A recording is finished as it was selected. Leave out -m and -k.")
    else:
        launch = _resumed(flags, to, fit=fit)
    live: LiveRun | None = None
    with on_signals(interrupt_once), suppress(KeyboardInterrupt):
        say(model_line(launch, f"{launch.plan.profile} profile"))
        for warning in (*launch.record.setup_warnings, *unused_columns(launch.plan)):
            say(f"Warning: {warning}")
        if plan := launch.recording.plan:
            live = search = FrontierRun(launch, plan.searchable)
            say(fitting_line(search))
            if search.complete(sys.stdout).summary.message:
                return _stopped(search.run, NO_VERDICT)
            launch = recording_after(search, flags)
            _check(launch, search.run)
        live = LiveRun(launch)
        say(live.cost_line())
        if live.complete(sys.stdout).summary.message:
            return _stopped(live.run, NO_VERDICT)
        _conclude(launch)
        return 0
    return _stopped(live.run, INTERRUPTION) if live else INTERRUPTION


def _new(flags: Flags, choice: Choice, to: Destination, *, fit: bool) -> Launch:
    """An existing baseline lends the run its profile, seed, samples and levels."""
    start = Path.cwd()
    if fit and flags.levels:
        raise SetupError("--fit chooses the levels, and --levels names them. Give one of the two.")
    if (file := to.file(flags)) is None:
        named = replace(to, name=default_name(prepare(flags, start).plan.model))
        return _new(flags, choice, named, fit=fit)
    old = None if to.replace_file else existing(file, replace=False)
    if old and not (flags.model or read_settings(flags, start).model):
        flags = flags.replace(model=old.model.name, label=flags.label or old.model.label)
    like = (name_of(file), old) if old else None
    launch = prepare(flags, start, RECORD, named=choice.names, like=like)
    if {*OPT_IN, UNCHANGED} & {*choice.names} and not chosen_scopes(launch.plan, choice):
        raise SetupError("A baseline holds tasks and data sets. Select some, or leave out -m.")
    launch = launch.choosing(choice).with_recording(to.recording(file))
    first = search_before(launch, flags) if fit else launch
    check_fits(launch.plan, first.recording)
    return first


def _resumed(flags: Flags, to: Destination, *, fit: bool) -> Launch:
    """It goes where it was to go, unless the user now says otherwise."""
    named = flags.run_dir if flags.resume in (True, LATEST) and flags.run_dir else flags.resume
    if isinstance(named, Path) and not holds_run(named):
        named /= "search"
    with StoredRun.open(locate_run(LATEST if named is True else str(named))) as run:
        recording = run.record.recording
    if recording is None:
        raise SetupError(
            f"Run {run.record.id} was not started by `symgate baseline record`. Name one that was. "
            f"To finish this one: {run.resume_command(in_full=not run.plan.is_search)}"
        )
    if recording.folder and holds_run(recording.folder):
        return _resumed(flags.replace(resume=str(recording.folder)), to, fit=fit)
    if fit and not (recording.plan or recording.fitted or recording.notes):
        raise SetupError(f"Run {run.record.id} began without --fit. Leave it out, or start anew.")
    if file := to.file(flags.replace(profile=run.plan.profile)):
        recording = recording.replace(file=file, name=to.name)
    recording = recording.replace(
        replace_file=recording.replace_file or to.replace_file,
        allow_mixed=recording.allow_mixed or to.allow_mixed,
    )
    # With --no-early-stop among the flags, a bare --resume would let a finished run through.
    flags = flags.without("run_dir").replace(resume=named is True or str(run.folder))
    flags = flags.without("early_stop") if named is True else flags
    flags = flags.replace(batch=False) if run.plan.is_search else flags
    launch = prepare(flags, Path.cwd(), RECORD, purpose=run.plan.purpose).with_recording(recording)
    settings = launch.plan.settings.replace(early_stop=False)
    launch = replace(launch, plan=launch.plan.replace(settings=settings))
    _check(launch, run)
    return launch


def _check(launch: Launch, paid: StoredRun) -> None:
    try:
        check_fits(launch.recording.plan or launch.plan, launch.recording)
    except SetupError as error:
        raise _add_resume_hint(error, paid) from None


def _add_resume_hint(error: SetupError, run: StoredRun) -> SetupError:
    return SetupError(
        f"{error}\nThe replies so far are stored. To use them, add any such flag to: "
        f"{run.resume_command()}"
    )


def _stopped(run: StoredRun, code: int) -> int:
    say("", run.summary.message or "The run was interrupted.", f"Used: {used(run.summary)}")
    say(f"No baseline was written. To finish, buying nothing twice: {run.resume_command()}")
    return code


def _conclude(launch: Launch) -> None:
    to = launch.recording
    with StoredRun.open(launch.folder, thorough=False) as run:
        try:
            old, fresh, new = write_baseline(run, to)
        except SetupError as error:
            raise _add_resume_hint(error, run) from None
        at_zero = list(unsolved(run, fresh))
    say("", f"Recorded {fresh.model.title} in {short(to.file)}, with these pass rates:")
    say(*aligned(list(task_rows(run.plan, old, fresh))))
    if kept := len(new.cases) - len(fresh.cases):
        say(f"It keeps {counted(kept, 'other case')} from before.")
    if old and (gone := len(old.by_case.keys() - new.by_case.keys())):
        say(f"It drops {counted(gone, 'case')} from before.")
    plan, searched = gated(run.plan, to, new), ", with the search" if to.fitted else ""
    say(*difference_lines(old, fresh, new), f"Used{searched}: {used(run.summary)}")
    warnings = [*to.notes, *run.summary.warnings, *doubts(fresh.replace(left_out={}))]
    for warning in (*warnings, *at_zero, *too_small(plan), *own_saturation(plan)):
        if warning not in run.record.setup_warnings:
            say(f"Warning: {warning}")
    say(next_step(new, to.file, f"To gate against it: {gate_command(plan)}"))
