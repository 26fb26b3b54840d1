"""The gate's tests: each is a scope, and the evidence on which it can fail."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from symgate.gate.broken_rows import BrokenRows
from symgate.gate.comparison import Comparison
from symgate.gate.evidence import Threshold
from symgate.gate.observations import Observations
from symgate.gate.pieces import Grouping, Pieces
from symgate.gate.problem_sets import Sample, first, problems_in
from symgate.gate.rules import DEFAULT_THRESHOLD, Rules
from symgate.gate.scopes import Scope
from symgate.grading.outcome import Outcome


@dataclass(frozen=True)
class GateTest:
    scope: Scope
    sizes: Sample
    comparison: Comparison | None = None
    threshold: Threshold | None = None
    """With neither, the test only measures."""
    early_stop: bool = False
    grouping: Grouping = field(default_factory=Grouping)
    twin: "GateTest | None" = None
    """This narrower test compares the very same problems."""
    rows: BrokenRows | None = None
    """A test of rows has this evidence alone."""

    @cached_property
    def size(self) -> int:
        return sum(self.sizes.values())

    @property
    def evidence(self) -> list[Comparison | Threshold]:
        return [each for each in (self.comparison, self.threshold) if each and each.can_fail]

    @property
    def can_fail(self) -> bool:
        return self.rows.can_fail if self.rows else bool(self.evidence)

    @property
    def ungraded(self) -> int:
        """Count the baseline's replies that lack a new grade. Until they have one, they score 0."""
        evidence = self.comparison or self.rows
        errors = (
            (evidence.baseline[case].having[Outcome.ERROR] for case in self.sizes)
            if evidence
            else ()
        )
        return sum(own.bit_count() for own in errors)

    def count_missing(self, observations: Observations, sample: Sample) -> int:
        absent = sum(self.grouping.absent.get(case, 0).bit_count() for case in sample)
        return sum(sample.values()) - absent - observations.replies(sample)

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
        test = (_test_of_rows if scope.of_rows else _test)(scope, rules, baseline)
        if comparison := test.comparison:
            twin = by_cases.get(cases := frozenset(comparison.sizes))
            if twin and twin.scope.task in rules.groups and scope.task is None:
                # The suite adds nothing to this data set, and so goes by that set's share.
                shared = replace(comparison, alpha=rules.alpha_of(twin.scope))
                test = replace(test, comparison=shared)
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
    compared = {case: sizes[case] for case in paired}
    return Comparison(compared, Pieces(paired, rules.grouping), baseline, alpha, rules.tolerance)


def _test(scope: Scope, rules: Rules, baseline: Observations | None) -> GateTest:
    sizes = {case: size for case, size in rules.sizes.items() if size and scope.includes(case)}
    if not sizes:
        return GateTest(scope, sizes)
    if comparison := comparison_of(sizes, rules, baseline, rules.alpha_of(scope)):
        sizes = dict(comparison.sizes)
    bar = rules.thresholds.get(scope.case, DEFAULT_THRESHOLD if baseline is None else "none")
    threshold = (
        None if bar == "none" else Threshold(bar, Pieces(problems_in(sizes), rules.grouping))
    )
    test = GateTest(scope, sizes, comparison, threshold, rules.early_stop, rules.grouping)
    # With no baseline, a test that cannot fail is there to measure, and so is asked in full.
    return test.in_full() if baseline is None and not test.can_fail else test


def _test_of_rows(scope: Scope, rules: Rules, baseline: Observations | None) -> GateTest:
    assert baseline is not None
    name, sizes = str(scope.task), {c: n for c, n in rules.sizes.items() if scope.includes(c)}
    rows = BrokenRows(
        {case: rules.grouping.rows[case] for case in sizes},
        rules.repeats[name],
        baseline,
        rules.alpha_of(scope),
        rules.max_broken.get(name),
        rules.batch,
        rules.asks_again,
    )
    return GateTest(scope, sizes, None, None, rules.early_stop, rules.grouping, rows=rows)
