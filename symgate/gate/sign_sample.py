"""Which problems a baseline knows most closely, and which the signs ask by themselves."""

from collections.abc import Collection, Iterable
from math import ceil
from statistics import fmean

from symgate.gate.observations import Items, Observations
from symgate.gate.problem_sets import Sample
from symgate.tasks.catalogue import SERVING_TASKS
from symgate.tasks.task import Case

_CLOSEST = 40
_SMALL_SAMPLE = 200
_SMALL_SHARE = 0.025


def closest_of_each_part(items: Items, datasets: Collection[str]) -> dict[Case, int]:
    """A baseline keeps the probabilities and the wording of these, for the tasks and each set."""
    parts: dict[str, list[Case]] = {}
    for case in filter(items.get, items):
        parts.setdefault(case.task if case.task in datasets else "", []).append(case)
    closest = (each for own in parts.values() for each in closest_sample(own).items())
    return {case: min(count, len(items[case])) for case, count in closest}


def closest_sample(cases: Iterable[Case]) -> dict[Case, int]:
    """Take the first problems of each task's easiest case."""
    easiest = {case.task: case for case in sorted(cases, reverse=True)}
    chosen = sorted([*filter(_is_plain, easiest.values())] or easiest.values())
    return {case: ceil(_CLOSEST / len(chosen)) for case in chosen}


def _is_plain(case: Case) -> bool:
    """A data set's rows may be long, as the problems that test serving are."""
    return case.task not in SERVING_TASKS and isinstance(case.level, int)


def small_sample(baseline: Observations, sizes: Sample) -> dict[Case, int]:
    """Take the closest sample, and more of their cases while that is cheap.

    The baseline is in the order of today's suite, whose cases have these sizes.
    """
    readings = {case: own for case in sizes if (own := baseline[case].readings())}
    cost = {
        case: round(fmean(r.input_tokens + r.output_tokens for r in own.values())) or 1
        for case, own in readings.items()
    }
    least = closest_sample(readings)
    plain = [*filter(_is_plain, readings)] or [c for c in readings if c.task not in SERVING_TASKS]
    tokens = _SMALL_SHARE * sum(cost[case] * len(readings[case]) for case in plain)
    each = min(_SMALL_SAMPLE / len(least), tokens / sum(cost[c] for c in least)) if least else 0
    return {c: min(sizes[c], max(readings[c]) + 1, max(least[c], int(each))) for c in least}
