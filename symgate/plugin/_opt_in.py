"""The fixtures of the opt-in tests, and what is checked before they ask anything."""

import asyncio
from collections.abc import Generator
from typing import Any

import pytest

from model_fixtures import Reply
from model_fixtures.errors import SetupError
from symgate.engine.own_grader import graded
from symgate.gate.rules import DEFAULT_THRESHOLD, ThresholdValue
from symgate.gate.verdict import Status
from symgate.grading.outcome import Grade
from symgate.plan.plan import Plan
from symgate.plugin._collection import FAULT, SCOPE
from symgate.plugin._link import RunAccess
from symgate.plugin._opt_in_benchmarks import WORKLOAD, Benchmarks
from symgate.probes import consistency, falsify
from symgate.probes import latency as timing_test
from symgate.probes.probe import Finding, Probe
from symgate.tasks.catalogue import OPT_IN, PROFILES
from symgate.tasks.posed import pose
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case, Problem
from symgate.text import printable

_FINDING = pytest.StashKey[Finding]()
_FIXTURES = {"latency", "falsification", "asked_again", "in_another_form"}
_NOT_REPLAYED = "Latency cannot be replayed: a stored reply takes no time."


class OptIn:
    def __init__(self, config: pytest.Config, plan: Plan, suite: Suite, run: RunAccess) -> None:
        self._config, self._plan, self._suite, self._run = config, plan, suite, run
        self._benchmarks = Benchmarks(config)
        config.pluginmanager.register(self._benchmarks, "symgate-benchmarks")
        settings = plan.settings
        self._timed = settings.samples or timing_test.DEFAULT_SAMPLES
        self._pairs = settings.samples or consistency.DEFAULT_SAMPLES
        self._budget = settings.budget or falsify.DEFAULT_BUDGET
        self._threshold: ThresholdValue = (
            DEFAULT_THRESHOLD if settings.threshold is None else settings.threshold
        )

    @pytest.fixture
    def _symgate_probe(self, task: str, _symgate_engine: RunAccess) -> Probe:
        """A test outside the suite's folder is run only if it needs the engine."""
        return self._probe(task)

    @pytest.fixture
    def latency(
        self, request: pytest.FixtureRequest, _symgate_probe: Probe, benchmark: Any
    ) -> Finding:
        """Times the task's replies, and compares as --benchmark-compare-fail says."""
        for item in request.session.items:  # The gate's traffic would slow the model down.
            if SCOPE in item.stash and not item.get_closest_marker("skip"):
                self._run.result(item.stash[SCOPE])
        probe = _symgate_probe
        timing = timing_test.time_replies(probe, self._timed)
        self._benchmarks.record(benchmark, timing.seconds)
        benchmark.extra_info |= {
            "model": self._plan.model.title,
            WORKLOAD: timing_test.workload_name(probe, self._timed),
            "output_tokens": timing.output_tokens,
            "tokens_per_second": timing.tokens_per_second,
        }
        note = f"{probe}: {timing}."
        if not self._benchmarks.gates:
            return _reported(request, Finding(Status.XFAILED, f"{note} Nothing is compared."))
        if slower := self._benchmarks.regressions(benchmark):
            note = f"{probe} got slower: {'; '.join(slower)}.\nNow: {timing}."
        return _reported(request, Finding(Status.FAILED if slower else Status.PASSED, note))

    @pytest.fixture
    def falsification(self, request: pytest.FixtureRequest, _symgate_probe: Probe) -> Finding:
        """Searches for the smallest problem of the task that the model misses."""
        probe = _symgate_probe
        found = falsify.smallest_miss(probe, self._budget)
        # The note quotes the system prompt, and the plan has that with any key hidden.
        sent, hidden = probe.prompt("").system, self._plan.tasks[probe.task.name].system_prompt
        note = found.note.replace(repr(sent), repr(hidden))
        return _reported(request, Finding(found.status, note))

    @pytest.fixture
    def asked_again(self, request: pytest.FixtureRequest, _symgate_probe: Probe) -> Finding:
        """Asks each problem twice, and compares the answers."""
        finding = consistency.asked_again(_symgate_probe, self._pairs, self._threshold)
        return _reported(request, finding)

    @pytest.fixture
    def in_another_form(self, request: pytest.FixtureRequest, _symgate_probe: Probe) -> Finding:
        """Asks each problem and an equivalent one, and compares the answers."""
        finding = consistency.in_another_form(_symgate_probe, self._pairs, self._threshold)
        return _reported(request, finding)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        tests = [item for item in items if isinstance(item, pytest.Function)]
        ours = [(test, name) for test in tests for name in _fixtures_of(test)]
        try:
            if self._plan.replays and 0 < len(items) == sum(name == "latency" for _, name in ours):
                raise SetupError(f"{_NOT_REPLAYED} Run -m latency without --replay.")
            for item, name in ours:
                self._prepare(item, name)
        except SetupError as error:
            self._config.stash[FAULT] = str(error)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        finding = item.stash.get(_FINDING, None)
        if finding and not finding.holds and report.failed and report.when == "call":
            report.longrepr = finding.note  # With no margin, so that it can be pasted.
        return report

    def _prepare(self, item: pytest.Function, fixture: str) -> None:
        probe = self._probe(str(item.callspec.params["task"]))
        lowest = [probe.task.min_level] if fixture == "falsification" else []
        for level in (*probe.levels, *lowest):
            self._suite.problems(Case(probe.task.name, level))  # Refuses one that it cannot make.
        one_by_one = fixture in ("latency", "falsification") and not self._plan.replays
        if one_by_one and self._plan.settings.batch:
            raise SetupError(
                f"{item.name} waits for each reply in turn, and a batch may take a day. "
                "Run it without --batch, and without `batch` in the configuration."
            )
        if fixture == "falsification":
            falsify.check_searchable(probe, self._budget)
        elif fixture == "in_another_form":
            consistency.other_forms(probe, self._pairs)
        elif fixture == "latency" and self._plan.replays:
            item.add_marker(pytest.mark.skip(reason=_NOT_REPLAYED))
        elif fixture == "latency":
            self._benchmarks.check_usable()
            self._benchmarks.prepare(item, timing_test.workload_name(probe, self._timed))

    def _probe(self, name: str) -> Probe:
        task, levels = self._suite.tasks[name], tuple(map(int, self._suite.levels[name]))
        if levels == PROFILES[self._plan.settings.profile].levels(task):
            levels = levels[:2][-1:]  # Nobody chose these. One easy level keeps the test cheap.

        def grade(problem: Problem, reply: Reply) -> Grade:
            return asyncio.run(graded(pose(task, problem, self._suite.style), reply))

        return Probe(task, levels, self._suite.seed, self._suite.style, self._run.ask, grade)


def _fixtures_of(test: pytest.Function) -> set[str]:
    """A project's own test may have a fixture of the same name, but then no opt-in marker."""
    opted_in = "task" in test.fixturenames and any(map(test.get_closest_marker, OPT_IN))
    return _FIXTURES.intersection(test.fixturenames) if opted_in else set()


def _reported(request: pytest.FixtureRequest, finding: Finding) -> Finding:
    finding = Finding(finding.status, printable(finding.note))
    if finding.status is Status.XFAILED:
        pytest.xfail(finding.note)
    if finding.holds:
        request.node.user_properties.append(("note", finding.note))
    request.node.stash[_FINDING] = finding
    return finding
