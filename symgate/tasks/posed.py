"""A problem that is ready to be asked, whatever its source, and the grade of a reply to it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from model_fixtures import Prompt, Reply, Stop
from symgate.grading.graders import OwnGrader, grade_with
from symgate.grading.judge import Judge
from symgate.grading.outcome import Answer, Grade, Outcome
from symgate.grading.structured import calls_as_json
from symgate.tasks.item import Item, digest, short_hash
from symgate.tasks.task import Problem, PromptStyle, ServingTask, Task, prompt_for

FINGERPRINT_WIDTH = 2
_GRADED_STOPS = (Stop.DONE, Stop.PROMPT_CUT)


@dataclass(frozen=True, slots=True)
class PosedProblem:
    item: Item
    prompt: Prompt
    answer: Answer
    accepted: Sequence[Answer]
    grader: str | OwnGrader | Judge | Callable[[Reply], Grade]
    row: str | None = None
    """A data set's row is known to its team by its id, or else by its place in the file."""
    cells: Mapping[str, object] | None = None
    """A row keeps all its cells only for a grader that takes them."""
    pass_at: float = 1.0
    extract: str | None = None
    """The grader sees only the last match of this pattern."""
    rubric: str = ""

    def needs_own_grader(self, reply: Reply) -> bool:
        """Say whether a judge, or the team's function or pattern, is needed. Those may fail."""
        is_own = (
            isinstance(self.grader, OwnGrader | Judge)
            or self.grader == "regex"
            or bool(self.extract)
        )
        return is_own and reply.stop in _GRADED_STOPS

    def grade(self, reply: Reply, found: Grade | None = None) -> Grade:
        """`found` is what a judge or the team's function made of the reply."""
        if reply.stop not in _GRADED_STOPS:
            return Grade(Outcome.REFUSED if reply.stop is Stop.REFUSED else Outcome.TRUNCATED)
        found = found or self._read(reply)
        if found.outcome is Outcome.CORRECT or (found.score or 0) >= self.pass_at:
            return found._replace(outcome=Outcome.CORRECT)
        if reply.stop is Stop.PROMPT_CUT:
            return found._replace(outcome=Outcome.TRUNCATED, stated=None)
        return found

    def _read(self, reply: Reply) -> Grade:
        if callable(self.grader):
            return self.grader(reply)
        question, text = self.prompt.user, reply.text
        # With tools on offer, a call that is written out as text was not made.
        if self.grader == "tool_call" and (reply.tool_calls or self.prompt.tools):
            text = calls_as_json(reply.tool_calls)
        if self.grader == "choice":  # The options may stand in a system prompt or an earlier turn.
            earlier = (text for _, text in self.prompt.history)
            question = "\n".join([self.prompt.system, *earlier, question])
        return grade_with(str(self.grader), text, question, self.accepted)


def pose(task: Task, problem: Problem, style: PromptStyle, key: str = "") -> PosedProblem:
    prompt = prompt_for(task, problem.question, style)
    item = Item(key, fingerprint([problem]), piece_of(prompt))
    if isinstance(task, ServingTask):
        return PosedProblem(
            item, prompt, problem.answer, problem.accepted, lambda r: task.grade(r, problem)
        )
    assert isinstance(task.grader, str | OwnGrader)  # Loading the task has wrapped a function.
    return PosedProblem(item, prompt, problem.answer, problem.accepted, task.grader)


def fingerprint(problems: Iterable[Problem]) -> str:
    texts = (f"{problem.question}={plain(problem.answer)}" for problem in problems)
    return "".join(short_hash(text.encode(), FINGERPRINT_WIDTH) for text in texts)


def piece_of(prompt: Prompt) -> str:
    """One reply serves all the problems that have the same prompt, so they are one piece."""
    return digest([prompt.system, prompt.history, prompt.user, *filter(None, [prompt.row])], 10)


def plain(answer: Answer) -> str:
    """Text stays as it is, and a number gets every digit and no exponent."""
    return answer if isinstance(answer, str) else f"{Decimal(answer):f}"
