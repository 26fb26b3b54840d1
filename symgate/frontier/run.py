"""A run that chooses its levels as it goes: a search for each task, all on one engine."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from symgate.api.live_run import LiveRun
from symgate.engine.launch import Launch
from symgate.frontier._task_search import Tally, TaskSearch
from symgate.gate.ending import Ending, Halt, Reason
from symgate.gate.rates import Rates
from symgate.gate.scopes import Scope
from symgate.gate.tests import GateTest
from symgate.plan.make import with_tests
from symgate.plan.plan import Plan
from symgate.store.run import StoredRun
from symgate.tasks.task import Case

DEFAULT_BUDGET = 150
_UNFINISHED = Halt(Reason.CRASH, "The run lacks replies that the search needs.")


class FrontierRun(LiveRun):
    """A round depends only on the whole rounds before it.

    So a resume retraces the same search from the store, and buys no problem twice.
    """

    def __init__(self, launch: Launch, tasks: Sequence[str]) -> None:
        self._suite, self._first_plan = launch.suite, launch.plan
        self.budget = launch.plan.settings.budget or DEFAULT_BUDGET
        recording, seed = launch.record.recording, launch.plan.seed
        spared = recording.plan.samples if recording and recording.plan else 0
        self.searches = [TaskSearch(launch.suite.tasks[name], seed, spared) for name in tasks]
        self._over = False
        self._threads = ThreadPoolExecutor(len(tasks), "symgate-frontier")
        super().__init__(replace(launch, plan=self._plan()))

    def _ask_all(self) -> None:
        for done in as_completed(self._threads.submit(self._follow, s) for s in self.searches):
            done.result()

    def finish(self, ending: Ending) -> StoredRun:
        self._over, halt, broken = True, self.halt, ending.broken
        self.run.plan = self._plan()
        unfinished = [search for search in self.searches if not search.finished]
        lacking = any(t.replied < t.planned for s in unfinished for t in s.levels.values())
        if unfinished and not (broken or lacking):
            broken = halt if halt and halt.reason else _UNFINISHED
        warnings = [warning for search in self.searches if (warning := search.warning())]
        with self._threads:  # Those that still wait for replies are let go as the engine closes.
            return super().finish(Ending(broken=broken, warnings=warnings))

    def _follow(self, search: TaskSearch) -> None:
        name = search.task.name
        while sizes := search.next_sizes(self.budget):
            for level, size in sizes.items():
                self._suite.set_problems(Case(name, level), search.problems(level, size))
            if self._over:
                return
            search.plan(sizes)
            tests = [GateTest(Scope(name, n), {Case(name, n): sizes[n]}) for n in sizes]
            results = dict(zip(sizes, self._engine.call(self._measure(tests)), strict=True))
            tallies = search.levels | {
                level: Tally(sizes[level], got.replied, got.correct, got.truncated)
                for level, got in results.items()
            }
            search.levels = {n: t for n, t in tallies.items() if n not in sizes or results[n].asked}
            # Timeouts pick the hard problems, so going on without them would flatter the model.
            if any(got.partial for got in results.values()):
                return
        search.finished = True

    async def _measure(self, tests: Sequence[GateTest]) -> list[Rates]:
        await self._scheduler.add(tests)
        return [(await self._scheduler.verdict(test.scope)).rates for test in tests]

    def _plan(self) -> Plan:
        """Make the plan with the levels and sizes that were asked."""
        plan, asked = self._first_plan, {s.task.name: sorted(s.levels) for s in self.searches}
        samples = max((t.planned for s in self.searches for t in s.levels.values()), default=1)
        plan = plan.replace(
            tasks={n: t.replace(levels=asked.get(n) or t.levels) for n, t in plan.tasks.items()},
            samples=samples,
            settings=plan.settings.replace(samples=samples),
            flags=plan.flags.replace(budget=self.budget),
        )
        scopes = [Scope(name, level) for name in asked for level in asked[name]]
        return with_tests(plan, self._suite, scopes, asked)
