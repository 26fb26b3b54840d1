"""The named parts of scores. They are shown beside the baseline's, and decide nothing."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from symgate.gate.observations import Observation

_MOST_PARTS = 50


def mean_parts(observations: Iterable[Observation]) -> dict[str, float]:
    """A name that only one row has is left out, since it may be a piece of that row's answer."""
    values: defaultdict[str, list[float]] = defaultdict(list)
    rows: defaultdict[str, set[str]] = defaultdict(set)
    for found in observations:
        for name, value in (found.parts or {}).items():
            values[name].append(value)
            rows[name].add(found.item.key)
    commonest = sorted((n for n in rows if len(rows[n]) > 1), key=lambda n: (-len(rows[n]), n))
    return {name: round(fmean(values[name]), 6) for name in sorted(commonest[:_MOST_PARTS])}
