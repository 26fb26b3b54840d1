"""Grades a reply where that may take a call of a team's own function."""

import asyncio
from functools import partial

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures.calling import called
from symgate.grading.outcome import Grade
from symgate.tasks.dataset import DataSet, Row
from symgate.tasks.marking import grade, own_grader
from symgate.tasks.task import Problem, Task

_SECONDS = 120


async def graded(task: Task | DataSet, problem: Problem, reply: Reply) -> Grade:
    """Raises ModelError where the function gives no verdict, since that is never a miss."""
    if (grader := own_grader(task, reply)) is None:
        return grade(task, problem, reply)
    call = partial(grader.call, reply.text, problem.question, problem.answer)
    try:
        async with asyncio.timeout(_SECONDS) as limit:
            found = await called(call)
        if found in (True, False):
            return grade(task, problem, reply, grader.grade(reply.text, correct=bool(found)))
        fault = f"returned {found!r:.80}, and must return True or False"
    except (Exception, SystemExit) as error:
        fault = f"gave no answer in {_SECONDS} s" if limit.expired() else f"raised {error!r:.300}"
    place = f" for {problem.name:.80}" if isinstance(problem, Row) else ""
    raise ModelError(ErrorKind.REJECTED, f"The grader {grader.name} {fault}{place}.")
