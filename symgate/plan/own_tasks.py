"""Loads a team's own tasks from the files that the configuration names."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from model_fixtures.errors import SetupError, blaming, nearest
from model_fixtures.paths import run_file
from symgate.plan.config import read_project
from symgate.plan.own_graders import load_grader
from symgate.tasks.catalogue import MACHINES, OPT_IN, PROFILES, SERVING_TASKS, TASKS
from symgate.tasks.dice import seeded_dice
from symgate.tasks.suite import answer_fault
from symgate.tasks.task import Problem, Task

_OUR_WORDS = {*MACHINES, *OPT_IN, "pooled", "suite", "default", "and", "or", "not"}
_PYTEST_MARKERS = {"skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"}
_TAKEN = {*_OUR_WORDS, *_PYTEST_MARKERS, "benchmark"}


def all_tasks(files: Iterable[Path]) -> dict[str, Task]:
    """A team's own task may have the name of one that `nightly` adds, and then replaces it."""
    own: dict[str, Task] = {}
    for file in files:
        for task in _tasks_in(file):
            whose = f"{file}: task {task.name!r}"
            if fault := name_fault(task.name, [*TASKS, *own]) or _field_fault(task):
                raise SetupError(f"{whose}: {fault}")
            own[task.name] = _completed(task, file.parent, whose)
    return TASKS | SERVING_TASKS | own


def task_names(start: Path) -> list[str]:
    """List the project's tasks and data sets. The conftest that `init` writes calls this too."""
    with suppress(SetupError):  # Tests that are not ours must not depend on our configuration.
        settings = read_project(start).settings
        return [*all_tasks(settings.tasks), *settings.datasets]
    return list(TASKS)


def name_fault(name: object, others: Collection[str]) -> str | None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        return "the name is also a marker, so use lower-case letters, digits and _ only."
    return f"the name {name!r} is taken. Choose another." if name in {*others, *_TAKEN} else None


def _completed(task: Task, folder: Path, whose: str) -> Task:
    """Load the task's grader. Only a task of numbers gets the prompt of the built-in ones."""
    tried = list(_trials(task, whose))
    grader = load_grader(task.grader, folder, whose)
    if grader == "number" and all(isinstance(problem.answer, str) for problem in tried):
        grader = "text"
    if grader != "number":
        system = task.instruction if task.system is None else task.system
        task = replace(task, grader=grader, system=system)
    for problem in tried:
        if fault := answer_fault(task, problem):
            raise SetupError(f"{whose}: {fault}")
    return task


def _tasks_in(file: Path) -> list[Task]:
    if not file.is_file() or file.suffix != ".py":
        raise SetupError(f"tasks names {file}, which is not a Python file. Correct the path.")
    with blaming(f"{file} failed to load:", "Run it with python to see where."):
        module = run_file(file)
    found = {id(task): task for task in vars(module).values() if isinstance(task, Task)}
    if not found:
        raise SetupError(f"{file} defines no task. Add TASK = symgate.Task(...) to it.")
    return list(found.values())


def _field_fault(task: Task) -> str | None:
    for field, kind in (("instruction", str), ("unit", str), ("system", str | None)):
        if not isinstance(getattr(task, field), kind):
            return f"{field} must be a str. Look for a stray comma."
    if not isinstance(task.profile_levels, Mapping):
        return 'profile_levels must be a dict, such as {"quick": (2, 4)}.'
    if task.machine not in (None, *MACHINES):
        return f"{task.machine!r} is not a machine. {nearest(str(task.machine), MACHINES)}"
    if unknown := task.profile_levels.keys() - PROFILES.keys():
        name = min(map(str, unknown))
        return f"{name!r} is not a profile. {nearest(name, PROFILES)}"
    for levels in (task.levels, *task.profile_levels.values()):
        if not isinstance(levels, Sequence) or not levels or not all(map(_is_level, levels)):
            return "levels must be whole numbers from 1 up, such as (2, 4, 8)."
    limits = (task.min_level, task.max_level)
    if not all(map(_is_level, limits)) or task.min_level > task.max_level:
        return "min_level and max_level must be whole numbers from 1 up, the lower one first."
    return None


def _is_level(level: object) -> bool:
    return type(level) is int and level > 0


def _trials(task: Task, whose: str) -> Iterator[Problem]:
    """Make many problems of the lowest level, and one of each other, which may be large."""
    trials = [(min(task.levels), seed) for seed in range(20)] + [(n, 0) for n in task.levels]
    for level, seed in trials:
        with blaming(f"{whose}: generate(dice, {level}) raised", "Mend the generator."):
            problem, again = [task.generate(seeded_dice(seed), level) for _ in range(2)]
        if not isinstance(problem, Problem) or not isinstance(problem.question, str):
            raise SetupError(f"{whose}: generate must return symgate.Problem(question, answer).")
        if problem != again and problem.answer == problem.answer:  # NaN has its own message.
            raise SetupError(
                f"{whose}: the same dice gave two different problems. Draw from `dice` only, not "
                "`random`."
            )
        yield problem
