"""Multiply two whole numbers. The level is the digits of both together.

Expression: 123 * 456
"""

import pytest

pytestmark = [pytest.mark.multiplication, pytest.mark.context_sensitive]


def test_multiplication(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_multiplication_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
