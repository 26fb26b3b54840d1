"""What a run says before it asks."""

from symgate._text import counted, dollars, printable
from symgate.runs._run import Run
from symgate.settings._setup import Setup
from symgate.tasks._catalogue import PROFILES


def header_lines(setup: Setup) -> list[str]:
    suite, settings = setup.suite, setup.settings
    doing = "" if setup.earlier is None else "resuming " if setup.spec else "replaying "
    lines = [
        f"symgate: {doing}{setup.model.title}; {settings.profile} profile, "
        f"{counted(suite.samples, 'sample')}, seed {suite.seed}, {suite.style} prompt"
    ]
    if setup.baseline is None:
        lines.append("baseline: none, so nothing is compared")
    else:
        lines.append(f"baseline: {setup.baseline_name}, from {setup.baseline.model.title}")
        if differences := setup.baseline.differences(setup.model, {}):
            lines.append(f"changed since the baseline: {'; '.join(differences)}")
    for task, bars in settings.thresholds.items():
        if task in suite.tasks:
            usual = (level for p in PROFILES.values() for level in p.levels(suite.tasks[task]))
            known = {"default", *map(str, (*usual, *suite.levels[task]))}
            lines += [f"unused threshold: there is no {task}[{n}]" for n in bars if n not in known]
    return [printable(line) for line in lines]


def cost_line(run: Run) -> str:
    if run.setup.spec is None:
        return "symgate: judging stored replies; nothing is asked"
    left = run.engine.unasked()
    typical, worst = run.estimator.typical(left), run.estimator.worst(left)
    if not run.info.cases:
        return "symgate: these tests choose their own requests, so there is no estimate"
    most = "at most " if run.info.early_stop else ""
    tokens = float(f"{typical.input_tokens + typical.output_tokens:.2g}")
    line = (
        f"symgate: {most}{counted(round(typical.requests), 'request')}, about {tokens:,.0f} tokens"
    )
    if typical.cost_usd is None or worst.cost_usd is None:
        free = run.info.model.simulated or not run.setup.spec.hosted
        return line if free else f"{line}; no price is known"
    return (
        f"{line}, estimated cost {dollars(typical.cost_usd)} ({dollars(worst.cost_usd)} at worst)"
    )
