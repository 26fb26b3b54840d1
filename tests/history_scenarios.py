"""Simulated histories of 30 nights with early stopping on. Shared with the benchmark.

The nights are those of `gate_scenarios`, and the product's own code decides what each one asks.
"""

import numpy as np

from symgate.gate.night import answers_of
from symgate.gate.steps import lasting_steps
from tests.gate_scenarios import Setting, baselines

NIGHTS = 30
NOISIEST = Setting("falling", 0.3)
SETTINGS = (NOISIEST, Setting("strong", 0.3), Setting("tail", 0.95), Setting("falling", 1))
SMALL = Setting("falling", 0.3, samples=20)


def drops_found(baseline, lower=(), place="even", drop=0.05):
    """The nights of each lasting drop, where the model is worse on the nights in `lower`."""
    setting = baseline.setting
    rates = setting.rates, setting.after(place, drop)
    nights = [answers_of(baseline.tests, baseline.night(rates[n in lower])) for n in range(NIGHTS)]
    return [step.nights for step in lasting_steps(nights) if step.drop > 0]


def dated(setting, place, drop, histories, seed=0):
    """The drop begins on any night from the third to the last but two, and stays."""
    errors = []
    for baseline in baselines(setting, histories, seed):
        start = int(baseline.rng.integers(2, NIGHTS - 2))
        found = drops_found(baseline, range(start, NIGHTS), place, drop)
        going_on = [nights.start for nights in found if nights.stop == NIGHTS]
        errors.append(abs(going_on[0] - start) if going_on else NIGHTS)
    errors = np.array(errors)
    return {"within one night": (errors <= 1).mean(), "to the night": (errors == 0).mean()}


def given_a_beginning(setting, bad_nights, histories, seed=0):
    """With no bad night, one at random, or all of them, no drop begins that lasts."""
    found = [
        bool(drops_found(baseline, baseline.rng.choice(NIGHTS, bad_nights, replace=False)))
        for baseline in baselines(setting, histories, seed)
    ]
    return {"given a beginning": np.mean(found)}


def recovered(setting, histories, seed=0):
    """The drop lasts a week, with at least three nights on either side."""
    found = []
    for baseline in baselines(setting, histories, seed):
        start = int(baseline.rng.integers(3, NIGHTS - 9))
        drops = drops_found(baseline, range(start, start + 7))
        errors = [max(abs(d.start - start), abs(d.stop - start - 7)) for d in drops]
        found.append(len(errors) == 1 and errors[0] <= 1)
    return {"both ends within one night": np.mean(found)}
