"""Hand numbers to the right one of two tools. The level is the number of terms.

Sequence: 41, 17, 93
"""

import pytest

pytestmark = pytest.mark.tool_call


def test_tool_call(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_tool_call_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
