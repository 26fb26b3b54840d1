"""Multiply and add or subtract decimals, exactly. The level is their decimal places.

Expression: 1.07 - 3.14 * 2.58
"""

import pytest

pytestmark = [pytest.mark.decimal_arithmetic, pytest.mark.context_sensitive]


def test_decimal_arithmetic(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_decimal_arithmetic_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
