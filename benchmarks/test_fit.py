"""Whether a baseline on fitted levels sees 1.5 times the slips, on weak machines and strong.

Run with `-s` to see the figures. The machine is simulated: no figure here is a real model's.
"""

import pytest

from tests.fit_trials import PAPER, fitted_gate, red_nights

NIGHTS = 4000
# By slip rate: the fits, and how often each problem is asked. A strong machine's take long.
EFFORT = {0.1: (8, 4), 0.03: (8, 4), 0.003: (8, 2), 0.0003: (4, 1), 0.00003: (1, 1)}


@pytest.mark.parametrize("slip", EFFORT)
def test_a_fitted_baseline_sees_half_as_many_slips_again(benchmark, slip):
    fits, passes = EFFORT[slip]
    fitted = benchmark.pedantic(fitted_gate, (slip, fits, NIGHTS // fits, passes), rounds=1)
    fixed = red_nights(PAPER, slip, seed=0, nights=NIGHTS // 4, passes=4)
    benchmark.extra_info.update(fitted=fitted, fixed=fixed)
    for name, figures in (("fitted", fitted), ("paper", fixed)):
        print(f"\nslip {slip}, {name}:", {key: round(float(n), 4) for key, n in figures.items()})
    assert fitted["caught"] >= 0.9
    assert fitted["false alarms"] <= 0.01
