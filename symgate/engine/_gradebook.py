"""The observation of each problem so far, kept in memory and in the store alike."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from model_fixtures import ErrorKind, ModelError, Reply
from symgate.engine.judges import Ask, Hearing
from symgate.engine.own_grader import graded
from symgate.engine.transport import Halted, Response, Scrubber
from symgate.gate.kept import KeptReply
from symgate.gate.observations import Observation, Observations
from symgate.gate.problem_sets import first, members
from symgate.gate.readings import Reading, reading_of
from symgate.grading.judge import Judge
from symgate.grading.outcome import Grade, Outcome
from symgate.store.database import Store, reply_key
from symgate.tasks.posed import PosedProblem, plain
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case

_GRADED_AT_ONCE, _JUDGED_AT_ONCE = 8, 32


class _Marking(NamedTuple):
    grade: Grade
    error: str | None = None
    judged_by: str | None = None
    """This is the key of the judge's answer."""


class Gradebook:
    def __init__(self, suite: Suite, store: Store, scrub: Scrubber, *, keeps_errors: bool) -> None:
        """A replay keeps the stored errors. A resume forgets them, and so asks once more."""
        self.suite, self._store, self._scrub = suite, store, scrub
        self.observations = Observations()
        self.kept: dict[tuple[Case, int], KeptReply] = {}
        """These replies of the baseline's have yet to be graded."""
        self.judges: dict[str, Ask] = {}
        """Each judge can be asked once the run has started."""
        stored = store.observations() if keeps_errors else ()
        self._errors = {
            (o.case, o.item.key, o.repeat): o.error for o in stored if o.outcome is Outcome.ERROR
        }
        self._turns = asyncio.Semaphore(_GRADED_AT_ONCE)
        self._hearings = asyncio.Semaphore(_JUDGED_AT_ONCE)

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
        """Where a judge or a team's function grades the reply, the caller must await that."""
        problem, repeat = self.suite.problem(case, number)
        row = number % len(self.suite.problems(case))

        def save(result: _Marking) -> None:
            reading = reading_of(problem.prompt, response) if isinstance(response, Reply) else None
            self.observations[case].add(row, self._save(case, number, key, result, reading))

        async def save_once_graded(reply: Reply) -> None:
            if result := await self._graded(problem, reply, repeat):
                save(result)
            elif error := self._errors.get((case, problem.item.key, repeat)):
                save(_Marking(Grade(Outcome.ERROR), error))
            else:  # Any grade in the store is that of another judge or rubric.
                self._store.forget_observation(case, row, repeat)

        if isinstance(response, ModelError):
            save(_Marking(Grade(Outcome.ERROR), response.message))
        elif problem.needs_own_grader(response):
            return save_once_graded(response)
        else:
            save(_Marking(problem.grade(response)))
        return None

    async def grade_kept(self) -> None:
        async def grade(case: Case, number: int) -> None:
            (problem, repeat), kept = self.suite.problem(case, number), self.kept[case, number]
            problem = replace(problem, prompt=replace(problem.prompt, user=kept.question))
            then = replace(problem, extract=kept.extract)
            result = await self._graded(problem if problem.extract else then, kept.reply, repeat)
            if result and result.grade.outcome is Outcome.NO_ANSWER and then != problem:
                result = await self._graded(then, kept.reply, repeat)
            if result:
                self._save(case, number, kept.version, result, None, of_baseline=True)
                del self.kept[case, number]

        await asyncio.gather(*starmap(grade, [*self.kept]))

    async def _graded(self, problem: PosedProblem, reply: Reply, repeat: int) -> _Marking | None:
        """Return None if its judge cannot be asked now."""
        judge = problem.grader.model if isinstance(problem.grader, Judge) else None
        hearing = Hearing(self._store, repeat, self.judges.get(judge or ""))
        async with self._hearings if judge else self._turns:
            try:
                return _Marking(await graded(problem, reply, hearing), None, hearing.answer_key)
            except Halted:
                return None
            except ModelError as error:
                return _Marking(Grade(Outcome.ERROR), self._scrub.error(error).message)

    def _save(
        self,
        case: Case,
        number: int,
        key: str,
        result: _Marking,
        reading: Reading | None,
        *,
        of_baseline: bool = False,
    ) -> Observation:
        (problem, repeat), (grade, error, judged_by) = self.suite.problem(case, number), result
        row, scrub = number % len(self.suite.problems(case)), self._scrub.text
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
        self._store.save_observation(
            found, row, key, stored, grade.stated, judged_by, of_baseline=of_baseline
        )
        return found
