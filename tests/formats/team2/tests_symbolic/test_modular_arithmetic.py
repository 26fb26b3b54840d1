"""Evaluate nested brackets modulo 10. The level is the number of operands.

Expression: ((3 - 8) * 7) mod 10
"""

import pytest

pytestmark = [pytest.mark.modular_arithmetic, pytest.mark.context_free]


def test_modular_arithmetic(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_modular_arithmetic_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
