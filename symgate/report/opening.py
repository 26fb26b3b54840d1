"""What a run says before it asks."""

from collections.abc import Collection

from symgate.engine.launch import Launch
from symgate.gate.problem_sets import Sample
from symgate.plan.differences import changed_since_baseline
from symgate.plan.estimate import Estimator
from symgate.tasks.catalogue import PROFILES
from symgate.text import counted, dollars, printable

REPLAYING = "symgate: judging stored replies; nothing is asked"


def model_line(launch: Launch, *details: str, selected: Collection[str] = ()) -> str:
    """A run of data sets alone has no details. Before pytest collects, `selected` tells that."""
    plan = launch.plan
    doing = ""
    if launch.earlier is not None:
        doing = "replaying " if plan.replays else "resuming "
    line = f"symgate: {doing}{plan.model.title}"
    if {*(selected or plan.selected or plan.tasks)} <= plan.datasets.keys():
        return line
    return f"{line}; {', '.join([*details, f'seed {plan.seed}', f'{plan.settings.prompt} prompt'])}"


def header_lines(launch: Launch, selected: Collection[str] = ()) -> list[str]:
    plan, suite = launch.plan, launch.suite
    details = f"{plan.profile} profile", counted(plan.samples, "sample")
    lines = [model_line(launch, *details, selected=selected)]
    if plan.system_file:
        lines.append(f"system prompt of the built-in tasks: {plan.system_file}, then their own")
    for name, dataset in suite.datasets.items():
        rows, groups = sum(map(len, dataset.groups.values())), len(dataset.groups)
        some = f", at most {plan.most_rows:,} of each" if plan.most_rows else ""
        if name in plan.repeats:
            some += f", {plan.repeats[name]} replies a row"
        lines.append(
            f"data set: {name}, {counted(rows, 'row')} in {counted(groups, 'group')}{some}"
        )
    if plan.baseline is None:
        lines.append("baseline: none, so nothing is compared")
        lines += launch.record.setup_warnings
    else:
        lines.append(f"baseline: {plan.baseline_name}, from {plan.baseline.model.title}")
        if differences := changed_since_baseline(plan):
            lines.append(f"changed since the baseline: {'; '.join(differences)}")
    for task, bars in plan.settings.thresholds.items():
        if task in suite.tasks:
            usual = (level for p in PROFILES.values() for level in p.levels(suite.tasks[task]))
            known = {"default", *map(str, (*usual, *suite.levels[task]))}
            lines += [f"unused threshold: there is no {task}[{n}]" for n in bars if n not in known]
    return [printable(line) for line in lines]


def cost_line(launch: Launch, estimator: Estimator, left: Sample) -> str:
    plan = launch.plan
    if plan.replays:
        return REPLAYING
    if not plan.cases:
        return "symgate: these tests choose their own requests, so there is no estimate"
    typical, worst = estimator.typical(left), estimator.worst(left)
    requests = counted(round(typical.requests), "request")
    if estimator.judges or (plan.settings.early_stop and not plan.signs_only):
        requests = f"at most {requests}"
    if estimator.judges:
        requests += " with the judge's"
    if plan.baseline and any(scope.of_rows for scope in plan.scopes):
        requests += " (and more for a row that keeps missing)"
    if plan.is_function and not estimator.judges:  # Its tokens cannot be known.
        return f"symgate: {requests}"
    tokens = float(f"{typical.input_tokens + typical.output_tokens:.2g}")
    line = f"symgate: {requests}, about {tokens:,.0f} tokens"
    if typical.cost_usd is None or worst.cost_usd is None:
        billed = launch.spec and launch.spec.hosted and not plan.model.simulated
        return f"{line}; no price is known" if billed else line
    return (
        f"{line}, estimated cost {dollars(typical.cost_usd)} ({dollars(worst.cost_usd)} at worst)"
    )
