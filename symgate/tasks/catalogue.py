"""The built-in tasks, and the profiles that say how much of them to ask."""

from dataclasses import dataclass

from symgate.tasks import (
    _decimal_arithmetic,
    _json_output,
    _modular_arithmetic,
    _multiplication,
    _reverse_sequence,
    _sum_of_sequence,
    _symbolic_counting,
    _table_lookup,
    _tool_call,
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
"""Every profile has the paper's tasks."""

SERVING_TASKS: dict[str, Task] = {
    task.name: task
    for task in (_table_lookup.TASK, _reverse_sequence.TASK, _json_output.TASK, _tool_call.TASK)
}
"""The `nightly` profile has these too. Any other gets those that the selection names."""
SERVING_SAMPLES = 30

SUITE_FOLDER = "tests_symbolic"
UNCHANGED = "unchanged"
"""This marks the tests for signs of change."""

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
"""These tests run only when -m names them."""


@dataclass(frozen=True)
class Profile:
    name: str
    samples: int
    max_tokens: int
    has_serving_tasks: bool = False

    def levels(self, task: Task) -> tuple[int, ...]:
        usual = task.profile_levels.get("paper" if self.has_serving_tasks else "", task.levels)
        return tuple(sorted(set(task.profile_levels.get(self.name, usual))))


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("paper", samples=100, max_tokens=4096),
        Profile("nightly", samples=100, max_tokens=4096, has_serving_tasks=True),
        Profile("quick", samples=20, max_tokens=256),
        Profile("extended", samples=100, max_tokens=64_000),
    )
}
