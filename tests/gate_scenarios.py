"""Simulated nights, judged by the product's own gate code. Shared with the benchmark.

Five tasks have seven levels of 100 problems. A model solves a problem when a latent normal falls
below the level's quantile; `rho` is the correlation of the two models' latents.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from symgate.gate.outcomes import Outcomes, first
from symgate.gate.tests import Rules, Scope, build_tests
from symgate.gate.verdict import Status, judge
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

SAMPLES = 100
TOKENS = (150, 220, 350, 700, 1300, 2400, 4000)
CURVES = {
    "falling": (0.98, 0.92, 0.80, 0.45, 0.15, 0.02, 0.0),
    "strong": (1, 1, 0.99, 0.98, 0.95, 0.85, 0.60),
}
LEVELS = {task: tuple(range(len(TOKENS))) for task in "abcde"}
CASES = [Case(task, level) for task in LEVELS for level in LEVELS[task]]
SCOPES = [*(Scope(*case) for case in CASES), *map(Scope, LEVELS), Scope()]
SIZES = dict.fromkeys(CASES, SAMPLES)


def _one_case(rates):
    rates[0, np.abs(rates[0] - 0.82).argmin()] -= 0.3


def _scaled(factor, tasks):
    def change(rates):
        rates[:tasks] *= factor

    return change


CHANGES = {
    "none": _scaled(1, 0),
    "one case -30": _one_case,
    "one task x0.8": _scaled(0.8, 1),
    "one task x0.9": _scaled(0.9, 1),
    "all x0.93": _scaled(0.93, 5),
    "all x0.97": _scaled(0.97, 5),
}


@dataclass(frozen=True)
class Figures:
    red: float
    red_early: float
    tokens_early: float


def _as_sets(solved):
    rows = np.packbits(solved.reshape(len(CASES), SAMPLES), axis=1, bitorder="little")
    return {case: int.from_bytes(row, "little") for case, row in zip(CASES, rows, strict=True)}


def simulate(curve, change, rho, nights, seed=0):
    rng = np.random.default_rng(seed)
    rates = np.tile(np.array(CURVES[curve], float), (len(LEVELS), 1))
    old_bar = norm.ppf(rates)[..., None]
    CHANGES[change](rates)
    new_bar = norm.ppf(rates)[..., None]
    red, tokens = {False: 0, True: 0}, 0
    for _ in range(nights):
        old, noise = rng.standard_normal((2, *rates.shape, SAMPLES))
        solved = _as_sets(old < old_bar)
        outcomes = Outcomes()
        for case, correct in _as_sets(rho * old + np.sqrt(1 - rho**2) * noise < new_bar).items():
            outcomes[case].add(Outcome.CORRECT, correct)
            outcomes[case].add(Outcome.WRONG, first(SAMPLES) & ~correct)
        for early in (False, True):
            tests = build_tests(SCOPES, LEVELS, SIZES, solved, Rules(early_stop=early))
            verdicts = [judge(test, outcomes) for test in tests]
            red[early] += any(verdict.status is Status.FAILED for verdict in verdicts)
        tokens += sum(
            TOKENS[case.level] * max(verdict.sample.get(case, 0) for verdict in verdicts)
            for case in CASES
        )
    full = nights * SAMPLES * len(LEVELS) * sum(TOKENS)
    return Figures(red[False] / nights, red[True] / nights, tokens / full)
