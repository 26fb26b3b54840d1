"""Signs that the model is no longer the one that the baseline recorded, for better or worse.

They go with any selection of cases, and ask nothing more. `-m unchanged` asks a small sample.
"""

import pytest

pytestmark = pytest.mark.unchanged


def test_unchanged(sign, sign_verdict):
    """In this respect, the replies are like the baseline's."""
    assert sign_verdict.holds, sign_verdict.note
