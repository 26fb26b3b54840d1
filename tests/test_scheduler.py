"""The scheduler by itself, on a fake transport and a fake clock."""

import asyncio
import random
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from functools import wraps
from math import inf
from types import SimpleNamespace

import pytest

from model_fixtures import ErrorKind, ModelError, Prompt, Reply
from model_fixtures.errors import RequestChanged
from model_fixtures.pacing import Pacer
from model_fixtures.prices import Price
from symgate.engine._budget import Budget
from symgate.engine._live import LiveTransport
from symgate.engine.scheduler import Scheduler
from symgate.engine.signals import watching_signals
from symgate.engine.transport import Halted, ReplayTransport, Request, Scrubber, Transport
from symgate.gate.assessment import assess
from symgate.gate.ending import INTERRUPTED, NOTHING_ASKED, STOPPED, Halt, Reason
from symgate.gate.observations import Observations
from symgate.gate.problem_sets import first
from symgate.gate.scopes import Scope, all_scopes
from symgate.plan.settings import Flags
from symgate.store.database import Store, reply_key
from symgate.tasks.catalogue import TASKS
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case, PromptStyle
from tests.clock import now, run_on_fake_clock
from tests.loopback import solve
from tests.loopback.asking import spec_for
from tests.observed import observed, rules_for

EASY, HARD = Case("multiplication", 4), Case("multiplication", 8)
LEVELS, SIZE = {"multiplication": (4, 8)}, 40
SUITE = Suite(TASKS, LEVELS, SIZE, 0, PromptStyle.PAPER)
A_CENT_A_TOKEN = Price(((0, 0.0),), ((0, 10_000.0),))


def right(prompt):
    return Reply(f"The answer is {solve(prompt.user)}.", input_tokens=1, output_tokens=1)


class FakeTransport(Transport):
    """Answers after a second, four at once. `script` gives an answer, or None for the right one."""

    def __init__(self, script=lambda request: None, seconds=lambda request: 1, recovered=()):
        self.script, self.seconds, self.recovered = script, seconds, list(recovered)
        self.sent, self.busy = [], 0

    def recover(self):
        return self.recovered

    def delay(self):
        return inf if self.busy >= 4 else 0

    def send(self, requests):
        self.busy += 1
        self.sent += [(now(), request) for request in requests]
        return self._answers(requests)

    async def _answers(self, requests):
        await asyncio.sleep(self.seconds(requests[0]))
        self.busy -= 1
        for request in requests:
            yield request, self.script(request) or right(request.prompt)

    def retry_delay(self, request, error):
        return 10 if request.failures < 3 else None

    def cases(self):
        return Counter(request.case for _, request in self.sent)


@pytest.fixture
def store(tmp_path):
    with closing(Store.create(tmp_path, "{}", "{}")) as store:
        yield store


def on_fake_clock(test):
    return wraps(test)(lambda *given, **named: run_on_fake_clock(test(*given, **named)))


async def started(
    store, transport, *, caps=None, early_stop=False, solved=None, leads=False, **how
):
    budget = Budget(store.usage(), Flags(**caps or {}), A_CENT_A_TOKEN, 10, 0)
    scheduler = Scheduler(SUITE, store, transport, budget, Scrubber())
    sizes = dict.fromkeys((EASY, HARD), SIZE)
    rules = rules_for(LEVELS, sizes, early_stop=early_stop)
    await scheduler.add(assess(rules, observed(sizes, solved), Observations()).tests)
    scheduler.first_test_leads = leads
    await scheduler.start(**how)
    return scheduler


async def statuses(scheduler):
    return [(await scheduler.verdict(Scope(*case))).status for case in (EASY, HARD)]


@on_fake_clock
async def test_each_problem_is_asked_once_in_the_order_of_the_tests_with_no_idle_slot(store):
    scheduler = await started(store, transport := FakeTransport())
    assert await statuses(scheduler) == ["passed", "passed"]
    assert [request.case for _, request in transport.sent] == [EASY] * SIZE + [HARD] * SIZE
    assert now() == 2 * SIZE / 4


@pytest.mark.parametrize("leads", [True, False])
@on_fake_clock
async def test_a_first_test_that_leads_has_a_local_model_to_itself(store, leads):
    transport = FakeTransport()
    transport.delay = lambda: 0
    assert await statuses(await started(store, transport, leads=leads)) == ["passed", "passed"]
    assert {(r.case, when) for when, r in transport.sent} == {(EASY, 0), (HARD, int(leads))}


