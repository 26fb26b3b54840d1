"""Simulated nights before a noisy judge, asked and assessed by the product's own gate code.

A reply has a true quality on the judge's scale of 1 to 5. The judge adds its mood of the night, its
own taste for each wording, and fresh noise at each hearing, and rounds the sum.
"""

import numpy as np

from tests.repeat_scenarios import Golden, Replies, night, recorded

_BETWEEN_ROWS, _BETWEEN_REPLIES, _TASTE, _NOISE = 0.6, 0.4, 0.3, 0.6


class _Judged(Replies):
    pass_at = 0.75

    def __init__(self, golden, qualities, mood, rng):
        super().__init__(golden, qualities(), rng)
        self._qualities, self._mood = qualities, mood

    def round(self, number):
        while len(self._rounds) <= number:
            seen = self._qualities() + self._mood + self._rng.normal(0, _NOISE, self.golden.rows)
            self._rounds.append((seen.round().clip(1, 5) - 1) / 4)
        return self._rounds[number]


LOSSES = {
    "none": lambda qualities, rng: qualities,
    "a tenth of the replies are useless": lambda qualities, rng: np.where(
        rng.random(len(qualities)) < 0.1, 1, qualities
    ),
    "all lose 0.3 of a point": lambda qualities, rng: qualities - 0.3,
}


def red_nights(loss, mood, count, *, repeats=5, keeps_replies=True):
    """With kept replies, tonight's judge grades the baseline too. Broken rows fail a night."""
    golden, rng, red = Golden(repeats=repeats), np.random.default_rng(0), 0
    for _ in range(count):
        rows = rng.normal(4, _BETWEEN_ROWS, golden.rows)

        def replies(change, judge, rows=rows):
            def qualities():
                drawn = LOSSES[change](rng.normal(rows, _BETWEEN_REPLIES), rng)
                return rng.normal(drawn, _TASTE)

            return _Judged(golden, qualities, judge, rng)

        baseline = recorded(replies("none", mood if keeps_replies else 0))
        red += night(baseline, replies(loss, mood), early_stop=True).verdict == "fail"
    return red / count
