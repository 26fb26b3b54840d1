import random

import pytest
from scipy import stats

from symgate.gate.evidence import Comparison
from symgate.gate.outcomes import Outcomes, first
from symgate.gate.power import flip_chances, power, samples_to_detect, smallest_drop
from symgate.gate.statistics import drop_interval, rate_interval, sign_test
from symgate.gate.tests import GateTest, Scope
from symgate.gate.verdict import Status, judge
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case
from tests.gate_scenarios import simulate


@pytest.mark.parametrize("gained", [0, 1, 5, 40, 700, 20_000])
@pytest.mark.parametrize("lost", [0, 1, 6, 34, 41, 800, 20_500])
def test_the_sign_test_is_scipys(lost, gained):
    expected = stats.binom.sf(lost - 1, lost + gained, 0.5)
    assert sign_test(lost, gained) == pytest.approx(expected, rel=1e-9, abs=1e-300)


@pytest.mark.parametrize(("correct", "count"), [(0, 1), (0, 20), (13, 20), (81, 81), (3000, 3481)])
def test_the_rate_interval_is_scipys(correct, count):
    expected = stats.binomtest(correct, count).proportion_ci(method="wilson")
    assert rate_interval(correct, count) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("lose", "gain", "count"), [(0.3, 0.05, 100), (0.05, 0.05, 100), (0.4, 0, 20)]
)
def test_the_drop_interval_covers_the_true_drop(lose, gain, count):
    pairs = [(lost, gained) for lost in range(count + 1) for gained in range(count + 1 - lost)]
    covering = [
        (lost, gained, count - lost - gained)
        for lost, gained in pairs
        if (ends := drop_interval(lost, gained, count))[0] <= lose - gain <= ends[1]
    ]
    assert 0.94 < stats.multinomial.pmf(covering, count, [lose, gain, 1 - lose - gain]).sum() < 0.99


def comparison(rates, samples=100, **settings):
    solved = {Case("t", n): first(round(rate * samples)) for n, rate in enumerate(rates)}
    return Comparison(dict.fromkeys(solved, samples), solved, **settings)


@pytest.mark.parametrize("churn", [0, 1])
@pytest.mark.parametrize(
    "test",
    [
        comparison([0.8], alpha=1e-4),
        comparison([0.98, 0.8, 0.45, 0.02], alpha=5e-4),
        comparison([0.9, 0.9], alpha=0.01, tolerance=0.2),
    ],
    ids=["case", "pool", "tolerance"],
)
def test_the_smallest_drop_is_caught_four_times_in_five_by_the_gate_itself(test, churn):
    share = smallest_drop(test, churn) / (test.solved_in(test.sizes) / test.size)
    chance, red = random.Random(0).random, 0
    for _ in range(1000):
        outcomes = Outcomes()
        for case, solved in test.solved.items():
            lose, gain = flip_chances(solved.bit_count() / 100, churn, share)
            for n in range(100):
                right = chance() < (1 - lose if solved >> n & 1 else gain)
                outcomes[case].add(Outcome.CORRECT if right else Outcome.WRONG, 1 << n)
        red += judge(GateTest(Scope("t"), test.sizes, [test]), outcomes).status is Status.FAILED
    assert 760 <= red <= 840


def test_the_samples_to_detect_a_drop_are_just_enough():
    samples = samples_to_detect(comparison([0.8], alpha=1e-3), 0.1, 1, 10_000)
    assert power(comparison([0.8], samples, alpha=1e-3), 0.1 / 0.8, 1) >= 0.8
    assert power(comparison([0.8], int(samples * 0.9), alpha=1e-3), 0.1 / 0.8, 1) < 0.8
    assert samples_to_detect(comparison([0.8], alpha=1e-3), 0.001, 1, 10_000) is None


@pytest.mark.parametrize(("curve", "tokens"), [("falling", 0.2), ("strong", 0.55)])
def test_an_equally_good_model_is_seldom_red_and_cheap_to_check(curve, tokens):
    figures = simulate(curve, "none", rho=0.3, nights=500)
    assert figures.red_early <= figures.red <= 0.01
    assert figures.tokens_early <= tokens


@pytest.mark.parametrize(("change", "caught"), [("one case -30", 0.85), ("all x0.93", 0.95)])
def test_a_real_loss_is_caught_with_or_without_early_stopping(change, caught):
    figures = simulate("falling", change, rho=0.3, nights=300)
    assert figures.red_early >= caught
    assert 0 <= figures.red - figures.red_early <= 0.02
