"""What the opt-in tests start from, and what they end in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from model_fixtures import ModelError, Prompt, Reply
from symgate.gate.verdict import Status
from symgate.grading.outcome import Grade, Outcome
from symgate.tasks.dice import Dice, seeded_dice
from symgate.tasks.task import Problem, PromptStyle, Task, prompt_for
from symgate.text import clipped

_NO_NUMBER = {
    Outcome.NO_ANSWER: "no answer",
    Outcome.TRUNCATED: "a reply that was cut off (try --max-tokens)",
    Outcome.REFUSED: "a refusal",
}


@dataclass(frozen=True)
class Probe:
    task: Task
    levels: Sequence[int]
    seed: int
    style: PromptStyle
    ask_all: Callable[[Sequence[Prompt], int], list[Reply | ModelError]]
    """The number is the `repeat` that all the prompts are asked with."""
    grade: Callable[[Problem, Reply], Grade]
    """Grading raises ModelError where a team's own grader fails."""

    def prompt(self, question: str) -> Prompt:
        return prompt_for(self.task, question, self.style)

    def ask(self, question: str, repeat: int) -> Reply:
        (answer,) = self.ask_all([self.prompt(question)], repeat)
        if isinstance(answer, ModelError):
            raise answer
        return answer

    def dice(self, *purpose: object) -> Dice:
        return seeded_dice(self.seed, self.task.name, *purpose)

    def __str__(self) -> str:
        return f"{self.task.name}[{', '.join(map(str, self.levels))}]"


@dataclass(frozen=True)
class Finding:
    """The status is never ERROR: a probe that lacks replies for a verdict raises ModelError."""

    status: Status
    note: str

    @property
    def holds(self) -> bool:
        return self.status is Status.PASSED

    def __repr__(self) -> str:
        return f"<{self.status}>"


def answer_words(grade: Grade) -> str:
    return _NO_NUMBER[grade.outcome] if grade.stated is None else clipped(str(grade.stated), 120)
