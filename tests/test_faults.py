"""A server that misbehaves: what a run asks, says and leaves."""

import random
import socket
import time
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from tests import loopback as act
from tests.faults import allure, everywhere, junit, level_of, printed_resume, stored, two_cases

pytestmark = pytest.mark.slow


def by_prompt(server):
    asks = defaultdict(list)
    for ask in server.log:
        asks[ask.user].append(ask)
    return asks.values()


@everywhere("openai")
def test_a_bad_night_ends_with_the_clean_verdict(project, server, setup):
    def model(ask):
        return act.Wrong() if level_of(ask) == 12 and ask.answer % 3 else None

    def night(ask):
        roll = random.Random(f"{ask.user}{ask.attempt}").random()
        faults = {0.2: act.Status(429, retry_after=0.2), 0.23: act.Status(500)}
        faults |= {0.25: act.Status(529), 0.3: act.Drop()}
        return next((fault for below, fault in faults.items() if roll < below), model(ask))

    server.hook = model
    clean = project.pytest(*setup.flags(f"{two_cases(60)} -n 0"))
    server.hook, server.log = night, []
    ran = project.pytest(*setup.flags(two_cases(60)))
    assert (ran.code, clean.code) == (1, 1)
    assert ran.summary["cases"] == clean.summary["cases"]
    assert ran.summary["usage"]["requests"] == len(server.log) > 150
    for asks in by_prompt(server):
        assert [ask.status for ask in asks].count(200) == 1
        assert all(b.started - a.ended >= 0.2 for a, b in pairwise(asks) if a.status == 429)


@everywhere("gemini")
def test_a_server_that_admits_few_at_once_costs_no_problem_its_reply(project, server, setup):
    server.admit = 8
    server.hook = lambda ask: act.Hold(lambda: any(ask.status == 429 for ask in server.log))
    patient = "--concurrency 64 --model-option attempts=100"
    assert project.pytest(*setup.flags(f"{two_cases(50)} {patient}")).code == 0
    assert sum(ask.status == 200 for ask in server.log) == 100 < len(server.log)


def refuse_key(server, setup):
    server.key = "another-key"


def retire(server, setup):
    server.retired.add(setup.model)


def exhaust(server, setup):
    server.hook = lambda ask: act.Quota()


def misroute(server, setup):
    server.hook = lambda ask: act.Raw("Nothing here", 404, "text/plain")


def reject(server, setup):
    server.hook = lambda ask: act.Status(400, "top_k is not allowed")


def assert_stopped(project, ran, reason, words):
    assert (ran.code, ran.summary["verdict"], ran.summary["reason"]) == (75, "error", reason)
    assert ran.output.count(words) == 1, ran.output
    assert "Traceback" not in ran.output
    assert set(junit(project).values()) == {"error"}
    assert allure(ran) == {"broken": len(junit(project))}


@everywhere("anthropic")
@pytest.mark.parametrize(
    ("fault", "reason", "words", "most"),
    [
        (refuse_key, "auth", "refused the key", 16),
        (retire, "retired", "does not serve", 16),
        (exhaust, "quota", "No credit or quota", 16),
        (misroute, "outage", "has no such API", 16),
        (reject, "outage", "top_k is not allowed", 16 + 7),
    ],
)
def test_a_fatal_error_stops_the_run_after_a_wave_with_one_message(
    project, server, setup, fault, reason, words, most
):
    fault(server, setup)
    ran = project.pytest(*setup.flags("--levels 8,12 --samples 20"))
    assert_stopped(project, ran, reason, words)
    assert len(server.log) <= most


@everywhere("gemini")
def test_nothing_listening_stops_the_run(project, server, setup, monkeypatch):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        for name, value in act.Loopback(port=bound_but_deaf.getsockname()[1]).env().items():
            monkeypatch.setenv(name, value)
        ran = project.pytest(*setup.flags(two_cases(50)))
    assert_stopped(project, ran, "outage", "Nothing answers at")
    assert ran.summary["usage"]["requests"] == 16


