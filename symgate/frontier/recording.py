"""The two runs of `symgate baseline record --fit`: a search, and the recording that follows it.

They have a store each, so no reply of the search can reach the baseline.
"""

from dataclasses import replace
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.engine.launch import Launch, prepare
from symgate.frontier._fit import fitted_levels
from symgate.frontier.run import FrontierRun
from symgate.plan.commands import RECORD
from symgate.plan.make import continued_plan
from symgate.plan.plan import Purpose
from symgate.plan.settings import Flags
from symgate.store.folders import runs_folder
from symgate.store.run import RunRecord, StoredRun
from symgate.text import counted


def search_before(launch: Launch, flags: Flags) -> Launch:
    plan, folder = launch.plan, launch.plan.settings.run_dir
    if not (tasks := plan.searchable):
        raise SetupError(
            "--fit searches the levels of generated tasks, and none is selected: data sets and "
            "the tasks that test serving are not searched. Leave out --fit."
        )
    for task in tasks:
        if sum(case.task == task for case in plan.sizes) < len(plan.levels[task]):
            raise SetupError(
                f"--fit chooses the levels of {task}. Select it whole, with -m {task}."
            )
    flags = flags.without("samples").replace(
        model=plan.model.name,
        label=plan.model.label,
        profile=plan.profile,
        seed=plan.seed,
        batch=False,
        run_dir=folder / "search" if folder else None,
    )
    search = prepare(flags, Path.cwd(), RECORD, purpose=Purpose.SEARCH)
    record = search.record.replace(setup_warnings=launch.record.setup_warnings)
    search = replace(search, record=record)
    return search.with_recording(launch.recording.replace(plan=plan, folder=folder, fitted=tasks))


def fitting_line(frontier: FrontierRun) -> str:
    return (
        f"symgate: fitting the levels of {counted(len(frontier.searches), 'task')}, with at most "
        f"{counted(frontier.most_problems, 'problem')}; then recording"
    )


def recording_after(frontier: FrontierRun, flags: Flags) -> Launch:
    """The recording runs under the search's caps, and starts from what the search has spent."""
    search, recording = frontier.launch, frontier.launch.recording
    assert recording.plan is not None
    before, found = recording.plan, {s.task.name: fitted_levels(s) for s in frontier.searches}
    fitted = {task: fit.levels for task, fit in found.items() if fit.levels}
    caps = search.plan.settings.model_dump(include={"max_cost", "max_requests"})
    flags = flags.without("resume", "run_dir").replace(levels=before.task_levels | fitted, **caps)
    unselected = before.replace(cases=[], scopes=[], test_names=[])
    plan, suite, spec, _ = continued_plan(unselected, flags, Path.cwd())
    record = RunRecord(command=RECORD)
    folder = recording.folder or runs_folder(search.root) / record.id
    with StoredRun.open(search.folder, writes=True, thorough=False) as run:
        spent = run.store.usage()
        # So that resuming the search once more goes on to that run, and starts no other.
        run.record = run.record.replace(recording=recording.replace(folder=folder))
        run.save()
    scopes = [s for s in plan.all_scopes if s.task in fitted or s in before.scopes]
    notes = [fit.note for fit in found.values() if fit.note]
    launch = Launch(plan, suite, spec, record, search.root, folder, None)
    launch = replace(launch.selecting(scopes, before.signs), spent=spent)
    return launch.with_recording(
        recording.replace(plan=None, folder=None, fitted=list(fitted), notes=notes)
    )
