"""The one engine of a run.

It lives in a thread of its own. Other threads call the methods down to `close`; the asker calls
`undecided`, `open_next` and `stopped` on the engine's loop.
"""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any, TypeVar

from model_fixtures import ErrorKind, ModelError, Prompt, Reply
from symgate._text import storable
from symgate.gate._outcomes import Outcomes
from symgate.gate._tests import GateTest, Scope
from symgate.gate._verdict import Status, judge
from symgate.grading._outcome import Outcome, grade
from symgate.runs._asker import Asker, Demand
from symgate.runs._info import RunInfo
from symgate.runs._progress import EarlyWarning, Progress, progress_line
from symgate.runs._schedule import Schedule
from symgate.runs._store import Store, reply_key
from symgate.runs._summarise import result
from symgate.runs._summary import Halt, Reason, Result
from symgate.runs._trouble import PROBLEMS_IN_A_ROW
from symgate.tasks._suite import Suite
from symgate.tasks._task import Case

T = TypeVar("T")

INTERRUPTED = Halt(Reason.CRASH, "The run was interrupted.")
STOPPED = Halt(None, "The run stopped at a failure, as -x or --maxfail asks.")
_CLOSE_SECONDS = 5


class Halted(ModelError):
    """The run stopped asking before this test had its replies."""

    def __init__(self, halt: Halt) -> None:
        super().__init__(ErrorKind.REJECTED, halt.message)
        self.halt, self.args = halt, (halt,)


