"""A short, seeded form of benchmarks/test_gate_figures.py."""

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

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "setting", [Setting("falling", 0.3), Setting("falling", 1), Setting("strong", 0.3)], ids=str
)
def test_an_equally_good_model_is_seldom_red_and_cheap_to_check(setting):
    figures = healthy(setting, nights=400)
    assert figures["red with early stopping"] <= figures["red"] < 0.01
    assert figures["tokens"] <= MOST_TOKENS[setting.curve]


@pytest.mark.parametrize(
    ("setting", "place"),
    [
        *((Setting("tail", 0.3), place) for place in PLACES),
        (Setting("falling", 1), "hardest"),
        (Setting("tail", 1), "hardest"),
        (Setting("tail", 1, samples=20), "hardest"),
        (Setting("tail", 0.95, tasks=1), "hardest"),
        (Setting("strong", 0.3, tasks=1), "even"),
    ],
    ids=str,
)
def test_early_stopping_costs_little_detection_wherever_a_loss_lies(setting, place):
    figures = detection(setting, place, BORDERLINE[setting][PLACES.index(place)], nights=300)
    assert figures["red"] < 0.9, "A loss that is always caught would show no cost."
    assert figures["red with early stopping"] >= max(0.6, figures["red"] - 0.02)


@pytest.mark.parametrize(
    ("setting", "stated_by"),
    [
        (Setting("tail", 1), stated_by_a_run),
        (Setting("falling", 0.3, samples=20), stated_by_a_run),
        (Setting("tail", 0.95, tasks=1), stated_by_a_run),
        (Setting("falling", 1, tasks=1), stated_by_plan),
        (Setting("strong", 0.3, tasks=1), stated_by_plan),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_drop_of_the_stated_size_is_caught_wherever_it_lies(setting, stated_by):
    assert min(stated_drops_caught(setting, stated_by, count=40, nights_each=4).values()) >= 0.8
