"""Which of the gate's tests are selected. pytest selects by the same markers and names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from model_fixtures.errors import SetupError, nearest
from symgate.files import bundled
from symgate.gate.scopes import Scope, complete_scopes
from symgate.gate.signs import Sign
from symgate.plan.expression import matches, names_in
from symgate.plan.own_tasks import all_tasks
from symgate.plan.plan import Plan
from symgate.tasks.catalogue import MACHINES, OPT_IN, SERVING_TASKS, SUITE_FOLDER, TASKS, UNCHANGED

OWN_TASKS_FILE = "test_own_tasks.py"
SIGNS_FILE = f"test_{UNCHANGED}.py"


def suite_folder(root: Path) -> Path:
    """Find the project's own copy of the suite's files, or else the one that came with symgate."""
    return root / SUITE_FOLDER if (root / SUITE_FOLDER).is_dir() else bundled(SUITE_FOLDER)


@dataclass(frozen=True)
class Choice:
    """The user gave these for -m, -k, paths and --deselect."""

    markers: str = ""
    keywords: str = ""
    paths: Sequence[str] = ()
    deselected: Sequence[str] = ()

    @property
    def narrows(self) -> bool:
        return bool(self.markers or self.keywords or self.paths)

    @property
    def names(self) -> list[str]:
        """These words of it may be the names of tasks."""
        files = (Path(path.partition("::")[0]).stem.removeprefix("test_") for path in self.paths)
        return [*names_in(self.markers), *names_in(self.keywords), *files]

    def takes(self, test_id: str, marks: Collection[str]) -> bool:
        words = " ".join([test_id, *marks]).lower()
        return (
            matches(self.markers, marks.__contains__)
            and matches(self.keywords, lambda word: word.lower() in words)
            and self.reaches(test_id)
            and not test_id.startswith(tuple(map(_from_suite, self.deselected)))
        )

    def reaches(self, test_id: str) -> bool:
        return not self.paths or any(_is_within(test_id, path) for path in self.paths)

    def rules_out(self, test_id: str, marker: str) -> bool:
        """Say whether it names the test after `not`, or deselects it."""
        return (
            marker in _negated(self.markers)
            or any(word.lower() in test_id for word in _negated(self.keywords))
            or test_id.startswith(tuple(map(_from_suite, self.deselected)))
        )


def chosen_scopes(plan: Plan, choice: Choice) -> list[Scope]:
    """Some of these may be unable to run."""

    def is_chosen(scope: Scope) -> bool:
        machine = scope.task and plan.tasks[scope.task].machine
        marks = set(filter(None, [scope.task, machine, "pooled" if scope.pooled else None]))
        if needs_earlier(plan, scope, choice.narrows) and scope.test_name not in plan.test_names:
            return False
        return choice.takes(_test_id(plan, scope), marks)

    return list(filter(is_chosen, plan.all_scopes))


def chosen_signs(plan: Plan, choice: Choice, *, with_cases: bool) -> list[Sign]:
    """They go with any selection of cases, unless it rules them out."""
    ids = {sign: f"{SUITE_FOLDER}/{SIGNS_FILE}::{sign.test_name}" for sign in plan.signs}
    if with_cases:
        return [sign for sign in ids if not choice.rules_out(ids[sign], UNCHANGED)]
    if not choice.narrows:
        return [sign for sign in ids if sign.test_name in plan.test_names]
    # A selection that never meant them, such as `-k prompt`, must not start to ask for them.
    if not any(UNCHANGED in name or name in list(Sign) for name in choice.names):
        return []
    return [sign for sign in ids if choice.takes(ids[sign], {UNCHANGED})]


def select(plan: Plan, choice: Choice) -> tuple[list[Scope], list[Sign]]:
    """Return the chosen tests that can run."""
    check_markers(plan, choice.markers, {*plan.tasks, *MACHINES, *OPT_IN, "pooled"})
    chosen = chosen_scopes(plan, choice)
    scopes = complete_scopes(chosen, plan.levels)
    signs = chosen_signs(plan, choice, with_cases=bool(scopes))
    if scopes or signs:
        return scopes, signs
    if OPT_IN.keys() & names_in(choice.markers):
        raise SetupError("These tests choose their own requests. Select the gate's cases to plan.")
    raise nothing_selected(only_pools=bool(chosen))


def needs_earlier(plan: Plan, scope: Scope | None, narrowed: bool) -> bool:
    """Say whether a test runs only if the run that is resumed or replayed had it."""
    has_no_replies = plan.replays and scope is not None and not scope.pooled
    return bool(plan.test_names) and (has_no_replies or not narrowed)


def check_markers(plan: Plan, markers: str, known: Collection[str]) -> None:
    for name in names_in(markers, negated_too=True):
        if name not in {*known, UNCHANGED} and name not in all_tasks(plan.settings.tasks):
            hint = nearest(name, {*plan.tasks, *SERVING_TASKS, *OPT_IN, *MACHINES, UNCHANGED})
            raise SetupError(f"-m: {name!r} is not a marker. {hint}")


def nothing_selected(*, only_pools: bool) -> SetupError:
    return SetupError(
        "A pooled test needs a baseline, and all the cases that it pools. So does a data set's "
        "test of single rows. Select the cases too, as with -m multiplication."
        if only_pools
        else "No test of the model suite is selected. Check -m, -k, --levels and the paths."
    )


def _negated(expression: str) -> set[str]:
    return set(names_in(expression, negated_too=True)) - set(names_in(expression))


def _test_id(plan: Plan, scope: Scope) -> str:
    is_own = scope.task not in (None, *TASKS) and not plan.tasks[str(scope.task)].tests_serving
    file = OWN_TASKS_FILE if is_own else f"test_{scope.task or 'suite'}.py"
    return f"{SUITE_FOLDER}/{file}::{scope.test_name}"


def _from_suite(path: str) -> str:
    return path[max(0, path.rfind(SUITE_FOLDER)) :]


def _is_within(test_id: str, path: str) -> bool:
    path = _from_suite(path).rstrip("/")
    return path in (".", test_id) or test_id.startswith((f"{path}/", f"{path}::", f"{path}["))
