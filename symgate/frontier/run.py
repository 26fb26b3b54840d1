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
    """A round depends only on the whole rounds before it, so a resume retraces the same search
    from the store, and buys no problem twice."""

    def __init__(self, launch: Launch, tasks: Sequence[str]) -> None:
        self._suite, self._first_plan = launch.suite, launch.plan
        self._budget = launch.plan.settings.budget or DEFAULT_BUDGET
        self.most_problems = len(tasks) * self._budget
        recording, seed = launch.record.recording, launch.plan.seed
        reserved = recording.plan.samples if recording and recording.plan else 0
        self.searches = [TaskSearch(launch.suite.tasks[name], seed, reserved) for name in tasks]
        self._is_over = False
        self._threads = ThreadPoolExecutor(len(tasks), "symgate-frontier")
        super().__init__(replace(launch, plan=self._plan_as_asked()))

    def _ask_all(self) -> None:
        for done in as_completed(self._threads.submit(self._follow, s) for s in self.searches):
            done.result()

    def finish(self, ending: Ending) -> StoredRun:
        self._is_over = True
        halt, broken = self.halt, ending.broken
        self.run.plan = self._plan_as_asked()
        unfinished = [search for search in self.searches if not search.finished]
        lacking = any(t.replied < t.planned for s in unfinished for t in s.levels.values())
        if unfinished and not (broken or lacking):
            broken = halt if halt and halt.reason else _UNFINISHED
        warnings = [warning for search in self.searches if (warning := search.warning())]
        with self._threads:  # Those that still wait for replies are let go as the engine closes.
            return super().finish(Ending(broken=broken, warnings=warnings))

    def _follow(self, search: TaskSearch) -> None:
        name = search.task.name
        while sizes := search.next_sizes(self._budget):
            for level, size in sizes.items():
                self._suite.set_problems(Case(name, level), search.problems(level, size))
            if self._is_over:
                return
            search.plan(sizes)
            results = self._engine.call(self._measure(name, sizes))
            tallies = dict(search.levels)
            for level, got in results.items():
                if got.asked:
                    tallies[level] = Tally(sizes[level], got.replied, got.correct, got.truncated)
                else:
                    del tallies[level]
            search.levels = tallies
            # Timeouts pick the hard problems, so going on without them would flatter the model.
            if any(got.partial for got in results.values()):
                return
        search.finished = True

    async def _measure(self, task: str, sizes: dict[int, int]) -> dict[int, Rates]:
        tests = [GateTest(Scope(task, n), {Case(task, n): size}) for n, size in sizes.items()]
        await self._scheduler.add(tests)
        return {n: (await self._scheduler.verdict(Scope(task, n))).rates for n in sizes}

    def _plan_as_asked(self) -> Plan:
        plan, asked = self._first_plan, {s.task.name: sorted(s.levels) for s in self.searches}
        samples = max((t.planned for s in self.searches for t in s.levels.values()), default=1)
        plan = plan.replace(
            tasks={n: t.replace(levels=asked.get(n) or t.levels) for n, t in plan.tasks.items()},
            samples=samples,
            settings=plan.settings.replace(samples=samples),
            flags=plan.flags.replace(budget=self._budget),
        )
        scopes = [Scope(name, level) for name in asked for level in asked[name]]
        return with_tests(plan, self._suite, scopes, asked)
