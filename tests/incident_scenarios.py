"""Simulated `nightly` runs, healthy or with an imitated incident, judged by the product's own code.

Shared with the benchmark. Outcomes are drawn as in `gate_scenarios`. The noise is that of public
reruns of hosted models: 6 to 12% of outcomes flip, the log ratio of two reply lengths has a
standard deviation of 0.2 to 0.9 with heavy tails, and 0.08% of replies have a stray script.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.special import ndtri

from symgate.gate.assessment import assess
from symgate.gate.baseline import BaselineCase
from symgate.gate.observations import CaseObservations, Observation, Observations
from symgate.gate.problem_sets import first
from symgate.gate.readings import Reading
from symgate.gate.sign_sample import closest_sample, small_sample
from symgate.gate.signs import Sign
from symgate.grading.outcome import Outcome
from symgate.plan.settings import Settings
from symgate.plan.suite import load_suite
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import Case
from tests.gate_scenarios import CURVES, TOKENS
from tests.observed import rules_for

SERVING = {
    "table_lookup": ((0.98, 0.95, 0.91), (10, 10, 10)),
    "reverse_sequence": ((0.98, 0.7, 0.2), (30, 200, 1000)),
    "json_output": ((0.99, 0.97), (40, 180)),
    "tool_call": ((0.99, 0.97), (60, 200)),
}
"""The pass rates and reply tokens of each level."""
HAIKU_USD = (1e-6, 5e-6)
"""Claude Haiku 4.5's list prices for a token in and out."""


@dataclass(frozen=True)
class Noise:
    curve: str
    rho: float
    length: float
    """The standard deviation of the log ratio of two replies' lengths."""

    def __str__(self):
        return f"{self.curve}, rho {self.rho}, lengths {self.length}"


WIDEST = Noise("falling", 0.3, 0.9)
NOISES = (WIDEST, Noise("strong", 0.3, 0.9), Noise("falling", 0.85, 0.2))


@dataclass(frozen=True)
class Incident:
    kept: Callable[[Case, int], float] = lambda case, prompt_tokens: 1
    """The share of a case's right answers that stay right."""
    length: float = 1
    stray: float = 0.0008
    prompt_tokens: Callable[[int], int] = int
    renamed: float = 0
    probabilities: float = 0.006
    """Even with no incident, they differ as much as a bfloat16 copy's."""


def _only(task, share):
    return lambda case, _: share if case.task == task else 1


HEALTHY = Incident()
INCIDENTS = {
    "replies 25% shorter": Incident(length=0.75),
    "a stray script in 3% of replies": Incident(stray=0.03),
    "a sixth goes to a model half as good": Incident(lambda *_: 11 / 12),
    "0.8% goes to a model of another name": Incident(renamed=0.008),
    # The middle table lies just at 8,000 tokens, so only the longest is made to decay.
    "decay past 8,000 tokens": Incident(lambda _, tokens: 13 / 91 if tokens > 10_000 else 1),
    "prompts cut to 4,096 tokens": Incident(
        lambda _, tokens: min(1, 4096 / tokens), prompt_tokens=lambda tokens: min(tokens, 4096)
    ),
    "one extra prompt token": Incident(prompt_tokens=lambda tokens: tokens + 1),
    "a broken tool parser": Incident(_only("tool_call", 218 / 1286)),
    "an ignored schema": Incident(_only("json_output", 0)),
    "digits tokenised wrongly": Incident(_only("multiplication", 0.7)),
    "broken speculative decoding": Incident(lambda *_: 1 / 96),
    "a 4-bit copy that solves as much": Incident(probabilities=0.032),
}


@cache
def shape(profile):
    """The real suite's levels, and each case's size and prompt tokens, at 1.75 characters each."""
    suite = load_suite(Settings(profile=profile))
    cases = [Case(task, level) for task, levels in suite.levels.items() for level in levels]
    sizes = {case: len(suite.problems(case)) for case in cases}
    return (
        suite.levels,
        sizes,
        {c: round(len(suite.problems(c)[0].prompt.joined) / 1.75) for c in cases},
    )


def tokens(night, sample, prices=(1, 1)):
    readings = (r for case, n in sample.items() for r in night[case].readings(first(n)).values())
    return sum(prices[0] * r.input_tokens + prices[1] * r.output_tokens for r in readings)


