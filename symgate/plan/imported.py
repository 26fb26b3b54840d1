"""The plan of a run that another tool has made."""

from collections.abc import Mapping, Sequence
from statistics import median_high

from symgate.gate.baseline import Baseline, ModelInfo
from symgate.grading.outcome import GRADER_VERSION
from symgate.logs.survey import Rows, System
from symgate.plan.plan import IMPORTED, CasePlan, Imported, Plan, Purpose, TaskPlan
from symgate.plan.settings import Flags, Settings
from symgate.tasks.item import Item, items_text
from symgate.text import one_line

_BY_METRIC = "the metric "


def metric_in(baseline: Baseline | None, dataset: str) -> list[str]:
    """Give the metric that scored this data set of the baseline, if one did."""
    grader = baseline.graders.get(dataset, "") if baseline else ""
    return [grader.removeprefix(_BY_METRIC)] if grader.startswith(_BY_METRIC) else []


def imported_model(system: System, file_name: str) -> ModelInfo:
    """A file that names no model gives it its own name."""
    name, label = one_line(system[0], 200), system[1] and one_line(system[1], 200)
    return ModelInfo(
        name=name or file_name, id=f"{IMPORTED}{name}", label=label, simulated=False, settings={}
    )


def imported_plan(
    model: ModelInfo,
    sets: Mapping[str, Rows],
    metrics: Mapping[str, str],
    source: Imported,
    settings: Settings,
) -> Plan:
    # A few rows with very many results must not set the size of all, unless the run meant to.
    repeats = max if source.unfinished else median_high
    tasks = {
        name: TaskPlan(
            levels=[],
            unit="group",
            machine=None,
            system_prompt="",
            grader=_BY_METRIC + metrics[name],
            has_style=False,
            repeats=repeats(rows.replies.values()),
            is_clustered=any(item.piece for own in rows.groups.values() for item in own),
        )
        for name, rows in sets.items()
    }
    plan = Plan(
        purpose=Purpose.GATE,
        settings=settings,
        flags=Flags(),
        withheld=[],
        model=model,
        samples=0,
        grader_version=GRADER_VERSION,
        tasks=tasks,
        signs=[],
        imported=source,
    )
    return _with_rows(plan, {name: rows.groups for name, rows in sets.items()})


def with_missing_rows(plan: Plan, baseline: Baseline) -> Plan:
    """What an unfinished run lacks of the baseline was not removed: it was never asked."""
    tasks = dict(plan.tasks)
    sets = {
        name: {g: [*own] for g, own in groups.items()} for name, groups in plan.datasets.items()
    }
    known = {(case.task, item.key) for case, own in plan.items.items() for item in own}
    for entry in (entry for entry in baseline.cases if entry.task in sets):
        missing = [item for item in entry.items if (entry.task, item.key) not in known]
        sets[entry.task].setdefault(str(entry.level), []).extend(missing)
        task = tasks[entry.task]
        tasks[entry.task] = task.replace(repeats=max(task.repeats, entry.repeats))
    return _with_rows(plan.replace(tasks=tasks), sets)


def _with_rows(plan: Plan, sets: Mapping[str, Mapping[str, Sequence[Item]]]) -> Plan:
    tasks, cases = {}, []
    for name, groups in sets.items():
        rows = {group: items_text(groups[group]) for group in sorted(groups) if groups[group]}
        tasks[name] = plan.tasks[name].replace(levels=[*rows], rows=rows)
        cases += [CasePlan(task=name, level=g, problems=rows[g], threshold="none") for g in rows]
    plan = plan.replace(tasks=tasks, cases=cases)
    return plan.replace(scopes=plan.all_scopes)
