"""Simulated nights, judged by the product's own gate code. Shared with the benchmark.

Five tasks have seven levels. A model solves a problem when a latent normal falls below the level's
quantile; `rho` is the correlation of the two models' latents, so 1 is a deterministic model.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from symgate.gate.assessment import assess
from symgate.gate.observations import Observations
from symgate.gate.power import smallest_drop
from symgate.gate.scopes import Scope, all_scopes
from symgate.tasks.task import Case
from tests.observed import observed, rules_for

TOKENS = (150, 220, 350, 700, 1300, 2400, 4000)
CURVES = {
    "falling": (0.98, 0.92, 0.80, 0.45, 0.15, 0.02, 0.0),
    "strong": (1, 1, 0.99, 0.98, 0.95, 0.85, 0.60),
    "tail": (1, 1, 0.95, 0.70, 0.12, 0.08, 0.04),
    "middling": (0.98, 0.95, 0.65, 0.45, 0.15, 0.02, 0.0),
}
LEVELS = {task: tuple(range(len(TOKENS))) for task in "abcde"}
PLACES = ("even", "hardest", "easiest", "one case", "one task")


@dataclass(frozen=True)
class Setting:
    curve: str
    rho: float
    samples: int = 100
    tasks: int = len(LEVELS)
    """How many are selected. The suite's pool needs them all."""
    near: float = 0.82
    """A loss in one case falls on the level whose pass rate is closest to this."""

    def __str__(self):
        return f"{self.curve}, rho {self.rho}, {self.samples} samples, {self.tasks} tasks"

    @property
    def rates(self):
        """A row for each task."""
        return np.tile(np.array(CURVES[self.curve], float), (self.tasks, 1))

    @property
    def cases(self):
        return [Case(task, level) for task in [*LEVELS][: self.tasks] for level in LEVELS[task]]

    @cache  # noqa: B019 (there are few settings)
    def rules(self, early_stop=True):
        selected = [*LEVELS][: self.tasks]
        selected += [None] if self.tasks == len(LEVELS) else []
        scopes = [scope for scope in all_scopes(LEVELS) if scope.task in selected]
        sizes = dict.fromkeys(self.cases, self.samples)
        return rules_for(LEVELS, sizes, scopes, early_stop=early_stop)

    def scope_of(self, place):
        """The narrowest test that holds all of a loss in this place."""
        if place == "one case":
            return Scope("a", int(np.abs(self.rates[0] - self.near).argmin()))
        return Scope("a") if place == "one task" or self.tasks == 1 else Scope()

    def after(self, place, drop):
        """The pass rates once the mean of the place's scope has fallen by `drop`."""
        rates, scope = self.rates, self.scope_of(place)
        hit = rates[:1] if scope.task else rates
        if place == "one case":
            hit[0, scope.level] -= drop
        elif place in ("hardest", "easiest"):
            # Each level loses all that it has before the next one loses anything.
            levels = hit[:, ::-1] if place == "hardest" else hit
            spare = levels.cumsum(axis=1) - drop * len(TOKENS)
            levels[:] = spare.clip(0, levels)
        else:
            hit *= 1 - drop / hit.mean()
        return rates.clip(0)


MOST_TOKENS = {"falling": 0.22, "strong": 0.55, "tail": 0.5}
"""Of a healthy night, at 100 samples."""
BORDERLINE = {
    Setting("falling", 0.3): (0.022, 0.019, 0.015, 0.27, 0.06),
    Setting("falling", 0.95): (0.012, 0.012, 0.012, 0.15, 0.035),
    Setting("falling", 1): (0.0029, 0.0031, 0.0028, 0.095, 0.015),
    Setting("strong", 0.3): (0.02, 0.019, 0.014, 0.25, 0.056),
    Setting("strong", 0.95): (0.011, 0.01, 0.011, 0.14, 0.032),
    Setting("strong", 1): (0.003, 0.003, 0.003, 0.1, 0.015),
    Setting("tail", 0.3): (0.021, 0.018, 0.014, 0.27, 0.054),
    Setting("tail", 0.95): (0.012, 0.011, 0.011, 0.16, 0.034),
    Setting("tail", 1): (0.0031, 0.0029, 0.003, 0.1, 0.015),
    Setting("falling", 0.3, samples=20): (0.055, 0.049, 0.06, 0.68, 0.15),
    Setting("strong", 0.95, samples=20): (0.027, 0.027, 0.031, 0.64, 0.099),
    Setting("tail", 1, samples=20): (0.015, 0.014, 0.014, 0.49, 0.077),
    Setting("falling", 1, tasks=1): (0.017, 0.017, 0.018, 0.12),
    Setting("strong", 0.3, tasks=1): (0.056, 0.038, 0.02, 0.25),
    Setting("tail", 0.95, tasks=1): (0.034, 0.031, 0.021, 0.16),
}
"""For each place, a drop that the full sample catches on about 70% of nights. Early stopping costs
the most there. With one task selected, a drop in one task is the even one."""


