"""One problem of a run, and the reply that the baseline's model gave to it."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError, nearest
from symgate.store.database import AskedProblem
from symgate.store.folders import list_runs
from symgate.store.run import StoredRun
from symgate.tasks.task import Case


def find_problem(run: StoredRun, case_name: str, name: str, *, is_row: bool) -> tuple[Case, int]:
    """A name that is a number is the problem's, unless `is_row` says that it is a row's id."""
    if is_row and case_name in run.plan.selected:
        cases = [case for case in run.plan.sizes if case.task == case_name]
    else:
        cases = [_find_case(run, case_name)]
    case, size = cases[0], run.rules.sizes[cases[0]]
    if not size:
        raise SetupError(f"Run {run.record.id} left {case} out. Name another case.")
    if not is_row and name.isdecimal() and len(name) < 10 and int(name) < size:
        return case, int(name)
    asked = (row for each in cases for row in run.store.rows(each, range(run.plan.sizes[each])))
    rows = {row.row: (row.case, row.number) for row in asked if row.row}
    if name in rows:
        return rows[name]
    if is_row and rows:
        raise SetupError(f"The run asked no row {name!r} of {case_name}. {nearest(name, rows)}")
    or_row = ", or --row and the id of a row that was asked" if rows else ""
    raise SetupError(f"{case} has no problem {name!r}. Give a number from 0 to {size - 1}{or_row}.")


def _find_case(run: StoredRun, name: str) -> Case:
    """Find it by its name, or by the name or id of its test."""
    cases = {str(entry.case): entry.case for entry in run.plan.cases}
    for spelling in (name, f"{name}[all]", name.rpartition("::")[2].removeprefix("test_")):
        if spelling in cases:
            return cases[spelling]
    raise SetupError(f"Run {run.record.id} has no case {name!r}. {nearest(name, cases)}")


def in_baseline_run(
    run: StoredRun, root: Path, case: Case, number: int
) -> tuple[str, AskedProblem] | None:
    """Return it with its run's id. Of several that have it, the last accepted is the baseline."""
    folders, key = list_runs(root), run.plan.items[case][number].key
    for run_id in reversed(run.plan.baseline.runs if run.plan.baseline else ()):
        if run_id not in folders:
            return None  # It may be the one, and an older run's reply would mislead.
        with suppress(SetupError, sqlite3.Error), StoredRun.open(folders[run_id]) as old:
            for theirs, items in old.plan.items.items():
                if theirs.task == case.task and key in (keys := [item.key for item in items]):
                    rows = old.store.rows(theirs, [keys.index(key)])
                    return next(((run_id, row) for row in rows), None)
    return None
