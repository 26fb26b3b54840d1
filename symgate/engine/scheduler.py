"""Asks what the tests need, within the caps, until each has its verdict or the run halts.

All of it runs on one event loop, whose clock is the only one that it reads. Each event ends in
`_pump`, which sends what may be sent and commits: so a reservation is stored before its request
leaves.

Each judge has a scheduler too, which has no tests and is only asked. They share the caps, and a
halt of one stops them all.
"""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import inf

from model_fixtures import ErrorKind, ModelError, Prompt
from model_fixtures.errors import FeatureRefused
from symgate.engine._agenda import Agenda
from symgate.engine._budget import Budget
from symgate.engine._failures import PROBLEMS_IN_A_ROW
from symgate.engine._gradebook import Gradebook
from symgate.engine._requests import Objection, OpenRequests, Step
from symgate.engine._uncounted import UncountedReplies
from symgate.engine.progress import EarlyWarning, Progress, progress_line
from symgate.engine.transport import Halted, Request, Response, Responses, Scrubber, Transport
from symgate.gate.ending import INTERRUPTED, STOPPED, Halt, Reason
from symgate.gate.scopes import Scope
from symgate.gate.tests import GateTest
from symgate.gate.verdict import Status, Verdict, judge
from symgate.grading.judge import of_a_judge
from symgate.store.database import Store, reply_key
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case
from symgate.text import one_line

_GRACE_SECONDS = 5
"""A halted run waits so long for replies that are in flight, and so paid for."""
_LEAD = 0.9
"""This share of a first test that leads is answered alone. The rest may be slow."""