class SimulatedBaseline:
    """One recorded baseline, and the nights that follow it."""

    def __init__(self, setting, rng):
        self.setting, self.rng = setting, rng
        self.latents = rng.standard_normal((*setting.rates.shape, setting.samples))
        self.recorded = self._observed(self.latents, setting.rates)

    def night(self, rates):
        rho, noise = self.setting.rho, self.rng.standard_normal(self.latents.shape)
        return self._observed(rho * self.latents + np.sqrt(1 - rho**2) * noise, rates)

    def assess(self, night, early_stop=True):
        return assess(self.setting.rules(early_stop), self.recorded, night)

    def red(self, night):
        """Without early stopping and with it. Only a night that is red in full can be with it."""
        in_full = self.assess(night, early_stop=False).verdict == "fail"
        return [in_full, in_full and self.assess(night).verdict == "fail"]

    def _observed(self, latents, rates):
        solved = (latents < ndtri(rates)[..., None]).reshape(-1, self.setting.samples)
        rows = np.packbits(solved, axis=1, bitorder="little")
        sets = (int.from_bytes(row, "little") for row in rows)
        return observed(
            self.setting.rules().sizes, dict(zip(self.setting.cases, sets, strict=True))
        )


def baselines(setting, count, seed):
    rng = np.random.default_rng(seed)
    return (SimulatedBaseline(setting, rng) for _ in range(count))


def detection(setting, place, drop, nights, seed=0):
    """The share of nights that are red, without early stopping and with it."""
    rates = setting.after(place, drop)
    red = [baseline.red(baseline.night(rates)) for baseline in baselines(setting, nights, seed)]
    full, early = np.mean(red, axis=0).tolist()
    return {"red": full, "red with early stopping": early}


def healthy(setting, nights, seed=0):
    """The share of nights that are red, and the share of the tokens that early stopping asks."""
    full = early = tokens = 0
    for baseline in baselines(setting, nights, seed):
        night = baseline.night(setting.rates)
        assessment = baseline.assess(night)
        full += baseline.assess(night, early_stop=False).verdict == "fail"
        early += assessment.verdict == "fail"
        tokens += sum(TOKENS[case.level] * count for case, count in assessment.sample.items())
    return {
        "red": full / nights,
        "red with early stopping": early / nights,
        "tokens": tokens / (nights * setting.samples * setting.tasks * sum(TOKENS)),
    }


def stated_by_a_run(baseline):
    return baseline.assess(baseline.night(baseline.setting.rates)).detectable_drops


def stated_by_plan(baseline):
    """Its figure for the same model if that is deterministic, and else that for another model."""
    churn = float(baseline.setting.rho < 1)
    scopes = {*map(baseline.setting.scope_of, PLACES)}
    return {
        t.scope: smallest_drop(t.comparison, churn)
        for t in baseline.assess(Observations()).tests
        if t.scope in scopes
    }


def stated_drops_caught(setting, stated_by, count, nights_each, seed=0):
    """By place, how often early stopping catches a drop of the size stated for the baseline."""
    caught = {place: [] for place in PLACES}
    for baseline in baselines(setting, count, seed):
        stated = stated_by(baseline)
        recorded = {
            test.scope: test.comparison.baseline_rate
            for test in baseline.assess(Observations()).tests
        }
        for place, found in caught.items():
            scope = setting.scope_of(place)
            if drop := stated.get(scope):
                # To drop by the baseline's whole rate is to fall to 0, whatever its true rate was.
                rates = setting.after(place, 1 if drop == recorded[scope] else drop)
                found += (baseline.red(baseline.night(rates))[1] for _ in range(nights_each))
    return {place: float(np.mean(found)) for place, found in caught.items()}
