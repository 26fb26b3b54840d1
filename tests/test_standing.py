"""A candidate's standing: a short, seeded form of benchmarks/test_choice_figures.py, and more."""

import random

import pytest
from scipy.stats import binomtest

from symgate.gate.assessment import assess
from symgate.gate.problem_sets import first
from symgate.gate.standing import Standing
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case
from tests.choice_scenarios import standings
from tests.gate_scenarios import Setting
from tests.observed import observed, rules_for

CASE, SIZE = Case("a", 1), 100
HALF = observed({CASE: SIZE}, {CASE: first(50)})


def outcomes_of(correct, replied=None, errors=0, size=SIZE):
    replied = first(size) if replied is None else replied
    outcomes = observed({CASE: size}, {CASE: correct}).only({CASE: replied})
    outcomes[CASE].mark(Outcome.ERROR, errors & ~replied)
    return outcomes


def among(count, outcomes, baseline=HALF, **rules):
    sizes = {CASE: len(baseline[CASE].items)}
    return assess(
        rules_for({"a": [1]}, sizes, candidates=count, **rules), baseline, outcomes
    ).standing


@pytest.mark.parametrize(("count", "early_stop"), [(2, False), (10, False), (2, True)])
def test_equally_good_candidates_are_rarely_called_better_or_worse(count, early_stop):
    figures = standings(Setting("falling", 0.3, tasks=1), count, 0, 1000, early_stop)
    assert figures["an equal one misjudged"] <= 0.01


def test_a_really_better_candidate_is_called_better():
    assert standings(Setting("falling", 0.3), 5, 0.04, 200)["called better"] >= 0.95


@pytest.mark.parametrize("count", [1, 3, 12])
def test_it_is_the_two_sided_sign_test_with_alpha_shared_among_the_candidates(count):
    for lost, gained in ((lost, gained) for lost in range(0, 30, 3) for gained in range(1, 30)):
        correct = first(50) & ~first(lost) | first(gained) << 50
        expected = Standing.BETTER if gained > lost else Standing.WORSE
        if binomtest(gained, lost + gained).pvalue > 0.01 / count:
            expected = Standing.UNCLEAR
        assert among(count, outcomes_of(correct)) is expected


def test_missing_replies_never_give_a_standing_that_the_full_run_lacks():
    rng, kept = random.Random(0), set()
    for _ in range(3000):
        rate, share = rng.random(), rng.choice([0.1, 0.5, 0.9])
        correct = sum((rng.random() < rate) << n for n in range(SIZE))
        # The worst outages take only the right answers, or only the wrong ones.
        spared = rng.choice([0, correct, first(SIZE) & ~correct])
        replied = spared | sum((rng.random() < share) << n for n in range(SIZE))
        found = among(3, outcomes_of(correct, replied, errors=rng.getrandbits(SIZE)))
        assert found in (Standing.UNCLEAR, among(3, outcomes_of(correct)))
        kept.add(found)
    assert kept == set(Standing)


def test_a_run_that_stopped_at_its_first_look_can_be_better():
    late = observed({CASE: 200}, {CASE: first(100) << 100})
    for gained, expected in ((8, Standing.UNCLEAR), (9, Standing.BETTER)):
        outcomes = outcomes_of(first(gained), replied=first(20), size=200)
        assert among(1, outcomes, late, early_stop=True) is expected
        assert among(1, outcomes, late) is Standing.UNCLEAR


def test_rows_that_the_baseline_lacks_are_no_gains():
    assert among(1, outcomes_of(first(SIZE))) is Standing.BETTER
    assert among(1, outcomes_of(first(SIZE)), HALF.only({CASE: first(50)})) is Standing.UNCLEAR
