"""Count a letter in a string, minding its case. The level is the length of the string.

Character: k
String: aKkbk
"""

import pytest

pytestmark = [pytest.mark.symbolic_counting, pytest.mark.counter_machine]


def test_symbolic_counting(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_symbolic_counting_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
