"""Baselines fitted to the slipping machine, and the nights after. Shared with the benchmark.

The search, the choice of levels and the verdicts are the product's. Asking the machine for
thousands of nights would take hours, so each level's pass rate is measured on it once, and
baselines and nights are then drawn at those rates, all independently.
"""

import zlib
from collections import Counter

import numpy as np

from symgate.frontier._fit import fitted_levels
from symgate.frontier._task_search import Tally, TaskSearch
from symgate.frontier.run import DEFAULT_BUDGET
from symgate.gate.assessment import assess
from symgate.machines.automaton import Automaton
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import Case, problems
from tests.frontier_trials import solves
from tests.observed import observed, rules_for

SAMPLES = 100
WORSE = 1.5
PAPER = {name: list(task.levels) for name, task in TASKS.items()}


def machine(slip, *luck):
    return Automaton(slip, zlib.crc32(repr((slip, luck)).encode()))


def fit(task, slip, seed):
    search, model = TaskSearch(task, seed, SAMPLES), machine(slip, "search", seed)
    while sizes := search.next_sizes(DEFAULT_BUDGET):
        for level, size in sizes.items():
            before = search.levels.get(level, Tally(0))
            new = sum(solves(model, p) for p in search.problems(level, size)[before.replied :])
            search.levels = search.levels | {level: Tally(size, size, before.correct + new)}
    return fitted_levels(search).levels


def measured(levels, slip, seed, passes):
    """The size of each case, and its pass rates at this slip rate and at the worse one."""
    sizes, healthy, worse = {}, {}, {}
    for case in (Case(name, level) for name in levels for level in levels[name]):
        asked = problems(TASKS[case.task], case.level, seed, SAMPLES)
        sizes[case] = len(asked)
        for rates, chance in ((healthy, slip), (worse, WORSE * slip)):
            models = [machine(chance, seed, turn) for turn in range(passes)]
            rates[case] = np.mean([solves(model, p) for model in models for p in asked])
    return sizes, healthy, worse


def red_nights(levels, slip, seed, nights, passes):
    """Each night has a baseline of its own, and stops early."""
    sizes, healthy, worse = measured(levels, slip, seed, passes)
    rng, red = np.random.default_rng(seed), Counter()

    def draw(rates):
        rows = {
            case: np.packbits(rng.random(n) < rates[case], bitorder="little")
            for case, n in sizes.items()
        }
        return observed(sizes, {case: int.from_bytes(row, "little") for case, row in rows.items()})

    both = [rules_for(levels, sizes, early_stop=early_stop) for early_stop in (False, True)]
    for _ in range(nights):
        baseline = draw(healthy)
        for name, rates in (("false alarms", healthy), ("caught", worse)):
            # Only a night that is red in full can be red with early stopping.
            night = draw(rates)
            red[name] += all(assess(rules, baseline, night).verdict == "fail" for rules in both)
    shares = {name: count / nights for name, count in red.items()}
    return shares | {"pass rate": np.mean([*healthy.values()]), "problems": sum(sizes.values())}


def fitted_gate(slip, fits, nights, passes):
    """Means over the fits, and the share that the worst of them caught."""
    found = [
        red_nights(
            {n: fit(task, slip, seed) for n, task in TASKS.items()}, slip, seed, nights, passes
        )
        for seed in range(fits)
    ]
    means = {name: float(np.mean([each[name] for each in found])) for name in found[0]}
    return means | {"caught by the worst fit": min(each["caught"] for each in found)}
