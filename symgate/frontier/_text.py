"""What `symgate frontier` prints."""

from collections.abc import Iterator, Sequence

from model_fixtures._prices import Price
from symgate._text import counted, dollars
from symgate.frontier._search import gate_levels
from symgate.frontier._trail import Trail
from symgate.settings._setup import Setup


def opening(setup: Setup, price: Price | None, tasks: int, budget: int) -> Iterator[str]:
    doing = "" if setup.earlier is None else "resuming " if setup.spec else "replaying "
    suite = setup.suite
    yield f"symgate: {doing}{setup.model.title}; seed {suite.seed}, {suite.style} prompt"
    if setup.spec is None:
        yield "symgate: judging stored replies; nothing is asked"
        return
    line = f"symgate: {counted(tasks, 'task')}, at most {counted(tasks * budget, 'problem')}"
    if price is not None:
        worst = dollars(tasks * budget * price.cost(0, setup.spec.max_tokens))
        line += f"; replies cost {worst} at worst, and prompts grow with the level"
    yield line


def breaking_points(trails: Sequence[Trail]) -> Iterator[str]:
    width = max(len(trail.task.name) for trail in trails)
    yield "The pass rate crosses 50% at (95% interval):"
    for trail in trails:
        if not trail.replied:
            found = "unknown"
        elif trail.limited:
            found = f"unknown: cut-off replies put it at {trail.crossing}"
        else:
            found = str(trail.crossing)
        basis = counted(trail.replied, "reply", "replies") + ", unfinished" * (not trail.finished)
        yield f"  {trail.task.name:<{width}}  {trail.task.unit}: {found}, from {basis}"


def levels_table(trails: Sequence[Trail]) -> str | None:
    """TOML, for the searches that ended at the model's own limit."""
    rows = [
        f"{trail.task.name} = {gate_levels(trail.task, trail.points)}\n"
        for trail in trails
        if trail.finished and trail.replied and not trail.limited
    ]
    return "".join(["[levels]\n", *rows]) if rows else None
