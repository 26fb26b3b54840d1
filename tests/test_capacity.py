"""The capacity formulas, and `symgate capacity`."""

from math import log2

import pytest

from model_fixtures.errors import SetupError
from symgate.capacity import BOUNDS, memorised_level
from symgate.cli._capacity import capacity
from tests.project import printed_by

SUMS, PRODUCTS, COUNTS, STRINGS = BOUNDS


def test_the_formulas_give_the_papers_table_for_7b():
    assert memorised_level("sum_of_sequence", 7e9) == 363
    assert memorised_level("multiplication", 7e9) == 8
    assert memorised_level("symbolic_counting", 7e9) == pytest.approx(1.09e8, rel=0.005)


@pytest.mark.parametrize("task", ["modular_arithmetic", "decimal_arithmetic", "a_teams_own"])
def test_a_task_without_a_formula_has_no_bound(task):
    assert memorised_level(task, 7e9) is None


def test_a_model_too_small_for_any_level_has_no_bound():
    assert memorised_level("sum_of_sequence", 100) is None


@pytest.mark.parametrize("parameters", [-1, float("inf"), float("nan")])
def test_an_impossible_size_is_refused(parameters):
    with pytest.raises(ValueError, match="cannot have"):
        memorised_level("multiplication", parameters)


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("parameters", [1e6, 135e6, 180e9, 1e18])
def test_the_largest_level_fits_and_the_next_does_not(bound, parameters):
    level = bound.largest_level(parameters)
    assert bound.tuple_parameters(level) <= parameters < bound.tuple_parameters(level + 1)


def test_parameters_are_half_the_bits():
    assert float(PRODUCTS.machine_parameters(16)) == pytest.approx(log2(6 * 10**32) / 2)
    assert float(COUNTS.machine_parameters(500)) == pytest.approx(log2(3 * 52 * 1000) / 2)
    assert float(STRINGS.tuple_parameters(2)) == pytest.approx(52**3 * log2(52**3 * 10) / 2)
    assert SUMS.machine_parameters(500) is None


@pytest.mark.parametrize("size", ["7B", "7b", "7e9", "7000M", "0.007T", "7,000,000,000", " 7 B"])
def test_the_command_prints_the_table(size):
    text = printed_by(capacity, "--params", size)
    for expected in ("7,000,000,000", "363 terms", "8 digits", "5.3e17", "unknown", "modular"):
        assert expected in text


def test_sizes_beyond_a_float_are_printed():
    assert "3.3e1000000000012" in printed_by(capacity, "--params", "7B", "--level", 10**12)


@pytest.mark.parametrize("size", ["", "big", "0", "-7B", "7GB", "1,5B", "nan", "inf", "1e99"])
def test_a_bad_size_is_refused(size):
    with pytest.raises(SetupError, match="like 7B"):
        printed_by(capacity, f"--params={size}")
