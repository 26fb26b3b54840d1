"""Training and validation problems that the suite does not ask."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from model_fixtures.errors import SetupError
from symgate.finetune.examples import Example
from symgate.machines.solve import solve
from symgate.machines.steps import Steps
from symgate.tasks.dice import seeded_dice
from symgate.tasks.suite import checked_problems
from symgate.tasks.task import Case, Problem, PromptStyle, Task, distinct_problems, prompt_for

PAPER_LEVELS = {"sum_of_sequence": (5, 10, 20, 50, 100), "symbolic_counting": (50, 100, 200, 500)}


class Replies(StrEnum):
    BARE = "bare"
    STEPS = "steps"


@dataclass(frozen=True)
class Recipe:
    seed: int
    reserve: int
    """The suite's first problems of each case, up to this number, are in neither split."""
    train: int
    validation: int
    style: PromptStyle
    replies: Replies


def split(task: Task, level: int, recipe: Recipe) -> tuple[list[Example], list[Example]]:
    """Return the training and the validation examples of one case."""
    reserved = {p.question for p in checked_problems(task, level, recipe.seed, recipe.reserve)}
    # Dice of their own, so that a suite with more samples than reserved meets these by chance only.
    dice = seeded_dice("finetune", recipe.seed, task.name, level)
    free = (p for p in distinct_problems(task, level, dice) if p.question not in reserved)
    wanted = recipe.validation + recipe.train
    chosen = list(islice(free, wanted))
    if len(chosen) < wanted:
        raise SetupError(
            f"{Case(task.name, level)} has only {len(reserved) + len(chosen)} distinct problems. "
            f"The suite keeps {len(reserved)}, which leaves {len(chosen)} of the {wanted} wanted. "
            "Choose a higher level, or lower --train, --validation or --reserve."
        )
    examples = [
        Example.of(prompt_for(task, p.question, recipe.style), _reply(p, recipe), task.name, level)
        for p in chosen
    ]
    # Validation comes first, so that it stays the same when the training split grows.
    return examples[recipe.validation :], examples[: recipe.validation]


def _reply(problem: Problem, recipe: Recipe) -> str:
    steps = Steps(trace=recipe.replies is Replies.STEPS)
    answer = solve(problem.question, steps)
    if answer is None:
        raise SetupError(f"No machine reads {problem.question!r}. Choose a built-in task.")
    if steps.lines and recipe.style is PromptStyle.PAPER:
        answer = f"The answer is {answer}."
    return "\n".join([*steps.lines, answer])
