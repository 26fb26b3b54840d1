"""The level at which a pass rate crosses 50%."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgate.gate.crossing import Crossing, Where, crossing

LEVELS = (2, 4, 6, 8, 10, 12, 16)


def of(*correct):
    return crossing([(level, count, 100) for level, count in zip(LEVELS, correct, strict=True)])


def test_a_smooth_fall():
    found = of(100, 100, 95, 70, 35, 10, 0)
    assert found.level == pytest.approx(9.1, abs=0.2)
    assert 8 < found.low < found.level < found.high < 10


@pytest.mark.parametrize(("last", "first"), [(2, 3), (8, 10), (100, 101), (5, 5000)])
def test_a_step_lies_between_its_two_levels(last, first):
    found = crossing([(last, 100, 100), (first, 0, 100)])
    assert found.where is Where.WITHIN
    assert last <= found.level <= first


def test_a_guessing_floor_does_not_move_it():
    assert of(100, 90, 60, 30, 12, 9, 11).level == pytest.approx(6.6, abs=0.3)


def test_a_ragged_curve_gets_a_wide_interval():
    found = of(100, 100, 40, 70, 30, 0, 0)
    assert found.low < 6
    assert found.high > 8


@pytest.mark.parametrize(
    ("points", "phrase"),
    [
        ([(level, 100, 100) for level in LEVELS], "above 16"),
        ([(level, 0, 100) for level in LEVELS], "below 2"),
        ([(8, 20, 20)], "above 8"),
        ([(8, 0, 20)], "below 8"),
        ([(8, 11, 20)], "probably above 8"),
        ([(8, 9, 20)], "probably below 8"),
        ([(8, 1, 1)], "probably above 8"),
    ],
)
def test_nothing_is_extrapolated(points, phrase):
    found = crossing(points)
    assert (str(found), found.level) == (phrase, None)


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ((Where.WITHIN, 9.12, 8.4, 9.9), "9.1 (8.4 to 9.9)"),
        ((Where.WITHIN, 150.4, 120.0, None), "150 (120 to above 200)"),
        ((Where.WITHIN, 2.5, None, 3.0), "2.5 (below 2 to 3.0)"),
        ((Where.ABOVE, None, 170.0, None), "probably above 200 (at least 170)"),
        ((Where.BELOW, None, None, 2.4), "probably below 2 (at most 2.4)"),
    ],
)
def test_phrases(fields, phrase):
    assert str(Crossing(*fields, 2, 200)) == phrase


def test_points_are_pooled_in_any_order():
    pieces = [(10, 1, 10), (50, 0, 0), (5, 18, 20), (10, 3, 10)]
    assert crossing(pieces) == crossing([(5, 18, 20), (10, 4, 20)])


@pytest.mark.parametrize("points", [[], [(5, 0, 0)], [(5, 3, 2)], [(0, 1, 2)], [(5, -1, 2)]])
def test_impossible_counts_are_refused(points):
    with pytest.raises(ValueError, match="level"):
        crossing(points)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(1, 100_000), st.integers(0, 10**6), st.integers(0, 10**6)).filter(
            lambda point: point[1] + point[2]
        ),
        min_size=1,
        max_size=6,
    )
)
def test_any_counts_give_figures_in_order(counts):
    found = crossing([(level, hit, hit + miss) for level, hit, miss in counts])
    figures = [found.lowest, found.low, found.level, found.high, found.highest]
    stated = [figure for figure in figures if figure is not None]
    assert stated == sorted(stated)
    assert (found.level is not None) == (found.where is Where.WITHIN)


@pytest.mark.parametrize(
    "curve",
    [
        lambda ratio: 0.5**ratio,
        lambda ratio: 1 / (1 + ratio**3),
        lambda ratio: 0.1 + 0.9 * (4 / 9) ** (ratio**1.5),
        lambda ratio: 0.85 * (0.5 / 0.85) ** (ratio**2),
    ],
    ids=["independent slips", "long tail", "guessing floor", "low ceiling"],
)
def test_intervals_cover_on_fixed_levels(curve):
    chance, covered = random.Random(0), 0
    for _ in range(60):
        truth = chance.uniform(15, 120)
        found = crossing(
            [
                (level, sum(chance.random() < curve(level / truth) for _ in range(100)), 100)
                for level in (5, 10, 20, 50, 100, 200, 500)
            ]
        )
        covered += found.low <= truth <= found.high
    assert covered >= 53
