"""The built-in tasks, and the profiles that say how much of them to ask."""

from dataclasses import dataclass

from symgate.tasks import (
    _decimal_arithmetic,
    _modular_arithmetic,
    _multiplication,
    _sum_of_sequence,
    _symbolic_counting,
)
from symgate.tasks.task import Task

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        _sum_of_sequence.TASK,
        _modular_arithmetic.TASK,
        _decimal_arithmetic.TASK,
        _multiplication.TASK,
        _symbolic_counting.TASK,
    )
}

SUITE_FOLDER = "tests_symbolic"

MACHINES = {
    "context_free": "needs a pushdown automaton",
    "context_sensitive": "needs a linear bounded automaton",
    "counter_machine": "needs a counter machine",
}

OPT_IN = {
    "latency": "times the model's replies",
    "falsify": "searches for the smallest problem that the model misses",
    "consistency": "asks again, and in another form, and compares the answers",
}
"""Tests that run only when -m names them."""


@dataclass(frozen=True)
class Profile:
    name: str
    samples: int
    max_tokens: int

    def levels(self, task: Task) -> tuple[int, ...]:
        return tuple(sorted(set(task.profile_levels.get(self.name, task.levels))))


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("paper", samples=100, max_tokens=4096),
        Profile("quick", samples=20, max_tokens=256),
        Profile("extended", samples=100, max_tokens=64_000),
    )
}
