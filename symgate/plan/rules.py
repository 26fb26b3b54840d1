"""From a plan to the rules that it is assessed by, which are the same by every route."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from symgate.gate.assessment import Assessment, assess
from symgate.gate.baseline import Baseline
from symgate.gate.observations import Observations
from symgate.gate.rules import Changes, Rules
from symgate.gate.scopes import Levels, Scope, complete_scopes
from symgate.plan.carried import carries
from symgate.plan.commands import record_command
from symgate.plan.differences import changes_between
from symgate.plan.imported import with_missing_rows
from symgate.plan.plan import IMPORTED, Plan
from symgate.plan.served import answered_by_baseline


def rules_of(plan: Plan, left_out: Collection[str] = ()) -> Rules:
    """`left_out` has tasks that the run found it could not ask."""
    settings, old = plan.settings, plan.baseline
    # Another model may be as good as the baseline's, and still miss other rows. So may the
    # same one before a judge, which draws its line where it likes.
    is_same = old and (old.model.id, old.model.label) == (plan.model.id, plan.model.label)
    is_same = (is_same and plan.model.id != IMPORTED) or settings.same_model
    changes = changes_between(old, plan) if old else Changes()
    return Rules(
        items={case: () if case.task in left_out else own for case, own in plan.items.items()},
        scopes=complete_scopes(plan.scopes, plan.levels),
        levels=_levels_that_share_alpha(plan),
        groups={name: plan.levels[name] for name in plan.datasets},
        repeats=plan.repeats,
        max_broken={
            name: task.max_broken or 0
            for name, task in plan.tasks.items()
            if task.max_broken is not None or (is_same and not task.is_judged)
        },
        batch=settings.batch,
        asks_again=plan.imported is None,
        has_finished=plan.imported is not None and not plan.imported.unfinished,
        alpha=settings.alpha,
        tolerance=settings.tolerance,
        early_stop=settings.early_stop,
        thresholds={e.case: e.threshold for e in plan.cases if e.threshold is not None},
        signs=plan.judged_signs,
        fails_on_change=settings.on_change == "fail",
        same_model=settings.same_model,
        changes=replace(changes, graders=[t for t in changes.graders if t not in plan.regraded]),
        is_greedy=old is not None and old.model.settings.get("temperature") == 0,
        searchable=[task for task in plan.searchable if not plan.is_search],
        objection=partial(answered_by_baseline, plan),
    )


def before_asking(plan: Plan) -> Assessment:
    """With no observation yet, the assessment has the tests and what they can see."""
    return assess(rules_of(plan), plan.recorded, Observations())


def against(plan: Plan, name: str | None, baseline: Baseline | None) -> tuple[Plan, list[str]]:
    """Give a finished run the plan that it would have had with this baseline, and any warning."""
    plan = plan.replace(baseline_name=name, baseline=baseline)
    if baseline and plan.imported and plan.imported.unfinished:
        plan = with_missing_rows(plan, baseline)
    if not (baseline and carries(baseline, plan.flags) and Scope() in plan.scopes):
        return plan, []
    lacking = [task for task in plan.task_levels if task not in baseline.task_names]
    if not lacking or {*plan.selected}.isdisjoint(baseline.task_names):
        return plan, []
    gone = [scope.test_name for scope in plan.scopes if scope.task in lacking]
    plan = plan.replace(
        tasks={task: own for task, own in plan.tasks.items() if task not in lacking},
        cases=[entry for entry in plan.cases if entry.task not in lacking],
        scopes=[scope for scope in plan.scopes if scope.task not in lacking],
        test_names=[test for test in plan.test_names if test not in gone],
    )
    return plan, [unrecorded_warning(plan, lacking)]


def unrecorded_warning(plan: Plan, tasks: Collection[str]) -> str:
    return (
        f"Baseline {plan.baseline_name} lacks {', '.join(tasks)}, so this run does not test that. "
        f"To add it: {record_command(plan, tasks)}"
    )


def _levels_that_share_alpha(plan: Plan) -> Levels:
    """A recorded baseline defines the suite, also for a run that was made without it."""
    old = plan.baseline
    if not (old and carries(old, plan.flags)):
        return plan.task_levels
    named = plan.flags.levels_by_task(old.levels)
    own = {*plan.selected, *old.left_out, *(task for task in named if task in old.levels)}
    return {**old.levels, **{t: levels for t, levels in plan.task_levels.items() if t in own}}
