"""False alarms and detection before a judge that is noisy, and whose mood changes overnight."""

import pytest

from tests.judge_scenarios import red_nights


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("mood", [0, -1, 1])
def test_an_unchanged_system_is_seldom_red(capsys, mood, repeats):
    red = red_nights("none", mood, 1000, repeats=repeats)
    with capsys.disabled():
        print(f"\nunchanged, {repeats} repeats, judge {mood:+}: red {red:.1%}")
    assert red <= 0.01


@pytest.mark.parametrize(
    ("loss", "most_lost"),
    # The scale ends at 5, so a kinder judge cannot tell the best replies from slightly worse ones.
    [("a tenth of the replies are useless", 0), ("all lose 0.3 of a point", 0.05)],
)
def test_a_kinder_judge_hides_no_loss(capsys, loss, most_lost):
    usual, kinder = (red_nights(loss, mood, 400) for mood in (0, 1))
    unkept = red_nights(loss, 1, 100, keeps_replies=False)
    with capsys.disabled():
        print(f"\n{loss}: red {usual:.1%}; kinder {kinder:.1%}; and with none kept {unkept:.1%}")
    assert kinder >= usual - most_lost
    assert unkept < 0.5