class SimulatedModel:
    """Its baseline, and the nights that follow."""

    def __init__(self, noise, seed, profile="nightly"):
        # The paper's tasks have a stream of their own, and so go alike in either profile.
        self.noise, self.rngs = noise, [np.random.default_rng([*seed, n]) for n in (0, 1)]
        self.levels, self.sizes, self.prompt_tokens = shape(profile)
        self.latents = {
            case: self._rng(case).standard_normal(size) for case, size in self.sizes.items()
        }
        self.probed = closest_sample(self.sizes)
        self.chances = {c: self._rng(c).uniform(0.4, 0.9, (n, 32)) for c, n in self.probed.items()}
        self.rules = rules_for(self.levels, self.sizes, early_stop=True, signs=list(Sign))
        self.recorded = self._as_a_baseline_keeps_it(self.night(HEALTHY, rho=1))

    def night(self, incident, rho=None):
        rng, rho, night = self.rngs[1], rho or self.noise.rho, Observations()
        # A whole night's lengths wander a little too.
        drift = incident.length * np.exp(0.015 * rng.standard_normal())
        for case, size in self.sizes.items():
            rates, lengths = (
                (CURVES[self.noise.curve], TOKENS) if case.task in TASKS else SERVING[case.task]
            )
            rng = self._rng(case)
            place, prompt = self.levels[case.task].index(case.level), self.prompt_tokens[case]
            latents = rho * self.latents[case] + np.sqrt(1 - rho**2) * rng.standard_normal(size)
            right = (latents < ndtri(rates[place])) & (
                rng.random(size) < incident.kept(case, prompt)
            )
            # Student's t with 4 degrees of freedom has a variance of 2, and a ratio has two draws.
            spread = np.exp(self.noise.length / 2 * rng.standard_t(4, size))
            columns = (
                [incident.prompt_tokens(prompt)] * size,
                (lengths[place] * drift * spread).clip(1, 32_000).round().astype(int).tolist(),
                (rng.random(size) < incident.stray).tolist(),
                self._probabilities(case, 0 if rho == 1 else incident.probabilities),
                np.where(rng.random((size, 1)) < incident.renamed, "other", "m").tolist(),
            )
            night[case] = CaseObservations(items := self.rules.items[case])
            for number, reading in enumerate(map(Reading, *columns)):
                outcome = Outcome.CORRECT if right[number] else Outcome.WRONG
                night[case].add(number, Observation(case, items[number], outcome, reading))
        return night

    def assess(self, night):
        return assess(self.rules, self.recorded, night)

    def _rng(self, case):
        return self.rngs[case.task in TASKS]

    def _probabilities(self, case, change):
        """Some replies move more than others, and each parts from the baseline's at some token."""
        rows, rng = [], self._rng(case)
        for chances in self.chances.get(case, ()):
            size, shared = (
                change * rng.gamma(3, 1 / 3),
                rng.integers(4, 33) if change else 32,
            )
            moved = chances + size * np.sqrt(np.pi / 2) * rng.standard_normal(32)
            rows.append([("aa", p) for p in moved.clip(0, 1)[:shared].tolist()])
        return rows + [()] * (self.sizes[case] - len(rows))

    def _as_a_baseline_keeps_it(self, night):
        cases = (
            BaselineCase.of(case, [[found] for found in own.among().values()], None)
            for case, own in night.items()
        )
        return Observations.joined(self.rules.items, (o for c in cases for o in c.observations()))


def nights_of(noise, incident, nights, seed=0):
    """The shares of nights that are red, that report a change, and that do either."""
    found = []
    for number in range(nights):
        model = SimulatedModel(noise, (seed, number))
        assessment = model.assess(model.night(incident))
        red, changed = assessment.verdict == "fail", any(s.is_change for s in assessment.signs)
        found.append((red, changed, red or changed))
    return dict(zip(("red", "changed", "either"), np.mean(found, axis=0).tolist(), strict=True))


def costs(noise, nights, seed=0):
    """Of healthy nights: `nightly` against `paper`, and the signs alone against all of `paper`."""
    usd, alone, flips = {"nightly": 0, "paper": 0}, [], []
    for number, profile in product(range(nights), usd):
        model = SimulatedModel(noise, (seed, number), profile)
        night = model.night(HEALTHY)
        usd[profile] += tokens(night, model.assess(night).sample, HAIKU_USD)
        whole = {case: size for case, size in model.sizes.items() if case.task in TASKS}
        sample = small_sample(model.recorded, model.sizes)
        alone.append(tokens(night, sample) / tokens(night, whole))
        flipped = (night[case].correct ^ model.recorded[case].correct for case in whole)
        flips.append(sum(own.bit_count() for own in flipped) / sum(whole.values()))
    return {
        "cost against paper": usd["nightly"] / usd["paper"],
        "tokens of the signs alone": max(alone),
        "outcomes that flip": float(np.mean(flips)),
    }
