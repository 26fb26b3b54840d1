"""Asks a judge about one reply until its answer can be read. No answer is bought twice."""

from collections.abc import Awaitable, Callable, Sequence

from model_fixtures import ErrorKind, ModelError, Prompt
from model_fixtures.spec import ModelSpec
from symgate.engine.once import ask_once
from symgate.engine.transport import Halted, Response, Scrubber
from symgate.gate.ending import NOTHING_ASKED
from symgate.grading.judge import Judge, Judgement, judge_prompt, judgement_in, of_a_judge
from symgate.store.database import Store, reply_key
from symgate.tasks.posed import PosedProblem, plain
from symgate.text import one_line

_ATTEMPTS = 3
_REPEATS_AN_ATTEMPT = 1_000_000
"""Each attempt is stored as a repeat of its own, far beyond those of any row."""

Ask = Callable[[Sequence[Prompt], int], Awaitable[list[Response]]]


class Hearing:
    """A hearing is about one repeat of one row. Without `ask`, only stored answers count."""

    def __init__(self, store: Store, repeat: int, ask: Ask | None) -> None:
        self._store, self._repeat, self._ask = store, repeat, ask
        self.answer_key: str | None = None
        """The answer that was read is stored under this."""

    async def __call__(
        self, judge: Judge, problem: PosedProblem, text: str, whole: str
    ) -> Judgement:
        """The judge sees `text`, which is a part of the `whole` reply."""
        store, bought = self._store.for_judge(judge.model), 0
        attempt = 0
        while True:
            prompt = _prompt(problem, text, again=attempt > 0)
            repeat = self._repeat + attempt * _REPEATS_AN_ATTEMPT
            key = reply_key(prompt, repeat)
            answer: Response | None = store.reply(key)
            if answer is None:
                if self._ask is None:
                    raise Halted(NOTHING_ASKED)
                (answer,), bought = await self._ask([prompt], repeat), bought + 1
            if isinstance(answer, ModelError):
                raise _no_answer(judge, answer)
            if found := judgement_in(answer.text, whole):
                self.answer_key = store.own_key(key)
                return found
            if bought == _ATTEMPTS:
                raise _unreadable(judge, answer.text)
            attempt += 1


async def hear_once(
    spec: ModelSpec, judge: Judge, problem: PosedProblem, text: str, whole: str
) -> Judgement:
    """Outside a run, nothing is stored or retried."""
    answer = await ask_once(spec, _prompt(problem, text, again=False), None)
    if found := judgement_in(answer.text, whole):
        return found
    raise _unreadable(judge, answer.text)


def _prompt(problem: PosedProblem, text: str, *, again: bool) -> Prompt:
    prompt = judge_prompt(problem.rubric, problem.prompt, plain(problem.answer), text, again=again)
    return Scrubber().prompt(prompt)


def _no_answer(judge: Judge, error: ModelError) -> ModelError:
    if isinstance(error, Halted):
        return error
    message = f"The judge {judge.name} gave no answer: {error.message}"
    return ModelError(error.kind, of_a_judge(message))


def _unreadable(judge: Judge, answer: str) -> ModelError:
    return ModelError(
        ErrorKind.GARBLED,
        f"The judge {judge.name} gave no score from 1 to 5 of its own as JSON. It may need a "
        f"higher max_tokens, or be too weak. It said: {one_line(answer, 200) or 'nothing'}",
    )
