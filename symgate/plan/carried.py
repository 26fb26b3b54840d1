"""What a recorded baseline brings to a run: its profile, seed, samples and levels."""

from collections.abc import Iterator

from symgate.gate.baseline import Baseline
from symgate.plan.own_tasks import all_tasks
from symgate.plan.settings import Flags, Settings
from symgate.tasks.catalogue import PROFILES, SERVING_SAMPLES, SERVING_TASKS


def carries(baseline: Baseline, given: Flags) -> bool:
    """Its levels and samples are those of its profile, so --profile can set them aside."""
    asks_another = "profile" in given.model_fields_set and given.profile != baseline.profile
    return baseline.suite is not None and baseline.profile in PROFILES and not asks_another


def carried(settings: Settings, given: Flags, baseline: Baseline) -> Settings:
    """The baseline's values go over the configuration's, and under the flags."""
    tasks = all_tasks(settings.tasks)
    recorded = {task: own for task, own in baseline.levels.items() if task in tasks}
    levels = settings.levels_by_task(tasks) | recorded
    values = {"profile": baseline.profile, "seed": baseline.seed, "samples": samples_of(baseline)}
    flags = {name: value for name, value in given.given().items() if name in (*values, "levels")}
    if isinstance(given.levels, dict):
        flags["levels"] = levels | given.levels
    return settings.replace(**values | {"levels": levels} | flags)


def overruled(configured: Settings, used: Settings, name: str) -> Iterator[str]:
    """Warn where the baseline has set aside something that the configuration says."""
    names: list[str] = [
        setting
        for setting in ("profile", "seed", "samples")
        if setting in configured.model_fields_set
        and getattr(configured, setting) != getattr(used, setting)
    ]
    if isinstance(ours := used.levels, dict):
        theirs = configured.levels_by_task(ours)
        if any(ours[task] != levels for task, levels in theirs.items()):
            names.append("levels")
    if names:
        yield (
            f"Baseline {name} has its own {' and '.join(names)}, so the settings' were not used. "
            "Take them out of the settings, or record the baseline again with --replace."
        )


def samples_of(baseline: Baseline) -> int | None:
    """Find the `samples` that asks its tasks in full, unless that is the profile's own."""
    if baseline.suite is not None:
        return baseline.suite.samples
    sizes: dict[str, int] = {}
    for entry in (entry for entry in baseline.cases if not entry.rows):
        sizes[entry.task] = max(len(entry.outcomes), sizes.get(entry.task, 0))
    if all(size == samples_for(task, None, baseline.profile) for task, size in sizes.items()):
        return None
    return max(sizes.values())


def samples_for(task: str, samples: int | None, profile: str) -> int:
    usual = PROFILES.get(profile, PROFILES["paper"]).samples
    return samples or (min(usual, SERVING_SAMPLES) if task in SERVING_TASKS else usual)


def rows_of(baseline: Baseline) -> int | None:
    """Count the rows of each group, where a data set was recorded with only some."""
    return min((len(e.outcomes) for e in baseline.cases if e.is_sampled), default=None)
