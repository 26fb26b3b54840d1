"""The grade of a reply, where that may take a judge, or a team's own function or pattern."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import TypeVar, cast

from model_fixtures import ErrorKind, ModelError, Reply
from model_fixtures.calling import call_safely
from symgate.grading.graders import OwnGrader, extracted, visible_part
from symgate.grading.judge import Judge, Judgement
from symgate.grading.outcome import Grade, Outcome
from symgate.grading.outcome import graded as grade_of
from symgate.tasks.posed import PosedProblem
from symgate.text import one_line

T = TypeVar("T")

_SECONDS = 120


Hear = Callable[[Judge, PosedProblem, str, str], Awaitable[Judgement]]


async def graded(problem: PosedProblem, reply: Reply, hear: Hear | None = None) -> Grade:
    """Raise ModelError where one of them gives no verdict, since that is never a miss."""
    if not problem.needs_own_grader(reply):
        return problem.grade(reply)
    whole, grader = reply.text, problem.grader
    place = f" for {problem.row:.80}" if problem.row else ""
    if pattern := problem.extract:
        text = await _searching(partial(extracted, pattern, whole), pattern, place)
        if text is None:
            return problem.grade(reply, Grade(Outcome.NO_ANSWER))
        reply = replace(reply, text=text)
    if isinstance(grader, OwnGrader):
        return problem.grade(reply, await _by_function(grader, problem, reply, place))
    if isinstance(grader, Judge):
        assert hear is not None
        text = visible_part(reply)
        score = (await hear(grader, problem, text, whole)).score if text else 0
        return problem.grade(reply, grade_of(score, text))
    return await _searching(partial(problem.grade, reply), str(problem.answer), place)


async def _searching(search: Callable[[], T], pattern: str, place: str) -> T:
    try:
        return await asyncio.to_thread(search)
    except TimeoutError:
        raise ModelError(
            ErrorKind.REJECTED,
            f"The pattern `{one_line(pattern, 80)}`{place} took too "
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
