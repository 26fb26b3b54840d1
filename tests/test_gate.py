"""The two pure functions: what a test needs, and its verdict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgate.gate.assessment import assess
from symgate.gate.baseline import LETTERS
from symgate.gate.looks import looks, risk
from symgate.gate.looks import needs as needed_problems
from symgate.gate.observations import Observations
from symgate.gate.power import detectable_drops
from symgate.gate.problem_sets import first
from symgate.gate.scopes import Scope, complete_scopes
from symgate.gate.verdict import Status, judge
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case
from tests.observed import observed, rules_for

A, B, C = Case("a", 1), Case("a", 2), Case("b", 1)
LEVELS = {"a": [1, 2], "b": [1]}
SCOPES = [Scope(*A), Scope(*B), Scope("a"), Scope(*C), Scope("b"), Scope()]
BY_LETTER = {letter: outcome for outcome, letter in LETTERS.items()} | {"e": Outcome.ERROR}


def needs(test, observations):
    """How many of each case's first problems the test waits for."""
    return {case: own.bit_count() for case, own in needed_problems(test, observations).items()}


def outcomes_of(letters):
    """A letter a problem, as in a baseline; `e` is an error, and `.` was not asked."""
    outcomes = Observations()
    for case, text in letters.items():
        for number, letter in enumerate(text):
            if letter != ".":
                outcomes[case].mark(BY_LETTER[letter], 1 << number)
    return outcomes


def planned(scopes, sizes, solved, **rules):
    rules = rules_for(LEVELS, sizes, scopes, **rules)
    return assess(rules, observed(sizes, solved), Observations()).tests


def gate(solved=None, size=100, scopes=SCOPES, **rules):
    sizes = {case: size for case in (A, B, C) if Scope(*case) in scopes}
    masks = solved and {case: first(solved.get(case, size)) for case in sizes}
    tests = planned(scopes, sizes, masks, **rules)
    return {t.scope if t.scope.pooled else t.scope.case: t for t in tests}


def status(test, letters):
    return judge(test, outcomes_of(dict.fromkeys(test.sizes, letters))).status


@pytest.mark.parametrize(("threshold", "least"), [(0.8, 80), (0.07, 7), (0.555, 56), (1.0, 100)])
def test_a_threshold_is_literal(threshold, least):
    test = gate(thresholds={A: threshold})[A]
    assert status(test, ("c" * least).ljust(100, "w")) is Status.PASSED
    assert status(test, ("c" * (least - 1)).ljust(100, "w")) is Status.FAILED


@pytest.mark.parametrize("letter", "wntr")
def test_every_kind_of_miss_counts(letter):
    assert status(gate()[A], "c" * 79 + letter * 21) is Status.FAILED


@pytest.mark.parametrize("threshold", ["none", 0.0])
def test_a_threshold_that_cannot_fail_is_not_a_pass(threshold):
    assert status(gate(thresholds={A: threshold})[A], "c" * 100) is Status.XFAILED


def test_the_default_threshold_applies_only_without_a_baseline():
    assert gate()[A].threshold.rate == 0.8
    assert gate({A: 50})[A].threshold is None
    both = gate({A: 50}, thresholds={A: 0.6})[A]
    verdict = judge(both, outcomes_of({A: "c" * 50 + "w" * 50}))
    assert (verdict.status, verdict.causes) == ("failed", ("threshold",))


@pytest.mark.parametrize("gap", "e.")
@pytest.mark.parametrize("test", [gate()[A], gate({A: 100})[A]], ids=["threshold", "baseline"])
def test_missing_replies_fail_a_test_only_if_it_fails_with_all_of_them_correct(test, gap):
    assert status(test, "c" * 99 + gap) is Status.ERROR
    assert status(test, "w" * 5 + gap * 95) is Status.ERROR
    assert status(test, "w" * 21 + gap * 79) is Status.FAILED


def test_an_error_where_the_baseline_missed_might_have_been_a_gain():
    test = gate({A: 50})[A]
    assert status(test, "w" * 20 + "c" * 30 + "w" * 50) is Status.FAILED
    assert status(test, "w" * 20 + "c" * 30 + "e" * 50) is Status.ERROR


def test_alpha_is_shared_out_over_the_suite_whatever_is_selected():
    tests = gate({A: 100}, alpha=0.06)
    assert sum(test.comparison.alpha for test in tests.values()) == pytest.approx(0.06)
    assert (
        gate({A: 100}, alpha=0.06, scopes=[Scope(*A)])[A].comparison.alpha
        == tests[A].comparison.alpha
    )


def test_a_pool_that_is_cut_is_left_out():
    kept = complete_scopes([scope for scope in SCOPES if scope != Scope(*B)], LEVELS)
    assert kept == [Scope(*A), Scope(*C), Scope("b")]


def test_there_is_no_pool_without_a_baseline():
    assert list(gate()) == [A, B, C]


def test_a_drop_must_exceed_the_tolerance():
    test = gate({A: 100}, tolerance=0.29)[A]
    assert status(test, "w" * 29 + "c" * 71) is Status.PASSED
    assert status(test, "w" * 30 + "c" * 70) is Status.FAILED


def test_gains_never_fail():
    verdict = judge(gate({A: 20})[A], outcomes_of({A: "c" * 100}))
    assert (verdict.status, verdict.rates.gained, verdict.rates.drop) == ("passed", 80, -0.8)


