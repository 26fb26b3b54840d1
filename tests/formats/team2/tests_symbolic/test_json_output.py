"""Answer in the JSON that the request's schema describes. The level is the number of terms.

Sequence: 41, 17, 93
"""

import pytest

pytestmark = pytest.mark.json_output


def test_json_output(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_json_output_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
