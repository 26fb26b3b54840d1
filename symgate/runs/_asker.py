"""Gets the reply to a prompt: from the store, or else from the model, within limits and caps.

Everything here runs on the engine's event loop. Each event ends in `pump`, which starts what may
start and commits: so a reply is stored before anything rests on it, and a reservation before its
request leaves.
"""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Callable, Coroutine, Sized
from dataclasses import dataclass, field, replace
from typing import Protocol

from model_fixtures import ErrorKind, ModelError, Prompt, Reply
from model_fixtures._client import Client
from model_fixtures._errors import RequestChanged
from model_fixtures._pacing import Pacer, strikes, wait_before_retry
from model_fixtures._secrets import redactor
from model_fixtures._spec import ModelSpec
from symgate._text import counted, one_line, storable
from symgate.runs._budget import Budget
from symgate.runs._store import Store
from symgate.runs._summary import Halt, Reason
from symgate.runs._trouble import Trouble
from symgate.tasks._task import Case

MOST_REPLY_CHARACTERS = 8_000_000
_UNREACHABLE_SECONDS = 5
_GRACE_SECONDS = 5
"""How long a halted run waits for replies that are in flight, and so paid for."""
_LONGEST_RETRY_AFTER = 900
_RAMP_SECONDS = (1.5, 0.25)
"""Until the first doubling, by when even a slow 429 has come, and between the later ones."""
_MOST_CHANGES = 8
_FATAL = {
    ErrorKind.AUTH: Reason.AUTH,
    ErrorKind.RETIRED: Reason.RETIRED,
    ErrorKind.QUOTA: Reason.QUOTA,
}

Deliver = Callable[[Reply | ModelError], None]


@dataclass(eq=False)
class Job:
    key: str
    prompt: Prompt
    repeat: int
    case: Case | None = None
    waiting: list[Deliver] = field(default_factory=list)
    failures: int = 0
    strikes: int = 0
    changes: int = 0


class Demand(Protocol):
    def undecided(self) -> Sized:
        """The tests that are waiting for more replies."""

    def open_next(self) -> bool:
        """Request one more problem, if any is wanted now."""

    def stopped(self, halt: Halt) -> None:
        """Nothing more will be delivered."""


