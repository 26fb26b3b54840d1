"""Makes a test of each case, and works out what is selected."""

import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

import pytest

from model_fixtures.errors import SetupError
from symgate.gate.scopes import Scope, complete_scopes
from symgate.gate.signs import Sign
from symgate.plan import selection
from symgate.plan.expression import names_in
from symgate.plan.plan import Plan
from symgate.plugin._invocation import choice_of, named_paths, registered_markers
from symgate.plugin._items import add_signs, deselect, match_serving_tasks, sign_of, takes_verdict
from symgate.plugin._link import RunAccess, Selection
from symgate.store.summary import Result
from symgate.tasks.catalogue import OPT_IN, SUITE_FOLDER, TASKS
from symgate.tasks.suite import Suite
from symgate.tasks.task import Level, ServingTask
from symgate.text import one_line

SCOPE = pytest.StashKey[Scope]()
FAULT = pytest.StashKey[str]()
"""Another of our plugins leaves here what it finds wrong with the selected tests."""
_OVERRULING = ("skip", "skipif", "xfail")


class Collection:
    def __init__(self, config: pytest.Config, plan: Plan, suite: Suite, run: RunAccess) -> None:
        self._config, self._plan, self._suite, self._run = config, plan, suite, run
        self._selection = Selection()
        self._uncollected: str | None = None
        self._choice = choice_of(config)
        self._own = {
            name: task
            for name, task in plan.tasks.items()
            if name not in TASKS and not task.tests_serving
        }
        self._groups = {group for groups in plan.datasets.values() for group in groups}
        if not named_paths(config):
            config.args = [str(selection.suite_folder(config.rootpath))]
        for name in self._own:
            config.addinivalue_line("markers", f"{name}: a task or data set of this project's own")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module) and collector.path.name == selection.OWN_TASKS_FILE:
            for name, task in self._own.items():
                vars(collector.obj).update(_tests_of(name, task.machine))
                if Scope(name, of_rows=True) in self._plan.all_scopes:
                    vars(collector.obj)[Scope(name, of_rows=True).test_name] = _pooled_test(name)

    def pytest_make_parametrize_id(self, val: object, argname: str) -> str | None:
        """pytest would spell out a group's accents, and the test's name be another than ours."""
        return val if argname == "level" and isinstance(val, str) and val in self._groups else None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marks = list(metafunc.definition.iter_markers())
        task = self._task_of(metafunc.definition)
        by_hand = any(mark.name == "parametrize" and "level" in mark.args[0] for mark in marks)
        if task and "level" in metafunc.fixturenames and not by_hand:
            metafunc.parametrize("level", self._suite.levels[task])
        if "task" in metafunc.fixturenames and any(mark.name in OPT_IN for mark in marks):
            tasks = [t for t in self._suite.tasks.values() if not isinstance(t, ServingTask)]
            metafunc.parametrize(
                "task", [pytest.param(t.name, marks=_marks(t.name, t.machine)) for t in tasks]
            )
        if "sign_verdict" in metafunc.fixturenames:
            metafunc.parametrize("sign", [sign.value for sign in Sign])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        wanted = self._wanted()
        match_serving_tasks(session, items, self._suite, wanted)
        # Signs go with any cases, so neither -m nor another plugin gets to see them.
        sign_tests = [item for item in items if sign_of(item)]
        items[:] = [item for item in items if not sign_of(item)]
        known = registered_markers(self._config)
        known |= {mark.name for item in items for mark in item.iter_markers()}
        for item in items:
            if (scope := self._scope_of(item)) is not None:
                item.stash[SCOPE] = scope
        deselect(self._config, items, [item for item in items if not self._is_offered(item)])
        items.sort(key=self._place)
        collected = {item.stash.get(SCOPE, None) for item in items}
        yield  # pytest and other plugins now select among the tests.
        kept = [item.stash[SCOPE] for item in items if SCOPE in item.stash]
        pooled = [item for item in items if SCOPE in item.stash and item.stash[SCOPE].pooled]
        # --lf keeps the tests that passed from being collected at all.
        only_failed = getattr(self._config.option, "lf", False)
        absent = [] if only_failed else [scope for scope in wanted if scope not in collected]
        wanted = complete_scopes((s for s in wanted if s not in absent), self._suite.levels)
        needed = self._cases_to_restore(items, pooled, sign_tests, wanted)
        unrun = [scope for scope in needed if scope not in kept]
        scopes = complete_scopes(dict.fromkeys([*unrun, *kept]), self._suite.levels)
        scopes.sort(key=self._plan.all_scopes.index)
        deselect(self._config, items, [item for item in pooled if item.stash[SCOPE] not in scopes])
        # With no baseline, pooled tests stay selected on record, for a later comparison.
        names = [item.name for item in items] + [scope.test_name for scope in unrun]
        if self._plan.baseline is None:
            deselect(self._config, items, [item for item in pooled if item in items])
        signs, running = self._signs(scopes)
        add_signs(session, items, sign_tests, running)
        if not scopes:
            names += [sign.test_name for sign in signs]
        fault = self._uncollected or self._fault(known, items, pooled)
        dropped = [scope for scope in wanted if scope not in scopes]
        self._selection = Selection(scopes, names, fault, dropped, unrun, absent, signs)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and self._uncollected is None:
            last_line = report.longreprtext.strip().rpartition("\n")[2]
            cause = one_line(last_line.removeprefix("E "), 300)
            self._uncollected = f"{report.nodeid} cannot be collected: {cause}. Mend or remove it."

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        self._run.select(self._selection)

    def _wanted(self) -> list[Scope]:
        """List the tests that the user's own flags select, whatever other plugins make of them."""
        with suppress(SetupError):
            chosen = selection.chosen_scopes(self._plan, self._choice)
            return complete_scopes(chosen, self._suite.levels)
        return []

    def _signs(self, scopes: list[Scope]) -> tuple[list[Sign], list[Sign]]:
        """Return the signs that are selected, and those that run, which takes a baseline."""
        signs, baseline = [], self._plan.baseline
        with suppress(SetupError):
            signs = selection.chosen_signs(self._plan, self._choice, with_cases=bool(scopes))
        tasks = [scope.case.task for scope in scopes if not scope.pooled]
        can_run = not scopes or (baseline and baseline.has_readings(tasks))
        return signs, signs if can_run else []

    def _cases_to_restore(
        self,
        items: list[pytest.Item],
        pooled: list[pytest.Item],
        signs: list[pytest.Item],
        wanted: list[Scope],
    ) -> list[Scope]:
        """A pool or sign that --lf or --sw runs again needs its cases, as does a pool alone."""
        option, cache = self._config.option, getattr(self._config, "cache", None)
        reruns = getattr(option, "lf", False) or getattr(option, "stepwise", False)
        failed = cache.get("cache/lastfailed", {}) if cache and reruns else {}
        if len(pooled) < len(items):
            pooled = [item for item in pooled if item.nodeid in failed]
        pools = [item.stash[SCOPE] for item in pooled if item.stash[SCOPE] in wanted]
        if any(item.nodeid in failed for item in signs):
            pools.append(Scope())
        cases = (scope for scope in wanted if not scope.pooled and self._plan.baseline)
        return [scope for scope in cases if any(pool.includes(scope.case) for pool in pools)]

    def _task_of(self, node: pytest.Item) -> str | None:
        return next((m.name for m in node.iter_markers() if m.name in self._suite.levels), None)

    def _scope_of(self, item: pytest.Item) -> Scope | None:
        if not takes_verdict(item):
            return None
        task = self._task_of(item)
        if item.get_closest_marker("pooled"):
            rows = Scope(task, of_rows=True)
            return (
                rows
                if item.name == rows.test_name and rows in self._plan.all_scopes
                else Scope(task)
            )
        level: Any = item.callspec.params.get("level") if hasattr(item, "callspec") else None
        is_case = task and isinstance(level, Level) and level in self._suite.levels[task]
        return Scope(task, level) if is_case else None

    def _is_offered(self, item: pytest.Item) -> bool:
        """Say whether -m and -k get to choose the test."""
        asks_the_model = "_symgate_engine" in getattr(item, "fixturenames", ())
        if SUITE_FOLDER not in item.path.parts and not asks_the_model:
            return False
        scope = item.stash.get(SCOPE, None)
        if selection.needs_earlier(self._plan, scope, self._choice.narrows):
            return item.name in self._plan.test_names
        opt_in = {mark.name for mark in item.iter_markers()} & OPT_IN.keys()
        return (
            not opt_in
            or bool(opt_in.intersection(names_in(self._config.option.markexpr)))
            or any(item.path.name in arg for arg in self._config.args)
        )

    def _place(self, item: pytest.Item) -> tuple[int, bool]:
        """Each task has its cases and then its pool. The suite's pool and other tests follow."""
        order = [*self._suite.levels, None]
        scope = item.stash.get(SCOPE, None)
        return (len(order), False) if scope is None else (order.index(scope.task), scope.pooled)

    def _fault(
        self, known: set[str], items: list[pytest.Item], pooled: list[pytest.Item]
    ) -> str | None:
        try:
            selection.check_markers(self._plan, self._config.option.markexpr, known)
        except SetupError as error:
            return str(error)
        gated = [item for item in items if SCOPE in item.stash or sign_of(item)]
        if gated and getattr(self._config.option, "runxfail", False):
            return "--runxfail would turn red the tests that are XFAIL. Leave it out."
        if sys.flags.optimize and self._config.getoption("assertmode") == "plain":
            return (
                "Python's -O or PYTHONOPTIMIZE with --assert=plain drops every assert, so no test "
                "could fail. Leave out one of the two."
            )
        for item in gated:
            for mark in _OVERRULING:
                if item.get_closest_marker(mark):
                    return (
                        f"{item.name} is marked {mark}, which would hide the gate's verdict. "
                        'Leave it out with -m, -k or --deselect, or set its threshold to "none".'
                    )
        if items:
            return self._config.stash.get(FAULT, None)
        return str(selection.nothing_selected(only_pools=bool(pooled)))


def _marks(*names: str | None) -> list[pytest.MarkDecorator]:
    return [getattr(pytest.mark, name) for name in names if name]


def _tests_of(name: str, machine: str | None) -> dict[str, Callable[..., None]]:
    """Make what a built-in task's file spells out."""

    def case(level: Level, verdict: Result) -> None:
        assert verdict.holds, verdict.note

    for mark in _marks(name, machine):
        mark(case)
    return {f"test_{name}": case, f"test_{name}_pooled": _pooled_test(name, machine)}


def _pooled_test(*markers: str | None) -> Callable[..., None]:
    def pooled(verdict: Result) -> None:
        assert verdict.holds, verdict.note

    for mark in _marks("pooled", *markers):
        mark(pooled)
    return pooled
