"""Find one row of a long table. The level is the number of rows.

Table:
qzkfe = 48213
wmbta = 90317
Key: qzkfe
"""

import pytest

pytestmark = pytest.mark.table_lookup


def test_table_lookup(level, verdict):
    """At this level the model meets its threshold, and is no worse than its baseline."""
    assert verdict.holds, verdict.note


@pytest.mark.pooled
def test_table_lookup_pooled(verdict):
    """Over all levels together, the model is no worse than its baseline."""
    assert verdict.holds, verdict.note
