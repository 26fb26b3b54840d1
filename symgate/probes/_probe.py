"""What the opt-in tests start from, and what they end in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from model_fixtures import ModelError, Prompt, Reply
from symgate.gate._verdict import Status
from symgate.tasks._dice import Dice, seeded_dice
from symgate.tasks._task import PromptStyle, Task, system_prompt


@dataclass(frozen=True)
class Probe:
    """One task, and the way to its model."""

    task: Task
    levels: Sequence[int]
    seed: int
    style: PromptStyle
    ask_all: Callable[[Sequence[Prompt], int], list[Reply | ModelError]]
    """Takes the prompts and their `repeat`."""

    def prompt(self, question: str) -> Prompt:
        return Prompt(question, system_prompt(self.task, self.style))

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
    """Never an ERROR: a probe that lacks the replies for a verdict raises ModelError."""

    status: Status
    note: str

    @property
    def holds(self) -> bool:
        return self.status is Status.PASSED

    def __repr__(self) -> str:
        return f"<{self.status}>"
