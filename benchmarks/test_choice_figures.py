"""How often a candidate's standing is wrong, and how often a real gain is called better."""

import pytest

from tests.choice_scenarios import standings
from tests.gate_scenarios import Setting

SUITE, ONE_TASK = Setting("falling", 0.3), Setting("falling", 0.3, tasks=1)


@pytest.mark.parametrize(("count", "early_stop"), [(2, False), (5, False), (12, False), (2, True)])
def test_equally_good_candidates(measure, count, early_stop):
    figures = measure(standings, SUITE, count, 0, 4000, early_stop)
    assert figures["an equal one misjudged"] <= 0.0125


@pytest.mark.parametrize(
    ("setting", "gain", "least"),
    [(SUITE, 0.02, 0.25), (SUITE, 0.04, 0.95), (ONE_TASK, 0.04, 0.15), (ONE_TASK, 0.08, 0.9)],
    ids=str,
)
def test_one_better_candidate_of_five(measure, setting, gain, least):
    assert measure(standings, setting, 5, gain, 2000)["called better"] >= least
