"""Whole runs against servers that crowd, cut, miscount or hide a reasoner."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from genai_prices import Usage, calc_price

from model_fixtures import ErrorKind, ModelError, Prompt, Reply, Stop
from model_fixtures.errors import LimitRaised, ServerFull
from model_fixtures.prices import price_of
from symgate.engine._budget import most_output_tokens
from tests import faults
from tests import loopback as act
from tests.clock import now
from tests.faults import everywhere, level_of, printed_resume, two_cases
from tests.loopback.asking import both_ways, client_for, run, spec_for
from tests.server_bodies import FULL_CACHE, completion, events
from tests.test_scheduler import EASY, SIZE, live, on_fake_clock, right, started, statuses
from tests.test_scheduler import store as store

pytestmark = pytest.mark.slow

PRICED = "--model-option input_price=100 --model-option output_price=100"


def unknown_model(server, flags):
    return f"--model ours --model-url {server.url()} --model-option backoff=0 {flags}".split()


class SharedCache:
    """Like llama.cpp: when what it holds is too much, it fails all of it."""

    def __init__(self, room, size=lambda prompt: 1):
        self.room, self.size, self.held, self.requests = room, size, {}, 0

    async def ask(self, prompt):
        self.requests += 1
        self.held[prompt] = False
        if sum(map(self.size, self.held)) > self.room:
            self.held = dict.fromkeys(self.held, True)
        await asyncio.sleep(1 + self.requests % 3 / 10)
        if self.held.pop(prompt):
            raise ServerFull("Full.", Reply("", Stop.CONTEXT_WINDOW))
        return right(prompt)


@pytest.mark.parametrize("room", [1, 2, 3, 7])
@pytest.mark.parametrize("concurrency", [4, 16, 64])
@on_fake_clock
async def test_a_full_cache_is_load_and_uses_up_no_attempt(store, room, concurrency):
    cache = SharedCache(room)
    scheduler = await started(store, live(cache.ask, concurrency, attempts=1))
    assert await statuses(scheduler) == ["passed", "passed"]
    assert scheduler.gradebook.observations.count("correct", {EASY: SIZE}) == SIZE
    assert cache.requests <= 1.8 * 2 * SIZE


@on_fake_clock
async def test_only_a_prompt_that_fills_the_cache_alone_is_over_the_window(store):
    huge = Prompt("1 + " * 500)
    cache = SharedCache(100, lambda prompt: 101 if prompt == huge else 1)
    scheduler = await started(store, live(cache.ask, 16))
    (reply,), found = await asyncio.gather(scheduler.ask([huge], 0), statuses(scheduler))
    assert (reply.stop, found) == (Stop.CONTEXT_WINDOW, ["passed", "passed"])
    assert {row.outcome for row in store.rows(EASY, range(SIZE))} == {"correct"}


@faults.everywhere("openai", among=faults.BATCHING)
def test_in_batches_a_full_cache_is_load_too(project, server, setup):
    def hook(ask):
        is_full = len(server.batches[ask.batch].rows) > 2 or ask.user == server.log[0].user
        return act.Status(500, FULL_CACHE["error"]["message"]) if is_full else None

    server.hook = hook
    ran = project.pytest(*setup.flags("-m multiplication --levels 8 --samples 5 --batch"))
    case = ran.case("multiplication", 8)
    assert (case["correct"], case["truncated"], case["errors"]) == (4, 1, 0)


@everywhere("openai")
def test_a_200_from_no_model_is_asked_again_and_then_an_error(project, server, setup):
    def hook(ask):
        fails = ask.attempt == 1 or ask.user == server.log[0].user
        return completion(ask, "", 0, 0) if fails else None

    server.hook = hook
    ran = project.pytest(*setup.flags(two_cases(5)))
    assert (ran.code, list(ran.statuses.values())) == (75, ["error", "passed"])
    assert (ran.case("multiplication", 8)["correct"], "no model ran" in ran.output) == (4, True)


@pytest.mark.parametrize("batch", ["", "--batch"])
def test_a_cut_prompt_is_truncated_and_not_wrong(project, server, batch):
    def hook(ask):
        tokens = len(ask.user) + 40
        return completion(
            ask, f"{ask.answer + (tokens > 512)}", tokens if tokens <= 512 else 258, 3
        )

    server.hook = hook
    flags = f"-m sum_of_sequence --levels 20,100,200 --samples 4 {batch}"
    ran = project.pytest(*unknown_model(server, flags))
    cases = ran.summary["cases"]
    assert [(case["correct"], case["truncated"]) for case in cases] == [(4, 0), (4, 0), (0, 4)]
    assert "4 problems did not fit the context window, and counted as truncated." in ran.output
    assert "OLLAMA_CONTEXT_LENGTH" in ran.output
    assert "--max-tokens" not in ran.output


@pytest.fixture
def paths():
    """A server that answers each path with what `answers` holds for it, and otherwise 404."""
    state = SimpleNamespace(answers={}, lookups=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.lookups.append(self.path)
            self.do_POST()

        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            raw = state.answers.get(self.path, act.Raw({}, 404))
            self.send_response(raw.status)
            self.send_header("Content-Type", raw.content_type)
            self.end_headers()
            self.wfile.write(
                (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        state.url = f"http://127.0.0.1:{http.server_port}/v1"
        yield state
        http.shutdown()


def loaded_in_ollama(size):
    other = {"name": "ours:7b", "context_length": 128}
    return act.Raw({"models": [other, {"name": "Ours:latest", "context_length": size}]})


def chat(read, written, reason="stop", *, stream=False, **more):
    choice = {"delta" if stream else "message": {"content": "So 7."}, "finish_reason": reason}
    body = {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}
    return events(body | more) if stream else act.Raw(body | more)


def the_reply(paths, **options):
    """Asks three times at once, and with too few pieces for a count to show a cut by itself."""
    client = client_for("ours", url=paths.url, max_tokens=500, **options)

    async def thrice():
        return await asyncio.gather(*(client.ask(Prompt("41, " * 100)) for _ in range(3)))

    (reply,) = set(run(client, thrice()))
    return reply


@both_ways
@pytest.mark.parametrize(
    ("size", "read", "written", "said"),
    [
        (256, 256, 1, "cut the prompt to 256"),
        (300, 300, 9, "cut the prompt to 300"),
        (300, 228, 74, "outgrew the server's context window of 300"),
        (300, 228, 73, ""),
        (4096, 256, 9, ""),
        (256, 440, 9, ""),
    ],
)
def test_ollama_is_asked_once_for_its_window(paths, stream, size, read, written, said):
    answer = chat(read, written, stream=stream, system_fingerprint="fp_ollama")
    paths.answers = {"/v1/chat/completions": answer, "/api/ps": loaded_in_ollama(size)}
    reply = the_reply(paths, stream=stream)
    assert (reply.stop, paths.lookups) == (Stop.PROMPT_CUT if said else Stop.DONE, ["/api/ps"])
    assert said in reply.detail


@pytest.mark.parametrize(
    ("read", "answer", "stop", "lookups"),
    [
        (256, loaded_in_ollama(256), Stop.PROMPT_CUT, 1),
        (256, act.Raw({}, 401), Stop.DONE, 1),
        (256, act.Raw("<html>", content_type="text/html"), Stop.DONE, 1),
        (256, act.Raw({"models": [{"name": "ours", "context_length": "256"}]}), Stop.DONE, 1),
        (300, loaded_in_ollama(300), Stop.DONE, 0),
    ],
)
def test_a_nameless_server_is_asked_only_at_a_usual_size(paths, read, answer, stop, lookups):
    paths.answers = {"/v1/chat/completions": chat(read, 9), "/api/ps": answer}
    assert (the_reply(paths).stop, len(paths.lookups)) == (stop, lookups)


@pytest.mark.parametrize("size", [512, 1024])
@pytest.mark.parametrize(("api", "if_room"), [("chat", Stop.TOKEN_LIMIT), ("responses", Stop.DONE)])
def test_a_reply_that_llama_cpp_ends_at_its_window_is_put_down_to_it(paths, api, if_room, size):
    output = [{"type": "message", "content": [{"text": "1. Add the"}]}]
    usage = {"input_tokens": 492, "output_tokens": 20}
    paths.answers = {
        "/v1/chat/completions": chat(492, 20, "length"),
        "/v1/responses": act.Raw({"status": "completed", "output": output, "usage": usage}),
        "/props": act.Raw({"default_generation_settings": {"n_ctx": size}}),
    }
    reply = the_reply(paths, api=api)
    expected = (Stop.CONTEXT_WINDOW, True) if size == 512 else (if_room, False)
    assert (reply.stop, "--ctx-size" in reply.detail) == expected


def test_a_note_names_the_limit_that_was_sent(project, server):
    server.hook = lambda ask: act.CutOff()
    server.most_tokens = 900
    assert (
        "cut off at 900 tokens"
        in project.pytest("--model=gpt-6-luna", *two_cases(3).split()).output
    )


def test_zero_usage_does_not_slip_under_a_cost_cap(project, server):
    server.hook = lambda ask: completion(ask, f"{'so ' * 3000}{ask.answer}", 0, 0)
    ran = project.pytest(*unknown_model(server, f"{two_cases(20)} {PRICED} --max-cost 2"))
    assert (ran.code, ran.summary["reason"], len(server.log)) == (75, "cap", 4)
    assert ran.summary["usage"]["unconfirmed_usd"] > 4 * 3000 * 100 / 1e6


@pytest.mark.parametrize("counts", [(0, 0), (20, 0)], ids=str)
def test_nor_does_an_own_clients(project, counts):
    (project.path / "ours.py").write_text(
        "from model_fixtures import Reply\n"
        "class Client:\n"
        "    def ask(self, prompt):\n"
        f"        return Reply('1', input_tokens={counts[0]}, output_tokens={counts[1]})\n"
    )
    flags = f"--model-option client=ours.py:Client {two_cases(20)} {PRICED} --max-cost 2"
    summary = project.pytest("--model=ours", *flags.split()).summary
    assert (summary["reason"], summary["usage"]["requests"]) == ("cap", 4)


@pytest.mark.parametrize("batch", ["", "--batch"])
def test_an_unknown_reasoner_is_green_and_its_higher_limit_is_reserved(project, server, batch):
    def hook(ask):
        if level_of(ask) == 12 and ask.limit < 30_000:
            return completion(ask, "", 9, ask.limit, cut=True)
        return completion(ask, f"{ask.answer}", 9, 30_000 if level_of(ask) == 12 else 50)

    server.hook, cap = hook, 6 if batch else 12
    ran = project.pytest(
        *unknown_model(server, f"{two_cases(8)} {PRICED} --max-cost {cap} {batch}")
    )
    billed = sum(tokens_of(ask) for ask in server.log) * (50 if batch else 100) / 1e6
    assert (ran.summary["reason"], ran.summary["sent"]["max_tokens"]) == ("cap", 32_000)
    assert cap / 2 < billed <= cap
    assert project.pytest(*printed_resume(ran), "--max-cost=99").code == 0


def tokens_of(ask):
    usage = ask.action.body["usage"]
    return usage["prompt_tokens"] + usage["completion_tokens"]


@on_fake_clock
async def test_a_request_that_reserved_a_lower_limit_reserves_again(store):
    starts = []

    async def ask(prompt):
        starts.append(now())
        if len(starts) == 1:
            raise LimitRaised(ErrorKind.SERVER, "It reasons.", 5000)
        await asyncio.sleep(1)
        raise ModelError(ErrorKind.AUTH, "Enough.")

    # Until a bill comes, 5 dollars may be in flight: all 16 at 10 tokens, and none beside 5,000.
    await statuses(await started(store, live(ask, 16), caps={"max_cost": 100}))
    assert len(starts) == store.usage().requests == 2


def test_the_limit_of_the_responses_api_is_reserved():
    assert most_output_tokens(100, {"max_output_tokens": 300}) == 300


@pytest.mark.parametrize("tokens", [5000, 300_000])
@pytest.mark.parametrize(
    ("name", "provider"), [("gpt-6-luna", "openai"), ("claude-haiku-5-5", "anthropic")]
)
def test_cache_tokens_cost_what_the_library_says(name, provider, tokens):
    usage = Usage(
        input_tokens=tokens, output_tokens=70, cache_read_tokens=900, cache_write_tokens=4000
    )
    listed = float(calc_price(usage, name, provider_id=provider).total_price)
    assert price_of(spec_for(name)).cost(tokens, 70, 900, 4000) == pytest.approx(listed)


def test_the_worst_case_is_a_prompt_that_all_goes_into_the_cache():
    own = {"input_price": "1", "output_price": "0"}
    hour = {"extra_body.cache_control.ttl": "1h"}
    assert price_of(spec_for("gpt-4o", **own)).highest_cost(10**6, 0) == 1.25
    assert price_of(spec_for("claude-haiku-4-5", **hour)).highest_cost(10**6, 0) == 2
    assert (
        price_of(spec_for("claude-haiku-4-5", **hour, **own), batch=True).highest_cost(10**6, 0)
        == 1
    )


def test_cache_writes_are_billed_and_stay_under_a_cap(project, server):
    def hook(ask):
        tokens = len(ask.system + ask.user) + 66
        details = {"cache_write_tokens": tokens}
        return completion(ask, f"{ask.answer}", tokens, 3, prompt_tokens_details=details)

    server.hook = hook
    priced = "--model-option input_price=1000 --model-option output_price=0 --max-cost 2"
    usage = project.pytest(*unknown_model(server, f"{two_cases(20)} {priced}")).summary["usage"]
    assert 1.7 < usage["cost_usd"] == pytest.approx(usage["input_tokens"] * 1.25 / 1000)
    assert usage["cost_usd"] <= 2


@pytest.mark.parametrize("notice", ["上游负载已饱和", "Geduld bitte, noch 30 Sekunden"])
def test_a_notice_in_unknown_words_is_known_by_its_usage(project, server, notice):
    flags = unknown_model(server, f"{two_cases(10)} --concurrency 1")
    server.hook = lambda ask: completion(ask, notice, 0, 0) if level_of(ask) == 12 else None
    assert project.pytest(*flags).case("multiplication", 12)["errors"] == 10
    server.hook = lambda ask: completion(ask, notice, 0, 0)
    ran = project.pytest(*flags)
    assert (ran.code, project.symgate("baseline", "accept").code) == (75, 4)


def test_a_right_answer_stands_whatever_the_counts_suggest(project, server):
    def hook(ask):
        tokens = {20: 120, 200: 256, 500: 0}[ask.user.count(",") + 1]
        return completion(ask, f"Es sind {ask.answer} insgesamt", tokens, 3)

    server.hook = hook
    flags = "-m sum_of_sequence --levels 20,200,500 --samples 5 --threshold 1"
    ran = project.pytest(*unknown_model(server, flags))
    assert (ran.code, ran.summary["warnings"], len(server.log)) == (0, [], 15)


@pytest.mark.parametrize("batch", ["", "--batch"])
def test_a_cut_that_no_one_reply_shows_is_warned_of(project, server, batch):
    server.hook = lambda ask: completion(ask, f"{ask.answer + 1}", 2050, 3)
    flags = f"-m sum_of_sequence --levels 1000 --samples 4 {batch}"
    (warning,) = project.pytest(*unknown_model(server, flags)).summary["warnings"]
    assert "sum_of_sequence[1000] was counted as 2,050 tokens" in warning
    assert "OLLAMA_CONTEXT_LENGTH" in warning


@on_fake_clock
async def test_a_cache_that_another_client_fills_blames_no_prompt(store):
    async def ask(prompt):
        await asyncio.sleep(1)
        if 5 < now() < 60:
            raise ServerFull("Full.", Reply("", Stop.CONTEXT_WINDOW))
        return right(prompt)

    assert await statuses(await started(store, live(ask, 1))) == ["passed", "passed"]
    assert {row.outcome for row in store.rows(EASY, range(SIZE))} == {"correct"}


@pytest.mark.parametrize("status", [400, 500, 502])
def test_a_full_cache_is_load_under_any_status(project, server, status):
    full = act.Status(status, "Gateway: Context size has been exceeded.")
    server.hook = lambda ask: full if ask.attempt == 1 else None
    assert project.pytest(*unknown_model(server, f"{two_cases(8)} --threshold 1")).code == 0


def thinks(ask):
    if ask.limit < 6000:
        return completion(ask, "<think>So", 50, ask.limit, cut=True)
    return completion(ask, f"{ask.answer}", 50, 6000)


def test_a_raised_limit_is_said_and_kept_by_a_resume_and_no_bill_is_lost(project, server):
    server.hook = thinks
    capped = project.pytest(*unknown_model(server, f"{two_cases(20)} {PRICED} --max-cost 10"))
    before = len(server.log)
    ran = project.pytest(*printed_resume(capped))
    assert (capped.code, ran.code, {ask.limit for ask in server.log[before:]}) == (75, 0, {32000})
    spent = sum(50 + min(ask.limit, 6000) for ask in server.log) * 100 / 1e6
    usage = ran.summary["usage"]
    assert (usage["cost_usd"], usage["unconfirmed_usd"]) == (pytest.approx(spent), 0)
    assert "add --max-tokens=32000" in ran.output


@pytest.mark.parametrize("status", [400, 402, 413])
def test_a_raised_limit_that_is_refused_goes_back(project, server, status):
    def hook(ask):
        if ask.limit > 4096:
            return act.Status(status, "That is more than you can have.")
        return thinks(ask) if ask.user == server.log[0].user else None

    server.hook = hook
    ran = project.pytest(*unknown_model(server, two_cases(10)))
    assert (ran.code, ran.case("multiplication", 8)["truncated"]) == (0, 1)
