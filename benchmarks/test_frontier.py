"""How near the search comes to the slipping machine's breaking point, and how true its interval is.

Run with `-s` to see the figures. The machine is simulated: no figure here is a real model's.
"""

import pytest

from symgate.tasks.catalogue import TASKS
from tests.frontier_trials import BUDGET, measured_crossing, search

SLIPS = (0.006, 0.012, 0.024)
RUNS = 100
TRUTH_SAMPLES = 10_000


@pytest.mark.parametrize("name", TASKS)
def test_search_on_the_slipping_machine(benchmark, name):
    task = TASKS[name]
    truths = {slip: measured_crossing(task, slip, TRUTH_SAMPLES) for slip in SLIPS}

    def searches():
        return [search(task, slip, seed=f"{slip}/{run}") for slip in SLIPS for run in range(RUNS)]

    trials = benchmark.pedantic(searches, rounds=1)

    near = sum(trial.is_near(truths[trial.slip]) for trial in trials) / len(trials)
    covered = sum(trial.covers(truths[trial.slip]) for trial in trials) / len(trials)
    figures = {
        "true levels": [round(level, 1) for level in truths.values()],
        "within 25%": round(near, 3),
        "covered": round(covered, 3),
        "rounds": round(sum(trial.rounds for trial in trials) / len(trials), 1),
        "mean level / true": round(
            sum(trial.mean_level / truths[trial.slip] for trial in trials) / len(trials), 2
        ),
    }
    benchmark.extra_info.update(figures)
    print(f"\n{name}: {figures}")
    assert max(trial.requests for trial in trials) <= BUDGET
    assert near >= 0.9
    # Intervals that cover 95% of the time stay above this in 99 benchmarks of 100.
    assert covered >= 0.95 - 2.33 * (0.95 * 0.05 / len(trials)) ** 0.5
