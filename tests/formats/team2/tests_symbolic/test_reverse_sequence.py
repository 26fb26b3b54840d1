"""Write letters in reverse order. The level is the number of letters.

Symbols: k a t
"""

import pytest

pytestmark = pytest.mark.reverse_sequence


def test_reverse_sequence(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_reverse_sequence_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