@on_fake_clock
async def test_a_reservation_is_committed_before_its_request_leaves(store, tmp_path):
    seen = []

    def seconds(request):
        with closing(sqlite3.connect(tmp_path / "run.sqlite")) as other:
            seen.append(other.execute("SELECT requests, held_usd FROM usage").fetchone())
        return 1

    await statuses(await started(store, FakeTransport(seconds=seconds)))
    assert seen[0] == (4, pytest.approx(0.4))
    assert all(stored >= number for number, (stored, _) in enumerate(seen, 1))


@on_fake_clock
async def test_nothing_is_asked_past_the_look_that_decides(store):
    solved = dict.fromkeys((EASY, HARD), first(SIZE))
    scheduler = await started(store, transport := FakeTransport(), early_stop=True, solved=solved)
    verdicts = [await scheduler.verdict(scope) for scope in all_scopes(LEVELS)]
    await asyncio.sleep(100)
    assert transport.cases()[EASY] == max(v.sample.get(EASY, 0) for v in verdicts) < SIZE


@on_fake_clock
async def test_a_failed_attempt_waits_its_turn_and_ends_as_an_error_when_it_has_none_left(store):
    unlucky = SUITE.problems(EASY)[0].prompt
    transport = FakeTransport(lambda r: r.prompt == unlucky and ModelError(ErrorKind.SERVER, "500"))
    scheduler = await started(store, transport)
    assert await statuses(scheduler) == ["error", "passed"]
    assert [time for time, r in transport.sent if r.prompt == unlucky] == [0, 11, 22]
    errors = [found.error for found in store.observations() if found.error]
    assert (scheduler.halt, errors) == (None, ["500 (3 attempts)"])


@on_fake_clock
async def test_a_changed_request_goes_again_at_once_and_costs_no_attempt(store):
    transport = FakeTransport(lambda r: r.changes < 5 and RequestChanged(ErrorKind.SERVER, "new"))
    assert await statuses(await started(store, transport)) == ["passed", "passed"]
    assert now() == 6 * 2 * SIZE / 4


@on_fake_clock
async def test_an_outage_halts_the_run_long_before_every_problem_is_tried(store):
    transport = FakeTransport(lambda request: ModelError(ErrorKind.SERVER, "down"))
    scheduler = await started(store, transport)
    assert await statuses(scheduler) == ["error", "error"]
    assert scheduler.halt.reason is Reason.OUTAGE
    assert len({request.key for _, request in transport.sent}) < SIZE


@on_fake_clock
async def test_a_halt_keeps_the_replies_that_come_within_its_grace_and_no_longer_waits(store):
    number = {SUITE.problems(EASY)[n].prompt: n for n in range(4)}
    transport = FakeTransport(
        script=lambda r: number[r.prompt] == 0 and ModelError(ErrorKind.AUTH, "bad key"),
        seconds=lambda r: (1, 3, 5, 600)[number[r.prompt]],
    )
    scheduler = await started(store, transport)
    verdict = await scheduler.verdict(Scope(*EASY))
    assert (verdict.replied, now(), len(transport.sent)) == (2, 6, 4)
    assert scheduler.halt == Halt(Reason.AUTH, "bad key")


@pytest.mark.parametrize(("caps", "sent"), [({"max_requests": 9}, 9), ({"max_cost": 0.305}, 21)])
@on_fake_clock
async def test_a_cap_is_used_up_and_never_passed(store, caps, sent):
    """A request may cost 10 cents, and does cost one."""
    scheduler = await started(store, transport := FakeTransport(), caps=caps)
    assert await statuses(scheduler) == ["error", "error"]
    assert (scheduler.halt.reason, len(transport.sent)) == (Reason.CAP, sent)


@on_fake_clock
async def test_a_resume_asks_only_what_has_no_reply_and_a_replay_nothing(store):
    def script(request):
        return request.prompt == SUITE.problems(HARD)[7].prompt and ModelError(
            ErrorKind.SERVER, "500"
        )

    await statuses(await started(store, FakeTransport(script)))
    replay = await started(store, ReplayTransport())
    assert (await replay.verdict(Scope(*HARD))).rates.errors == 1
    (answer,) = await replay.ask([Prompt("new")], 0)
    assert (answer.halt, store.usage().requests) == (NOTHING_ASKED, 2 * SIZE + 2)

    resumed = await started(store, transport := FakeTransport())
    assert await statuses(resumed) == ["passed", "passed"]
    assert transport.cases() == {HARD: 1}


@on_fake_clock
async def test_what_an_earlier_process_left_in_flight_is_not_bought_again(store):
    prompts = [SUITE.problems(EASY)[number].prompt for number in range(SIZE)]
    transport = FakeTransport(recovered=[Request(reply_key(p, 0), p, 0) for p in prompts])
    scheduler = await started(store, transport)
    assert await statuses(scheduler) == ["passed", "passed"]
    assert (transport.cases(), store.usage().requests) == ({None: SIZE, HARD: SIZE}, SIZE)


