"""The cases that a profile, levels and samples define, with their problems."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from model_fixtures import Prompt
from model_fixtures.errors import SetupError
from symgate.grading.outcome import Answer
from symgate.tasks.task import Case, Problem, PromptStyle, Task, problems, prompt_for

FINGERPRINT_WIDTH = 2


@dataclass(frozen=True)
class Suite:
    tasks: Mapping[str, Task]
    levels: Mapping[str, tuple[int, ...]]
    samples: int
    seed: int
    style: PromptStyle
    own_samples: Mapping[str, int] = field(default_factory=dict)
    """Of the tasks that have another number than `samples`."""
    _made: dict[Case, tuple[Problem, ...]] = field(default_factory=dict, repr=False, compare=False)

    def problems(self, case: Case) -> tuple[Problem, ...]:
        if case not in self._made:
            task, samples = self.tasks[case.task], self.own_samples.get(case.task, self.samples)
            self._made[case] = checked_problems(task, case.level, self.seed, samples)
        return self._made[case]

    def prompt(self, case: Case, number: int) -> Prompt:
        return prompt_for(self.tasks[case.task], self.problems(case)[number].question, self.style)


def checked_problems(task: Task, level: int, seed: int, samples: int) -> tuple[Problem, ...]:
    """A SetupError where the task cannot make them."""
    case = Case(task.name, level)
    if not task.min_level <= level <= task.max_level:
        raise SetupError(
            f"{case} is out of range: {task.name} takes levels {task.min_level} to "
            f"{task.max_level} ({task.unit}). Change the levels, or leave the task out "
            f"with -m 'not {task.name}'."
        )
    try:
        return problems(task, level, seed, samples)
    except Exception as error:
        raise SetupError(
            f"The generator of {case} raised {error!r}. Mend it, or set the task's "
            "min_level and max_level to the levels that it can make."
        ) from error


def plain(answer: Answer) -> str:
    """Text as it is, and a number with every digit and no exponent."""
    return answer if isinstance(answer, str) else f"{Decimal(answer):f}"


def fingerprint(case_problems: Iterable[Problem]) -> str:
    """Two characters a problem, so that the fingerprint of fewer samples is a prefix."""
    return "".join(
        base64.urlsafe_b64encode(
            hashlib.sha256(f"{problem.question}={plain(problem.answer)}".encode()).digest()
        )[:FINGERPRINT_WIDTH].decode()
        for problem in case_problems
    )
