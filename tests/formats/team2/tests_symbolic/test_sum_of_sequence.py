"""Add up a sequence of two-digit numbers. The level is the number of terms.

Sequence: 41, 17, 93
"""

import pytest

pytestmark = [pytest.mark.sum_of_sequence, pytest.mark.context_free]


def test_sum_of_sequence(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_sum_of_sequence_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
