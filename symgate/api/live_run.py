"""A run while it goes: its engine, and the summary that it starts and ends with."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import TextIO

from model_fixtures import Prompt
from model_fixtures.errors import SetupError
from symgate.engine.engine import Engine
from symgate.engine.launch import Launch
from symgate.engine.progress import Progress
from symgate.engine.signals import putting_off_signals, watching_signals
from symgate.engine.transport import Halted, Response
from symgate.gate.ending import INTERRUPTED, NOTHING_ASKED, Ending, Halt, Reason
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.report.opening import cost_line
from symgate.report.progress_line import ProgressLine
from symgate.report.signs import sign_result
from symgate.report.summarise import result, summarise
from symgate.store.database import reply_key
from symgate.store.folders import list_runs
from symgate.store.run import StoredRun, read_summary
from symgate.store.summary import Result, SignResult, write_summary
from symgate.tasks.task import Case
from symgate.text import counted

_UNFINISHED = Halt(Reason.CRASH, "The run has not finished: it is still going, or was killed.")


class LiveRun:
    def __init__(self, launch: Launch, workers: int = 1) -> None:
        """Make the run's folder, and ask nothing until `start`."""
        self.launch, earlier = launch, launch.earlier
        self._recorded_halt = earlier.ending.halt if earlier and launch.plan.replays else None
        self._signs: dict[Sign, SignResult] = {}
        with ExitStack() as cleanup:
            self._engine = Engine(launch, cleanup, workers)
            self.run, self._scheduler = self._engine.run, self._engine.scheduler
            self.estimator = self._engine.estimator
            unfinished = Ending(broken=_UNFINISHED, finished=False)
            write_summary(launch.folder, summarise(self.run, unfinished))
            try:
                self._engine.call(self._engine.load())
            except Halted as halted:
                raise SetupError(halted.message) from None
            self._cleanup = cleanup.pop_all()

    @property
    def halt(self) -> Halt | None:
        """Say why it stopped asking, or in a replay why the run that is replayed did."""
        return self._recorded_halt or self._scheduler.halt

    @property
    def has_asked(self) -> bool:
        """Say whether this process has had a reply from the model."""
        return self._scheduler.failures.replies > 0

    def cost_line(self) -> str:
        left = Counter(self._scheduler.agenda.unopened())
        left.update(case for case, _ in self._reruns())
        kept = Counter(case for case, _ in self._scheduler.gradebook.kept)
        return cost_line(self.launch, replace(self.estimator, kept=kept), left)

    def start(self, *, looks_ahead: bool = True, most_failures: int | None = None) -> None:
        ahead = looks_ahead or self.launch.plan.settings.batch
        self._scheduler.is_interrupted = self._cleanup.enter_context(watching_signals())
        self._engine.call(self._scheduler.start(looks_ahead=ahead, most_failures=most_failures))

    def result(self, test: Scope | Sign) -> tuple[Result | SignResult, Halt | None]:
        """Wait until the test is decided, or until the run halts."""
        found, halt = self._engine.call(self._result(test)), self._scheduler.halt
        return found, None if halt == NOTHING_ASKED else halt

    def complete(self, out: TextIO, warnings: Sequence[str] = ()) -> StoredRun:
        """Drive the run to its end, with progress on `out`. Ctrl-C is raised once it is stored."""
        broken: Halt | None = INTERRUPTED
        try:
            with closing(ProgressLine(self.progress, out)):
                self.start()
                self._ask_all()
            broken = None
        except Halted as halted:
            broken = halted.halt
        finally:
            with putting_off_signals():
                self.finish(Ending(broken=broken, warnings=warnings))
        return self.run

    def _ask_all(self) -> None:
        self._engine.call(self._scheduler.all_decided())
        self.ask([prompt for _, prompt in self._reruns()], repeat=1)

    def _reruns(self) -> Iterator[tuple[Case, Prompt]]:
        """A recording asks a few problems again at its end, to learn how much a rerun shares."""
        for case, count in self.run.reruns.items():
            for problem in self.launch.suite.problems(case)[:count]:
                if self.run.store.reply(reply_key(problem.prompt, 1)) is None:
                    yield case, problem.prompt

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Response]:
        return self._engine.call(self._scheduler.ask(prompts, repeat))

    def progress(self) -> Progress:
        return self._engine.call(self._scheduler.progress())

    def stop(self, halt: Halt) -> None:
        self._engine.call(self._scheduler.stop(halt))

    def finish(self, ending: Ending) -> StoredRun:
        """Stop asking, and write the summary."""
        run, halt, early = self.run, self.halt, self.progress().warnings
        self._engine.close()
        self._scheduler.gradebook.observations.clear()  # The summary reads its own from the store.
        with self._cleanup:
            warnings = [*ending.warnings, *early, *self._cache_warning()]
            if not ending.broken and (lacking := len([*self._reruns()])):
                warnings.append(
                    f"{counted(lacking, 'problem')} could not be asked a second time, because of a "
                    "cap or an error. The sign `reply_wording` leaves those out."
                )
            run.record = run.record.replace(warnings=warnings)
            try:
                self._engine.save_facts(asked=self.has_asked)
            except sqlite3.Error:
                run.store.sql.rollback()
            ending = replace(ending, halt=halt, warnings=warnings)
            run.summary = summarise(run, ending)
            try:
                write_summary(run.folder, run.summary)
            except SetupError as error:
                cause = halt if halt and halt.reason else Halt(Reason.CRASH, str(error))
                run.summary = summarise(run, replace(ending, broken=ending.broken or cause))
        return run

    def left_out(self, selected: Collection[str]) -> Iterator[str]:
        """Warn if the earlier run had tests that this one lacks."""
        earlier = self.launch.plan.test_names if self.launch.earlier else ()
        if lacking := [name for name in earlier if name not in selected]:
            yield (
                f"This leaves out {counted(len(lacking), 'test')} of the earlier run, such as "
                f"{lacking[0]}. Run it with pytest, and give the paths that the run was given."
            )

    async def _result(self, test: Scope | Sign) -> Result | SignResult:
        if isinstance(test, Sign):
            return await self._sign_result(test)
        verdict = await self._scheduler.verdict(test)
        if verdict.causes:  # Its note may name the token limit that was sent.
            self._engine.save_facts(asked=self.has_asked)
        return result(verdict, self.run)

    async def _sign_result(self, sign: Sign) -> SignResult:
        await self._scheduler.all_decided()
        self._signs = self._signs or {v.sign: sign_result(v) for v in self._engine.assess().signs}
        return self._signs[sign]

    def _cache_warning(self) -> Iterator[str]:
        run, ours = self.run, self.run.store.response_ids()
        if not ours or run.record.copied_from:
            return
        for run_id, folder in reversed(list_runs(self.launch.root).items()):
            with suppress(SetupError, sqlite3.Error):
                if run_id >= run.record.id or read_summary(folder).model_id != run.plan.model.id:
                    continue
                with StoredRun.open(folder, thorough=False) as other:
                    theirs = other.store.response_ids()
                if not (shared := dict(ours).keys() & dict(theirs).keys()):
                    continue
                # Some servers draw ids from so few that one in a thousand repeats by chance.
                if (repeated := len(ours & theirs)) > len(shared) / 100:
                    yield (
                        f"{repeated} of {len(ours)} response ids repeat those of run {run_id}. "
                        "A gateway may be answering from its cache, which would hide drift: "
                        "turn its cache off for symgate."
                    )
                return
