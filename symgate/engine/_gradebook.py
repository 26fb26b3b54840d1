"""The observation of each problem so far, kept in memory and in the store alike."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace

from model_fixtures import ErrorKind, ModelError, Reply
from symgate.engine.own_grader import graded
from symgate.engine.transport import Response, Scrubber
from symgate.gate.observations import Observation, Observations
from symgate.gate.problem_sets import first, members
from symgate.gate.readings import reading_of
from symgate.grading.outcome import Grade, Outcome
from symgate.store.database import Store, reply_key
from symgate.tasks.posed import plain
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case

_GRADED_AT_ONCE = 8


class Gradebook:
    def __init__(self, suite: Suite, store: Store, scrub: Scrubber, *, keeps_errors: bool) -> None:
        """A replay keeps the stored errors. A resume forgets them, and so asks once more."""
        self.suite, self._store, self._scrub = suite, store, scrub
        self.observations = Observations()
        stored = store.observations() if keeps_errors else ()
        self._errors = {
            (o.case, o.item.key, o.repeat): o.error for o in stored if o.outcome is Outcome.ERROR
        }
        self._turns = asyncio.Semaphore(_GRADED_AT_ONCE)

    async def load(self, case: Case, size: int) -> None:
        """Grade the stored replies again."""
        found, problems, waiting = self.observations[case], self.suite.problems(case), []
        found.items = tuple(problem.item for problem in problems)
        if not (self._errors or self._store.has_replies()):
            return
        wanted, rows = first(size), len(problems)
        if size > rows:  # A row that missed may have been asked more often than the others.
            stored = self._store.repeats(case)
            wanted |= sum(1 << row + repeat * rows for row, repeat in stored if row < rows)
        for number in members(wanted & ~found.asked):
            problem, repeat = self.suite.problem(case, number)
            key = reply_key(problem.prompt, repeat)
            if reply := self._store.reply(key):
                waiting.append(self.record(case, number, key, reply))
            elif error := self._errors.get((case, problem.item.key, repeat)):
                self.record(case, number, key, ModelError(ErrorKind.REJECTED, error))
        await asyncio.gather(*filter(None, waiting))

    def record(
        self, case: Case, number: int, key: str, response: Response
    ) -> Awaitable[None] | None:
        """Where a team's function grades the reply, that is left for the caller to await."""
        problem, repeat = self.suite.problem(case, number)
        row, scrub = number % len(self.suite.problems(case)), self._scrub.text

        def save(grade: Grade, error: str | None = None) -> None:
            reading = reading_of(problem.prompt, response) if isinstance(response, Reply) else None
            parts = grade.parts and {scrub(name): part for name, part in grade.parts.items()}
            found = Observation(
                case, problem.item, grade.outcome, reading, error, repeat, grade.score, parts
            )
            stored = replace(
                problem,
                prompt=self._scrub.prompt(problem.prompt),
                answer=scrub(plain(problem.answer)),
                row=problem.row and scrub(problem.row),
            )
            self._store.save_observation(found, row, key, stored, grade.stated)
            self.observations[case].add(row, found)

        async def save_once_graded(reply: Reply) -> None:
            async with self._turns:
                try:
                    save(await graded(problem, reply))
                except ModelError as error:
                    save(Grade(Outcome.ERROR), self._scrub.error(error).message)

        if isinstance(response, ModelError):
            save(Grade(Outcome.ERROR), response.message)
        elif problem.needs_own_grader(response):
            return save_once_graded(response)
        else:
            save(problem.grade(response))
        return None
