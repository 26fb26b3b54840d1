"""The grade of a reply, where that may take a team's own function or pattern."""

import asyncio
from functools import partial

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures.calling import call_safely
from symgate.grading.graders import OwnGrader
from symgate.grading.outcome import Grade
from symgate.tasks.posed import PosedProblem
from symgate.text import one_line

_SECONDS = 120


async def graded(problem: PosedProblem, reply: Reply) -> Grade:
    """Raise ModelError where either gives no verdict, since that is never a miss."""
    if not problem.needs_own_grader(reply):
        return problem.grade(reply)
    place = f" for {problem.row:.80}" if problem.row else ""
    if isinstance(problem.grader, OwnGrader):
        return problem.grade(reply, await _by_function(problem.grader, problem, reply, place))
    try:
        return await asyncio.to_thread(problem.grade, reply)
    except TimeoutError:
        raise ModelError(
            ErrorKind.REJECTED,
            f"The pattern `{one_line(str(problem.answer), 80)}`{place} took too "
            "long to search a reply. Write it so that it can match a text in only one way: "
            "`a+` in place of `(a|aa)+`, for example.",
        ) from None


async def _by_function(grader: OwnGrader, problem: PosedProblem, reply: Reply, place: str) -> Grade:
    call = partial(grader.call, reply.text, problem.prompt.user, problem.answer)
    try:
        async with asyncio.timeout(_SECONDS) as limit:
            found = await call_safely(call)
        if found in (True, False):
            return grader.grade(reply.text, correct=bool(found))
        fault = f"returned {found!r:.80}, and must return True or False"
    except Exception as error:
        fault = f"gave no answer in {_SECONDS} s" if limit.expired() else f"raised {error!s:.300}"
    raise ModelError(ErrorKind.REJECTED, f"The grader {grader.name} {fault}{place}.")
