"""Simulated choices among candidates, judged by the product's code. Shared with the benchmark."""

from collections import Counter
from dataclasses import replace

from symgate.gate.assessment import assess
from symgate.gate.standing import Standing
from tests.gate_scenarios import baselines


def standings(setting, count, gain, choices, early_stop=False, seed=0):
    """The first of `count` candidates is `gain` above the baseline, and the others as good as it.

    Gives the share of choices in which the first is called better, and in which any that is only
    as good as the baseline is called better or worse. With `early_stop` every problem still
    gets its reply, which is the most chances that a run can have.
    """
    misses, tally = 1 - setting.rates, Counter()
    # A gain is spread over the levels as their variance is, so the hopeless ones stay hopeless.
    room = setting.rates * misses
    ahead = setting.rates + gain * room / room.mean()
    rules = replace(setting.rules(early_stop), candidates=count)
    for baseline in baselines(setting, choices, seed):
        nights = [baseline.night(setting.rates if place else ahead) for place in range(count)]
        found = [assess(rules, baseline.recorded, night).standing for night in nights]
        tally["called better"] += found[0] is Standing.BETTER
        tally["an equal one misjudged"] += bool({*found[bool(gain) :]} - {Standing.UNCLEAR})
    return {name: hits / choices for name, hits in tally.items()}
