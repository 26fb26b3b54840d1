"""Whether the levels suit a model. A gate on levels that do not would see little."""

from collections.abc import Mapping
from typing import NamedTuple

from symgate.gate.statistics import sign_test
from symgate.tasks.task import Case

_SATURATED = 0.95
"""From about here, the `paper` profile sees 1.5 times the misses less than 9 times in 10."""
_NEARLY_ALL = 0.8
_ENOUGH_PROBLEMS = 200
"""A smaller run is a trial, which would see little at any levels."""


class Saturation(NamedTuple):
    is_too_easy: bool
    """Otherwise the levels are too hard."""
    pass_rate: float
    untestable: int
    """In so many of the cases, too few problems are solved to show a loss."""
    cases: int


def saturation_of(cases: Mapping[Case, tuple[float, int]], alpha: float) -> Saturation | None:
    """Take each case's pass rate and number of problems. Return None where the levels suit."""
    if (problems := sum(size for _, size in cases.values())) < _ENOUGH_PROBLEMS:
        return None
    solved = [round(rate * size) for rate, size in cases.values()]
    pass_rate = sum(rate * size for rate, size in cases.values()) / problems
    untestable = sum(sign_test(count, 0) > alpha / 2 / len(cases) for count in solved)
    # Where most problems are solved, it is more samples that the cases need.
    is_too_hard = pass_rate < 0.5 and untestable >= _NEARLY_ALL * len(cases)
    if pass_rate >= _SATURATED or is_too_hard:
        return Saturation(not is_too_hard, pass_rate, untestable, len(cases))
    return None