class Asker:
    def __init__(
        self,
        client: Client,
        spec: ModelSpec,
        store: Store,
        budget: Budget,
        pacer: Pacer,
        demand: Demand,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.client, self.budget = client, budget
        self.trouble = Trouble(proven=store.has_replies())
        self.halted: Halt | None = None
        self._spec, self._store, self._pacer = spec, store, pacer
        self._demand, self._loop = demand, loop
        self._redact = redactor(spec)
        self._served_before = store.served_models()
        self._jobs: dict[str, Job] = {}
        self._ready: deque[Job] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._unreachable_since: float | None = None
        self._store_failed = False

    @property
    def progress(self) -> str:
        """What there is to say beyond the count of replies."""
        retrying = len(self._jobs) - len(self._ready) - len(self._tasks)
        return f"{retrying} waiting to retry" if retrying > 0 else ""

    def start(self) -> None:
        self.pump()
        self._loop.call_later(_RAMP_SECONDS[0], self._ramp)

    def request(
        self, key: str, prompt: Prompt, repeat: int, case: Case | None, deliver: Deliver
    ) -> None:
        if key not in self._jobs:
            self._jobs[key] = Job(key, prompt, repeat, case)
            self._ready.append(self._jobs[key])
            self.trouble.opened(case, key)
        self._jobs[key].prompt = prompt  # One from the store has had its secrets taken out.
        self._jobs[key].waiting.append(deliver)

    def pump(self) -> None:
        if self.halted is None and self.trouble.blames_setup and not self._tasks:
            self._give_up()
        if self.halted is None:
            self._launch()
            if self.trouble.last and not (self._jobs or self._tasks) and self._demand.undecided():
                self._give_up()
        self._commit()
        if self.halted is not None and not self._tasks:
            self._demand.stopped(self.halted)

    def halt(self, reason: Reason | None, message: str, grace: float = _GRACE_SECONDS) -> None:
        halt = self.halted = self.halted or Halt(reason, message)

        def abandon() -> None:
            for task in self._tasks:
                task.cancel()
            self._demand.stopped(halt)

        if grace:
            self._loop.call_later(grace, abandon)
        else:
            abandon()

    def crash(self, error: BaseException) -> None:
        if isinstance(error, sqlite3.Error):
            self._store_failed = True
            cause = f"The run could not be stored: {error}. Free some disk space"
        else:
            cause = f"symgate failed: {one_line(self._redact(repr(error)), 300)}"
        self.halt(Reason.CRASH, f"{cause}. What was stored so far is kept.", grace=0)

    async def close(self, halt: Halt) -> None:
        self.halt(halt.reason, halt.message, grace=0)
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.client.close()

    def _commit(self) -> None:
        # SQLite rolled back what it could not write, and the usage must not get ahead of the rest.
        if not self._store_failed:
            self._store.save_usage(self.budget.usage)
            self._store.commit()

    def _give_up(self) -> None:
        self.halt(Reason.OUTAGE, f"No request is getting a reply. {self.trouble.last}")

    def _launch(self) -> None:
        while not (self._pacer.full or (self._tasks and self.trouble.suspects_setup)):
            if not self._has_work() or (self._tasks and self.budget.wary(self._ready[0].prompt)):
                return
            if (delay := self._pacer.delay(self._loop.time())) > 0:
                if self._timer is not None:
                    self._timer.cancel()
                self._timer = self._loop.call_later(delay, self.pump)
                return
            if not self._affordable(self._ready[0], busy=bool(self._tasks)):
                return
            job = self._ready.popleft()
            held, slot = self.budget.reserve(job.prompt), self._pacer.take(self._loop.time())
            self._spawn(self._attempt(job, held, slot))

    def _has_work(self) -> bool:
        while not self._ready:
            if not self._demand.open_next():
                return False
        return True

    def _affordable(self, job: Job, *, busy: bool) -> bool:
        """Attempts in flight mostly cost less than they hold, so a cap binds only once idle."""
        obstacle = self.budget.obstacle(job.prompt)
        if obstacle and not busy:
            self.halt(Reason.CAP, f"{obstacle}. Resume under a higher cap to finish.")
        return obstacle is None

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if task.cancelled():
                return
            if (error := task.exception()) is not None:
                self.crash(error)
            else:
                self.pump()

        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finished)

    def _ramp(self) -> None:
        if self.halted is None and self._pacer.ramp_up():
            self.pump()
            self._loop.call_later(_RAMP_SECONDS[1], self._ramp)

    async def _attempt(self, job: Job, held: float, slot: int) -> None:
        began = self._loop.time()
        answer: Reply | ModelError
        try:
            async with asyncio.timeout(self._spec.timeout):
                reply = await self.client.ask(job.prompt)
            answer = replace(reply, seconds=self._loop.time() - began)
        except TimeoutError:
            answer = ModelError(
                ErrorKind.TIMEOUT,
                f"No reply in {self._spec.timeout:g} s. A slow model needs "
                "--model-option timeout=SECONDS.",
            )
        except ModelError as error:
            answer = error
        self._pacer.release(slot, answer.kind if isinstance(answer, ModelError) else None)
        self._settle(job, held, answer)

    def _settle(self, job: Job, held: float, answer: Reply | ModelError) -> None:
        if isinstance(answer, Reply) and len(answer.text) > MOST_REPLY_CHARACTERS:
            limit = f"{MOST_REPLY_CHARACTERS:,} characters"
            answer = ModelError(ErrorKind.GARBLED, f"The reply is over the limit of {limit}.")
        if isinstance(answer, ModelError):
            self.budget.release(held, answer.kind)
            self._failed(job, answer)
            return
        texts = ("text", "reasoning", "detail", "served_model", "response_id")
        reply = replace(answer, **{name: self._clean(getattr(answer, name)) for name in texts})  # type: ignore[arg-type]
        cost = self.budget.settle(held, job.prompt, reply)
        if self._served_before and reply.served_model not in (*self._served_before, ""):
            change = f"as {self._served_before[0]}, and now as {reply.served_model}"
            mixed = f"The model was served {one_line(change, 300)}. One run must not mix the two"
            self.halt(Reason.RETIRED, f"{mixed}: resume where the first is served, or start anew.")
            return
        self._store.save_reply(job.key, self._clean_prompt(job), job.repeat, reply, cost)
        self._unreachable_since = None
        self.trouble.replied(job.case)
        self._deliver(job, reply)

    def _clean(self, text: str) -> str:
        return storable(self._redact(text))

    def _clean_prompt(self, job: Job) -> Prompt:
        return Prompt(self._clean(job.prompt.user), self._clean(job.prompt.system))

    def _clean_error(self, error: ModelError) -> ModelError:
        return ModelError(error.kind, one_line(self._clean(error.message), 700), error.retry_after)

    def _failed(self, job: Job, error: ModelError) -> None:
        if isinstance(error, RequestChanged) and job.changes < _MOST_CHANGES:
            job.changes += 1
            self._ready.appendleft(job)
            return
        if self._halts(error := self._clean_error(error)):
            return
        job.failures += 1
        job.strikes += self._strikes(error)
        for_good = job.strikes >= self._spec.options.attempts
        if for_good:
            error = ModelError(error.kind, f"{error.message} ({counted(job.failures, 'attempt')})")
        self.trouble.failed(job.case, job.key, error, for_good=for_good)
        if error.retry_after and self.trouble.suspects_outage:
            self._pacer.pause(self._loop.time() + error.retry_after)
        if for_good:
            self._deliver(job, error)
        else:
            self._retry(job, error)

    def _strikes(self, error: ModelError) -> int:
        return strikes(error)

    def _retry(self, job: Job, error: ModelError) -> None:
        def again() -> None:
            self._ready.append(job)
            self.pump()

        wait = wait_before_retry(error, job.failures, self._spec.options.backoff)
        self._loop.call_later(wait, again)

    def _halts(self, error: ModelError) -> bool:
        """Stop the run if asking again cannot help."""
        now = self._loop.time()
        if error.kind is not ErrorKind.UNREACHABLE:
            self._unreachable_since = None
        elif self._unreachable_since is None:
            self._unreachable_since = now
        if error.kind in _FATAL:
            self.halt(_FATAL[error.kind], error.message)
        elif now - (self._unreachable_since or now) >= _UNREACHABLE_SECONDS:
            self.halt(Reason.OUTAGE, error.message)
        elif (error.retry_after or 0) > _LONGEST_RETRY_AFTER:
            wait = f"The server asks for a wait of {(error.retry_after or 0) / 60:.0f} minutes"
            self.halt(Reason.OUTAGE, f"{wait}: resume then. {error.message}")
        return self.halted is not None

    def _deliver(self, job: Job, answer: Reply | ModelError) -> None:
        del self._jobs[job.key]
        for deliver in job.waiting:
            deliver(answer)
