"""The adaptive search for the breaking point."""

from collections import Counter
from dataclasses import replace

import pytest

from symgate.frontier._rounds import gate_levels, next_round
from symgate.frontier._task_search import TaskSearch
from symgate.gate.crossing import crossing
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import Problem
from tests.frontier_trials import BUDGET, measured_crossing, search

pytestmark = pytest.mark.slow

SUMS, PRODUCTS = TASKS["sum_of_sequence"], TASKS["multiplication"]


def searched(task, limit, budget=150):
    """The points of a search on a model that solves all up to `limit`, and nothing above."""
    points, supply = [], TaskSearch(task).problems
    while requests := next_round(task, points, budget - sum(n for _, _, n in points), supply):
        points += [(level, count * (level <= limit), count) for level, count in requests]
    return points


def test_it_finds_the_slipping_machines_breaking_point():
    near = covered = 0
    for task in TASKS.values():
        truth = measured_crossing(task, 0.024, 1000)
        for seed in range(4):
            trial = search(task, 0.024, seed)
            assert trial.requests <= BUDGET
            assert trial.rounds <= 14
            near += trial.is_near(truth)
            covered += trial.covers(truth)
    assert near >= 18
    assert covered >= 18


@pytest.mark.parametrize("limit", [2, 7, 60, 400])
def test_it_closes_in_on_a_step_and_asks_little_far_above(limit):
    points = searched(SUMS, limit)
    assert crossing(points).level == pytest.approx(limit + 0.5, rel=0.1)
    assert sum(level * asked for level, _, asked in points) < 1.6 * (limit + 1) * 150


@pytest.mark.parametrize("budget", [0, 1, 5, 7, 33])
def test_the_budget_is_kept(budget):
    assert sum(asked for _, _, asked in searched(SUMS, 30, budget)) == budget


@pytest.mark.parametrize(("limit", "phrase"), [(0, "below 2"), (10**9, "above 500")])
def test_it_stops_early_at_the_ends_of_the_task(limit, phrase):
    points = searched(PRODUCTS, limit)
    assert str(crossing(points)) == phrase
    assert sum(asked for _, _, asked in points) < 50


def test_no_level_is_asked_for_more_problems_than_it_has():
    def generate(dice, level):
        return Problem(str(dice.integer(1, 3 * level)), 0)

    task = replace(SUMS, generate=generate, levels=(1,), min_level=1, max_level=5)
    asked = Counter()
    for level, _, count in searched(task, 2):
        asked[level] += count
    assert asked[2] == 6
    assert all(1 <= level <= 5 and count <= 3 * level for level, count in asked.items())


def test_gate_levels_lie_on_the_slope():
    points = [(level, round(100 * 0.5 ** (level / 40)), 100) for level in (10, 20, 40, 80, 160)]
    rates = [0.5 ** (level / 40) for level in gate_levels(SUMS, points)]
    assert rates == pytest.approx([0.9, 0.75, 0.5, 0.3], abs=0.06)


def test_gate_levels_hold_both_sides_of_a_step():
    assert {7, 8} <= set(gate_levels(PRODUCTS, searched(PRODUCTS, 7))) <= {6, 7, 8}


def test_gate_levels_hold_the_easy_side_of_a_step_between_low_levels():
    assert gate_levels(PRODUCTS, [(2, 20, 20), (3, 0, 16), (4, 0, 2), (8, 0, 2)]) == [2, 3]


def test_gate_levels_without_a_crossing_stay_within_the_task():
    assert gate_levels(PRODUCTS, [(500, 20, 20)]) == [125, 250, 500]
    assert gate_levels(PRODUCTS, [(2, 0, 20)]) == [2]
