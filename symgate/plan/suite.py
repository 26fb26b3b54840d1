"""From the settings to the suite: its tasks and data sets, with their levels and samples."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from model_fixtures.errors import SetupError, nearest
from symgate.plan.own_data import all_datasets, read_prompt
from symgate.plan.own_tasks import all_tasks
from symgate.plan.settings import Settings
from symgate.tasks.catalogue import PROFILES, SERVING_SAMPLES, TASKS
from symgate.tasks.suite import DataSet, Suite
from symgate.tasks.task import Level, ServingTask, system_prompt


def load_suite(
    settings: Settings,
    named: Collection[str] = (),
    most_rows: int | None = None,
    only: Collection[str] | None = None,
    function_takes: Collection[str] = (),
) -> Suite:
    """`named` may call for tasks that the profile lacks, and `only` leave others out."""
    tasks, profile = all_tasks(settings.tasks), PROFILES[settings.profile]
    datasets = all_datasets(settings, tasks, function_takes)
    _check_thresholds(settings, tasks, datasets)
    chosen = settings.levels_by_task(tasks)
    if name := min(chosen.keys() & datasets.keys(), default=None):
        raise SetupError(f"{name} is a data set, which has groups and no levels. Take them out.")
    if name := min(chosen.keys() - tasks.keys(), default=None):
        raise SetupError(
            f"There are levels for {name!r}, which is not a task. {nearest(name, tasks)} "
            "A task of your own goes under `tasks` in the configuration."
        )
    serving = [name for name, task in tasks.items() if isinstance(task, ServingTask)]
    if settings.system_file:
        theirs = read_prompt(settings.system_file).rstrip("\n")
        for name in (*TASKS, *serving):
            ours = system_prompt(tasks[name], settings.prompt)
            tasks[name] = replace(tasks[name], system=f"{theirs}\n\n{ours}")
    if not profile.has_serving_tasks:
        tasks = {name: task for name, task in tasks.items() if name not in serving or name in named}
    if only is not None:
        tasks = {name: task for name, task in tasks.items() if name in only}
    fewer = dict.fromkeys(serving, settings.samples or min(profile.samples, SERVING_SAMPLES))
    samples = settings.samples or profile.samples
    levels: dict[str, tuple[Level, ...]] = {
        **{name: tuple(chosen.get(name) or profile.levels(task)) for name, task in tasks.items()},
        **{name: tuple(dataset.groups) for name, dataset in datasets.items()},
    }
    return Suite(tasks, levels, samples, settings.seed, settings.prompt, fewer, datasets, most_rows)


def _check_thresholds(
    settings: Settings, tasks: Collection[str], datasets: Mapping[str, DataSet]
) -> None:
    for table in (settings.thresholds, *(model.thresholds for model in settings.models.values())):
        for task, levels in table.items():
            if task not in (*tasks, *datasets, "default"):
                hint = nearest(task, [*tasks, *datasets])
                raise SetupError(f"thresholds.{task}: there is no such task. {hint}")
            for level in (level for level in levels if level != "default"):
                if task in datasets and level not in (groups := datasets[task].groups):
                    hint = nearest(level, groups)
                    raise SetupError(f"thresholds.{task}.{level}: there is no such group. {hint}")
                if task not in datasets and not (level.isdecimal() and level[0] != "0"):
                    raise SetupError(
                        f"thresholds.{task}.{level}: a key here is a level or `default`, as in "
                        "{ default = 0.9, 12 = 0.5 }."
                    )
