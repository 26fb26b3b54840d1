"""Whether a run is better or worse than the baseline, over all that the two can be compared on."""

from enum import StrEnum

from symgate.gate.looks import first_look
from symgate.gate.observations import Observations
from symgate.gate.statistics import sign_test
from symgate.gate.tests import GateTest


class Standing(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


def standing_in(test: GateTest, observations: Observations) -> Standing:
    """A standing must hold however the problems without a reply would have turned out.

    Early stopping ends a good run soon, so a gain is then also sought in the first look, which was
    fixed before any reply. That and the full sample get half of the chance of error each.
    """
    if (comparison := test.comparison) is None:
        return Standing.UNCLEAR
    if sign_test(*comparison.lost_and_gained(observations, test.sizes)) <= comparison.alpha:
        return Standing.WORSE
    correct = {case: observations[case].correct for case in test.sizes}
    not_correct = {case: ~own for case, own in correct.items()}
    samples = [test.sizes, first_look(test)] if test.early_stop else [test.sizes]
    for sample in samples:
        lost, gained = comparison.changes(not_correct, correct, sample)
        if sign_test(gained, lost) <= comparison.alpha / len(samples):
            return Standing.BETTER
    return Standing.UNCLEAR