class Scheduler:
    def __init__(
        self,
        suite: Suite,
        store: Store,
        transport: Transport,
        budget: Budget,
        scrub: Scrubber,
        objection: Objection = lambda served: None,
        uncounted: UncountedReplies | None = None,
    ) -> None:
        self.halt, self.budget = transport.halt, budget
        self.gradebook = Gradebook(suite, store, scrub, keeps_errors=self.halt is not None)
        self.agenda = Agenda(self.gradebook.observations)
        self._store, self._transport, self._scrub = store, transport, scrub
        self._requests = OpenRequests(transport, store, budget, scrub, objection, uncounted)
        self.failures, self._early = self._requests.failures, EarlyWarning()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._waiting: dict[Scope, asyncio.Event] = {}
        self._asking: set[asyncio.Future[Response]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._looks_ahead, self._failures_left = False, inf
        self.is_interrupted: Callable[[], bool] = lambda: False
        self.leave_out: Callable[[Case, str], Sequence[GateTest]] = lambda case, why: ()
        """This is told that a case's schema or tools are refused, and gives the changed tests."""
        self.first_test_leads = False
        """A local model works on all its prompts at once, so no test would end until most do."""
        self._lead = 0.0
        self._ended = self._store_failed = False
        self._crew, self._sending = [self], 0
        self.retest: Callable[[], Sequence[GateTest]] = tuple
        """This gives the tests anew, once the replies that the baseline kept have been graded."""

    def employ(self, judge: "Scheduler") -> None:
        self._crew.append(judge)
        judge._crew = self._crew

    async def add(self, tests: Iterable[GateTest]) -> None:
        """Take on these tests, starting from what the store already has."""
        for test in tests:
            for case, size in test.sizes.items():
                await self.gradebook.load(case, size)
                if self.gradebook.observations[case].asked:
                    self.failures.answered.add(case)
            self.agenda.add(test)
        self._store.commit()

    async def start(self, *, looks_ahead: bool = True, most_failures: int | None = None) -> None:
        """Unless it looks ahead, it asks only for the tests whose verdict is waited for."""
        self._looks_ahead, self._failures_left = looks_ahead, most_failures or inf
        self.gradebook.judges = {str(j._store.role): j._ask_as_judge for j in self._crew[1:]}
        if self.gradebook.kept:
            self._fly(self._grade_kept())
        else:
            self._open_agenda()
        if recovered := self._transport.recover():
            self._requests.by_key |= {request.key: request for request in recovered}
            self.budget.reopen(sum(request.held_usd for request in recovered))
            self._send(recovered)
        self._pump()

    async def _grade_kept(self) -> None:
        """This comes first, since what the tests need depends on the baseline's grades."""
        try:
            await self.gradebook.grade_kept()
            for test in self.retest():
                self.agenda.add(test)
            self._open_agenda()
            self._wake_decided()
        except Exception as error:
            self.crash(error)

    def _open_agenda(self) -> None:
        self.agenda.reconsider()
        if self.first_test_leads and self.agenda.needs:
            first = next(iter(self.agenda.needs.values()))
            self._lead = _LEAD * self.agenda.observations.count_unasked(first)

    def _is_decided(self, scope: Scope) -> bool:
        return not self.gradebook.kept and self.agenda.is_decided(scope)

    def _wake_decided(self) -> None:
        for scope in [*filter(self._is_decided, self._waiting)]:
            self._waiting.pop(scope).set()

    async def verdict(self, scope: Scope) -> Verdict:
        await self._decided(scope)
        verdict = judge(self.agenda.tests[scope], self.gradebook.observations)
        # By the time a worker's report arrives, waves more could have left.
        if verdict.status is Status.FAILED:
            self._failures_left -= 1
        if self._failures_left <= 0:
            await self.stop(STOPPED)
        return verdict

    async def all_decided(self) -> None:
        for scope in [*self.agenda.tests]:
            await self._decided(scope)

    async def _decided(self, scope: Scope) -> None:
        """Wait until the test is decided, or until the run has stopped asking."""
        if not (self._is_decided(scope) or self._ended):
            decided = self._waiting.setdefault(scope, asyncio.Event())
            self._pump()
            await decided.wait()

    async def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Response]:
        def receive(future: asyncio.Future[Response], response: Response) -> None:
            if future in self._asking:
                self._asking.remove(future)
                future.set_result(response)

        futures = [asyncio.Future[Response]() for _ in prompts]
        self._asking.update(futures)
        for prompt, future in zip(prompts, futures, strict=True):
            prompt = Scrubber().prompt(prompt)
            request = Request(reply_key(prompt, repeat), prompt, repeat)
            self._request(request, partial(receive, future))
        self._pump()
        return [await asyncio.shield(future) for future in futures]

    async def _ask_as_judge(self, prompts: Sequence[Prompt], repeat: int) -> list[Response]:
        responses = await self.ask(prompts, repeat)
        if self.failures.suspects_outage and isinstance(responses[0], ModelError):
            await self.stop(Halt(Reason.OUTAGE, f"No request is getting a reply. {responses[0]}"))
        return responses

    async def progress(self) -> Progress:
        line = ""
        if not self.halt and (self.agenda.needs or self._asking):
            scope = next(
                (s for s in (*self._waiting, *self.agenda.needs) if s in self.agenda.needs), None
            )
            retrying = len(self._requests.by_key) - len(self._requests.ready) - self._sending
            note = self._transport.progress or (
                f"{retrying} waiting to retry" if retrying > 0 else ""
            )
            if kept := len(self.gradebook.kept):
                note = f"{kept:,} of the baseline's replies to grade"
            line = progress_line(scope, self.agenda, self.budget.usage, note)
        return Progress(line, self._early.warnings)

    async def stop(self, halt: Halt) -> None:
        self._halt(halt)
        self._pump()

    async def close(self) -> None:
        """Drop what is in flight, and let all that waits go."""
        self._halt(INTERRUPTED, grace=0)
        for each in self._crew:
            await asyncio.gather(*each._in_flight, return_exceptions=True)
        await asyncio.gather(*(each._transport.close() for each in self._crew))

    def crash(self, error: BaseException) -> Halt:
        if isinstance(error, sqlite3.Error):
            for each in self._crew:
                each._store_failed = True
            cause = f"The run could not be stored: {error}. Free some disk space"
        else:
            cause = f"symgate failed: {one_line(self._scrub.text(repr(error)), 300)}"
        return self._halt(Halt(Reason.CRASH, f"{cause}. What was stored so far is kept."), grace=0)

    def _halt(self, halt: Halt, grace: float = _GRACE_SECONDS) -> Halt:
        if self._store.role and halt.reason not in (Reason.CAP, Reason.CRASH):
            halt = replace(halt, message=of_a_judge(f"The judge cannot go on. {halt.message}"))
        halt = self.halt or halt
        for each in self._crew:
            each.halt = halt
            if grace:
                asyncio.get_running_loop().call_later(grace, each._end, halt)
            else:
                each._end(halt)
        return halt

    def _end(self, halt: Halt) -> None:
        self._ended = True
        for task in self._in_flight:
            task.cancel()
        while self._asking:
            self._asking.pop().set_result(Halted(halt))
        while self._waiting:
            self._waiting.popitem()[1].set()

    def _pump(self) -> None:
        try:
            self._launch()
            self._commit()
        except Exception as error:
            self.crash(error)
        if self.halt and (self._ended or not self._in_flight):
            self._end(self.halt)

    def _commit(self) -> None:
        # SQLite rolled back what it could not write, and the usage must not get ahead of the rest.
        if not self._store_failed:
            self._store.save_usage(self.budget.usage)
            self._store.commit()

    def _launch(self) -> None:
        if self.is_interrupted():
            self._halt(INTERRUPTED, grace=0)
        if not self.halt:
            self._decide_held()
        if not (self.halt or self._in_flight) and self._is_stuck():
            self._halt(Halt(Reason.OUTAGE, f"No request is getting a reply. {self.failures.last}"))
        while not (self.halt or (self._in_flight and self.failures.suspects_setup)):
            if delay := self._transport.delay():
                if self._timer is not None:
                    self._timer.cancel()
                if delay < inf:
                    self._timer = asyncio.get_running_loop().call_later(delay, self._pump)
                return
            requests: list[Request] = []
            while len(requests) < self._transport.capacity and self._may_send_next(requests):
                requests.append(request := self._requests.ready.popleft())
                request.held_usd = self.budget.reserve(request.prompt)
            if not requests:
                return
            self._send(requests)

    def _decide_held(self) -> None:
        """Once nothing is left to ask, no more evidence will come."""
        while self._requests.awaits_evidence and not self.halt:
            is_idle = not (self._in_flight or self._has_ready())
            if not (steps := self._requests.release(is_idle=is_idle)):
                return
            for request, step in steps:
                self._follow(request, step)

    def _is_stuck(self) -> bool:
        """With nothing in flight, say whether the failures so far leave nothing worth trying."""
        if self.failures.blames_setup or not self.failures.last:
            return self.failures.blames_setup
        return not (self._requests.by_key or self._has_ready()) and bool(self._undecided())

    def _may_send_next(self, beside: Sequence[Request]) -> bool:
        if not self._has_ready():
            return False
        prompt = self._requests.ready[0].prompt
        if self._in_flight and self.budget.needs_bill_first(prompt):
            return False
        # Attempts in flight mostly cost less than they hold, so a cap binds only once idle.
        is_idle = not (self._in_flight or beside or any(each._sending for each in self._crew))
        if (cap := self.budget.cap_in_the_way(prompt)) and is_idle:
            self._halt(Halt(Reason.CAP, f"{cap}. Resume under a higher cap to finish."))
        return cap is None

    def _undecided(self) -> list[Scope]:
        if self.gradebook.kept:
            return []
        asks_all = self._looks_ahead or not self._waiting.keys() <= self.agenda.needs.keys()
        scopes = [scope for scope in self.agenda.needs if asks_all or scope in self._waiting]
        leads = self.failures.replies < self._lead and not self.failures.last
        return scopes[:1] if leads else scopes

    def _has_ready(self) -> bool:
        """Open problems until one needs a request."""
        while not self._requests.ready:
            found = self.agenda.take(self._undecided(), self.failures.defers, self.budget.affords())
            if found is None:
                return False
            case, number = found
            problem, repeat = self.gradebook.suite.problem(case, number)
            request = Request(reply_key(problem.prompt, repeat), problem.prompt, repeat, case)
            record = partial(self._record, case, number, request.key)
            if self.failures.gives_up(case):
                cause = f"{PROBLEMS_IN_A_ROW} problems of this case in a row got no reply."
                record(
                    ModelError(
                        ErrorKind.REJECTED, f"Not asked: {cause} {self.failures.last_of[case]}"
                    )
                )
            else:
                self._request(request, record)
        return True

    def _request(self, request: Request, receiver: Callable[[Response], None]) -> None:
        if (stored := self._store.reply(request.key)) is not None:
            receiver(stored)
        else:
            self._requests.add(request, receiver)

    def _record(self, case: Case, number: int, key: str, response: Response) -> None:
        async def once_graded(grading: Awaitable[None]) -> None:
            try:
                await grading
                self._advance(case, response)
            except Exception as error:
                self.crash(error)

        if grading := self.gradebook.record(case, number, key, response):
            self._fly(once_graded(grading))
        else:
            self._advance(case, response)

    def _advance(self, case: Case, response: Response) -> None:
        if not isinstance(response, ModelError):
            self._early.see(response.stop)
        changed = (
            self.leave_out(case, response.message) if isinstance(response, FeatureRefused) else ()
        )
        for test in changed:
            self.agenda.add(test)
        if self.agenda.advance(case) or changed:
            self._wake_decided()

    def _send(self, requests: Sequence[Request]) -> None:
        self._sending += 1
        self._fly(self._receive(self._transport.send(requests), len(requests)))

    def _fly(self, work: Coroutine[None, None, None]) -> None:
        """The run is not idle while a request is on its way, or a reply is being graded."""

        def landed(task: asyncio.Task[None]) -> None:
            self._in_flight.discard(task)
            for each in () if task.cancelled() else self._crew:
                each._pump()

        task = asyncio.create_task(work)
        self._in_flight.add(task)
        task.add_done_callback(landed)

    async def _receive(self, responses: Responses, count: int) -> None:
        try:
            async for request, response in responses:
                self._follow(request, self._requests.settle(request, response))
                if count > 1:
                    self._commit()
        except Halted as halted:
            self._halt(halted.halt)
        except Exception as error:
            self.crash(error)
        finally:
            self._sending -= 1

    def _follow(self, request: Request, step: Step) -> None:
        if isinstance(step, Halt):
            self._halt(step)
        elif step:
            asyncio.get_running_loop().call_later(step, self._retry, request)
        elif step is not None:
            self._requests.retry(request)

    def _retry(self, request: Request) -> None:
        self._requests.retry(request)
        self._pump()
