"""The pacer against simulated servers, on a simulated clock."""

import heapq
import random
from itertools import count

import pytest

from model_fixtures import ErrorKind, ModelError
from model_fixtures.pacing import Pacer, wait_before_retry

any_refusal = pytest.mark.parametrize("refusal_time", [0.001, 0.3, 1], ids=str)


def simulate(problems, refusal_time, seed, admit=lambda done: 999, chance=0.0, most=64):
    """A reply takes about 1. Returns requests a problem, and replies in that time."""
    dice, pacer, order = random.Random(seed), Pacer(most, gentle=True), count()
    events, now, done, requests, serving = [], 0.0, 0, 0, 0
    while done < problems:
        while not pacer.full and done + pacer.in_flight < problems:
            refused = serving >= admit(done) or dice.random() < chance
            requests, serving = requests + 1, serving + (not refused)
            ends = now + (refusal_time if refused else 1) * dice.uniform(0.5, 1.5)
            heapq.heappush(events, (ends, next(order), pacer.take(now), refused))
        now, _, slot, refused = heapq.heappop(events)
        done, serving = done + (not refused), serving - (not refused)
        pacer.release(slot, ErrorKind.RATE_LIMIT if refused else None)
    return requests / problems, problems / now


@any_refusal
@pytest.mark.parametrize(("problems", "admit"), [(140, 8), (3500, 8), (300, 1), (1000, 40)])
def test_a_limit_is_found_cheaply_and_used(problems, admit, refusal_time):
    for seed in range(5):
        requests, pace = simulate(problems, refusal_time, seed, lambda done: admit)
        assert requests <= 1.2
        assert pace >= 0.75 * admit


@any_refusal
@pytest.mark.parametrize("most", [16, 64])
@pytest.mark.parametrize("chance", [0.05, 0.2])
def test_chance_refusals_do_not_collapse_concurrency(most, chance, refusal_time):
    for seed in range(5):
        assert simulate(2000, refusal_time, seed, chance=chance, most=most)[1] >= 0.45 * most


@any_refusal
def test_it_climbs_when_a_limit_lifts_and_falls_when_one_comes(refusal_time):
    assert simulate(3000, refusal_time, 0, lambda done: 8 if done < 200 else 999)[1] > 30
    assert simulate(2000, refusal_time, 0, lambda done: 999 if done < 500 else 8)[0] <= 1.2


def test_slow_replies_do_not_slow_the_start_but_a_refusal_does():
    pacer = Pacer(64, gentle=True)
    slots = [pacer.take(0) for _ in range(16)]
    assert (pacer.ramp_up(), pacer.limit) == (True, 32)
    pacer.release(slots[0], ErrorKind.RATE_LIMIT)
    assert (pacer.ramp_up(), pacer.limit) == (False, 31)


def test_a_retry_waits_as_long_as_asked_and_not_for_ever():
    for failures in range(1, 13):
        assert wait_before_retry(ModelError(ErrorKind.RATE_LIMIT, "", 30), failures, 0.25) >= 30
        assert 0 < wait_before_retry(ModelError(ErrorKind.SERVER, ""), failures, 0.25) <= 15
