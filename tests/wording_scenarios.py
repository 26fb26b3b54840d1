"""Simulated models whose wording wobbles, put through the sign `reply_wording`."""

from dataclasses import dataclass

import numpy as np

from symgate.gate.readings import Reading, shared_opening
from symgate.gate.signs import CaseReadings, Sign, measure

PROBLEMS, WORDS, ALPHA = 40, 32, 0.01 / len(Sign)


@dataclass(frozen=True)
class Wobble:
    per_word: float
    """A word differs from the model's likeliest with about this chance."""
    between_nights: float = 0.3
    """The standard deviation of its logarithm. A baseline's two replies come from one night."""
    other_hardware: float = 0.0
    """Later nights differ by so much more, which the baseline's second replies never saw."""

    def __str__(self):
        return f"{self.per_word} a word, nights {self.between_nights}, later +{self.other_hardware}"


WOBBLES = (
    *(Wobble(chance) for chance in (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 0.6)),
    # A reply then shares about 90% of its opening, as it did with an 8-bit cache in Ollama.
    Wobble(0.0005, other_hardware=0.007),
)


def changed_nights(wobble, nights, fault=0.0, seed=0):
    """Every night has a baseline of its own. A fault adds to the chance that a word differs."""
    rng, moved = np.random.default_rng(seed), 0
    for _ in range(nights):
        proneness = rng.gamma(2, 1 / 2, (PROBLEMS, 1))
        then, now = wobble.per_word * np.exp(wobble.between_nights * rng.standard_normal(2))
        first, second = (_openings(rng, then * proneness) for _ in range(2))
        tonight = _openings(rng, (now + wobble.other_hardware + fault) * proneness)
        before = [
            Reading(0, 0, opening=one, rerun_shared=shared_opening(one, other))
            for one, other in zip(first, second, strict=True)
        ]
        after = [Reading(0, 0, opening=opening) for opening in tonight]
        readings = [CaseReadings(dict(enumerate(before)), dict(enumerate(after)))]
        moved += measure(Sign.REPLY_WORDING, readings, ALPHA, is_greedy=False).moved
    return {"changed": moved / nights}


def _openings(rng, chances):
    others = rng.choice(["bb", "cc", "dd"], (PROBLEMS, WORDS))
    return ["".join(row) for row in np.where(rng.random(others.shape) < chances, others, "aa")]
