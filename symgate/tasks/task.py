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
    """The user prompt."""
    answer: Answer

    @property
    def accepted(self) -> Sequence[Answer]:
        return (self.answer,)


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    """Also its pytest marker."""
    instruction: str = ""
    """The middle of the system prompt: what the input is, and what to do with it."""
    system: str | None = None
    """The whole system prompt, in place of one that is made from the instruction."""
    generate: Callable[[Dice, int], Problem]
    """Makes one problem of a level, with no chance but the dice's."""
    levels: Sequence[int]
    profile_levels: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Other levels for the `quick` or `extended` profile."""
    unit: str = "level"
    """What a level counts."""
    min_level: int = 1
    max_level: int = 100_000
    machine: str | None = None
    """A further marker: `context_free`, `context_sensitive` or `counter_machine`."""
    equivalent: Callable[[Dice, str], str] | None = None
    """Puts a question in another form that has the same answer."""
    guess_rate: float = 1.0
    """The largest share of a case's problems that may have one answer, give or take a problem."""
    grader: str | Callable[..., object] | OwnGrader = "number"
    """How a reply is read. Where the answers are text, the default is `text`."""


@dataclass(frozen=True, kw_only=True)
class ServingTask(Task):
    """Tests how a model is served, more than what it can do. Its system prompt is the same in any
    style, since asking for steps would only make replies longer."""

    grade: Callable[[Reply, Problem], Grade]
    schema: dict[str, Any] | None = None
    tools: tuple[Tool, ...] = ()


Level = int | str
"""A task's level, or the name of a data set's group."""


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
    """Problems with no question twice, until the level has no more."""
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
    """The first problems of a case. More samples only add to the end."""
    dice = seeded_dice(seed, task.name, level)
    return tuple(islice(distinct_problems(task, level, dice), samples))