@on_fake_clock
async def test_a_prompt_that_two_tests_want_is_bought_once(store):
    scheduler = await started(store, transport := FakeTransport(), looks_ahead=False)
    prompt = SUITE.problems(EASY)[0].prompt
    await asyncio.gather(scheduler.ask([prompt, prompt], 0), scheduler.verdict(Scope(*EASY)))
    assert len(transport.sent) == SIZE
    await scheduler.ask([prompt], 1)
    assert len(transport.sent) == SIZE + 1


@on_fake_clock
async def test_stopping_at_the_first_failure_asks_nothing_of_the_next_test(store):
    transport = FakeTransport(lambda request: Reply("The answer is 1."))
    scheduler = await started(store, transport, looks_ahead=False, most_failures=1)
    assert await statuses(scheduler) == ["failed", "error"]
    assert (scheduler.halt, transport.cases()) == (STOPPED, {EASY: SIZE})


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (KeyError("a bug"), "symgate failed: KeyError"),
        (sqlite3.OperationalError("disk is full"), "could not be stored"),
        (Halted(Halt(Reason.CRASH, "the transport gave up")), "gave up"),
    ],
)
@on_fake_clock
async def test_whatever_is_raised_halts_the_run_and_lets_all_that_wait_go(store, error, words):
    def script(request):
        raise error

    scheduler = await started(store, FakeTransport(script))
    (answer,), found = await asyncio.gather(scheduler.ask([Prompt("1")], 0), statuses(scheduler))
    assert (found, answer.halt.reason) == (["error", "error"], Reason.CRASH)
    assert words in answer.message


@on_fake_clock
async def test_a_fault_while_a_verdict_is_worked_out_halts_the_run(store):
    scheduler = await started(store, FakeTransport())
    scheduler.agenda.advance = lambda case: 1 / 0
    assert await statuses(scheduler) == ["error", "error"]
    assert "ZeroDivisionError" in scheduler.halt.message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@on_fake_clock
async def test_no_request_leaves_after_a_signal_that_nobody_has_handled_yet(store, number):
    def script(request):
        if now() == 2:
            signal.raise_signal(number)

    scheduler = await started(store, transport := FakeTransport(script))
    before = signal.signal(number, lambda *_: None)
    try:
        with watching_signals() as scheduler.is_interrupted:
            assert await statuses(scheduler) == ["error", "error"]
    finally:
        signal.signal(number, before)
    assert (len(transport.sent), scheduler.halt) == (8, INTERRUPTED)


def live(ask, most, **options):
    pacer = Pacer(most, gentle=True, per_minute=options.pop("per_minute", None))
    return LiveTransport(SimpleNamespace(ask=ask), spec_for("gpt-4o", **options), pacer)


@on_fake_clock
async def test_slow_replies_do_not_slow_the_live_transports_start(store):
    starts = []

    async def ask(prompt):
        starts.append(now())
        await asyncio.sleep(60)
        return right(prompt)

    await statuses(await started(store, live(ask, 64)))
    assert Counter(starts) == {0: 16, 1.5: 16, 1.75: 32, 60: 16}


@on_fake_clock
async def test_the_live_transport_spaces_requests_and_times_out_one_that_hangs(store):
    starts = []

    async def ask(prompt):
        starts.append(now())
        await asyncio.sleep(inf if len(starts) == 1 else 0)
        return right(prompt)

    scheduler = await started(store, live(ask, 16, per_minute=30, timeout=7))
    assert await statuses(scheduler) == ["passed", "passed"]
    assert starts == pytest.approx(range(0, 2 * (2 * SIZE + 1), 2))


@on_fake_clock
async def test_a_limit_on_concurrency_is_found_and_left_behind_when_it_lifts(store):
    dice, seen = random.Random(0), Counter()

    async def ask(prompt):
        if seen["replies"] < 140 and seen["at once"] >= 8:
            seen["refusals"] += 1
            await asyncio.sleep(0.01)
            raise ModelError(ErrorKind.RATE_LIMIT, "Too many at once.")
        seen["at once"] += 1
        seen["peak"] = max(seen["peak"], seen["at once"])
        await asyncio.sleep(dice.uniform(0.05, 0.15))
        seen.update({"at once": -1, "replies": 1})
        return Reply("1", input_tokens=1, output_tokens=1)

    scheduler = await started(store, live(ask, 64, backoff=0.01))
    await scheduler.ask([Prompt(str(number)) for number in range(320)], 0)
    assert 0 < seen["refusals"] <= 0.2 * 140
    assert 24 <= seen["peak"] <= 64
