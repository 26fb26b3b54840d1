"""Whether the model stands by its answers, right or wrong. Runs only with `-m consistency`."""

import pytest

pytestmark = pytest.mark.consistency


def test_asked_again(task, asked_again):
    """The same problem gets the same answer, at least as often as the threshold says."""
    assert asked_again.holds, asked_again.note


def test_in_another_form(task, in_another_form):
    """So does the problem with its operands swapped, or its terms or characters shuffled."""
    assert in_another_form.holds, in_another_form.note
