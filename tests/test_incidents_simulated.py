"""A short, seeded form of benchmarks/test_incidents.py, at the widest noise."""

import pytest

from symgate.gate.baseline import BaselineCase
from tests.incident_scenarios import HEALTHY, INCIDENTS, WIDEST, SimulatedModel, costs, nights_of

pytestmark = pytest.mark.slow


def test_a_healthy_night_is_seldom_red_or_changed():
    figures = nights_of(WIDEST, HEALTHY, 200)
    assert max(figures["red"], figures["changed"]) <= 0.01


def test_a_healthy_night_is_cheap():
    figures = costs(WIDEST, 10)
    assert figures["outcomes that flip"] >= 0.11
    assert 1 < figures["cost against paper"] <= 1.5
    assert 0 < figures["tokens of the signs alone"] <= 0.03


def test_a_baseline_is_small():
    recorded = SimulatedModel(WIDEST, (0,)).recorded
    cases = (
        BaselineCase.of(case, [[found] for found in own.among().values()], None)
        for case, own in recorded.items()
    )
    text = "".join(case.model_dump_json(indent=2) for case in cases)
    assert (len(text) < 300_000, text.count("\n") < 1500) == (True, True)


@pytest.mark.parametrize("incident", INCIDENTS)
def test_an_incident_is_red_or_a_change(incident):
    assert nights_of(WIDEST, INCIDENTS[incident], 20)["either"] >= 0.95
