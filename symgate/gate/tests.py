"""The gate's tests: each is a scope, and the evidence on which it can fail."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from symgate.gate.evidence import Comparison, Evidence, Threshold
from symgate.gate.outcomes import ProblemSet, Sample, first
from symgate.tasks.task import Case, Level

DEFAULT_THRESHOLD = 0.8

ThresholdValue = float | Literal["none"]
Levels = Mapping[str, Sequence[Level]]


class Scope(NamedTuple):
    """A case, a task pooled (no level), or the suite pooled (no task either)."""

    task: str | None = None
    level: Level | None = None

    @property
    def pooled(self) -> bool:
        return self.level is None

    @property
    def case(self) -> Case:
        """Of a scope that is not pooled."""
        return Case(self.task or "", self.level or 0)

    @property
    def test_name(self) -> str:
        return f"test_{self.task or 'suite'}_pooled" if self.pooled else f"test_{self}"

    def includes(self, case: Case) -> bool:
        return self.task in (None, case.task) and self.level in (None, case.level)

    def __str__(self) -> str:
        if self.task is None:
            return "the suite pooled"
        if self == SMALL_SAMPLE:
            return "the sample for signs of change"
        return f"{self.task} pooled" if self.pooled else f"{self.task}[{self.level}]"


SMALL_SAMPLE = Scope("")
"""Of the problems that the signs of change ask when they are selected alone."""


@dataclass(frozen=True)
class Rules:
    alpha: float = 0.01
    tolerance: float = 0.0
    early_stop: bool = False
    thresholds: Mapping[Case, ThresholdValue] = field(default_factory=dict)
    """Those that the user set."""


@dataclass(frozen=True)
class GateTest:
    scope: Scope
    sizes: Sample
    evidence: Sequence[Evidence] = ()
    """With none, the test only measures."""
    early_stop: bool = False

    @cached_property
    def size(self) -> int:
        return sum(self.sizes.values())

    @cached_property
    def comparison(self) -> Comparison | None:
        return next((e for e in self.evidence if isinstance(e, Comparison)), None)

    @property
    def threshold(self) -> float | None:
        return next((e.rate for e in self.evidence if isinstance(e, Threshold)), None)

    @property
    def can_fail(self) -> bool:
        return any(evidence.can_fail for evidence in self.evidence)


def complete_scopes(scopes: Iterable[Scope], levels: Levels) -> list[Scope]:
    """The scopes, less each pooled one that lacks some of its cases."""
    chosen = list(scopes)
    left_out = [
        Case(task, level)
        for task in levels
        for level in levels[task]
        if Scope(task, level) not in chosen
    ]
    return [scope for scope in chosen if not any(map(scope.includes, left_out))]


def all_scopes(levels: Levels) -> list[Scope]:
    """In the order of a run: each task's cases and then its pool, and last the suite's pool."""
    return [*(Scope(task, n) for task in levels for n in (*levels[task], None)), Scope()]


def build_tests(
    scopes: Iterable[Scope],
    levels: Levels,
    sizes: Sample,
    solved: Mapping[Case, ProblemSet] | None,
    rules: Rules,
    unpaired: Mapping[Case, ProblemSet] | None = None,
    repeats: Mapping[Case, ProblemSet] | None = None,
) -> list[GateTest]:
    """The tests for the selected scopes of the suite that `levels` defines.

    Half of alpha goes to the suite's cases, a quarter to its tasks, and a quarter to the whole.
    The shares ignore the selection, so selecting changes no verdict. A case of size 0 is one that
    cannot be asked. `repeats` are rows that count in their own data set, but not in the whole.
    """
    case_alpha = rules.alpha / 2 / sum(map(len, levels.values()))
    task_alpha = rules.alpha / 4 / len(levels)

    def make(scope: Scope, alpha: float, bar: ThresholdValue) -> GateTest:
        own = {case: size for case, size in sizes.items() if scope.includes(case)}
        if not any(own.values()):
            return GateTest(scope, own)
        own = {case: size for case, size in own.items() if size}
        evidence: list[Evidence] = []
        without = dict(unpaired or {})
        for case, rows in repeats.items() if repeats and scope.task is None else ():
            without[case] = without.get(case, 0) | rows
        comparable = {case: n for case, n in own.items() if first(n) & ~without.get(case, 0)}
        if solved is not None and comparable:
            own = comparable
            before = {c: solved[c] & first(size) & ~without.get(c, 0) for c, size in own.items()}
            evidence.append(Comparison(own, before, alpha, rules.tolerance, without))
        if bar != "none":
            evidence.append(Threshold(bar, sum(own.values())))
        # With no baseline, a test that cannot fail is there to measure, and so is asked in full.
        measures = solved is None and not any(each.can_fail for each in evidence)
        return GateTest(scope, own, evidence, rules.early_stop and not measures)

    default: ThresholdValue = DEFAULT_THRESHOLD if solved is None else "none"
    tests = []
    for scope in scopes:
        if not scope.pooled:
            tests.append(make(scope, case_alpha, rules.thresholds.get(scope.case, default)))
        elif solved is not None:
            tests.append(make(scope, task_alpha if scope.task else rules.alpha / 4, "none"))
    return tests
