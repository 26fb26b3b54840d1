"""Whether a candidate is better or worse than the baseline, when several are tried at once."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from symgate.gate.evidence import Comparison
from symgate.gate.outcomes import Outcomes, first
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


def common_tests(candidates: Sequence[CaseComparisons], alpha: float) -> list[GateTest]:
    """A pooled test for each, of the problems that all were to be asked; empty if there are none.

    Each candidate can be misjudged in two directions, and alpha is shared evenly among them all.
    """
    sizes = {}
    for case in candidates[0]:
        if all(case in own for own in candidates):
            size = min(own[case].sizes[case] for own in candidates)
            if all(own[case].paired(case, size) for own in candidates):
                sizes[case] = size

    def pooled(own: CaseComparisons) -> GateTest:
        solved = {case: own[case].solved[case] & first(size) for case, size in sizes.items()}
        unpaired = {case: own[case].unpaired.get(case, 0) for case in sizes}
        share = alpha / 2 / len(candidates)
        return GateTest(Scope(), sizes, [Comparison(sizes, solved, share, unpaired=unpaired)])

    return [pooled(own) for own in candidates] if sizes else []


def standing(comparison: Comparison, outcomes: Outcomes) -> Standing:
    """Only one that holds however the problems without a reply would have turned out.

    So a run may stop anywhere, for any reason, and gets no standing that the full run would not.
    """
    if sign_test(*comparison.lost_and_gained(outcomes, comparison.sizes)) <= comparison.alpha:
        return Standing.WORSE
    gained = not_kept = 0
    for case, size in comparison.sizes.items():
        solved = comparison.solved[case]
        correct = outcomes[case].having[Outcome.CORRECT] & comparison.paired(case, size)
        gained += (correct & ~solved).bit_count()
        not_kept += (solved & ~correct).bit_count()
    return Standing.BETTER if sign_test(gained, not_kept) <= comparison.alpha else Standing.UNCLEAR
