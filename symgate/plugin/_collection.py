"""Makes a test of each case, and works out what is selected."""

from collections.abc import Callable, Generator
from pathlib import Path

import pytest

import symgate
from model_fixtures._errors import nearest
from symgate._text import one_line
from symgate.gate._tests import Scope, whole
from symgate.plugin._brief import Brief, Engine, Selection
from symgate.plugin._configure import SUITE_FOLDER, marker_names, names_paths, registered_markers
from symgate.runs._summary import Result
from symgate.tasks._catalogue import OPT_IN, TASKS
from symgate.tasks._suite import Suite
from symgate.tasks._task import Task

SCOPE = pytest.StashKey[Scope]()
FAULT = pytest.StashKey[str]()
"""On the config: what another plugin finds wrong with the selected tests."""
_OVERRULING = ("skip", "skipif", "xfail")
_OWN_TASKS_FILE = "test_own_tasks.py"


def suite_folder(root: Path) -> Path:
    """The project's own copy of the suite, or else the one that came with symgate."""
    package = Path(symgate.__file__).parent
    places = (root, package / "_bundled", package.parent)
    return next(place / SUITE_FOLDER for place in places if (place / SUITE_FOLDER).is_dir())


class Collection:
    def __init__(self, config: pytest.Config, brief: Brief, suite: Suite, engine: Engine) -> None:
        self._config, self._brief, self._suite, self._engine = config, brief, suite, engine
        self._selection = Selection((), ())
        self._uncollected: str | None = None
        self._names_paths = names_paths(config)
        if not self._names_paths:
            config.args = [str(suite_folder(config.rootpath))]
        for name in suite.tasks.keys() - TASKS.keys():
            config.addinivalue_line("markers", f"{name}: a task of this project's own")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module) and collector.path.name == _OWN_TASKS_FILE:
            for name, task in self._suite.tasks.items():
                if name not in TASKS:
                    vars(collector.obj).update(_tests_of(task))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marks = list(metafunc.definition.iter_markers())
        task = self._task_of(metafunc.definition)
        by_hand = any(mark.name == "parametrize" and "level" in mark.args[0] for mark in marks)
        if task and "level" in metafunc.fixturenames and not by_hand:
            metafunc.parametrize("level", self._suite.levels[task])
        if "task" in metafunc.fixturenames and any(mark.name in OPT_IN for mark in marks):
            tasks = self._suite.tasks.values()
            metafunc.parametrize("task", [pytest.param(t.name, marks=_marks(t)) for t in tasks])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        known = registered_markers(self._config)
        known |= {mark.name for item in items for mark in item.iter_markers()}
        for item in items:
            if (scope := self._scope_of(item)) is not None:
                item.stash[SCOPE] = scope
        self._deselect(items, [item for item in items if not self._is_offered(item)])
        items.sort(key=self._place)
        yield
        asked = [item for item in items if SCOPE in item.stash]
        scopes = whole(dict.fromkeys(item.stash[SCOPE] for item in asked), self._suite.levels)
        pooled = [item for item in asked if item.stash[SCOPE].pooled]
        cut = [item for item in pooled if item.stash[SCOPE] not in scopes]
        self._deselect(items, cut)
        # With no baseline, pooled tests stay selected on record, for a later comparison.
        names = [item.name for item in items]
        if not self._brief.compared:
            self._deselect(items, [item for item in pooled if item in items])
        fault = self._uncollected or self._fault(known, items, pooled)
        self._selection = Selection(scopes, names, fault, [item.name for item in cut])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and self._uncollected is None:
            cause = one_line(
                report.longreprtext.strip().rpartition("\n")[2].removeprefix("E "), 300
            )
            self._uncollected = f"{report.nodeid} cannot be collected: {cause}. Mend or remove it."

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        self._engine.select(self._selection)

    def _deselect(self, items: list[pytest.Item], unwanted: list[pytest.Item]) -> None:
        if unwanted:
            self._config.hook.pytest_deselected(items=unwanted)
            items[:] = [item for item in items if item not in unwanted]

    def _task_of(self, node: pytest.Item) -> str | None:
        return next((m.name for m in node.iter_markers() if m.name in self._suite.tasks), None)

    def _scope_of(self, item: pytest.Item) -> Scope | None:
        if not isinstance(item, pytest.Function) or "_symgate_scope" not in item.fixturenames:
            return None
        task = self._task_of(item)
        if item.get_closest_marker("pooled"):
            return Scope(task)
        level = item.callspec.params.get("level") if hasattr(item, "callspec") else None
        return (
            Scope(task, level)
            if task and isinstance(level, int) and level in self._suite.levels[task]
            else None
        )

    def _is_offered(self, item: pytest.Item) -> bool:
        """Whether -m and -k get to choose the test."""
        option = self._config.option
        if SUITE_FOLDER not in item.path.parts and "_symgate_engine" not in getattr(
            item, "fixturenames", ()
        ):
            return False
        if self._brief.earlier_tests and not (
            option.markexpr or option.keyword or self._names_paths
        ):
            return item.name in self._brief.earlier_tests
        if self._brief.replaying and SCOPE in item.stash and not item.stash[SCOPE].pooled:
            return item.name in self._brief.earlier_tests  # The others have no replies to judge.
        opt_in = {mark.name for mark in item.iter_markers()} & OPT_IN.keys()
        return (
            not opt_in
            or bool(opt_in.intersection(marker_names(self._config)))
            or any(item.path.name in arg for arg in self._config.args)
        )

    def _place(self, item: pytest.Item) -> tuple[int, bool]:
        """Each task's cases and then its pool, the suite's pool, and last all other tests."""
        order = [*self._suite.tasks, None]
        scope = item.stash.get(SCOPE, None)
        return (len(order), False) if scope is None else (order.index(scope.task), scope.pooled)

    def _fault(
        self, known: set[str], items: list[pytest.Item], pooled: list[pytest.Item]
    ) -> str | None:
        for name in marker_names(self._config, negated_too=True):
            if name not in known:
                ours = [*self._suite.tasks, *OPT_IN, *(t.machine for t in TASKS.values())]
                return f"-m: {name!r} is not a marker. {nearest(name, set(map(str, ours)))}"
        gated = [item for item in items if SCOPE in item.stash]
        if gated and getattr(self._config.option, "runxfail", False):
            return "--runxfail would turn red the tests that cannot fail. Leave it out."
        for item in gated:
            if mark := next(filter(None, map(item.get_closest_marker, _OVERRULING)), None):
                return (
                    f"{item.name} is marked {mark.name}, which would hide the gate's verdict. "
                    'Leave it out with -m, -k or --deselect, or set its threshold to "none".'
                )
        if items:
            return self._config.stash.get(FAULT, None)
        if pooled:
            return (
                "A pooled test needs a baseline, and all the cases that it pools. Select the "
                "cases too, as with -m multiplication."
            )
        return "No test of the model suite is selected. Check -m, -k, --levels and the paths."


def _marks(task: Task) -> list[pytest.MarkDecorator]:
    return [getattr(pytest.mark, name) for name in (task.name, task.machine) if name]


def _tests_of(task: Task) -> dict[str, Callable[..., None]]:
    """What a built-in task's file spells out."""

    def case(level: int, verdict: Result) -> None:
        assert verdict.holds, verdict.note

    @pytest.mark.pooled
    def pooled(verdict: Result) -> None:
        assert verdict.holds, verdict.note

    for mark in _marks(task):
        mark(case)
        mark(pooled)
    return {f"test_{task.name}": case, f"test_{task.name}_pooled": pooled}
