"""A short, seeded form of benchmarks/test_history.py, at the widest noise."""

import pytest

from tests.history_scenarios import NOISIEST, dated, given_a_beginning

pytestmark = pytest.mark.slow


def test_a_lasting_drop_of_5_points_is_dated():
    assert dated(NOISIEST, "even", 0.05, 10)["within one night"] >= 0.9


def test_a_healthy_history_is_seldom_given_a_beginning():
    assert given_a_beginning(NOISIEST, 0, 20)["given a beginning"] <= 0.05
