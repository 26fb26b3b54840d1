"""Whether a candidate is better or worse than the baseline, when several are tried at once."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from symgate.gate.evidence import Comparison
from symgate.gate.looks import first_look
from symgate.gate.outcomes import Outcomes, ProblemSet, Sample, first
from symgate.gate.statistics import sign_test
from symgate.gate.tests import GateTest, Scope
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

CaseComparisons = Mapping[Case, Comparison]
"""A candidate's cases, each with the comparison of its own test."""


class Standing(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


def common_tests(
    candidates: Sequence[CaseComparisons],
    alpha: float,
    repeats: Mapping[Case, ProblemSet] | None = None,
) -> list[GateTest]:
    """A pooled test for each, of the problems that all were to be asked; empty if there are none.

    Each candidate can be misjudged in two directions, and alpha is shared evenly among them all.
    `repeats` are rows that another data set asks too.
    """

    def unpaired(own: CaseComparisons, case: Case) -> ProblemSet:
        return own[case].unpaired.get(case, 0) | (repeats or {}).get(case, 0)

    sizes = {}
    for case in candidates[0]:
        if all(case in own for own in candidates):
            size = min(own[case].sizes[case] for own in candidates)
            if all(first(size) & ~unpaired(own, case) for own in candidates):
                sizes[case] = size

    def pooled(own: CaseComparisons) -> GateTest:
        without = {case: unpaired(own, case) for case in sizes}
        solved = {c: own[c].solved[c] & first(size) & ~without[c] for c, size in sizes.items()}
        share = alpha / 2 / len(candidates)
        return GateTest(Scope(), sizes, [Comparison(sizes, solved, share, unpaired=without)])

    return [pooled(own) for own in candidates] if sizes else []


def case_comparisons(tests: Iterable[GateTest]) -> CaseComparisons:
    return {t.scope.case: t.comparison for t in tests if t.comparison and not t.scope.pooled}


def standing(test: GateTest, outcomes: Outcomes, *, early_stop: bool = False) -> Standing:
    """Only one that holds however the problems without a reply would have turned out.

    Early stopping ends a good run soon, so a gain is then also sought in the first look, which was
    fixed before any reply. That and the full sample get half of the chance of error each.
    """
    comparison = test.comparison
    assert comparison is not None
    if sign_test(*comparison.lost_and_gained(outcomes, test.sizes)) <= comparison.alpha:
        return Standing.WORSE
    samples = [test.sizes, *[first_look(test)] * early_stop]
    chance = min(_chance_of_gain(comparison, outcomes, sample) for sample in samples)
    return Standing.BETTER if chance <= comparison.alpha / len(samples) else Standing.UNCLEAR


def _chance_of_gain(comparison: Comparison, outcomes: Outcomes, sample: Sample) -> float:
    gained = not_kept = 0
    for case, size in sample.items():
        solved = comparison.solved[case] & first(size)
        correct = outcomes[case].having[Outcome.CORRECT] & comparison.paired(case, size)
        gained += (correct & ~solved).bit_count()
        not_kept += (solved & ~correct).bit_count()
    return sign_test(gained, not_kept)
