"""What `symgate frontier` prints."""

from collections.abc import Iterator, Sequence

from symgate.frontier._rounds import gate_levels
from symgate.frontier._task_search import TaskSearch
from symgate.frontier.run import FrontierRun
from symgate.report.opening import REPLAYING, model_line
from symgate.text import counted, dollars


def opening(frontier: FrontierRun) -> Iterator[str]:
    launch, estimator, tasks = frontier.launch, frontier.estimator, len(frontier.searches)
    line = (
        f"symgate: {counted(tasks, 'task')}, at most {counted(tasks * frontier.budget, 'problem')}"
    )
    if estimator.price is not None:
        worst = dollars(tasks * frontier.budget * estimator.price.cost(0, estimator.max_tokens))
        line += f"; replies cost {worst} at worst, and prompts grow with the level"
    yield model_line(launch)
    yield REPLAYING if launch.plan.replays else line


def fitting_line(frontier: FrontierRun) -> str:
    tasks = len(frontier.searches)
    return (
        f"symgate: fitting the levels of {counted(tasks, 'task')}, with at most "
        f"{counted(tasks * frontier.budget, 'problem')}; then recording"
    )


def breaking_points(searches: Sequence[TaskSearch]) -> Iterator[str]:
    width = max(len(search.task.name) for search in searches)
    yield "The pass rate crosses 50% at (95% interval):"
    for search in searches:
        if not search.replied:
            found = "unknown"
        elif search.limited:
            found = f"unknown: cut-off replies put it at {search.crossing}"
        else:
            found = str(search.crossing)
        basis = counted(search.replied, "reply", "replies")
        if not search.finished:
            basis += ", unfinished"
        yield f"  {search.task.name:<{width}}  {search.task.unit}: {found}, from {basis}"


def levels_table(searches: Sequence[TaskSearch]) -> str | None:
    """Write TOML for the searches that ended at the model's own limit."""
    rows = [
        f"{search.task.name} = {gate_levels(search.task, search.points)}\n"
        for search in searches
        if search.finished and search.replied and not search.limited
    ]
    return "".join(["[levels]\n", *rows]) if rows else None
