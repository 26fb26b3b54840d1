"""--max-cost and --max-requests, against what the server would bill."""

import signal
from dataclasses import replace

import pytest

from model_fixtures._providers import _hosted
from symgate.engine._budget import most_output_tokens
from tests import loopback as act
from tests.faults import everywhere, level_of, live, printed_resume, two_cases

PRICED = "--model-option input_price=100 --model-option output_price=1000 --max-tokens 100"


def bill(asks):
    """Each reply here runs to its limit, and what got no status is billed as if it had."""
    billed = [ask for ask in asks if ask.status in (200, None)]
    return sum(ask.input_tokens * 100 + ask.limit * 1000 for ask in billed) / 1e6


def long_and_faulty(ask):
    return {0: act.Drop(), 1: act.Status(500)}.get(ask.number % 7, act.CutOff())


@everywhere("anthropic")
def test_a_cost_cap_holds_across_retries_a_kill_and_resumes(project, server, setup):
    server.hook = lambda ask: act.Hang() if ask.number > 10 else long_and_faulty(ask)
    flags = setup.flags(f"{two_cases(30)} {PRICED} --threshold none --max-cost 4")
    with live(project, *flags) as run:
        run.wait_for(lambda: len(server.log) == 26)
        run.send(signal.SIGKILL, group=True)
        run.ended()
    server.hook = long_and_faulty
    for _ in range(2):
        ran = project.pytest("--resume")
        assert (ran.code, ran.summary["reason"]) == (75, "cap")
        assert ran.output.count("--max-cost 4 is reached") == 1
        assert 3.4 < bill(server.log) <= 4
    server.hook = lambda ask: act.CutOff()
    assert project.pytest(*printed_resume(ran)).code == 0
    assert sum(ask.status == 200 for ask in server.log) == 60


@everywhere("openai")
def test_a_request_cap_counts_retries_and_resumes(project, server, setup):
    server.hook = lambda ask: act.Status(429) if ask.number % 5 == 0 else None
    ran = project.pytest(*setup.flags(f"{two_cases(20)} --max-requests 25"))
    assert (ran.code, ran.summary["reason"], len(server.log)) == (75, "cap", 25)
    assert (project.pytest("--resume").code, len(server.log)) == (75, 25)
    ran = project.pytest("--resume", "--max-requests", "30")
    assert (ran.code, len(server.log)) == (75, 30)
    assert project.pytest(*printed_resume(ran)).code == 0


@everywhere("gemini")
def test_a_cap_that_is_just_enough_is_no_error(project, server, setup):
    assert project.pytest(*setup.flags(f"{two_cases(10)} --max-requests 20")).code == 0


@everywhere("gemini")
def test_a_limit_that_the_client_raises_is_what_is_reserved(project, server, setup, monkeypatch):
    """The local client does so for a model that turns out to reason."""
    usual = _hosted.first_settings
    monkeypatch.setattr(_hosted, "first_settings", lambda *a: replace(usual(*a), limit=1000))
    server.hook = lambda ask: act.CutOff() if ask.number > 3 else None
    ran = project.pytest(*setup.flags(f"{two_cases(30)} {PRICED} --threshold none --max-cost 5"))
    assert ran.summary["reason"] == "cap"
    assert 3 < ran.summary["usage"]["cost_usd"] <= 5


def test_every_choice_of_a_reply_is_reserved():
    assert most_output_tokens(100, {"max_completion_tokens": 300, "best_of": 2}) == 600
    assert most_output_tokens(100, {"max_tokens": 50}) == 100


@everywhere("openai")
@pytest.mark.parametrize("extra", ["input", "output"])
def test_a_gateway_that_bills_more_than_was_sent_stays_under_the_cap(project, server, setup, extra):
    def hook(ask):
        if extra == "input":
            ask.system += "A gateway's own preamble. " * 1000
        return act.Say(reasoning="think " * 500 if extra == "output" else "")

    server.hook = hook
    ran = project.pytest(*setup.flags(f"{two_cases(30)} {PRICED} --max-cost 5"))
    assert ran.summary["reason"] == "cap"
    assert 3 < ran.summary["usage"]["cost_usd"] <= 5
    assert project.pytest("--resume").summary["usage"] == ran.summary["usage"]


@everywhere("anthropic")
@pytest.mark.parametrize("cap", ["--max-requests 100", f"{PRICED} --max-cost 1.6"])
def test_near_a_cap_the_test_likeliest_to_fail_is_finished_first(project, server, setup, cap):
    flags = "-m multiplication --samples 40 --levels 4,6,8,10,12,14"
    project.pytest(*setup.flags(f"{flags} {PRICED} -n 0"))
    project.symgate("baseline", "accept")
    server.hook = lambda ask: act.Wrong() if level_of(ask) == 10 else None
    ran = project.pytest(*setup.flags(f"{flags} {cap}"))
    case = ran.case("multiplication", 10)
    assert (ran.code, ran.summary["reason"]) == (1, "cap")
    assert (case["status"], case["asked"]) == ("failed", 40)


def test_a_cost_cap_needs_a_price(project, server):
    flags = [*two_cases(2).split(), "--max-cost", "1"]
    ran = project.pytest("--model", "openai:ours", "--model-url", server.url(), *flags)
    assert (ran.code, "needs a price" in ran.output, server.log) == (4, True, [])
    assert project.pytest("--model", "gpt-4o-mini", *flags).summary["usage"]["cost_usd"] > 0
