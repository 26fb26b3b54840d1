"""`symgate baseline accept`, `show` and `list`."""

import shlex
from dataclasses import replace
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.gate.baseline import LETTERS
from symgate.plan.baselines import default_name, find_baselines, name_of, read_baseline
from symgate.plan.commands import accept_command, refit_command
from symgate.plan.config import names_a_file, read_settings
from symgate.plan.settings import Flags
from symgate.report.console import aligned, say
from symgate.report.recorded import (
    case_lines,
    difference_lines,
    doubts,
    next_step,
    rate_and_score,
    served_as,
    too_small,
    unsolved,
    unused_columns,
)
from symgate.report.saturation import baseline_saturation, own_saturation
from symgate.store.folders import locate_run
from symgate.store.run import StoredRun
from symgate.workflows.destination import Destination, gated, write_baseline

_TO_RECORD = "To record one, name your model in: symgate baseline record --model MODEL"


def accept_run(name: str, given: Destination, flags: Flags) -> None:
    with StoredRun.open(locate_run(name)) as run:
        plan, is_bare = run.plan, not (given.name or given.output)
        if flags.gate_config is None and (used := plan.flags.gate_config) and used.is_file():
            flags = flags.replace(gate_config=used)
        if is_bare:
            given = replace(given, name=default_name(plan.model))
        file = given.file(flags.replace(profile=plan.profile))
        assert file is not None
        to = given.recording(file)
        old, fresh, new = write_baseline(run, to)
        warnings = [*unused_columns(plan), *doubts(fresh), *unsolved(run, fresh)]
    say(f"Accepted run {fresh.runs[0]} of {fresh.model.title} as {short(to.file)}")
    say(*difference_lines(old, fresh, new), *(f"  {line}" for line in case_lines(old, new)))
    against_it = gated(plan, to, new)
    for warning in (*warnings, *too_small(against_it), *own_saturation(against_it)):
        say(f"Warning: {warning}")
    path = short(to.file)
    flag = (
        f"--baseline {to.name}"
        if to.name
        else f"--baseline={path if names_a_file(path) else f'./{path}'}"
    )
    how = f"Gate against it with {flag}"
    if (
        is_bare
        and plan.baseline
        and (plan.baseline_file or plan.baseline_name) not in (path, to.name)
    ):
        say(
            f"The run was compared with baseline {plan.baseline_name}, which is another file and "
            f"has not changed. To move that bar to this run: {accept_command(plan, run.folder)}"
        )
    elif is_bare:
        how = "Runs of this model are now compared with it; other models take --baseline NAME."
    if plan.imported:
        how = f"To gate later results: symgate compare {shlex.quote(to.name or path)} FILE"
    say(next_step(new, to.file, how))


def show_baselines(name: str | None, profile: str | None, flags: Flags) -> None:
    for file in find_baselines(name, profile, flags):
        baseline = read_baseline(file)
        settings = ", ".join(f"{key}={value}" for key, value in baseline.model.settings.items())
        say(short(file))
        say(f"  model     {baseline.model.title} ({baseline.model.id})")
        say(f"  served as {served_as(baseline)}")
        say(f"  settings  {settings}")
        if baseline.levels:
            say(f"  problems  {baseline.profile} profile, seed {baseline.seed}")
        if baseline.levels and baseline.suite:
            fitted = (
                f"; fitted: {', '.join(baseline.suite.fitted)}" if baseline.suite.fitted else ""
            )
            say(f"  levels    and samples go to the runs that use it{fitted}")
        say(f"  graded by version {baseline.grader_version}, from run {', '.join(baseline.runs)}\n")
        rows = [("  case", "pass rate", *LETTERS)]
        for entry in baseline.cases:
            letters = entry.scores or entry.outcomes
            counts = (str(letters.count(letter)) for letter in LETTERS.values())
            rows.append((f"  {entry.case}", rate_and_score(baseline, [entry]), *counts))
        say(*aligned(rows))
        place = (
            f"--output={short(file)}" if name and names_a_file(name) else f"--as={name_of(file)}"
        )
        for warning in baseline_saturation(baseline, refit_command(baseline, place)):
            say(f"Warning: {warning}")
        say("")


def list_baselines(flags: Flags) -> None:
    folder, faults = read_settings(flags, Path.cwd()).baselines, []
    rows = [("name", "profile", "model", "cases", "pass rate")]
    for file in sorted(folder.glob("*.json")):
        try:
            found = read_baseline(file)
        except SetupError as error:
            faults.append(str(error))
            continue
        rate, cases = rate_and_score(found, found.cases), str(len(found.cases))
        rows.append((name_of(file), found.profile, found.model.title, cases, rate))
    if rows[1:]:
        say(*aligned(rows))
    elif not faults:
        say(f"There is no baseline in {short(folder)}. {_TO_RECORD}")
    if faults:
        raise SetupError("\n".join(faults))
