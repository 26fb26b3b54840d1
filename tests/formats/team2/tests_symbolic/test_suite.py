"""All tasks together: a loss too thin for any one of them to show."""

import pytest


@pytest.mark.pooled
def test_suite_pooled(verdict):
    """Over every case, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
