"""False alarms, detection, token cost and stated sensitivity of the gate, in simulated nights."""

import pytest

from tests.gate_scenarios import (
    BORDERLINE,
    MOST_TOKENS,
    PLACES,
    Setting,
    detection,
    healthy,
    stated_by_a_run,
    stated_by_plan,
    stated_drops_caught,
)

NIGHTS = 2000
NOISY = [Setting(curve, rho) for curve in ("falling", "strong") for rho in (0.3, 0.95)]
LEAST_CAUGHT = {
    # The place, the share of its pass rate that is lost, and a bound for each of NOISY.
    ("one task", 0.2): (0.98, 0.98, 0.98, 0.98),
    ("one task", 0.1): (0.38, 0.94, 0.98, 0.98),
    ("even", 0.07): (0.95, 0.98, 0.98, 0.98),
    ("even", 0.03): (0.18, 0.8, 0.93, 0.98),
}
LOSSES = [
    *(
        (setting, place, drop, 0.6)
        for setting, drops in BORDERLINE.items()
        for place, drop in zip(PLACES, drops, strict=False)
    ),
    *(
        (setting, place, round(share * setting.rates.mean(), 5), least)
        for (place, share), bounds in LEAST_CAUGHT.items()
        for setting, least in zip(NOISY, bounds, strict=True)
    ),
    *((setting, "one case", 0.3, 0.85) for setting in NOISY),
    # Near the middle of a curve, an unrelated model differs most by chance.
    *((Setting("middling", rho, near=0.65), "one case", 0.3, 0.65) for rho in (0.3, 0)),
    # The top three levels fall to nothing, and no case there can fail by itself.
    *((Setting("tail", rho), "hardest", 0.0343, 0.98) for rho in (0.3, 0.95, 1)),
]


@pytest.mark.parametrize("setting", BORDERLINE, ids=str)
def test_a_healthy_night(measure, setting):
    figures = measure(healthy, setting, NIGHTS)
    assert figures["red with early stopping"] <= figures["red"] < 0.01
    if setting.samples == 100:
        assert figures["tokens"] <= MOST_TOKENS[setting.curve]


@pytest.mark.parametrize(("setting", "place", "drop", "least"), LOSSES, ids=str)
def test_a_loss(measure, setting, place, drop, least):
    figures = measure(detection, setting, place, drop, NIGHTS)
    assert figures["red with early stopping"] >= max(least, figures["red"] - 0.02)


@pytest.mark.parametrize("stated_by", [stated_by_a_run, stated_by_plan])
@pytest.mark.parametrize("setting", BORDERLINE, ids=str)
def test_a_drop_of_the_stated_size(measure, setting, stated_by):
    assert min(measure(stated_drops_caught, setting, stated_by, 100, 4).values()) >= 0.8