@everywhere("openai")
@pytest.mark.parametrize(
    ("fault", "reason"), [(act.Quota(), "quota"), (act.Raw("Gone", 404, "text/plain"), "outage")]
)
def test_a_stop_midway_loses_no_reply_in_flight(project, server, setup, fault, reason):
    server.hook = lambda ask: fault if ask.number > 30 else act.Delay(0.1)
    ran = project.pytest(*setup.flags(f"{two_cases(60)} --model-option attempts=3"))
    assert (ran.code, ran.summary["reason"]) == (75, reason)
    assert len(stored(project)) == 30
    if reason == "quota":  # In an outage, each late reply is grounds for asking on.
        assert len(server.log) <= 30 + 16
    server.hook = None
    assert project.pytest(*printed_resume(ran)).code == 0
    assert sum(ask.status == 200 for ask in server.log) == 120


@everywhere("gemini")
def test_an_outage_costs_a_wave_and_a_problem_a_case(project, server, setup):
    server.hook = lambda ask: act.Status(503, "down for the night")
    ran = project.pytest(*setup.flags("--levels 8,12 --samples 50 --model-option attempts=3"))
    assert_stopped(project, ran, "outage", "down for the night")
    assert len(by_prompt(server)) <= 2 * 16 + 10
    assert {len(asks) for asks in by_prompt(server)} == {3}


@everywhere("anthropic")
def test_a_wait_that_the_server_asks_of_everyone_is_kept_by_everyone(project, server, setup):
    def closed(ask):
        return act.Status(429, retry_after=1) if ask.started < server.log[0].started + 1 else None

    server.hook = closed
    assert project.pytest(*setup.flags("--levels 8,12 --samples 8")).code == 0
    assert sum(ask.status == 429 for ask in server.log) <= 32


@everywhere("openai")
def test_a_wait_of_hours_is_left_to_a_resume(project, server, setup):
    server.hook = lambda ask: act.Status(429, retry_after=7200)
    ran = project.pytest(*setup.flags(two_cases(20)))
    assert_stopped(project, ran, "outage", "a wait of 120 minutes")
    assert len(server.log) <= 16


@everywhere("anthropic")
def test_a_case_without_usable_replies_is_an_error_and_the_others_go_on(project, server, setup):
    faults = {4: act.Drop(), 6: act.Html(), 8: act.NoChoices(), 10: act.UnknownStop()}
    faults[12] = act.Status(500)
    victims = {}

    def hook(ask):
        level = level_of(ask)
        return faults.get(level) if victims.setdefault(level, ask.user) == ask.user else None

    server.hook = hook
    quick = "--model-option backoff=0.001"
    ran = project.pytest(*setup.flags(f"-m multiplication --samples 5 {quick}"))
    assert (ran.code, ran.summary["reason"]) == (75, "outage")
    assert junit(project) == {
        f"test_multiplication[{level}]": "error" if level in faults else "passed"
        for level in (2, 4, 6, 8, 10, 12, 16)
    }
    assert allure(ran) == {"broken": 5, "passed": 2}
    assert [ran.case("multiplication", level)["errors"] for level in faults] == [1] * 5
    attempts = Counter(ask.user for ask in server.log)
    assert all(attempts[victims[level]] <= 6 for level in (6, 8, 10))
    assert attempts[victims[4]] == attempts[victims[12]] == 12


@everywhere("anthropic")
def test_a_request_that_hangs_is_timed_out_four_times(project, server, setup):
    server.hook = lambda ask: act.Hang()
    one = "-m multiplication --levels 4 --samples 1 --model-option timeout=0.1"
    ran = project.pytest(*setup.flags(one))
    assert (ran.code, ran.summary["reason"], ran.summary["usage"]["requests"]) == (75, "outage", 4)
    assert "timeout=SECONDS" in ran.output


