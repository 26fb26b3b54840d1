"""Which of the gate's tests are selected. pytest selects by the same markers and names."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from model_fixtures.errors import SetupError, nearest
from symgate.files import bundled
from symgate.gate.tests import Scope, all_scopes, complete_scopes
from symgate.plan.expression import matches, names_in
from symgate.plan.plan import Plan
from symgate.tasks.catalogue import MACHINES, OPT_IN, SUITE_FOLDER, TASKS

OWN_TASKS_FILE = "test_own_tasks.py"


def suite_folder(root: Path) -> Path:
    """The project's own copy of the suite's files, or else the one that came with symgate."""
    return root / SUITE_FOLDER if (root / SUITE_FOLDER).is_dir() else bundled(SUITE_FOLDER)


def chosen_scopes(
    plan: Plan,
    markers: str = "",
    keywords: str = "",
    paths: Collection[str] = (),
    deselected: Collection[str] = (),
) -> list[Scope]:
    """The tests that -m, -k, paths and --deselect choose, whether or not they can run."""
    narrowed = bool(markers or keywords or paths)

    def is_chosen(scope: Scope) -> bool:
        marks = {scope.task, scope.task and plan.tasks[scope.task].machine}
        marks |= {"pooled"} if scope.pooled else set()
        test_id = _test_id(scope)
        words = " ".join([test_id, *filter(None, marks)]).lower()
        return (
            (scope.test_name in plan.test_names or not needs_earlier(plan, scope, narrowed))
            and matches(markers, marks.__contains__)
            and matches(keywords, lambda word: word.lower() in words)
            and (not paths or any(_is_within(test_id, path) for path in paths))
            and not test_id.startswith(tuple(map(_from_suite, deselected)))
        )

    return list(filter(is_chosen, all_scopes(plan.levels)))


def select(plan: Plan, markers: str = "", *narrowing: Any) -> list[Scope]:
    """Those that can run. The arguments are those of `chosen_scopes`."""
    check_markers(plan, markers, {*plan.tasks, *MACHINES, *OPT_IN, "pooled"})
    chosen = chosen_scopes(plan, markers, *narrowing)
    if scopes := complete_scopes(chosen, plan.levels):
        return scopes
    if OPT_IN.keys() & names_in(markers):
        raise SetupError("These tests choose their own requests. Select the gate's cases to plan.")
    raise nothing_selected(only_pools=bool(chosen))


def needs_earlier(plan: Plan, scope: Scope | None, narrowed: bool) -> bool:
    """Whether a test runs only if the run that is resumed or replayed had it."""
    has_no_replies = plan.replays and scope is not None and not scope.pooled
    return bool(plan.test_names) and (has_no_replies or not narrowed)


def check_markers(plan: Plan, markers: str, known: Collection[str]) -> None:
    for name in names_in(markers, negated_too=True):
        if name not in known:
            hint = nearest(name, {*plan.tasks, *OPT_IN, *MACHINES})
            raise SetupError(f"-m: {name!r} is not a marker. {hint}")


def nothing_selected(*, only_pools: bool) -> SetupError:
    return SetupError(
        "A pooled test needs a baseline, and all the cases that it pools. Select the cases too, "
        "as with -m multiplication."
        if only_pools
        else "No test of the model suite is selected. Check -m, -k, --levels and the paths."
    )


def _test_id(scope: Scope) -> str:
    is_own = scope.task is not None and scope.task not in TASKS
    file = OWN_TASKS_FILE if is_own else f"test_{scope.task or 'suite'}.py"
    return f"{SUITE_FOLDER}/{file}::{scope.test_name}"


def _from_suite(path: str) -> str:
    return path[max(0, path.rfind(SUITE_FOLDER)) :]


def _is_within(test_id: str, path: str) -> bool:
    path = _from_suite(path).rstrip("/")
    return path in (".", test_id) or test_id.startswith((f"{path}/", f"{path}::", f"{path}["))
