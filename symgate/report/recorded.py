"""What is said of a baseline that was just written."""

from collections.abc import Iterator, Sequence

from symgate.gate.baseline import Baseline, BaselineCase
from symgate.plan.plan import Plan
from symgate.store.accept import what_differs
from symgate.text import counted, percent


def task_rows(plan: Plan, old: Baseline | None, fresh: Baseline) -> Iterator[tuple[str, str, str]]:
    """For each task or data set: its name, its pass rate, and where that comes from."""
    for task in (task for task in plan.tasks if task in fresh.system_prompts):
        own = [entry for entry in fresh.cases if entry.task == task]
        if task in plan.datasets:
            rows = sum(len(entry.outcomes) for entry in own)
            detail = f"{counted(rows, 'row')} in {counted(len(own), 'group')}"
        else:
            rates = ", ".join(f"{entry.level} ({_rate([entry])})" for entry in own)
            detail = f"{plan.tasks[task].unit}: {rates}"
        before = [old.by_case[e.case] for e in own if e.case in old.by_case] if old else []
        was = f" (was {_rate(before)})" if len(before) == len(own) else ""
        yield f"  {task}", _rate(own) + was, detail


def difference_lines(old: Baseline | None, fresh: Baseline, new: Baseline) -> Iterator[str]:
    if old and (differences := what_differs(old, new)):
        yield f"Changed: {'; '.join(differences)}"
    if old and old.served_models != fresh.served_models:
        yield f"Served as: {served_as(old)} -> {served_as(fresh)}"


def served_as(baseline: Baseline) -> str:
    return ", ".join(baseline.served_models) or "not reported"


def _rate(cases: Sequence[BaselineCase]) -> str:
    return percent(sum(e.correct for e in cases) / sum(len(e.outcomes) for e in cases))
