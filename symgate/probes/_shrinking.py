"""Problems that Hypothesis makes and shrinks. It is imported here, and only on first use."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task

MOST_CHOICES = 3000
"""Hypothesis drops, unseen, an example with many more."""


@dataclass(frozen=True, order=True)
class Candidate:
    """Candidates are ordered from simple to hard."""

    level: int
    length: int
    choices: tuple[int, ...]
    problem: Problem = field(compare=False)


def candidate(task: Task, lowest: int, highest: int, choose: Callable[[int], int]) -> Candidate:
    """`choose(n)` gives a number from 0 to n."""
    choices: list[int] = []

    def draw(low: int, high: int) -> int:
        # Into a range that reaches 100, Hypothesis mixes constants from whichever modules happen
        # to be imported, and a replay would ask other problems. So wide ranges go digit by digit.
        top = str(high - low)
        limits = [high - low] if high - low < 100 else [int(top[0]), *[9] * (len(top) - 1)]
        offset = 0
        for limit in limits:
            choices.append(choose(limit))
            offset = offset * 10 + choices[-1]
        return low + offset % (high - low + 1)

    # Half go to the highest level, where a miss is likeliest.
    level = min(draw(lowest, 2 * highest - lowest), highest)
    problem = task.generate(Dice(draw), level)
    return Candidate(level, len(choices), tuple(choices), problem)


@dataclass(frozen=True)
class Search:
    """The same search always offers the same candidates, as long as the same ones fail."""

    task: Task
    highest: int
    examples: int
    seed: int


def offer(search: Search, fails: Callable[[Candidate], bool], *, shrink: bool) -> None:
    """Offer candidates until one fails, and then perhaps simpler ones."""
    import hypothesis
    from hypothesis import strategies

    task, highest, phase = search.task, search.highest, hypothesis.Phase

    @strategies.composite
    def candidates(draw: strategies.DrawFn) -> Candidate:
        return candidate(task, task.min_level, highest, lambda n: draw(strategies.integers(0, n)))

    # All spelt out, since a project's own profile, or the one for CI, would otherwise apply.
    settings = hypothesis.settings(
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        max_examples=search.examples,
        phases=(phase.generate, phase.shrink) if shrink else (phase.generate,),
        print_blob=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    with suppress(hypothesis.errors.NoSuchExample):
        hypothesis.find(candidates(), fails, settings=settings, random=Random(search.seed))
