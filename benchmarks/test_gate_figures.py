"""False alarms, detection and token cost of the gate, over simulated nights."""

import pytest

from tests.gate_scenarios import CHANGES, CURVES, simulate

MOST_TOKENS = {"falling": 0.2, "strong": 0.55}
LEAST_CAUGHT = {"one case -30": 0.85, "all x0.93": 0.95}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("rho", [0.3, 0.95])
@pytest.mark.parametrize("curve", CURVES)
def test_the_gate(benchmark, capsys, curve, rho, change):
    nights = 4000 if change in ("none", "one case -30") and rho == 0.3 else 2000
    figures = benchmark.pedantic(simulate, (curve, change, rho, nights, 1), rounds=1)
    benchmark.extra_info.update(vars(figures))
    with capsys.disabled():
        print(
            f"\n{curve:8} rho {rho:<5} {change:14} red {figures.red:7.2%}, with early stopping "
            f"{figures.red_early:7.2%} on {figures.tokens_early:4.0%} of the tokens",
            end=" ",
        )
    assert figures.red - figures.red_early <= 0.02
    assert figures.red_early >= LEAST_CAUGHT.get(change, 0)
    if change == "none":
        assert max(figures.red, figures.red_early) <= 0.01
        assert figures.tokens_early <= MOST_TOKENS[curve]
