"""Simulated histories of 30 nights with early stopping on. Shared with the benchmark.

The nights are those of `gate_scenarios`, and the product's own code decides what each one asks.
"""

import numpy as np

from symgate.gate.night import answers_of
from symgate.gate.sign_figures import lasting_moves, sign_figures
from symgate.gate.signs import Sign
from symgate.gate.steps import lasting_steps
from tests.gate_scenarios import Setting, baselines
from tests.incident_scenarios import HEALTHY, WIDEST, SimulatedModel

NIGHTS = 30
NOISIEST = Setting("falling", 0.3)
SETTINGS = (NOISIEST, Setting("strong", 0.3), Setting("tail", 0.95), Setting("falling", 1))
SMALL = Setting("falling", 0.3, samples=20)


def drops_found(baseline, lower=(), place="even", drop=0.05):
    """The nights of each lasting drop, where the model is worse on the nights in `lower`."""
    setting = baseline.setting
    rates = setting.rates, setting.after(place, drop)
    assessed = (baseline.assess(baseline.night(rates[n in lower])) for n in range(NIGHTS))
    nights = [answers_of(assessment, baseline.recorded) for assessment in assessed]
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


def with_signs(incident, histories, seed=0):
    """On the nightly profile, with the incident from the middle night on."""
    starts = []
    for number in range(histories):
        model, answers, figures = SimulatedModel(WIDEST, (seed, number)), [], []
        for count in range(NIGHTS):
            assessment = model.assess(model.night(incident if count >= NIGHTS // 2 else HEALTHY))
            answers.append(answers_of(assessment, model.recorded))
            figures.append(sign_figures(assessment))
        found = [step.nights for step in lasting_steps(answers) if step.drop > 0]
        for sign in Sign:
            found += (nights for nights, _ in lasting_moves([own[sign] for own in figures]))
        starts.append([nights.start for nights in found if nights.start])
    return {
        "given a beginning": np.mean([bool(found) for found in starts]),
        "within one night": np.mean(
            [abs(min(found, default=0) - NIGHTS // 2) <= 1 for found in starts]
        ),
    }
