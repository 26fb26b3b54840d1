"""A task, and the problems it poses."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

from model_fixtures import Prompt, Reply, Tool
from symgate.grading.graders import OwnGrader
from symgate.grading.outcome import Answer, Grade
from symgate.tasks.dice import Dice, seeded_dice


class PromptStyle(StrEnum):
    PAPER = "paper"
    DIRECT = "direct"


_CLOSING = {
    PromptStyle.PAPER: "Let's think step by step.",
    PromptStyle.DIRECT: "Give the answer as a number, alone on the last line.",
}


@dataclass(frozen=True, slots=True)
class Problem:
    question: str
    """The question is sent as the user's prompt."""
    answer: Answer

    @property
    def accepted(self) -> Sequence[Answer]:
        return (self.answer,)


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    """The name is also the task's pytest marker."""
    instruction: str = ""
    """This middle part of the system prompt says what the input is, and what to do with it."""
    system: str | None = None
    """A whole system prompt takes the place of the one that is made from the instruction."""
    generate: Callable[[Dice, int], Problem]
    """This makes one problem of a level, with no chance but the dice's."""
    levels: Sequence[int]
    profile_levels: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The `quick` and `extended` profiles may have other levels."""
    unit: str = "level"
    """The unit says what a level counts."""
    min_level: int = 1
    max_level: int = 100_000
    machine: str | None = None
    """The machine is a further marker: `context_free`, `context_sensitive` or `counter_machine`."""
    equivalent: Callable[[Dice, str], str] | None = None
    """This puts a question in another form that has the same answer."""
    guess_rate: float = 1.0
    """At most this share of a case's problems have one answer, give or take a problem."""
    grader: str | Callable[..., object] | OwnGrader = "number"
    """Where the answers are text, the default is `text`."""


@dataclass(frozen=True, kw_only=True)
class ServingTask(Task):
    """A serving task tests how a model is served, more than what it can do. Its system prompt is
    the same in any style, since asking for steps would only make replies longer."""

    grade: Callable[[Reply, Problem], Grade]
    schema: dict[str, Any] | None = None
    tools: tuple[Tool, ...] = ()


Level = int | str
"""A data set has the name of a group where a task has a level."""


class Case(NamedTuple):
    task: str
    level: Level

    def __str__(self) -> str:
        return f"{self.task}[{self.level}]"


def system_prompt(task: Task, style: PromptStyle) -> str:
    if task.system is not None:
        return task.system
    return f"You are a number crunching machine. {task.instruction} {_CLOSING[style]}"


def without_style(system: str) -> str:
    return system.removesuffix(_CLOSING[PromptStyle.PAPER]).removesuffix(
        _CLOSING[PromptStyle.DIRECT]
    )


def prompt_for(task: Task, question: str, style: PromptStyle) -> Prompt:
    prompt = Prompt(question, system_prompt(task, style))
    if isinstance(task, ServingTask):
        return replace(prompt, schema=task.schema, tools=task.tools)
    return prompt


def distinct_problems(task: Task, level: int, dice: Dice) -> Iterator[Problem]:
    """Yield problems with no question twice, until the level has no more."""
    seen: set[str] = set()
    answers: Counter[Answer] = Counter()
    repeats = 0
    # Among n equally likely problems, 30n draws miss a given one with chance e^-30.
    while repeats < 1000 + 30 * len(seen):
        problem = task.generate(dice, level)
        if problem.question in seen or answers[problem.answer] > task.guess_rate * len(seen):
            repeats += 1
        else:
            seen.add(problem.question)
            answers[problem.answer] += 1
            repeats = 0
            yield problem


def problems(task: Task, level: int, seed: int, samples: int) -> tuple[Problem, ...]:
    """Make the first problems of a case. More samples only add to the end."""
    dice = seeded_dice(seed, task.name, level)
    return tuple(islice(distinct_problems(task, level, dice), samples))
