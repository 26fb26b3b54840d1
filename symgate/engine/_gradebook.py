"""The outcome of each problem so far, kept in memory and in the store alike."""

import asyncio
from collections.abc import Awaitable

from model_fixtures import ModelError, Reply
from symgate.engine.own_grader import graded
from symgate.engine.transport import Answer, Scrubber
from symgate.gate.outcomes import Outcomes, members
from symgate.grading.outcome import Grade, Outcome
from symgate.store.database import Store, reply_key
from symgate.tasks.marking import grade, own_grader
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case

_GRADED_AT_ONCE = 8


class Gradebook:
    def __init__(self, suite: Suite, store: Store, scrub: Scrubber, *, keeps_errors: bool) -> None:
        """A replay keeps the stored errors. A resume forgets them, and so asks once more."""
        self.suite, self.outcomes, self._store, self._scrub = suite, Outcomes(), store, scrub
        self._stored = store.outcomes() if keeps_errors else Outcomes()
        self._turns = asyncio.Semaphore(_GRADED_AT_ONCE)

    async def load(self, case: Case, size: int) -> None:
        """Grade the stored replies again."""
        found, waiting = self.outcomes[case], []
        for number in members(found.unasked(size) if self._store.has_replies() else 0):
            key = reply_key(self.suite.prompt(case, number), 0)
            if reply := self._store.reply(key):
                waiting.append(self.record(case, number, key, reply))
        await asyncio.gather(*filter(None, waiting))
        found.add(Outcome.ERROR, self._stored[case].having[Outcome.ERROR] & found.unasked(size))

    def is_right(self, case: Case, number: int, reply: Reply) -> bool:
        """As far as can be told at once."""
        source, problem = self.suite.source(case), self.suite.problems(case)[number]
        return (
            not own_grader(source, reply)
            and grade(source, problem, reply).outcome is Outcome.CORRECT
        )

    def record(self, case: Case, number: int, key: str, answer: Answer) -> Awaitable[None] | None:
        """Where a team's function grades the reply, that is left for the caller to await."""
        source, problem = self.suite.source(case), self.suite.problems(case)[number]

        def save(found: Grade | ModelError) -> None:
            found, error = (
                (Grade(Outcome.ERROR), found.message)
                if isinstance(found, ModelError)
                else (found, None)
            )
            self._store.save_outcome(case, number, key, problem, found, error)
            self.outcomes[case].add(found.outcome, 1 << number)

        async def save_once_graded(reply: Reply) -> None:
            async with self._turns:
                try:
                    save(await graded(source, problem, reply))
                except ModelError as error:
                    save(self._scrub.error(error))

        if isinstance(answer, Reply) and own_grader(source, answer):
            return save_once_graded(answer)
        save(grade(source, problem, answer) if isinstance(answer, Reply) else answer)
        return None
