"""How often `nightly` with early stopping sees an imitated incident, and cries wolf without one."""

import pytest

from tests.incident_scenarios import HEALTHY, INCIDENTS, NOISES, costs, nights_of

each_noise = pytest.mark.parametrize("noise", NOISES, ids=str)


@each_noise
def test_a_healthy_night(measure, noise):
    figures = measure(nights_of, noise, HEALTHY, 2000)
    assert figures["red"] <= 0.01
    assert figures["changed"] <= 0.01


@each_noise
def test_what_a_healthy_night_costs(measure, noise):
    figures = measure(costs, noise, 100)
    assert figures["cost against paper"] <= 1.5
    assert figures["tokens of the signs alone"] <= 0.03


@each_noise
@pytest.mark.parametrize("incident", INCIDENTS)
def test_an_incident(measure, noise, incident):
    assert measure(nights_of, noise, INCIDENTS[incident], 200)["either"] >= 0.95
