"""Whether a baseline can give a verdict on a plan, and what to do where it cannot."""

from model_fixtures.errors import SetupError
from symgate.gate.baseline import Baseline
from symgate.plan.commands import record_command
from symgate.plan.differences import Aspect, differences
from symgate.plan.plan import Plan
from symgate.plan.rules import before_asking
from symgate.tasks.catalogue import SERVING_TASKS

_IDS = "ids. A row that has only errors on the old side counts as added"


def checked(plan: Plan) -> Plan:
    """Raise SetupError where the plan's baseline cannot give a verdict on it."""
    if plan.baseline is None or not plan.cases:
        return plan
    if fault := _mismatch(plan.baseline, plan):
        raise SetupError(f"Baseline {plan.baseline_name} {fault}")
    if plan.imported and not any(c.in_baseline and c.added < c.rows for c in plan.row_counts):
        raise SetupError(
            f"{plan.imported.source} and {plan.baseline_name} have no row in common. The first has "
            f"{', '.join(plan.tasks)}, and the second {', '.join(plan.baseline.task_names)}. Name "
            "results of the same tasks, in which the ids are written alike: 7 is not 7.0."
        )
    if counts := next((counts for counts in plan.row_counts if counts.mostly_changed), None):
        raise SetupError(
            f"More than half of {counts.name} differs from the rows that baseline "
            f"{plan.baseline_name} was recorded with: {counts.added:,} added, {counts.edited:,} "
            f"edited and {counts.removed:,} removed. If that is not meant, check its file and its "
            f"{_IDS if plan.imported else '`columns`'}. {how_to_record(plan, counts.name)}"
        )
    if plan.signs_only and not plan.judged_signs:
        raise no_readings(plan)
    # A data set that is new has nothing to be compared with, and is only measured.
    tests = before_asking(plan).tests
    if any(test.comparison for test in tests) and not any(test.can_fail for test in tests):
        if plan.imported:
            raise SetupError(
                f"No test could fail against {plan.baseline_name}: it has too few solved rows in "
                "common with these results for even a total loss to count, where a cluster counts "
                "as one row. Run both with more."
            )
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
    if plan.baseline.has_readings(plan.baseline.task_names):
        return SetupError(
            f"Baseline {plan.baseline_name} has no case in common with this run, so there is "
            f"nothing to ask. It is of the {plan.baseline.profile} profile: check --profile and "
            "--levels, or select one of its tasks with -m."
        )
    return SetupError(how_to_get_signs(plan))


def how_to_record(plan: Plan, dataset: str) -> str:
    """Give the command that puts a data set into the baseline, and leaves its other cases alone."""
    if plan.imported:
        return "To move the bar, import the results that set it, and run `symgate baseline accept`."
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


def _mismatch(baseline: Baseline, plan: Plan) -> str | None:
    if differences(baseline, plan, Aspect.SEED):
        return (
            f"has the problems of seed {baseline.seed}, not {plan.seed}. "
            f"Use --seed {baseline.seed}, or record it for this seed: "
            + _record_anew(plan, seed=plan.seed)
        )
    for name in baseline.kept.keys() - baseline.replies.keys() if plan.scopes else ():
        if name in plan.selected and plan.tasks[name].keeps_replies:
            return (
                f"keeps its replies to {name} in a file beside it that ends in .replies.jsonl, and "
                "that file is missing or has been edited. Restore and commit it, or record the "
                f"data set again: {record_command(plan, [name])}"
            )
    recorded = baseline.by_case
    for entry in (entry for entry in baseline.cases if entry.is_sampled):
        samples = len(entry.outcomes)
        if any(case.task == entry.task and len(own) > samples for case, own in plan.items.items()):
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