@everywhere("gemini")
def test_errors_neither_hide_a_failure_nor_make_one(project, server, setup):
    """Over a third of each case never gets a reply, which is no outage and gives no case up."""

    def hook(ask):
        if ask.answer % 5 == 0:
            return act.Delay(0.05, act.Status(500))
        return act.Wrong() if level_of(ask) == 12 else None

    server.hook = hook
    ran = project.pytest(*setup.flags(f"{two_cases(80)} --model-option attempts=1"))
    assert ran.code == 1
    assert list(ran.statuses.values()) == ["error", "failed"]
    assert len(server.log) == 160


@everywhere("openai")
def test_a_first_case_that_is_rejected_whole_stops_no_other(project, server, setup):
    server.hook = lambda ask: act.Status(400) if level_of(ask) == 8 else None
    ran = project.pytest(*setup.flags(two_cases(40)))
    assert list(ran.statuses.values()) == ["error", "passed"]
    assert sum(level_of(ask) == 8 for ask in server.log) == 16


@everywhere("anthropic")
def test_what_the_model_did_not_answer_is_counted_apart(project, server, setup):
    fates = [act.NullContent(), act.Refusal(), act.Refusal(), act.CutOff(), act.Overflow()]
    server.hook = lambda ask: fates[ask.number - 1] if ask.number <= 5 else None
    ran = project.pytest(*setup.flags("-m multiplication --levels 8 --samples 10"))
    case = ran.case("multiplication", 8)
    names = ("correct", "wrong", "no_answer", "refused", "truncated", "errors")
    assert [case[name] for name in names] == [5, 0, 1, 2, 2, 0]
    assert (ran.code, len(server.log)) == (1, 10)
    assert "1 no answer, 2 truncated, 2 refused" in ran.output


@everywhere("openai")
def test_a_request_that_the_client_changes_uses_up_no_attempt(project, server, setup):
    server.hook = lambda ask: (
        act.Status(400, "No temperature") if "temperature" in ask.body else None
    )
    ran = project.pytest(*setup.flags(f"{two_cases(10)} --model-option attempts=1"))
    assert ran.code == 0
    assert "temperature" not in ran.summary["sent"]
    assert project.pytest("--resume").summary["sent"] == ran.summary["sent"]


@everywhere("gemini", 4)
def test_x_asks_at_most_a_wave_beyond_the_failure(project, server, setup):
    server.hook = lambda ask: act.Wrong() if level_of(ask) == 4 else None
    ran = project.pytest(*setup.flags("-m multiplication --levels 4,6,8,10,12,14,16,18 -x"))
    assert (ran.code, ran.summary["verdict"], ran.summary["reason"]) == (1, "fail", None)
    assert "error" not in junit(project).values()
    last = max(ask.number for ask in server.log if level_of(ask) == 4)
    assert len(server.log) - last <= 2 * 16 if setup.workers else len(server.log) == 100
    assert "as -x or --maxfail asks" in ran.output


@everywhere("anthropic")
def test_requests_a_minute(project, server, setup):
    project.configure("requests_per_minute = 1200")
    started = time.monotonic()
    assert project.pytest(*setup.flags(two_cases(10))).code == 0
    assert all(ask.started - started >= 0.05 * n for n, ask in enumerate(server.log))


@everywhere("openai")
def test_another_served_model_a_retirement_and_a_cache_are_warned_of(project, server, setup):
    flags = setup.flags(two_cases(20))
    server.response_id = lambda ask: f"cached {ask.user}"
    assert project.pytest(*flags).summary["warnings"] == []
    assert project.symgate("baseline", "accept").code == 0
    project.pytest(*setup.flags("-m sum_of_sequence --levels 5 --samples 2 --baseline none -n 0"))
    server.served_model, server.retires[setup.model] = "a-new-build", "2031-02-03"
    ran = project.pytest(*flags)
    assert ran.code == 0
    assert f"was {setup.model} in the baseline, and is now a-new-build" in ran.output
    assert "40 of 40 response ids repeat" in ran.output
    assert ("on 2031-02-03" in ran.output) == (setup.provider != "gemini")
    server.response_id = lambda ask: f"fresh {ask.number}"
    assert "response ids" not in project.pytest(*flags).output
