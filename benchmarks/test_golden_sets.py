"""False alarms, detection, cost and stated sensitivity on golden sets, in simulated nights."""

import time

import numpy as np
import pytest

from symgate.gate.assessment import assess
from symgate.gate.observations import Observation, Observations
from symgate.grading.outcome import Outcome
from tests.repeat_scenarios import PASS_AT, Golden, Replies, nights, stated_drops_caught

UNCHANGED = [
    Golden(),
    Golden(repeats=1),
    Golden(rows=20),
    Golden(rows=5000),
    Golden(repeats=3),
    Golden(repeats=10),
    Golden(recorded=3),
    Golden(repeats=3, recorded=10),
    Golden(cluster=5, groups=3),
    Golden("noisy"),
    Golden("noisy", groups=4),
    Golden("all at 30%"),
    Golden("all at 30%", rows=20),
    Golden("all at 30%", rows=5000),
    Golden("all at 30%", repeats=3),
    Golden("all at 30%", repeats=10),
    # These are the rates at which a row is likeliest to look broken by chance.
    Golden("all at 8%", repeats=3),
    Golden("all at 60%", repeats=10),
    Golden("continuous"),
    Golden("skewed"),
    Golden("skewed", rows=20, repeats=3),
    Golden("skewed", repeats=1),
    Golden(another=True),
    Golden(rows=20, repeats=1, another=True),
    Golden("noisy", another=True),
    Golden("skewed", another=True),
]
LEAST_CAUGHT = {
    # A bound for one row that breaks, and for every row's mean falling by a tenth.
    Golden(): (0.9, 0.9),
    Golden(repeats=1): (0, 0.15),
    Golden(repeats=3): (0.9, 0.6),
    Golden("noisy"): (0.3, 0.4),
    Golden("continuous"): (0.5, 0.99),
    Golden("skewed"): (0.5, 0.95),
}


@pytest.mark.parametrize("golden", UNCHANGED, ids=str)
def test_an_equally_good_system(measure, golden):
    figures = measure(nights, golden, "none", 300 if golden.rows > 100 else 2000)
    assert figures["red with early stopping"] <= figures["red"] <= 0.01
    if golden == Golden():
        assert figures["replies a row"] <= 2


@pytest.mark.parametrize("change", ["one row", "a tenth"])
@pytest.mark.parametrize("golden", LEAST_CAUGHT, ids=str)
def test_a_loss(measure, golden, change):
    figures = measure(nights, golden, change, 1000)
    least = LEAST_CAUGHT[golden][change == "a tenth"]
    assert figures["red with early stopping"] >= max(least, figures["red"] - 0.03)


@pytest.mark.parametrize(
    "golden",
    [
        *(Golden(kind) for kind in ("mostly steady", "noisy", "all at 30%", "continuous")),
        Golden(rows=40, repeats=3),
        Golden(rows=200, cluster=5),
        Golden("skewed", repeats=3),
    ],
    ids=str,
)
def test_a_drop_of_the_stated_size(measure, golden):
    figures = measure(stated_drops_caught, golden, 200)
    assert min(share for name, share in figures.items() if "," in name) >= 0.8


def seconds_to_assess(rows):
    """From two lists of observations to every verdict, rate and detectable drop."""
    golden, rng = Golden("continuous", rows), np.random.default_rng(0)
    means, rules, sides = golden.means(rng), golden.rules(early_stop=False), []
    ((case, items),) = rules.items.items()
    for replies in (Replies(golden, means, rng), Replies(golden, means, rng)):
        found = []
        for repeat in range(golden.repeats):
            for item, score in zip(items, replies.round(repeat).tolist(), strict=True):
                outcome = Outcome.CORRECT if score >= PASS_AT else Outcome.WRONG
                found.append(Observation(case, item, outcome, repeat=repeat, score=score))
        sides.append(found)
    began = time.process_time()
    assessment = assess(rules, *(Observations.joined(rules.items, side) for side in sides))
    compared = [verdict for verdict in assessment.verdicts.values() if verdict.test.comparison]
    assert all(verdict.p_value and verdict.rates.drop_interval for verdict in compared)
    assert assessment.detectable_drops
    assert assessment.standing == "unclear"
    return time.process_time() - began


def test_ten_times_the_rows_are_assessed_in_about_ten_times_as_long(capsys):
    small, large = map(seconds_to_assess, (2_000, 20_000))
    with capsys.disabled():
        print(f"\n{small:.1f} and {large:.1f} s of CPU, {large / small:.1f} times")
    assert large <= 15 * small
