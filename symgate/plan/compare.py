"""The one comparison of two plans, either of which may be the plan that a baseline keeps."""

import enum
from collections.abc import Container, Iterator, Mapping

from model_fixtures.errors import SetupError
from symgate.gate.baseline import Baseline
from symgate.gate.watch import Watch
from symgate.plan.commands import record_command
from symgate.plan.plan import Plan
from symgate.tasks.catalogue import SERVING_TASKS
from symgate.tasks.task import Case, without_style


class Aspect(enum.Flag):
    MODEL = enum.auto()
    """With all that shapes its replies: label, settings and system prompts."""
    SEED = enum.auto()
    PROFILE = enum.auto()
    GRADER = enum.auto()
    """The version of the built-in graders."""
    OWN_GRADERS = enum.auto()
    """Which grader each task or data set has."""
    PROBLEMS = enum.auto()
    SIZE = enum.auto()
    """Samples and levels. A baseline has none: it serves any part of its problems."""
    RULES = enum.auto()
    """Alpha, tolerance, threshold and baseline. A baseline has none."""


def differences(old: Plan | Baseline, new: Plan | Baseline, aspects: Aspect) -> list[str]:
    """A phrase for each difference in these aspects."""
    return [phrase for aspect, phrase in _differences(old, new) if aspect in aspects]


def changed_since_baseline(plan: Plan) -> list[str]:
    """That is allowed: it may be the change under test."""
    aspects = Aspect.MODEL | Aspect.OWN_GRADERS
    return differences(plan.baseline, plan, aspects) if plan.baseline else []


def watch_of(plan: Plan) -> Watch | None:
    """None where no sign is selected, or the baseline has nothing to measure one against."""
    old, rules = plan.paired_baseline, plan.settings
    if not (old and plan.signs and has_readings(old, plan.sizes)):
        return None
    same_model = not differences(old, plan, Aspect.MODEL)
    return Watch(plan.signs, old, rules.alpha, same_model, fails=rules.on_change == "fail")


def has_readings(baseline: Baseline, cases: Container[Case]) -> bool:
    return any(entry.readings for entry in baseline.cases if entry.case in cases)


def checked(plan: Plan) -> Plan:
    """Raises SetupError where the plan's baseline cannot give a verdict on it."""
    if plan.baseline is None or not plan.cases:
        return plan
    if fault := _mismatch(plan.baseline, plan):
        raise SetupError(f"Baseline {plan.baseline_name} {fault}")
    for counts in (counts for counts in plan.row_counts if counts.mostly_changed):
        raise SetupError(
            f"More than half of {counts.name} differs from the rows that baseline "
            f"{plan.baseline_name} was recorded with: {counts.added:,} added, {counts.edited:,} "
            f"edited and {counts.removed:,} removed. If that is not meant, check its file and its "
            f"`columns`. {how_to_record(plan, counts.name)}"
        )
    if plan.only_watches and not watch_of(plan):
        raise no_readings(plan)
    # A data set that is new has nothing to be compared with, and is only measured.
    tests = plan.tests() if plan.scopes else []
    if any(test.comparison for test in tests) and not any(test.can_fail for test in tests):
        raise SetupError(
            f"No selected test could fail against baseline {plan.baseline_name}: it solved "
            "too few of these problems for even a total loss to count. Select more or easier "
            "cases, raise --samples, lower --tolerance, or set a --threshold." + _or_fit(plan)
        )
    return plan


def _or_fit(plan: Plan) -> str:
    tasks = plan.searchable
    command = record_command(plan, tasks, "--fit")
    return f" Or record it on levels that suit its model: {command}" if tasks else ""


def no_readings(plan: Plan) -> SetupError:
    if plan.baseline is None:
        return SetupError(
            "The tests for signs of change compare with a baseline, and there is none. Name one "
            f"with --baseline, or record one: {record_command(plan, plan.tasks)}"
        )
    if any(entry.readings for entry in plan.baseline.cases):
        return SetupError(
            f"Baseline {plan.baseline_name} has no case in common with this run, so there is "
            f"nothing to ask. It is of the {plan.baseline.profile} profile: check --profile and "
            "--levels, or select one of its tasks with -m."
        )
    return SetupError(how_to_get_signs(plan))


def how_to_record(plan: Plan, dataset: str) -> str:
    """The command that puts a data set into the baseline, and leaves its other cases alone."""
    return f"To record {dataset} in the baseline: {record_command(plan, [dataset])}"


def how_to_get_signs(plan: Plan) -> str:
    return (
        f"Baseline {plan.baseline_name} has only right and wrong for some or all of these cases, "
        "so signs of change, such as shorter replies, are not measured there. To get them, record "
        f"it again: {_record_anew(plan)}"
    )


def _record_anew(plan: Plan, **changes: object) -> str:
    assert plan.baseline is not None
    tasks = dict.fromkeys(entry.task for entry in plan.baseline.cases)
    known = [task for task in tasks if task in plan.tasks or task in SERVING_TASKS]
    return record_command(plan, known or plan.tasks, **changes)


