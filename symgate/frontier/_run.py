"""A run that chooses its levels as it goes: a search for each task, all on one engine."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace

from symgate.frontier._trail import Tally, Trail
from symgate.gate._tests import GateTest, Scope
from symgate.gate._verdict import Status
from symgate.runs._engine import INTERRUPTED
from symgate.runs._info import RunInfo
from symgate.runs._run import Run
from symgate.runs._summarise import Ending
from symgate.runs._summary import Halt, Reason, Summary, recorded_halt
from symgate.settings._setup import Setup
from symgate.tasks._suite import Suite, checked_problems
from symgate.tasks._task import Case, Problem

COMMAND = "frontier"
DEFAULT_BUDGET = 150
_UNFINISHED = Halt(Reason.CRASH, "The run lacks replies that the search needs.")


@dataclass(frozen=True)
class _GrowingSuite(Suite):
    """Each case has as many problems as the search has come to want."""

    _grown: dict[Case, tuple[Problem, ...]] = field(default_factory=dict)

    def grow(self, case: Case, size: int) -> None:
        self._grown[case] = checked_problems(self.tasks[case.task], case.level, self.seed, size)

    def problems(self, case: Case) -> tuple[Problem, ...]:
        return self._grown[case]


class FrontierRun:
    """A round depends only on the whole rounds before it.

    So a resume retraces the same search from the store, and buys no problem twice.
    """

    def __init__(self, setup: Setup, tasks: Sequence[str]) -> None:
        old = setup.suite
        self._suite = _GrowingSuite(old.tasks, old.levels, old.samples, old.seed, old.style)
        self._setup = replace(setup, suite=self._suite)
        self.budget = setup.settings.budget or DEFAULT_BUDGET
        self.trails = [Trail(old.tasks[name]) for name in tasks]
        self.interrupted = self._over = False
        self._threads = ThreadPoolExecutor(len(tasks), "symgate-frontier")
        self._recorded = recorded_halt(setup.source) if setup.source and not setup.spec else None
        self.run = Run(self._setup, self._describe())

    def search(self) -> None:
        self.run.engine.start()
        try:
            for done in as_completed([self._threads.submit(self._follow, t) for t in self.trails]):
                done.result()
        except KeyboardInterrupt:
            self.interrupted = True

    def finish(self) -> Summary:
        self._over = True
        self.run.info = self._describe()
        broken = INTERRUPTED if self.interrupted else None
        lacking = any(t.replied < t.planned for trail in self.trails for t in trail.levels.values())
        if not broken and not lacking and not all(trail.finished for trail in self.trails):
            broken = self.run.engine.halt or self._recorded or _UNFINISHED
        warnings = [warning for trail in self.trails if (warning := trail.warning())]
        with self._threads:  # Those that still wait for replies are let go as the engine closes.
            return self.run.finish(Ending(broken=broken, warnings=warnings))

    def _follow(self, trail: Trail) -> None:
        engine, name = self.run.engine, trail.task.name
        while sizes := trail.next_sizes(self.budget):
            for level, size in sizes.items():
                self._suite.grow(Case(name, level), size)
            if self._over:
                return
            trail.plan(sizes)
            engine.add([GateTest(Scope(name, n), {Case(name, n): sizes[n]}) for n in sizes])
            results = {level: engine.result(Scope(name, level))[0] for level in sizes}
            tallies = {
                level: Tally(sizes[level], got.replied, got.correct, got.truncated)
                for level, got in results.items()
            }
            unasked = [level for level, got in results.items() if not got.asked]
            trail.levels = {n: t for n, t in (trail.levels | tallies).items() if n not in unasked}
            # Timeouts pick the hard problems, so going on without them would flatter the model.
            if any(got.status is Status.ERROR for got in results.values()):
                return
        trail.finished = True

    def _describe(self) -> RunInfo:
        """With the levels and sizes that were asked."""
        asked = {trail.task.name: tuple(sorted(trail.levels)) for trail in self.trails}
        sizes = [tally.planned for trail in self.trails for tally in trail.levels.values()]
        suite = replace(
            self._suite,
            levels={name: asked.get(name) or old for name, old in self._suite.levels.items()},
            samples=max(sizes, default=1),
        )
        settings = self._setup.settings.model_copy(update={"samples": suite.samples})
        flags = {**self._setup.flags, "budget": self.budget}
        setup = replace(self._setup, suite=suite, settings=settings, flags=flags)
        info = setup.describe([Scope(name, level) for name in asked for level in asked[name]])
        return info.model_copy(update={"command": COMMAND, "test_names": list(asked)})
