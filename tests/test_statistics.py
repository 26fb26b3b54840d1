from itertools import product

import numpy as np
import pytest
from scipy import stats

from symgate.gate.comparison import WHOLE, Comparison, Falls
from symgate.gate.pieces import Grouping, Pieces
from symgate.gate.power import power, samples_to_detect, smallest_drop
from symgate.gate.problem_sets import first
from symgate.gate.statistics import (
    drop_interval,
    misses_to_confirm,
    rate_interval,
    sign_flip_test,
    sign_test,
)
from symgate.tasks.task import Case
from symgate.text import points
from tests.observed import observed


@pytest.mark.parametrize("gained", [0, 1, 5, 40, 700, 20_000])
@pytest.mark.parametrize("lost", [0, 1, 6, 34, 41, 800, 20_500])
def test_the_sign_test_is_scipys(lost, gained):
    expected = stats.binom.sf(lost - 1, lost + gained, 0.5)
    assert sign_test(lost, gained) == pytest.approx(expected, rel=1e-9, abs=1e-300)


def by_permutation(differences, **how):
    flips = stats.permutation_test(
        (differences,), np.sum, permutation_type="samples", alternative="greater", **how
    )
    return flips.pvalue


def flipped(differences):
    return Falls(round(each * WHOLE) for each in differences).p_value


@pytest.mark.parametrize(
    ("lost", "gained"), [(0, 0), (0, 4), (8, 0), (11, 1), (34, 41), (900, 800)]
)
@pytest.mark.parametrize("size", [1, 0.2])
def test_falls_of_one_size_give_the_sign_test(lost, gained, size):
    assert flipped([size] * lost + [-size] * gained + [0] * 9) == sign_test(lost, gained)


@pytest.mark.parametrize("repeats", [2, 3, 5, 7, 10])
@pytest.mark.parametrize("seed", range(4))
def test_means_of_repeats_give_scipys_exact_permutation_test(repeats, seed):
    counts = (
        np.random.default_rng(seed).integers(seed - repeats - 1, repeats + 1, 13).clip(-repeats)
    )
    expected = by_permutation(counts, n_resamples=np.inf)
    assert flipped(counts / repeats) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("rows", "shift"), [(14, 0.5), (14, 0), (100, 0.25), (2000, 0.05)])
def test_continuous_scores_give_scipys_permutation_test_but_for_rounding(rows, shift):
    differences = np.random.default_rng(1).normal(shift, 1, rows) / 5
    expected = by_permutation(differences, n_resamples=2**15, rng=0, batch=2000)
    assert flipped(differences) == pytest.approx(expected, rel=0.08, abs=0.002)


@pytest.mark.parametrize(
    "sizes", [[1, 1, 2, 3, 5, 8, 13, 21, 34, 100], [1] * 9 + [5000], [7, 999] * 5]
)
def test_no_sizes_make_a_small_p_likelier_than_it_says(sizes):
    tossed = product(*((size, -size) for size in sizes))
    found = np.sort([sign_flip_test(Falls(falls)) for falls in tossed])
    assert np.all(found >= np.arange(1, len(found) + 1) / len(found) * (1 - 1e-9))


def test_a_chance_too_small_to_matter_is_bounded_from_above():
    assert 0.5**300 <= flipped([1, 0.5, 0.2] * 100) < 1e-40


@pytest.mark.parametrize(("passes", "rows", "misses"), [(5, 100, 13), (3, 100, 37), (10, 100, 7)])
def test_no_true_rate_makes_the_misses_of_a_broken_row_likelier(passes, rows, misses):
    def worst(count):
        return max(rate**passes * (1 - rate) ** count for rate in np.linspace(0, 1, 10_001))

    assert misses_to_confirm(passes, 0.0025 / rows) == misses
    assert worst(misses) <= 0.0025 / rows < worst(misses - 1)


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
        if (ends := drop_interval(lost - gained, lost + gained, count))[0] <= lose - gain <= ends[1]
    ]
    assert 0.94 < stats.multinomial.pmf(covering, count, [lose, gain, 1 - lose - gain]).sum() < 0.99


def comparison(rates, samples=100, **settings):
    solved = {Case("t", n): first(round(rate * samples)) for n, rate in enumerate(rates)}
    sizes = dict.fromkeys(solved, samples)
    paired = Pieces(dict.fromkeys(solved, first(samples)), Grouping())
    return Comparison(sizes, paired, observed(sizes, solved), **settings)


@pytest.mark.parametrize(
    ("test", "drop", "churn", "gain"),
    [
        (comparison([0.8], alpha=1e-4), 0.2, 0, 0),
        (comparison([0.8], alpha=1e-4), 0.3, 1, 0.5 * 0.2),
        (comparison([1.0, 0.5], alpha=5e-4), 0.1, 0.4, 0.4 * 0.25 / 2),
        (comparison([0.9, 0.9], alpha=0.01, tolerance=0.2), 0.22, 1, 0.09),
    ],
    ids=["deterministic", "case", "pool", "tolerance"],
)
def test_power_is_scipys_sum_over_every_failing_count(test, drop, churn, gain):
    pairs = [(lost, gained) for lost in range(test.size + 1) for gained in range(lost)]
    failing = [
        (*p, test.size - sum(p))
        for p in pairs
        if sum(p) <= test.size and test.regresses(Falls({WHOLE: p[0], -WHOLE: p[1]}))
    ]
    chances = [gain + drop, gain, 1 - 2 * gain - drop]
    expected = stats.multinomial.pmf(failing, test.size, chances).sum()
    assert 0.1 < expected < 0.99
    assert power(test, drop, churn) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rates", [[0.8], [0.9] * 7, [0.9] * 35])
@pytest.mark.parametrize("churn", [0, 1])
def test_the_smallest_drop_prints_as_it_is_and_is_no_larger_than_need_be(rates, churn):
    test = comparison(rates, alpha=1e-3)
    drop = smallest_drop(test, churn)
    assert float(points(drop)) == pytest.approx(100 * drop)
    assert power(test, drop - (0.01 if drop > 0.1 else 0.001), churn) < 0.85
    assert power(test, drop, churn) >= 0.85


def test_a_test_that_can_barely_fail_claims_only_a_total_loss():
    assert smallest_drop(comparison([0.1], alpha=1e-3), 0) == 0.1
    assert smallest_drop(comparison([0.09], alpha=1e-3), 0) is None


def test_the_samples_to_detect_a_drop_are_just_enough():
    samples = samples_to_detect(comparison([0.8], alpha=1e-3), 0.1, 1, 10_000)
    assert power(comparison([0.8], samples, alpha=1e-3), 0.1, 1) == pytest.approx(0.85, abs=0.005)
    assert power(comparison([0.8], int(samples * 0.9), alpha=1e-3), 0.1, 1) < 0.8
    assert samples_to_detect(comparison([0.8], alpha=1e-3), 0.001, 1, 10_000) is None
