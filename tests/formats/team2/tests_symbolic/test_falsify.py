"""The smallest problem that the model misses. Runs only with `-m falsify`.

Hypothesis searches up to the highest of --levels, within --budget requests a task.
"""

import pytest

pytestmark = pytest.mark.falsify


def test_falsify(task, falsification):
    """No problem can be found that the model misses twice in a row."""
    assert falsification.holds, falsification.note
