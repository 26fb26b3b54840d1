"""--batch, from submission to resume."""

import signal
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests import faults
from tests import loopback as act
from tests.faults import BATCHING, live, printed_resume, two_cases

everywhere = partial(faults.everywhere, among=BATCHING)
FLAGS = f"{two_cases(10)} --batch"


def sizes(server):
    return [len(batch.rows) for batch in server.batches.values()]


def creates(method, path):
    return method == "POST" and path.endswith("/batches")


def kill_when(project, flags, condition):
    with live(project, *flags) as run:
        run.wait_for(condition)
        run.send(signal.SIGKILL, group=True)
        run.ended()


@everywhere("anthropic")
def test_a_batch_gives_the_direct_verdict_at_half_the_price(project, server, setup):
    server.hook = lambda ask: act.Wrong() if ask.answer % 4 == 1 else None
    direct = project.pytest(*setup.flags(f"{two_cases(10)} -n 0")).summary
    ran = project.pytest(*setup.flags(FLAGS))
    assert ran.summary["cases"] == direct["cases"]
    assert ran.summary["usage"]["cost_usd"] == pytest.approx(direct["usage"]["cost_usd"] / 2)
    assert sizes(server) == [20]


def test_a_batch_is_refused_with_early_stopping_or_without_its_api(project, server):
    for flags in (["--model=gpt-4o", "--early-stop"], ["--model=gemini-2.5-flash"]):
        ran = project.pytest("--batch", *flags)
        assert (ran.code, "--batch" in ran.output, server.log) == (4, True, [])


@everywhere("openai")
def test_expired_and_failed_rows_are_asked_again_and_a_flaky_api_is_borne(project, server, setup):
    fates = {1: act.Expire(), 2: act.Status(500), 3: act.UnknownStop()}
    server.hook = lambda ask: fates.get(ask.number)
    calls = []

    def flaky(method, path):
        calls.append(path)
        return {1: act.Status(429), 4: act.Drop(), 7: act.Status(503)}.get(len(calls))

    server.batch_hook = flaky
    assert project.pytest(*setup.flags(FLAGS)).code == 0
    assert sizes(server) == [20, 3]


@everywhere("anthropic")
def test_a_resume_picks_a_batch_up_and_asks_again_what_a_guess_cut_off(project, server, setup):
    server.hold_batches = True
    server.hook = lambda ask: act.CutOff() if ask.number == 1 else None
    with live(project, *setup.flags(f"{FLAGS} --model-option context_window=1000")) as run:
        run.wait_for(lambda: "batch batch_1: " in run.output())
        run.send(signal.SIGINT, group=True)
        ran = run.ended()
    server.hold_batches = False
    resumed = project.pytest(*printed_resume(ran))
    assert (ran.code, resumed.code, sizes(server)) == (2, 0, [20, 1])
    assert server.log[-1].limit > server.log[0].limit
    assert sum(case["truncated"] for case in resumed.summary["cases"]) == 0


@everywhere("openai")
@pytest.mark.parametrize("id_stored", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_a_batch_that_the_provider_has_is_never_submitted_again(project, server, setup, id_stored):
    server.hold_batches, server.lose_batch_ids = True, not id_stored
    kill_when(project, setup.flags(FLAGS), lambda: any(b.polls for b in server.batches.values()))
    with closing(sqlite3.connect(project.runs[-1] / "run.sqlite")) as store:
        assert store.execute("SELECT id IS NOT NULL FROM batches").fetchall() == [(id_stored,)]
    server.hold_batches = server.lose_batch_ids = False
    ran = project.pytest("--resume")
    assert (ran.code, sizes(server), ran.summary["usage"]["requests"]) == (0, [20], 20)


@everywhere("anthropic")
def test_a_batch_that_never_arrived_is_not_mistaken_for_anothers(project, server, setup):
    project.pytest(*setup.flags(f"{FLAGS} -n 0"))
    submitting = []
    server.batch_hook = lambda *call: creates(*call) and (submitting.append(1) or act.Hang())
    kill_when(project, setup.flags(f"{FLAGS} --max-requests 20"), lambda: submitting)
    server.batch_hook = None
    ran = project.pytest("--resume")
    assert (ran.code, sizes(server), ran.summary["usage"]["unconfirmed_usd"]) == (0, [20, 20], 0)


@everywhere("openai")
def test_a_refused_submission_costs_nothing(project, server, setup):
    key, server.key = server.key, "another-key"
    ran = project.pytest(*setup.flags(FLAGS))
    usage = ran.summary["usage"]
    assert (ran.code, ran.summary["reason"]) == (75, "auth")
    assert (usage["requests"], usage["unconfirmed_usd"]) == (0, 0)
    server.key = key
    assert (project.pytest(*printed_resume(ran)).code, sizes(server)) == (0, [20])


@everywhere("anthropic")
def test_rows_that_always_fail_end_as_errors(project, server, setup):
    server.hook = lambda ask: act.Expire() if ask.user == server.log[0].user else None
    ran = project.pytest(*setup.flags(FLAGS))
    assert (ran.code, sizes(server)) == (75, [20, 1, 1, 1])
    assert list(ran.statuses.values()) == ["error", "passed"]


@faults.everywhere("openai", among=["openai"])
def test_a_batch_too_large_for_the_queue_goes_in_parts(project, server, setup):
    server.queue_rows = 6
    assert project.pytest(*setup.flags(FLAGS)).code == 0
    assert sizes(server) == [0, 0, 5, 5, 5, 5]


@everywhere("openai")
def test_batches_keep_within_the_caps(project, server, setup):
    server.hook = lambda ask: act.CutOff()
    priced = "--model-option input_price=0 --model-option output_price=1000 --max-tokens 100"
    ran = project.pytest(*setup.flags(f"{FLAGS} {priced} --threshold none --max-cost 0.52"))
    assert (ran.code, ran.summary["reason"], len(server.log)) == (75, "cap", 10)
    ran = project.pytest("--resume", "--max-cost=9", "--max-requests=15")
    assert (ran.code, len(server.log)) == (75, 15)
    assert (project.pytest(*printed_resume(ran)).code, len(server.log)) == (0, 20)
