"""The gate's tests: each is a scope, and the evidence on which it can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from symgate.gate.evidence import Comparison, Evidence, Threshold
from symgate.gate.observations import Observations
from symgate.gate.pieces import Copies, Pieces
from symgate.gate.problem_sets import Sample, first, problems_in
from symgate.gate.rules import DEFAULT_THRESHOLD, Rules, ThresholdValue
from symgate.gate.scopes import Scope


@dataclass(frozen=True)
class GateTest:
    scope: Scope
    sizes: Sample
    evidence: Sequence[Evidence] = ()
    """With none, the test only measures."""
    early_stop: bool = False
    copies: Copies = field(default_factory=dict)
    twin: "GateTest | None" = None
    """This narrower test compares the very same problems."""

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

    def in_full(self) -> "GateTest":
        return replace(self, early_stop=False, twin=self.twin and self.twin.in_full())


def build_tests(rules: Rules, baseline: Observations | None) -> list[GateTest]:
    """The baseline is in the order of the rules' items. With none, there is nothing to pool."""
    if not rules.scopes:
        return [GateTest(Scope(*case), {case: size}) for case, size in rules.sizes.items()]
    tests, by_cases = [], dict[object, GateTest]()
    for scope in rules.scopes:
        if scope.pooled and baseline is None:
            continue
        test = _test(scope, rules, baseline)
        if comparison := test.comparison:
            twin = by_cases.get(cases := frozenset(comparison.sizes))
            if twin and twin.scope.task in rules.groups and scope.task is None:
                # The suite adds nothing to this data set, and so goes by that set's share.
                shared = replace(comparison, alpha=rules.alpha_of(twin.scope))
                test = replace(test, evidence=[shared])
            by_cases[cases] = test = replace(test, twin=twin)
        tests.append(test)
    return tests


def comparison_of(
    sizes: Sample, rules: Rules, baseline: Observations | None, alpha: float
) -> Comparison | None:
    """Compare the problems that have an outcome in the baseline, if any has."""
    if baseline is None:
        return None
    paired = {case: own for case, n in sizes.items() if (own := baseline[case].asked & first(n))}
    if not paired:
        return None
    solved = {case: baseline[case].correct & own for case, own in paired.items()}
    compared = {case: sizes[case] for case in paired}
    return Comparison(compared, Pieces(paired, rules.copies), solved, alpha, rules.tolerance)


def _test(scope: Scope, rules: Rules, baseline: Observations | None) -> GateTest:
    sizes = {case: size for case, size in rules.sizes.items() if size and scope.includes(case)}
    if not sizes:
        return GateTest(scope, sizes)
    evidence: list[Evidence] = []
    if comparison := comparison_of(sizes, rules, baseline, rules.alpha_of(scope)):
        evidence.append(comparison)
        sizes = dict(comparison.sizes)
    usual: ThresholdValue = DEFAULT_THRESHOLD if baseline is None else "none"
    if (bar := rules.thresholds.get(scope.case, usual)) != "none":
        evidence.append(Threshold(bar, Pieces(problems_in(sizes), rules.copies)))
    # With no baseline, a test that cannot fail is there to measure, and so is asked in full.
    measures = baseline is None and not any(each.can_fail for each in evidence)
    return GateTest(scope, sizes, evidence, rules.early_stop and not measures, rules.copies)