def _differences(old: Plan | Baseline, new: Plan | Baseline) -> Iterator[tuple[Aspect, str]]:
    before, after = _values(old), _values(new)
    for aspect in (aspect for aspect in before if aspect in after):
        for name in {**before[aspect], **after[aspect]}:
            if (was := before[aspect].get(name)) != (now := after[aspect].get(name)):
                was, now = ("unset" if value is None else value for value in (was, now))
                yield aspect, f"{name} {was} -> {now}"
    # Another prompt style or seed says it all.
    prompts = [{t: without_style(s) for t, s in side.system_prompts.items()} for side in (old, new)]
    shared = [task for task in prompts[1] if task in prompts[0]]
    if tasks := [task for task in shared if prompts[0][task] != prompts[1][task]]:
        yield Aspect.MODEL, f"the system prompt of {', '.join(tasks)}"
    for task in shared:
        if len(graders := [*dict.fromkeys(s.graders.get(task, "number") for s in (old, new))]) > 1:
            yield Aspect.OWN_GRADERS, f"the grader of {task} {' -> '.join(graders)}"
    fingerprints = {e.case: e.fingerprint for e in old.cases if isinstance(e.level, int)}
    for entry in new.cases if old.seed == new.seed else ():
        if not all(map(str.__eq__, fingerprints.get(entry.case, ""), entry.fingerprint)):
            yield Aspect.PROBLEMS, f"the problems of {entry.case}"
    if isinstance(old, Plan) and isinstance(new, Plan):
        for task, rows in new.datasets.items() if old.seed == new.seed else ():
            asks_it = any(entry.task == task for entry in (*old.cases, *new.cases))
            if asks_it and old.datasets.get(task, rows) != rows:
                yield Aspect.PROBLEMS, f"the rows of {task}"
        for task, levels in new.levels.items():
            if task not in new.datasets and (was := old.levels.get(task, levels)) != levels:
                yield Aspect.SIZE, f"levels of {task} {was} -> {levels}"
        if old.baseline != new.baseline and before[Aspect.RULES] == after[Aspect.RULES]:
            yield Aspect.RULES, "the baseline's contents"


def _values(side: Plan | Baseline) -> dict[Aspect, Mapping[str, object]]:
    values: dict[Aspect, Mapping[str, object]] = {
        Aspect.MODEL: {"model": side.model.id, "label": side.model.label, **side.model.settings},
        Aspect.SEED: {"seed": side.seed},
        Aspect.PROFILE: {"profile": side.profile},
        Aspect.GRADER: {"grader version": side.grader_version},
    }
    if isinstance(side, Plan):
        values[Aspect.SIZE] = {"samples": side.samples, "rows a group": side.most_rows}
        values[Aspect.RULES] = {
            "alpha": side.settings.alpha,
            "tolerance": side.settings.tolerance,
            "on-change": side.settings.on_change,
            "threshold": side.flags.threshold,
            "baseline": side.baseline and f"{side.baseline_name} ({', '.join(side.baseline.runs)})",
            "tasks": ", ".join(n for n, task in side.tasks.items() if not task.tests_serving),
        }
    return values


def _mismatch(baseline: Baseline, plan: Plan) -> str | None:
    if differences(baseline, plan, Aspect.SEED):
        return (
            f"has the problems of seed {baseline.seed}, not {plan.seed}. "
            f"Use --seed {baseline.seed}, or record it for this seed: "
            + _record_anew(plan, seed=plan.seed)
        )
    recorded = baseline.by_case
    for entry in (entry for entry in baseline.cases if entry.is_sampled):
        samples = len(entry.outcomes)
        if any(case.task == entry.task and size > samples for case, size in plan.sizes.items()):
            return (
                f"has only {samples} rows of each group of {entry.task}. Use --samples {samples}, "
                f"or record them all: {record_command(plan, [entry.task])}"
            )
    sizes = {case: n for case, n in plan.sizes.items() if n and case.task not in plan.datasets}
    if lacking := [case for case in sizes if case not in recorded]:
        levels = plan.flags.levels
        command = record_command(
            plan,
            dict.fromkeys(case.task for case in lacking),
            levels=",".join(map(str, levels)) if isinstance(levels, list) else None,
        )
        more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
        has = ", ".join(dict.fromkeys(entry.task for entry in baseline.cases))
        return (
            f"lacks {', '.join(map(str, lacking[:3]))}{more}; it has levels of {has}, from the "
            f"{baseline.profile} profile. Select those with -m, --profile and --levels, "
            f"or record the rest: {command}"
        )
    for case, size in sizes.items():
        if (samples := len(recorded[case].outcomes)) < size:
            return (
                f"has {samples} samples of {case}, not {size}. "
                f"Use --samples {samples}, or record it with more: "
                + _record_anew(plan, samples=size)
            )
    if other := differences(baseline, plan, Aspect.PROBLEMS):
        return f"differs in {other[0]}: its generator changed. Record it anew: {_record_anew(plan)}"
    return None
