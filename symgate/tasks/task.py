"""A task, and the problems it poses."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

from model_fixtures import Prompt, Reply, Stop, Tool
from symgate.grading.outcome import GRADERS, Answer, Grade, Outcome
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


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    """Also its pytest marker."""
    instruction: str
    """The middle of the system prompt: what the input is, and what to do with it."""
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
    grader: str = "number"
    """How a reply is read."""


@dataclass(frozen=True, kw_only=True)
class ServingTask(Task):
    """Tests how a model is served, more than what it can do. Its instruction is its whole system
    prompt, in any style, since asking for steps would only make replies longer."""

    grade: Callable[[Reply, Problem], Grade]
    schema: dict[str, Any] | None = None
    tools: tuple[Tool, ...] = ()


class Case(NamedTuple):
    task: str
    level: int

    def __str__(self) -> str:
        return f"{self.task}[{self.level}]"


def system_prompt(task: Task, style: PromptStyle) -> str:
    if isinstance(task, ServingTask):
        return task.instruction
    return f"You are a number crunching machine. {task.instruction} {_CLOSING[style]}"


def prompt_for(task: Task, question: str, style: PromptStyle) -> Prompt:
    if isinstance(task, ServingTask):
        return Prompt(question, task.instruction, schema=task.schema, tools=task.tools)
    return Prompt(question, system_prompt(task, style))


def grade(task: Task, problem: Problem, reply: Reply) -> Grade:
    if reply.stop is Stop.PROMPT_CUT:
        found = grade(task, problem, replace(reply, stop=Stop.DONE))
        return found if found.outcome is Outcome.CORRECT else Grade(Outcome.TRUNCATED)
    if reply.stop is not Stop.DONE:
        return Grade(Outcome.REFUSED if reply.stop is Stop.REFUSED else Outcome.TRUNCATED)
    if isinstance(task, ServingTask):
        return task.grade(reply, problem)
    return GRADERS[task.grader](reply.text, problem.question, problem.answer)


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
