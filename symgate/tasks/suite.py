"""The cases that a profile, levels and samples define, with their problems."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from model_fixtures import Prompt
from model_fixtures.errors import SetupError
from symgate.grading.graders import GRADERS
from symgate.grading.outcome import Answer
from symgate.tasks.dataset import DataSet
from symgate.tasks.task import (
    Case,
    Level,
    Problem,
    PromptStyle,
    ServingTask,
    Task,
    problems,
    prompt_for,
)

FINGERPRINT_WIDTH = 2


@dataclass(frozen=True)
class Suite:
    tasks: Mapping[str, Task]
    levels: Mapping[str, tuple[Level, ...]]
    """Of every task and data set."""
    samples: int
    seed: int
    style: PromptStyle
    own_samples: Mapping[str, int] = field(default_factory=dict)
    """Of the tasks that have another number than `samples`."""
    datasets: Mapping[str, DataSet] = field(default_factory=dict)
    most_rows: int | None = None
    """Of each group."""
    _made: dict[Case, tuple[Problem, ...]] = field(default_factory=dict, repr=False, compare=False)

    def problems(self, case: Case) -> tuple[Problem, ...]:
        if case in self._made:
            return self._made[case]
        if dataset := self.datasets.get(case.task):
            self._made[case] = dataset.groups.get(str(case.level), ())[: self.most_rows]
        else:
            task, samples = self.tasks[case.task], self.own_samples.get(case.task, self.samples)
            self._made[case] = checked_problems(task, int(case.level), self.seed, samples)
        return self._made[case]

    def source(self, case: Case) -> Task | DataSet:
        return self.datasets.get(case.task) or self.tasks[case.task]

    def prompt(self, case: Case, number: int) -> Prompt:
        if dataset := self.datasets.get(case.task):
            return dataset.prompt(dataset.groups[str(case.level)][number])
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
        made = problems(task, level, seed, samples)
    except Exception as error:
        raise SetupError(
            f"The generator of {case} raised {error!r}. Mend it, or set the task's "
            "min_level and max_level to the levels that it can make."
        ) from error
    for problem in () if isinstance(task, ServingTask) else made:
        if fault := answer_fault(task, problem):
            raise SetupError(f"The generator of {case} is at fault: {fault}")
    return made


def answer_fault(task: Task, problem: Problem) -> str | None:
    answer, grader = problem.answer, task.grader
    if not isinstance(answer, str) or grader == "number":
        if isinstance(answer, int | Decimal) and Decimal(answer).is_finite():
            return None
        kinds = "an int or a Decimal, which are exact" + ", or text" * (grader != "number")
        return f"the answer {answer!r} must be {kinds}."
    try:
        if not answer.strip():
            raise ValueError("is empty. Give each problem one.")
        if isinstance(grader, str):
            GRADERS[grader].checked(answer, f"{task.system}\n{problem.question}")
    except ValueError as error:
        return f"the answer {answer!r:.80} {error}"
    return None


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
