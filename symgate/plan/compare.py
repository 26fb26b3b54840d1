"""The one comparison of two plans, either of which may be the plan that a baseline keeps."""

import enum
from collections.abc import Container, Iterator, Mapping

from model_fixtures.errors import SetupError
from symgate.gate.baseline import Baseline
from symgate.gate.watch import Watch
from symgate.plan.plan import Plan
from symgate.tasks.task import Case


class Aspect(enum.Flag):
    MODEL = enum.auto()
    """With all that shapes its replies: label, settings and system prompts."""
    SEED = enum.auto()
    PROFILE = enum.auto()
    GRADER = enum.auto()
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
    return differences(plan.baseline, plan, Aspect.MODEL) if plan.baseline else []


def watch_of(plan: Plan) -> Watch | None:
    """None where no sign is selected, or the baseline has nothing to measure one against."""
    old, rules = plan.baseline, plan.settings
    if not (old and plan.signs and has_readings(old, plan.sizes)):
        return None
    same_model = not changed_since_baseline(plan)
    return Watch(plan.signs, old, rules.alpha, same_model, fails=rules.on_change == "fail")


def has_readings(baseline: Baseline, cases: Container[Case]) -> bool:
    return any(entry.readings for entry in baseline.cases if entry.case in cases)


def checked(plan: Plan) -> Plan:
    """Raises SetupError where the plan's baseline cannot give a verdict on it."""
    if plan.baseline is None or not plan.cases:
        return plan
    if fault := _mismatch(plan.baseline, plan):
        raise SetupError(
            f"Baseline {plan.baseline_name} {fault} (run its model with --baseline none, then "
            "`symgate baseline accept`)."
        )
    if plan.only_watches and not watch_of(plan):
        raise no_readings(plan)
    if plan.scopes and any(plan.sizes.values()) and not any(t.can_fail for t in plan.tests()):
        raise SetupError(
            f"No selected test could fail against baseline {plan.baseline_name}: it solved "
            "too few of these problems for even a total loss to count. Select more or easier "
            "cases, raise --samples, lower --tolerance, or set a --threshold."
        )
    return plan


def no_readings(plan: Plan) -> SetupError:
    if plan.baseline is None:
        return SetupError(
            "The tests for signs of change compare with a baseline, and there is none. Name one "
            "with --baseline, or record one: run the model, then `symgate baseline accept`."
        )
    if any(entry.readings for entry in plan.baseline.cases):
        return SetupError(
            f"Baseline {plan.baseline_name} has no case in common with this run, so there is "
            f"nothing to ask. It is of the {plan.baseline.profile} profile: check --profile and "
            "--levels, or select one of its tasks with -m."
        )
    return SetupError(how_to_get_signs(plan))


def how_to_get_signs(plan: Plan) -> str:
    return (
        f"Baseline {plan.baseline_name} has only right and wrong for some or all of these cases, "
        "so signs of change, such as shorter replies, are not measured there. To get them, record "
        "it again: run its model with --baseline none, then `symgate baseline accept`."
    )


def _differences(old: Plan | Baseline, new: Plan | Baseline) -> Iterator[tuple[Aspect, str]]:
    before, after = _values(old), _values(new)
    for aspect in (aspect for aspect in before if aspect in after):
        for name in {**before[aspect], **after[aspect]}:
            if (was := before[aspect].get(name)) != (now := after[aspect].get(name)):
                was, now = ("unset" if value is None else value for value in (was, now))
                yield aspect, f"{name} {was} -> {now}"
    # Another prompt style or seed says it all.
    if old.model.settings.get("prompt") == new.model.settings.get("prompt"):
        for task, text in new.system_prompts.items():
            if old.system_prompts.get(task, text) != text:
                yield Aspect.MODEL, f"the system prompt of {task}"
    fingerprints = {entry.case: entry.fingerprint for entry in old.cases}
    for entry in new.cases if old.seed == new.seed else ():
        if not all(map(str.__eq__, fingerprints.get(entry.case, ""), entry.fingerprint)):
            yield Aspect.PROBLEMS, f"the problems of {entry.case}"
    if isinstance(old, Plan) and isinstance(new, Plan):
        for task, levels in new.levels.items():
            if (was := old.levels.get(task, levels)) != levels:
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
        values[Aspect.SIZE] = {"samples": side.samples}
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
            f"Use --seed {baseline.seed}, or record it for this seed"
        )
    recorded = baseline.by_case
    sizes = {case: size for case, size in plan.sizes.items() if size}
    if lacking := [str(case) for case in sizes if case not in recorded]:
        more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
        has = ", ".join(dict.fromkeys(entry.task for entry in baseline.cases))
        return (
            f"lacks {', '.join(lacking[:3])}{more}; it has levels of {has}, from the "
            f"{baseline.profile} profile. Select those with -m, --profile and --levels, "
            "or record the rest"
        )
    for case, size in sizes.items():
        if (samples := len(recorded[case].outcomes)) < size:
            return (
                f"has {samples} samples of {case}, not {size}. "
                f"Use --samples {samples}, or record it with more"
            )
    if other := differences(baseline, plan, Aspect.PROBLEMS):
        return f"differs in {other[0]}: its generator changed. Record it anew"
    return None
