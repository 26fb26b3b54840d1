"""Warnings that the levels do not suit the model, so that a gate on them would see little."""

from collections.abc import Collection, Iterator

from symgate.gate.baseline import Baseline
from symgate.gate.saturation import Saturation, saturation_of
from symgate.plan.commands import record_command
from symgate.plan.plan import Plan
from symgate.plan.settings import Flags
from symgate.tasks.catalogue import SERVING_TASKS
from symgate.text import counted, percent


def run_saturation(plan: Plan, found: Saturation) -> str:
    whose = f"Baseline {plan.baseline_name}" if plan.baseline else "The model"
    command = record_command(plan, plan.searchable, "--fit")
    return f"{_fault(whose, found)} {_remedy(plan.searchable, plan.baseline, command)}"


def own_saturation(plan: Plan) -> Iterator[str]:
    """Judge all of the plan's baseline, whatever the plan selects."""
    assert plan.baseline is not None
    tasks = [t for t in plan.tasks if t in plan.baseline.levels and not plan.tasks[t].tests_serving]
    return baseline_saturation(plan.baseline, record_command(plan, tasks, "--fit"))


def baseline_saturation(baseline: Baseline, fit_command: str) -> Iterator[str]:
    tasks = baseline.levels.keys() - SERVING_TASKS.keys()
    cases = {
        e.case: (baseline.mean_score([e]), len(e.outcomes))
        for e in baseline.cases
        if e.task in tasks
    }
    if found := saturation_of(cases, Flags().alpha):
        yield f"{_fault('This baseline', found)} {_remedy(tasks, baseline, fit_command)}"


def _fault(whose: str, found: Saturation) -> str:
    if found.is_too_easy:
        return (
            f"{whose} solves {percent(found.pass_rate)} of the generated problems, so their levels "
            "are too easy: a model that makes 1.5 times as many mistakes could still pass."
        )
    return (
        f"{whose} solves too few problems to show a loss in {found.untestable} of "
        f"{counted(found.cases, 'case')}, so the levels are too hard."
    )


def _remedy(tasks: Collection[str], baseline: Baseline | None, command: str) -> str:
    if baseline and baseline.suite and {*tasks} <= {*baseline.suite.fitted}:
        return (
            "--fit found none better within the tasks' range and the token limit. A data set of "
            "your own may suit this model, or a higher --max-tokens if replies were cut off."
        )
    return f"To find levels that suit the model, and record a baseline on them: {command}"
