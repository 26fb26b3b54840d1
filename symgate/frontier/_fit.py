"""Choose from a task's search the levels that a baseline is recorded on."""

from typing import NamedTuple

from symgate.frontier._task_search import TaskSearch

_MOST_CUT_OFF = 0.1
_HEADROOM = 0.8
"""Replies vary in length, and those of a level that only just fits would often be cut off."""
_FEWEST_LEVELS = 3


class Fitted(NamedTuple):
    levels: list[int]
    """The list is empty where the search could ask nothing."""
    note: str | None = None


def fitted_levels(search: TaskSearch) -> Fitted:
    task = search.task
    if not search.replied:
        return Fitted([], f"{task.name} has too few problems to search, so its levels are kept.")
    wanted, longest = search.gate_levels, _longest_that_fits(search)
    if longest is None or (max(wanted) <= _HEADROOM * longest and not search.limited):
        return Fitted(wanted)
    top = max(int(_HEADROOM * longest), task.min_level)
    levels = {level for level in wanted if level < top} | {top}
    for share in (2, 4):
        if len(levels) < _FEWEST_LEVELS:
            levels.add(max(top // share, task.min_level))
    found = (
        f"above level {longest}, so it keeps to levels that fit"
        if longest
        else "even at the lowest level asked, so it keeps to its easiest level"
    )
    return Fitted(
        sorted(levels),
        f"{task.name} runs into the token limit or the context window {found}. A higher "
        "--max-tokens or a larger window may give it a more sensitive gate.",
    )


def _longest_that_fits(search: TaskSearch) -> int | None:
    """Return the highest level asked that is rarely cut off: 0 if none is, None if all are."""
    asked = sorted((level, tally) for level, tally in search.levels.items() if tally.replied)

    def share(start: int, end: int) -> float:
        tallies = [tally for _, tally in asked[start : end + 1]]
        return sum(t.truncated for t in tallies) / sum(t.replied for t in tallies)

    # Isotonic regression, so that one reply that loops at a low level is not taken for the limit.
    for at in range(len(asked)):
        rising = max(min(share(a, b) for b in range(at, len(asked))) for a in range(at + 1))
        if rising > _MOST_CUT_OFF:
            return asked[at - 1][0] if at else 0
    return None
