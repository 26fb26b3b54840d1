"""The grade of a reply, where that may take a team's own function or pattern."""

import asyncio
from collections.abc import Mapping
from copy import deepcopy
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import cast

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
    row = deepcopy(problem.cells)  # A grader that changed it would change the row's next repeat.
    offered = {"question": problem.prompt.user, "row": row, "tool_calls": reply.tool_calls}
    call = partial(grader.call, reply.text, problem.answer, offered)
    try:
        async with asyncio.timeout(_SECONDS) as limit:
            found = await call_safely(call)
        if isinstance(found, Mapping) and found and all(map(_is_score, found.values())):
            return grader.grade(reply, {str(name): float(part) for name, part in found.items()})
        if _is_score(found):
            return grader.grade(reply, float(cast(float, found)))
        fault = (
            f"returned {found!r:.80}, and must return True or False, a number from 0 to 1, or a "
            "dict of those"
        )
    except Exception as error:
        fault = f"gave no answer in {_SECONDS} s" if limit.expired() else f"raised {error!s:.300}"
    raise ModelError(ErrorKind.REJECTED, f"The grader {grader.name} {fault}{place}.")


def _is_score(value: object) -> bool:
    """NumPy's booleans are no numbers, and are only equal to Python's."""
    return 0 <= float(value) <= 1 if isinstance(value, Real | Decimal) else value in (True, False)
