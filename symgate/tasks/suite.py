"""The cases that a profile, levels and samples define, with their problems."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from model_fixtures import Prompt
from model_fixtures.errors import SetupError, blaming
from symgate.grading.graders import GRADERS, OwnGrader
from symgate.grading.judge import Judge
from symgate.tasks.item import generated_key
from symgate.tasks.posed import PosedProblem, pose
from symgate.tasks.task import Case, Level, Problem, PromptStyle, ServingTask, Task, problems


@dataclass(frozen=True)
class DataSet:
    frame: Prompt
    """Every row's prompt has the system prompt, the tools and the schema of this one."""
    grader: str | OwnGrader | Judge
    groups: Mapping[str, tuple[PosedProblem, ...]]
    """Each group has its rows in the order in which they are asked."""
    is_clustered: bool = False
    columns: Sequence[str] = ()
    unused_columns: Sequence[str] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    """Its template, tools and schema each have a hash here, if it has them."""


@dataclass(frozen=True)
class Suite:
    tasks: Mapping[str, Task]
    levels: Mapping[str, tuple[Level, ...]]
    """A data set's groups are its levels."""
    samples: int
    seed: int
    style: PromptStyle
    own_samples: Mapping[str, int] = field(default_factory=dict)
    """Some tasks have another number than `samples`."""
    datasets: Mapping[str, DataSet] = field(default_factory=dict)
    most_rows: int | None = None
    """No more than these are asked of a group."""
    _made: dict[Case, tuple[PosedProblem, ...]] = field(default_factory=dict, repr=False)

    def problems(self, case: Case) -> tuple[PosedProblem, ...]:
        if case in self._made:
            return self._made[case]
        if dataset := self.datasets.get(case.task):
            self._made[case] = dataset.groups[str(case.level)][: self.most_rows]
        else:
            task, samples = self.tasks[case.task], self.own_samples.get(case.task, self.samples)
            self.set_problems(case, checked_problems(task, int(case.level), self.seed, samples))
        return self._made[case]

    def problem(self, case: Case, number: int) -> tuple[PosedProblem, int]:
        """Give the problem with this number, and which repeat of it that is."""
        repeat, row = divmod(number, len(self.problems(case)))
        return self.problems(case)[row], repeat

    def set_problems(self, case: Case, made: Iterable[Problem]) -> None:
        """A search chooses a case's problems itself, and adds to them as it goes."""
        self._made[case] = tuple(
            pose(self.tasks[case.task], problem, self.style, generated_key(case.level, number))
            for number, problem in enumerate(made)
        )


def checked_problems(task: Task, level: int, seed: int, samples: int) -> tuple[Problem, ...]:
    """Raise SetupError where the task cannot make them."""
    case = Case(task.name, level)
    if not task.min_level <= level <= task.max_level:
        raise SetupError(
            f"{case} is out of range: {task.name} takes levels {task.min_level} to "
            f"{task.max_level} ({task.unit}). Change the levels, or leave the task out "
            f"with -m 'not {task.name}'."
        )
    fix = "Mend it, or set the task's min_level and max_level to the levels that it can make."
    with blaming(f"The generator of {case} raised", fix):
        made = problems(task, level, seed, samples)
    if isinstance(task, ServingTask):  # Its answers are for a grader of its own.
        return made
    for problem in made:
        if fault := answer_fault(task, problem):
            raise SetupError(f"The generator of {case} is at fault: {fault}")
    return made


def answer_fault(task: Task, problem: Problem) -> str | None:
    answer, grader = problem.answer, task.grader
    if not isinstance(answer, str) or grader == "number":
        if isinstance(answer, int | Decimal) and Decimal(answer).is_finite():
            return None
        or_text = "" if grader == "number" else ", or text"
        return f"the answer {answer!r} must be an int or a Decimal, which are exact{or_text}."
    try:
        if not answer.strip():
            raise ValueError("is empty. Give each problem one.")
        if isinstance(grader, str):
            GRADERS[grader].checked(answer, f"{task.system}\n{problem.question}")
    except ValueError as error:
        return f"the answer {answer!r:.80} {error}"
    return None
