"""Finds one problem of a run, and the reply that the baseline's model gave to it."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError, nearest
from symgate.store.database import AskedProblem
from symgate.store.folders import list_runs
from symgate.store.run import StoredRun
from symgate.tasks.dataset import marks_in
from symgate.tasks.task import Case


def find_case(run: StoredRun, name: str) -> Case:
    """By its name, or by the name or id of its test."""
    cases = {str(entry.case): entry.case for entry in run.plan.cases}
    for spelling in (name, f"{name}[all]", name.rpartition("::")[2].removeprefix("test_")):
        if spelling in cases:
            return cases[spelling]
    raise SetupError(f"Run {run.record.id} has no case {name!r}. {nearest(name, cases)}")


def find_number(run: StoredRun, case: Case, name: str) -> int:
    """By its number, or else by its row's id or place in the file."""
    size = run.plan.sizes[case]
    if name.isdecimal() and len(name) < 10 and int(name) < size:
        return int(name)
    for row in run.store.rows(case, range(size)):
        if row.row == name:
            return row.number
    if not size:
        raise SetupError(f"Run {run.record.id} left {case} out. Name another case.")
    raise SetupError(
        f"{case} has no problem {name!r}. Give a number from 0 to {size - 1}"
        + ", or the id of a row that was asked" * (case.task in run.plan.datasets)
        + "."
    )


def in_baseline_run(
    run: StoredRun, root: Path, case: Case, number: int
) -> tuple[str, AskedProblem] | None:
    """With that run's id. Of several that have the problem, the last accepted is the baseline."""
    folders = list_runs(root)
    for run_id in reversed(run.plan.baseline.runs if run.plan.baseline else ()):
        if run_id not in folders:
            return None  # It may be the one, and an older run's reply would mislead.
        with suppress(SetupError, sqlite3.Error), StoredRun.open(folders[run_id]) as old:
            if place := _place_in(old, run, case, number):
                return next(((run_id, row) for row in old.store.rows(place[0], [place[1]])), None)
    return None


def _place_in(old: StoredRun, run: StoredRun, case: Case, number: int) -> tuple[Case, int] | None:
    if (groups := run.plan.datasets.get(case.task)) is None:
        return (case, number) if old.plan.sizes.get(case) else None
    key = marks_in(groups[str(case.level)])[number].key
    for group, marks in old.plan.datasets.get(case.task, {}).items():
        for place, mark in enumerate(marks_in(marks)):
            if mark.key == key and old.plan.sizes.get(Case(case.task, group)):
                return Case(case.task, group), place
    return None
