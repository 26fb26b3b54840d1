"""Whether a run is better or worse than the baseline, over all that the two can be compared on."""

from enum import StrEnum

from symgate.gate.looks import first_look
from symgate.gate.observations import Observations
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
    if comparison.falls(observations, test.sizes).p_value <= comparison.alpha:
        return Standing.WORSE
    if test.ungraded:
        return Standing.UNCLEAR
    samples = [test.sizes, first_look(test)] if test.early_stop else [test.sizes]
    for sample in samples:
        rises = comparison.falls(observations, sample, at_best=False).reversed()
        if rises.p_value <= comparison.alpha / len(samples):
            return Standing.BETTER
    return Standing.UNCLEAR
