"""Makes a test of each case, and works out what is selected."""

import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

import pytest

from model_fixtures.errors import SetupError
from symgate.gate.tests import Scope, all_scopes, complete_scopes
from symgate.plan import selection
from symgate.plan.expression import names_in
from symgate.plan.plan import Plan
from symgate.plugin._invocation import is_narrowed, named_paths, registered_markers
from symgate.plugin._link import RunAccess, Selection
from symgate.store.summary import Result
from symgate.tasks.catalogue import OPT_IN, SUITE_FOLDER, TASKS
from symgate.tasks.suite import Suite
from symgate.tasks.task import Task
from symgate.text import one_line

SCOPE = pytest.StashKey[Scope]()
FAULT = pytest.StashKey[str]()
"""On the config: what another plugin finds wrong with the selected tests."""
_OVERRULING = ("skip", "skipif", "xfail")


class Collection:
    def __init__(self, config: pytest.Config, plan: Plan, suite: Suite, run: RunAccess) -> None:
        self._config, self._plan, self._suite, self._run = config, plan, suite, run
        self._selection = Selection()
        self._uncollected: str | None = None
        if not named_paths(config):
            config.args = [str(selection.suite_folder(config.rootpath))]
        for name in suite.tasks.keys() - TASKS.keys():
            config.addinivalue_line("markers", f"{name}: a task of this project's own")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module) and collector.path.name == selection.OWN_TASKS_FILE:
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
        collected = {item.stash.get(SCOPE, None) for item in items}
        yield
        kept = [item.stash[SCOPE] for item in items if SCOPE in item.stash]
        pooled = [item for item in items if SCOPE in item.stash and item.stash[SCOPE].pooled]
        wanted = self._wanted()
        # --lf keeps the tests that passed from being collected at all.
        absent = (
            []
            if getattr(self._config.option, "lf", False)
            else [s for s in wanted if s not in collected]
        )
        wanted = complete_scopes((s for s in wanted if s not in absent), self._suite.levels)
        unrun = [s for s in self._cases_to_restore(items, pooled, wanted) if s not in kept]
        scopes = complete_scopes(dict.fromkeys([*unrun, *kept]), self._suite.levels)
        scopes.sort(key=all_scopes(self._suite.levels).index)
        self._deselect(items, [item for item in pooled if item.stash[SCOPE] not in scopes])
        # With no baseline, pooled tests stay selected on record, for a later comparison.
        names = [item.name for item in items] + [scope.test_name for scope in unrun]
        if self._plan.baseline is None:
            self._deselect(items, [item for item in pooled if item in items])
        fault = self._uncollected or self._fault(known, items, pooled)
        dropped = [scope for scope in wanted if scope not in scopes]
        self._selection = Selection(scopes, names, fault, dropped, unrun, absent)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and self._uncollected is None:
            last_line = report.longreprtext.strip().rpartition("\n")[2]
            cause = one_line(last_line.removeprefix("E "), 300)
            self._uncollected = f"{report.nodeid} cannot be collected: {cause}. Mend or remove it."

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        self._run.select(self._selection)

    def _wanted(self) -> list[Scope]:
        """The tests that the user's own flags select, whatever other plugins make of them."""
        option, levels = self._config.option, self._suite.levels
        left_out = [*(option.deselect or ()), *(option.ignore or ())]
        with suppress(SetupError):
            how = (option.markexpr, option.keyword, named_paths(self._config), left_out)
            return complete_scopes(selection.chosen_scopes(self._plan, *how), levels)
        return []

    def _cases_to_restore(
        self, items: list[pytest.Item], pooled: list[pytest.Item], wanted: list[Scope]
    ) -> list[Scope]:
        """The cases of the pools that --lf or --sw runs again, or that are all a plugin left."""
        if len(pooled) < len(items):
            option, cache = self._config.option, getattr(self._config, "cache", None)
            reruns = getattr(option, "lf", False) or getattr(option, "stepwise", False)
            failed = cache.get("cache/lastfailed", {}) if cache and reruns else {}
            pooled = [item for item in pooled if item.nodeid in failed]
        pools = [item.stash[SCOPE] for item in pooled if item.stash[SCOPE] in wanted]
        cases = (scope for scope in wanted if not scope.pooled and self._plan.baseline)
        return [scope for scope in cases if any(pool.includes(scope.case) for pool in pools)]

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
        level: Any = item.callspec.params.get("level") if hasattr(item, "callspec") else None
        is_case = task and isinstance(level, int) and level in self._suite.levels[task]
        return Scope(task, level) if is_case else None

    def _is_offered(self, item: pytest.Item) -> bool:
        """Whether -m and -k get to choose the test."""
        asks_the_model = "_symgate_engine" in getattr(item, "fixturenames", ())
        if SUITE_FOLDER not in item.path.parts and not asks_the_model:
            return False
        scope = item.stash.get(SCOPE, None)
        if selection.needs_earlier(self._plan, scope, is_narrowed(self._config)):
            return item.name in self._plan.test_names
        opt_in = {mark.name for mark in item.iter_markers()} & OPT_IN.keys()
        return (
            not opt_in
            or bool(opt_in.intersection(names_in(self._config.option.markexpr)))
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
        try:
            selection.check_markers(self._plan, self._config.option.markexpr, known)
        except SetupError as error:
            return str(error)
        gated = [item for item in items if SCOPE in item.stash]
        if gated and getattr(self._config.option, "runxfail", False):
            return "--runxfail would turn red the tests that cannot fail. Leave it out."
        if sys.flags.optimize and self._config.getoption("assertmode") == "plain":
            return (
                "Python's -O or PYTHONOPTIMIZE with --assert=plain drops every assert, so no test "
                "could fail. Leave out one of the two."
            )
        for item in gated:
            if mark := next(filter(None, map(item.get_closest_marker, _OVERRULING)), None):
                return (
                    f"{item.name} is marked {mark.name}, which would hide the gate's verdict. "
                    'Leave it out with -m, -k or --deselect, or set its threshold to "none".'
                )
        if items:
            return self._config.stash.get(FAULT, None)
        return str(selection.nothing_selected(only_pools=bool(pooled)))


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