def test_a_pool_sees_a_loss_that_no_case_does():
    statuses = {s: status(t, "w" * 4 + "c" * 96) for s, t in gate({A: 100}).items()}
    assert [scope for scope, found in statuses.items() if found is Status.FAILED] == [Scope()]


def test_a_test_is_xfail_exactly_when_a_total_loss_would_pass():
    assert status(gate({A: 9})[A], "w" * 100) is Status.XFAILED
    assert status(gate({A: 10})[A], "w" * 100) is Status.FAILED
    assert status(gate({A: 30}, tolerance=0.3)[A], "c" * 100) is Status.XFAILED
    assert status(gate({A: 9})[A], "e" * 100) is Status.ERROR


def test_early_stopping_asks_a_tenth_at_a_time_and_passes_early():
    test = gate({A: 100}, early_stop=True)[A]
    assert needs(test, Observations()) == {A: 10}
    assert needs(test, outcomes_of({A: "c" * 10})) == {A: 20}
    verdict = judge(test, outcomes_of({A: "c" * 50 + "w" * 50}))
    assert (verdict.status, verdict.sample) == ("passed", {A: 50})


def test_red_rests_on_the_full_sample():
    test = gate({A: 100}, early_stop=True)[A]
    assert needs(test, outcomes_of({A: "w" * 90})) == {A: 100}


def test_a_look_that_holds_nothing_the_baseline_solved_proves_nothing():
    late = {A: first(100) & ~first(80)}
    (test,) = planned([Scope(*A)], {A: 100}, late, early_stop=True)
    assert status(test, "w" * 100) is Status.FAILED


def test_a_threshold_stops_only_when_passing_is_certain():
    test = gate(early_stop=True)[A]
    assert needs(test, outcomes_of({A: "c" * 70})) == {A: 80}
    assert needs(test, outcomes_of({A: "c" * 80})) == {}
    assert needs(test, outcomes_of({A: "w" + "c" * 79})) == {A: 90}


def early_pool(solved, size=100):
    sizes = dict.fromkeys(solved, size)
    return planned([Scope(*A), Scope(*B), Scope("a")], sizes, solved, early_stop=True)[-1]


def test_a_pool_looks_at_cases_that_cannot_fail_by_themselves():
    tests = gate({B: 9}, size=20, early_stop=True)
    assert needs(tests[B], Observations()) == {}
    assert needs(tests[Scope("a")], Observations()) == {A: 2, B: 2}


def test_a_rarely_solved_case_is_asked_only_up_to_a_problem_that_can_be_lost():
    pool = early_pool({A: first(100), B: 1 << 3 | 1 << 24 | 1 << 71})
    every = looks(pool, outcomes_of({A: "w" * 100, B: "w" * 100}))
    assert [look[B] for look in every] == [10, 10, 25, 25, 25, 25, 25, 72, 72, 72, 100]


def test_a_case_with_nothing_to_lose_is_asked_only_before_a_pool_goes_red():
    pool = early_pool({A: first(100), B: 0})
    assert needs(pool, outcomes_of({A: "w" * 9 + "c" * 91})) == {}
    assert needs(pool, outcomes_of({A: "w" * 10 + "c" * 90})) == {A: 100, B: 100}


def test_a_pool_waits_for_cases_in_which_no_loss_could_have_shown_yet():
    pool = early_pool({A: first(100), B: first(100) & ~first(90)})
    assert judge(pool, outcomes_of({A: "c" * 100, B: "w" * 100})).status is Status.FAILED


def test_a_run_claims_less_where_more_changed_by_chance():
    def claims(letters):
        tests = gate({A: 50, B: 50, C: 50}).values()
        outcomes = outcomes_of({A: letters, B: letters, C: "c" * 50 + "w" * 50})
        drops = detectable_drops([judge(test, outcomes) for test in tests], outcomes)
        return {scope.case: drop for scope, drop in drops.items()}

    steady, noisy = claims("c" * 50 + "w" * 50), claims("cw" * 50)
    assert steady[A] == steady[C] < noisy[C] < noisy[A]


def test_risk_rises_with_misses():
    for test in (gate()[A], gate({A: 100})[A]):
        good, bad = (risk(test, outcomes_of({A: letter * 5})) for letter in "cw")
        assert good < bad


letters = st.lists(st.sampled_from("ccccwe"), min_size=30, max_size=30).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    final=st.fixed_dictionaries({A: letters, B: letters, C: letters}),
    solved=st.fixed_dictionaries({A: st.integers(0, 30), B: st.integers(0, 30)}),
)
def test_asking_only_what_is_needed_gives_the_verdict_of_asking_everything(final, solved):
    full = gate(solved, size=30)
    for scope, test in gate(solved, size=30, early_stop=True).items():
        asked = {}
        while sample := needs(test, outcomes_of(asked)):
            assert all(sample.get(case, 0) >= len(text) for case, text in asked.items())
            asked |= {case: final[case][:count] for case, count in sample.items()}
        verdict = judge(test, outcomes_of(asked))
        assert verdict == judge(test, outcomes_of(final))
        if verdict.status is Status.FAILED:
            assert judge(full[scope], outcomes_of(final)).status is Status.FAILED
