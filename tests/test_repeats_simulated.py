"""A few nights of what benchmarks/test_golden_sets.py measures in full."""

import pytest

from tests.judge_scenarios import red_nights
from tests.repeat_scenarios import Golden, nights, stated_drops_caught

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "golden",
    [Golden(), Golden("all at 30%", repeats=3), Golden("skewed", 20), Golden(cluster=5, groups=3)],
    ids=str,
)
def test_an_unchanged_system_is_seldom_red(golden):
    assert nights(golden, "none", 200)["red"] <= 0.015


@pytest.mark.parametrize("change", ["one row", "a tenth"])
def test_a_loss_is_caught_with_early_stopping_too(change):
    figures = nights(Golden(), change, 200)
    assert figures["red with early stopping"] >= max(0.88, figures["red"] - 0.03)


def test_a_drop_of_the_stated_size_is_caught():
    figures = stated_drops_caught(Golden(), 40)
    assert min(share for name, share in figures.items() if "," in name) >= 0.8


def test_a_stricter_judge_turns_a_night_red_only_where_no_replies_are_kept():
    assert red_nights("none", -1, 40) == 0
    assert red_nights("none", -1, 5, keeps_replies=False) == 1
