"""Grades a reply where that may take a team's own function or pattern."""

import asyncio
from functools import partial

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures.calling import called
from symgate.grading.graders import OwnGrader
from symgate.grading.outcome import Grade
from symgate.tasks.dataset import DataSet, Row
from symgate.tasks.marking import grade, own_grader
from symgate.tasks.task import Problem, Task
from symgate.text import one_line

_SECONDS = 120


async def graded(task: Task | DataSet, problem: Problem, reply: Reply) -> Grade:
    """Raises ModelError where either gives no verdict, since that is never a miss."""
    if not own_grader(task, reply):
        return grade(task, problem, reply)
    place = f" for {problem.name:.80}" if isinstance(problem, Row) else ""
    if isinstance(task.grader, OwnGrader):
        return grade(task, problem, reply, await _by_function(task.grader, problem, reply, place))
    try:
        return await asyncio.to_thread(grade, task, problem, reply)
    except TimeoutError:
        raise ModelError(
            ErrorKind.REJECTED,
            f"The pattern `{one_line(str(problem.answer), 80)}`{place} in {task.name} took too "
            "long to search a reply. Write it so that it can match a text in only one way: "
            "`a+` in place of `(a|aa)+`, for example.",
        ) from None


async def _by_function(grader: OwnGrader, problem: Problem, reply: Reply, place: str) -> Grade:
    call = partial(grader.call, reply.text, problem.question, problem.answer)
    try:
        async with asyncio.timeout(_SECONDS) as limit:
            found = await called(call)
        if found in (True, False):
            return grader.grade(reply.text, correct=bool(found))
        fault = f"returned {found!r:.80}, and must return True or False"
    except (Exception, SystemExit) as error:
        fault = f"gave no answer in {_SECONDS} s" if limit.expired() else f"raised {error!r:.300}"
    raise ModelError(ErrorKind.REJECTED, f"The grader {grader.name} {fault}{place}.")
