"""Sets up a run that is to become a baseline, and writes that baseline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from model_fixtures.errors import SetupError
from symgate.engine.launch import Launch, prepare
from symgate.files import short, write_text
from symgate.gate.baseline import Baseline
from symgate.plan.baselines import default_name, file_of, name_of
from symgate.plan.commands import RECORD
from symgate.plan.config import read_project, with_flags
from symgate.plan.plan import Plan
from symgate.plan.selection import Choice, chosen_scopes, select
from symgate.plan.settings import Flags
from symgate.store.accept import baseline_from, outline
from symgate.store.combine import check_one_model, combined, existing
from symgate.store.run import Recording, StoredRun
from symgate.tasks.catalogue import OPT_IN, UNCHANGED

MEASURING = {"threshold": "none", "baseline": "none", "early_stop": False}
"""Whatever the configuration says of the gate, a recording asks everything and judges nothing."""


@dataclass(frozen=True)
class Destination:
    """What the user said of where the baseline goes."""

    name: str | None = None
    output: Path | None = None
    replace_file: bool = False
    allow_mixed: bool = False

    def file(self, flags: Flags, start: Path) -> Path | None:
        if self.name is None:
            return self.output and start / self.output
        settings = with_flags(read_project(start, flags.gate_config).settings, flags)
        any_profile = not self.replace_file and "profile" not in flags.model_fields_set
        return file_of(settings, self.name, any_profile=any_profile)


class Written(NamedTuple):
    old: Baseline | None
    fresh: Baseline
    """Of the run alone."""
    new: Baseline


def new_recording(flags: Flags, choice: Choice, to: Destination, start: Path) -> Launch:
    """An existing baseline lends the run its profile, seed, samples and levels."""
    if (file := to.file(flags, start)) is None:
        named = replace(to, name=default_name(prepare(flags, start).plan.model))
        return new_recording(flags, choice, named, start)
    old = None if to.replace_file else existing(file, replace=False)
    if old and not (flags.model or read_project(start, flags.gate_config).settings.model):
        flags = flags.replace(model=old.model.name, label=flags.label or old.model.label)
    like = (name_of(file), old) if old else None
    launch = prepare(flags, start, RECORD, named=choice.names, like=like)
    if {*OPT_IN, UNCHANGED} & {*choice.names} and not chosen_scopes(launch.plan, choice):
        raise SetupError("A baseline holds tasks and data sets. Select some, or leave out -m.")
    recording = Recording(
        file=file, name=to.name, replace_file=to.replace_file, allow_mixed=to.allow_mixed
    )
    return launch.selecting(*select(launch.plan, choice)).with_recording(recording)


def resumed_recording(flags: Flags, to: Destination, run: StoredRun, start: Path) -> Launch:
    """It goes where it was to go, unless the user now says otherwise."""
    if (recording := run.record.recording) is None:
        raise SetupError(
            f"Run {run.record.id} was not started by `symgate baseline record`. Name one that was. "
            f"To finish this one: {run.resume_command(in_full=not run.plan.is_search)}"
        )
    if file := to.file(flags.replace(profile=run.plan.profile), start):
        recording = recording.replace(file=file, name=to.name)
    recording = recording.replace(
        replace_file=recording.replace_file or to.replace_file,
        allow_mixed=recording.allow_mixed or to.allow_mixed,
    )
    flags = flags.replace(batch=False) if run.plan.is_search else flags
    # The run has early stopping off already, and --no-early-stop would let a finished one through.
    flags = flags.without("early_stop") if flags.resume is True else flags
    launch = prepare(flags, start, RECORD, purpose=run.plan.purpose).with_recording(recording)
    settings = launch.plan.settings.replace(early_stop=False)
    return replace(launch, plan=launch.plan.replace(settings=settings))


def check_fits(plan: Plan, recording: Recording) -> None:
    """Raises the SetupError that writing this plan's baseline would, as far as can be told."""
    _combine(outline(plan, recording), plan, recording)


def write_baseline(run: StoredRun, to: Recording) -> Written:
    fresh = baseline_from(run)
    if not to.allow_mixed:
        check_one_model(fresh)
    written = _combine(fresh, run.plan, to)
    write_text(to.file, written.new.model_dump_json(indent=2) + "\n")
    return written


def gated(plan: Plan, to: Recording, baseline: Baseline) -> Plan:
    """The plan of the same model against the baseline that it gave."""
    file = None if to.name else short(to.file)
    return plan.replace(baseline=baseline, baseline_name=name_of(to.file), baseline_file=file)


def _combine(fresh: Baseline, plan: Plan, to: Recording) -> Written:
    old = existing(to.file, replace=to.replace_file)
    kept = None if to.replace_file else old
    return Written(old, fresh, combined(to.file, kept, fresh, plan.settings.samples))
