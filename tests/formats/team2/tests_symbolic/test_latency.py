"""How long the model takes over a reply. Runs only with `-m latency`.

Keep a timing with --benchmark-save=NAME, and gate on it with --benchmark-compare-fail.
"""

import pytest

pytestmark = pytest.mark.latency


def test_latency(task, latency):
    """The model replies no more slowly than it did when the timing was saved."""
    assert latency.holds, latency.note
