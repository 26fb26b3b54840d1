"""How well `symgate history` dates a drop, and how often it dates one that is not there."""

import pytest

from tests.history_scenarios import (
    NIGHTS,
    NOISIEST,
    SETTINGS,
    SMALL,
    dated,
    given_a_beginning,
    recovered,
    with_signs,
)
from tests.incident_scenarios import HEALTHY, INCIDENTS


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_a_lasting_drop_of_5_points(measure, setting):
    assert measure(dated, setting, "even", 0.05, 100)["within one night"] >= 0.9


@pytest.mark.parametrize("setting", [*SETTINGS, SMALL], ids=str)
def test_a_healthy_history(measure, setting):
    assert measure(given_a_beginning, setting, 0, 200)["given a beginning"] <= 0.05


@pytest.mark.parametrize(
    ("place", "drop"), [("hardest", 0.05), ("one task", 0.1), ("one case", 0.4)]
)
def test_a_drop_in_one_place(measure, place, drop):
    assert measure(dated, NOISIEST, place, drop, 100)["within one night"] >= 0.9


@pytest.mark.parametrize(("setting", "drop"), [(NOISIEST, 0.025), (SMALL, 0.05)], ids=str)
def test_a_smaller_drop_or_sample(measure, setting, drop):
    assert measure(dated, setting, "even", drop, 100)["within one night"] >= 0.8


@pytest.mark.parametrize("bad_nights", [1, NIGHTS])
def test_one_bad_night_or_all(measure, bad_nights):
    assert measure(given_a_beginning, NOISIEST, bad_nights, 100)["given a beginning"] <= 0.05


@pytest.mark.parametrize("setting", [NOISIEST], ids=str)
def test_a_drop_that_is_over(measure, setting):
    assert measure(recovered, setting, 100)["both ends within one night"] >= 0.9


@pytest.mark.parametrize("incident", [HEALTHY], ids=["healthy"])
def test_healthy_signs(measure, incident):
    assert measure(with_signs, incident, 40)["given a beginning"] <= 0.05


@pytest.mark.parametrize("incident", ["replies 25% shorter"])
def test_a_sign_with_no_drop(measure, incident):
    assert measure(with_signs, INCIDENTS[incident], 10)["within one night"] >= 0.9
