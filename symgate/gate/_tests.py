"""The gate's tests: what each one covers, and what it takes to fail it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

from symgate.gate._outcomes import Outcomes, Sample, first
from symgate.gate._statistics import sign_test
from symgate.tasks._task import Case

DEFAULT_THRESHOLD = 0.8

Threshold = float | Literal["none"]


class Scope(NamedTuple):
    """A case, a task pooled (no level), or the suite pooled (no task either)."""

    task: str | None = None
    level: int | None = None

    @property
    def pooled(self) -> bool:
        return self.level is None

    @property
    def test_name(self) -> str:
        return f"test_{self.task or 'suite'}_pooled" if self.pooled else f"test_{self}"

    def includes(self, case: Case) -> bool:
        return self.task in (None, case.task) and self.level in (None, case.level)

    def __str__(self) -> str:
        if self.task is None:
            return "the suite pooled"
        return f"{self.task} pooled" if self.pooled else f"{self.task}[{self.level}]"


@dataclass(frozen=True)
class Rules:
    alpha: float = 0.01
    tolerance: float = 0.0
    early_stop: bool = False
    thresholds: Mapping[Case, Threshold] = field(default_factory=dict)
    """Those that the user set."""


@dataclass(frozen=True)
class GateTest:
    scope: Scope
    sizes: Sample
    threshold: float | None = None
    solved: Mapping[Case, int] | None = None
    """The problems that the baseline solved; None where nothing is compared."""
    alpha: float = 0.0
    tolerance: float = 0.0
    early_stop: bool = False
    watched: frozenset[Case] = frozenset()
    """The cases that early looks ask: those that could fail a test of their own."""

    @cached_property
    def size(self) -> int:
        return sum(self.sizes.values())

    @cached_property
    def tolerated(self) -> int:
        """The largest net loss within the tolerance."""
        return int(_as_written(self.tolerance) * self.size)

    @cached_property
    def spare_misses(self) -> int:
        """The most misses that still meet the threshold."""
        return int((1 - _as_written(self.threshold or 0)) * self.size)

    @cached_property
    def can_regress(self) -> bool:
        return self.regresses(self.solved_in(self.sizes), 0)

    @property
    def can_fail(self) -> bool:
        return bool(self.threshold) or self.can_regress

    def regresses(self, lost: int, gained: int) -> bool:
        return lost - gained > self.tolerated and sign_test(lost, gained) <= self.alpha

    def solved_in(self, sample: Sample) -> int:
        if self.solved is None:
            return 0
        return sum((self.solved[case] & first(n)).bit_count() for case, n in sample.items())

    def changes(self, outcomes: Outcomes, sample: Sample) -> tuple[int, int]:
        """Lost and gained, with every error and unasked problem counted correct."""
        lost = gained = 0
        for case, solved in (self.solved or {}).items():
            seen, missed = first(sample.get(case, 0)), outcomes[case].missed
            lost += (seen & solved & missed).bit_count()
            gained += (seen & ~(solved | missed)).bit_count()
        return lost, gained


def _as_written(number: float) -> Fraction:
    """0.8 as 4/5, so that 80 of 100 meets it whatever floating point thinks."""
    return Fraction(str(number))


def whole(scopes: Iterable[Scope], levels: Mapping[str, Sequence[int]]) -> list[Scope]:
    """The scopes, less each pooled one that lacks some of its cases."""
    chosen = list(scopes)
    left_out = [
        Case(task, level)
        for task in levels
        for level in levels[task]
        if Scope(task, level) not in chosen
    ]
    return [scope for scope in chosen if not any(map(scope.includes, left_out))]


def build_tests(
    scopes: Iterable[Scope],
    levels: Mapping[str, Sequence[int]],
    sizes: Sample,
    solved: Mapping[Case, int] | None,
    rules: Rules,
) -> list[GateTest]:
    """The tests for the selected scopes of the suite that `levels` defines.

    Half of alpha goes to the suite's cases, a quarter to its tasks, and a quarter to the whole.
    The shares ignore the selection, so selecting changes no verdict.
    """
    case_alpha = rules.alpha / 2 / sum(map(len, levels.values()))
    task_alpha = rules.alpha / 4 / len(levels)

    def make(scope: Scope, alpha: float, threshold: Threshold, watched: Iterable[Case]) -> GateTest:
        own = {case: size for case, size in sizes.items() if scope.includes(case)}
        return GateTest(
            scope,
            own,
            None if threshold == "none" else threshold,
            None if solved is None else {case: solved[case] & first(n) for case, n in own.items()},
            alpha,
            rules.tolerance,
            rules.early_stop,
            frozenset(watched).intersection(own),
        )

    default: Threshold = DEFAULT_THRESHOLD if solved is None else "none"
    cases = {
        case: make(Scope(*case), case_alpha, rules.thresholds.get(case, default), [case])
        for case in sizes
    }
    live = [case for case, test in cases.items() if test.can_regress]
    tests = []
    for scope in scopes:
        if scope.task is not None and scope.level is not None:
            tests.append(cases[Case(scope.task, scope.level)])
        elif solved is not None:
            tests.append(make(scope, task_alpha if scope.task else rules.alpha / 4, "none", live))
    return tests