class Engine:
    def __init__(
        self,
        info: RunInfo,
        suite: Suite,
        store: Store,
        make_asker: Callable[[Demand, asyncio.AbstractEventLoop], Asker] | None,
        *,
        looks_ahead: bool,
        typical_cost: float,
    ) -> None:
        """With no asker, only stored replies are judged."""
        self.halt: Halt | None = None
        self._info, self._suite, self._store = info, suite, store
        self._looks_ahead, self._typical_cost = looks_ahead, typical_cost
        self._outcomes = Outcomes()
        self._schedule = Schedule(self._outcomes)
        self._waiting: dict[Scope, list[Future[Result]]] = {}
        self._asking: set[Future[Any]] = set()
        self._early = EarlyWarning()
        self._failures_left = inf
        self._door, self._closed = threading.Lock(), False
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(self._on_exception)
        self._asker = make_asker(self, self._loop) if make_asker else None
        self._thread = threading.Thread(target=self._loop.run_forever, name="symgate", daemon=True)
        self._thread.start()

    def add(self, tests: Iterable[GateTest]) -> None:
        """Start on these tests, from what the store already has."""

        def work(done: Future[None]) -> None:
            stored = self._store.outcomes() if self._asker is None else Outcomes()
            for test in tests:
                for case, size in test.sizes.items() if not test.scope.pooled else ():
                    self._load(case, size, stored[case].having[Outcome.ERROR])
                self._schedule.add(test)
            done.set_result(None)

        self._call(work)

    def start(self, most_failures: int | None = None) -> None:
        self._failures_left = most_failures or inf
        if self._asker is not None:
            self._loop.call_soon_threadsafe(self._asker.start)

    def result(self, scope: Scope) -> tuple[Result, Halt | None]:
        """Wait until the test is decided, or until the run stops asking."""

        def work(done: Future[Result]) -> None:
            self._waiting.setdefault(scope, []).append(done)
            if scope not in self._schedule.needs or self.halt or self._asker is None:
                self._announce(scope)
            else:
                self._asker.pump()

        return self._call(work), self.halt

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Reply | ModelError]:
        def work(done: Future[list[Reply | ModelError]]) -> None:
            answers: dict[int, Reply | ModelError] = {}

            def deliver(place: int, answer: Reply | ModelError) -> None:
                answers[place] = answer
                if len(answers) == len(prompts) and not done.done():
                    done.set_result([answers[place] for place in range(len(prompts))])

            self._asking.add(done)
            done.add_done_callback(self._asking.discard)
            for place, prompt in enumerate(prompts):
                prompt = Prompt(storable(prompt.user), storable(prompt.system))
                self._request(prompt, repeat, None, partial(deliver, place))
            if self._asker is not None and not self.halt:
                self._asker.pump()

        return self._call(work) if prompts else []

    def unasked(self) -> dict[Case, int]:
        """By case, how many problems have no reply yet."""
        return self._read(self._schedule.unopened)

    def progress(self) -> Progress:
        return self._read(self._progress)

    def stop(self) -> None:
        """pytest has seen as many failures as it wants."""
        self._read(self._stop)

    def close(self) -> None:
        """Drop what is in flight, and let every waiting test go."""
        with self._door:
            if self._closed:
                return
            self._closed = True
        if self._asker is not None:
            # A client that fails to close must not cost the run its summary.
            with suppress(Exception):
                closing = self._asker.close(INTERRUPTED)
                asyncio.run_coroutine_threadsafe(closing, self._loop).result(_CLOSE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def replied(self) -> bool:
        """Whether this process has had a reply from the model."""
        return self._asker is not None and self._asker.trouble.replies > 0

    def undecided(self) -> list[Scope]:
        return [s for s in self._schedule.needs if self._looks_ahead or s in self._waiting]

    def open_next(self) -> bool:
        assert self._asker is not None
        trouble, budget = self._asker.trouble, self._asker.budget
        spent = budget.usage.cost_usd
        typical = spent / budget.usage.requests if spent else self._typical_cost
        found = self._schedule.take(self.undecided(), trouble.stalled, budget.affords(typical))
        if found is None:
            return False
        case, number = found
        record = partial(self._record, case, number)
        if trouble.hopeless(case):
            cause = f"Not asked: {PROBLEMS_IN_A_ROW} problems of this case in a row got no reply."
            record(ModelError(ErrorKind.REJECTED, cause))
        else:
            self._request(self._prompt(case, number), 0, case, record)
        return True

    def stopped(self, halt: Halt) -> None:
        self.halt = halt
        for done in list(self._asking):
            done.set_result([Halted(halt)])
        for scope in list(self._waiting):
            self._announce(scope)

    def _stop(self) -> None:
        if self._asker is not None:
            self._asker.halt(STOPPED.reason, STOPPED.message)
            self._loop.call_soon(self._asker.pump)

    def _read(self, get: Callable[[], T]) -> T:
        def work(done: Future[T]) -> None:
            done.set_result(get())

        return self._call(work)

    def _call(self, work: Callable[[Future[T]], None]) -> T:
        done: Future[T] = Future()

        def guarded() -> None:
            try:
                work(done)
            except Exception as error:
                self._on_exception(self._loop, {"exception": error})
                if not done.done():
                    done.set_exception(error)

        with self._door:
            if self._closed:
                raise Halted(INTERRUPTED)
            self._loop.call_soon_threadsafe(guarded)
        return done.result()

    def _on_exception(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """Our own callbacks must not fail in silence; a client's stray task is its own affair."""
        if self._asker and "exception" in context and not context.keys() & {"future", "protocol"}:
            self._asker.crash(context["exception"])

    def _prompt(self, case: Case, number: int) -> Prompt:
        return self._suite.prompt(case.task, self._suite.problems(case)[number].question)

    def _load(self, case: Case, size: int, errors: int) -> None:
        """Grade the stored replies again. Only a replay keeps errors: a resume asks once more."""
        if self._store.has_replies():
            for number in range(size):
                fresh = self._outcomes[case].unasked(size) >> number & 1
                if fresh and (reply := self._store.reply(reply_key(self._prompt(case, number), 0))):
                    self._grade(case, number, reply)
                    if self._asker is not None:
                        self._asker.trouble.answered.add(case)
        self._outcomes[case].add(Outcome.ERROR, errors & self._outcomes[case].unasked(size))
        self._store.commit()

    def _request(
        self,
        prompt: Prompt,
        repeat: int,
        case: Case | None,
        deliver: Callable[[Reply | ModelError], None],
    ) -> None:
        key = reply_key(prompt, repeat)
        if (stored := self._store.reply(key)) is not None:
            deliver(stored)
        elif self._asker is None:
            cause = "The run has no reply to this prompt, and --replay asks nothing."
            deliver(ModelError(ErrorKind.REJECTED, cause))
        elif self.halt:
            deliver(Halted(self.halt))
        else:
            self._asker.request(key, prompt, repeat, case, deliver)

    def _grade(self, case: Case, number: int, answer: Reply | ModelError) -> Outcome:
        problem, key = self._suite.problems(case)[number], reply_key(self._prompt(case, number), 0)
        if isinstance(answer, ModelError):
            outcome = Outcome.ERROR
            self._store.save_outcome(case, number, key, problem, outcome, error=answer.message)
        else:
            outcome, stated = grade(answer, problem)
            self._store.save_outcome(case, number, key, problem, outcome, stated)
        self._outcomes[case].add(outcome, 1 << number)
        return outcome

    def _record(self, case: Case, number: int, answer: Reply | ModelError) -> None:
        self._early.see(self._grade(case, number, answer))
        for scope in self._schedule.advance(case):
            if scope in self._waiting:
                self._loop.call_soon(self._announce, scope)

    def _announce(self, scope: Scope) -> None:
        for done in self._waiting.pop(scope, []):
            try:
                verdict = judge(self._schedule.tests[scope], self._outcomes)
                done.set_result(result(verdict, self._outcomes, self._store, self._info))
                # By the time a worker's report arrives, waves more could have left.
                self._failures_left -= verdict.status is Status.FAILED
                if self._failures_left <= 0:
                    self._stop()
            except sqlite3.Error as error:
                done.set_exception(Halted(self.halt or Halt(Reason.CRASH, f"The store: {error}")))

    def _progress(self) -> Progress:
        line = ""
        if self._asker and not self.halt and (self._schedule.needs or self._asking):
            waiting = self._waiting or self._schedule.needs
            line = progress_line(waiting, self._schedule, self._outcomes, self._asker)
        return Progress(line, self._early.warnings)
