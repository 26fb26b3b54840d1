"""Warnings that the levels do not suit the model, so that a gate on them would see little."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from symgate.gate.baseline import Baseline
from symgate.gate.evidence import Comparison
from symgate.gate.outcomes import first
from symgate.plan.commands import record_command
from symgate.plan.plan import Plan
from symgate.plan.settings import Flags
from symgate.store.summary import Result
from symgate.tasks.catalogue import SERVING_TASKS
from symgate.tasks.task import Case
from symgate.text import counted, percent

_SATURATED = 0.95
"""About where the `paper` profile stops seeing half as many misses again 9 times in 10."""
_NEARLY_ALL = 0.8
_ENOUGH_PROBLEMS = 200
"""A smaller run is a trial, which would see little at any levels."""

Scores = Mapping[Case, tuple[float, int]]
"""The pass rate of each case, and its number of problems."""


def run_saturation(plan: Plan, cases: Sequence[Result]) -> Iterator[str]:
    """The baseline decides what a gate can see. A run that falls under it is only red."""
    tasks = plan.searchable
    sizes = {case: size for case, size in plan.sizes.items() if case.task in tasks and size}
    if old := plan.baseline:
        scores = {case: score for case, score in _scores(old).items() if case in sizes}
        scores = {case: (rate, sizes[case]) for case, (rate, _) in scores.items()}
        whose, fitted = f"Baseline {plan.baseline_name}", old.suite.fitted if old.suite else []
        if fault := _fault(whose, scores, plan.settings):
            yield f"{fault} {_remedy(tasks, fitted, record_command(plan, tasks, '--fit'))}"
        return
    rates = {case.scope.case: case.pass_rate for case in cases}
    scores = {case: (rate, n) for case, n in sizes.items() if (rate := rates.get(case)) is not None}
    if len(scores) == len(sizes) and (fault := _fault("The model", scores, plan.settings)):
        yield f"{fault} {_remedy(tasks, (), record_command(plan, tasks, '--fit'))}"


def own_saturation(plan: Plan) -> Iterator[str]:
    """Of all the plan's baseline, whatever the plan selects."""
    assert plan.baseline is not None
    tasks = [t for t in plan.tasks if t in plan.baseline.levels and not plan.tasks[t].tests_serving]
    return baseline_saturation(plan.baseline, record_command(plan, tasks, "--fit"))


def baseline_saturation(baseline: Baseline, command: str) -> Iterator[str]:
    """`command` fits its levels."""
    scores = _scores(baseline)
    scores = {case: score for case, score in scores.items() if case.task not in SERVING_TASKS}
    if fault := _fault("This baseline", scores, Flags()):
        fitted = baseline.suite.fitted if baseline.suite else []
        yield f"{fault} {_remedy({case.task for case in scores}, fitted, command)}"


def _scores(baseline: Baseline) -> dict[Case, tuple[float, int]]:
    tasks = (entry for entry in baseline.cases if not entry.rows)
    return {e.case: (e.correct / len(e.outcomes), len(e.outcomes)) for e in tasks}


def _fault(whose: str, scores: Scores, rules: Flags) -> str | None:
    if (problems := sum(size for _, size in scores.values())) < _ENOUGH_PROBLEMS:
        return None
    overall = sum(rate * size for rate, size in scores.values()) / problems
    if overall >= _SATURATED:
        return (
            f"{whose} solves {percent(overall)} of the generated problems, so their levels are too "
            "easy: a model that makes half as many mistakes again could still pass."
        )
    alpha = rules.alpha / 2 / len(scores)
    blind = sum(
        not Comparison({case: size}, {case: first(round(rate * size))}, alpha).can_fail
        for case, (rate, size) in scores.items()
    )
    # Where most problems are solved, it is more samples that the cases need.
    if overall < 0.5 and blind >= _NEARLY_ALL * len(scores):
        return (
            f"{whose} solves too few problems to show a loss in {blind} of "
            f"{counted(len(scores), 'case')}, so the levels are too hard."
        )
    return None


def _remedy(tasks: Collection[str], fitted: Collection[str], command: str) -> str:
    if {*tasks} <= {*fitted}:
        return (
            "--fit found none better within the tasks' range and the token limit. A data set of "
            "your own may suit this model, or a higher --max-tokens if replies were cut off."
        )
    return f"To find levels that suit the model, and record a baseline on them: {command}"
