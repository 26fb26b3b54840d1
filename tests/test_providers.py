"""The hosted clients over HTTP: what they send, and what they make of each answer."""

import asyncio
import socket
from email.utils import formatdate

import pytest

from model_fixtures import ErrorKind, ModelError, Reply, Stop
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import problems
from tests import loopback as act
from tests.faults import PATIENCE
from tests.loopback import Raw, Say, Status
from tests.loopback.asking import (
    ANSWER,
    PROMPT,
    ask_once,
    attempt,
    both_ways,
    client_for,
    every_provider,
    run,
    settings_of,
)
from tests.loopback.asking import loopback_server as loopback_server


@pytest.mark.parametrize("task", TASKS.values(), ids=lambda task: task.name)
def test_the_server_solves_each_task_by_itself(task):
    for level in (task.min_level, *task.levels, *task.profile_levels["extended"]):
        for problem in problems(task, level, seed=1, samples=5):
            assert act.solve(problem.question) == problem.answer


@every_provider
@both_ways
def test_a_reply_comes_with_its_usage_and_origin(server, name, stream):
    server.served_model, server.response_id = "served-1", lambda ask: "id-1"
    assert ask_once(name, stream=stream) == Reply(
        ANSWER, input_tokens=10, output_tokens=5, served_model="served-1", response_id="id-1"
    )
    [ask] = server.log
    assert (ask.system, ask.user) == (PROMPT.system, PROMPT.user)
    assert ask.body.get("stream", False) is stream


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        ("gpt-4o", {}, {"max_tokens": 4096, "temperature": 0}),
        ("gpt-4o", {"temperature": "0.5"}, {"max_tokens": 4096, "temperature": 0.5}),
        (
            "gpt-4o",
            {"temperature": "none", "extra_body.seed": "7"},
            {"max_tokens": 4096, "seed": 7},
        ),
        ("gpt-6-luna", {}, {"max_completion_tokens": 32000}),
        (
            "gpt-5.6-luna",
            {"reasoning_effort": "none"},
            {"max_completion_tokens": 4096, "temperature": 0, "reasoning_effort": "none"},
        ),
        ("claude-sonnet-4-6", {}, {"max_tokens": 4096, "temperature": 0}),
        ("claude-opus-4-7", {}, {"max_tokens": 4096}),
        ("claude-haiku-5-5", {}, {"max_tokens": 32000}),
        (
            "claude-haiku-5-5",
            {"reasoning_effort": "low"},
            {"max_tokens": 32000, "output_config": {"effort": "low"}},
        ),
        (
            "claude-haiku-5-5",
            {"reasoning_effort": "none"},
            {"max_tokens": 4096, "thinking": {"type": "disabled"}},
        ),
        (
            "claude-haiku-4-5",
            {"thinking": "2048"},
            {"max_tokens": 32000, "thinking": {"type": "enabled", "budget_tokens": 2048}},
        ),
        ("gpt-5-chat-latest", {}, {"max_completion_tokens": 16384, "temperature": 0}),
        ("gemini-3.5-flash", {}, {"max_tokens": 32000, "temperature": 0}),
        ("gemini-3.5-flash-lite", {}, {"max_tokens": 32000}),
        ("gemini-3.8-flash", {}, {"max_tokens": 32000}),
    ],
)
def test_the_first_request_is_accepted_and_recorded(server, name, options, sent):
    client = client_for(name, **options)
    assert run(client, client.ask(PROMPT)).text == ANSWER
    assert [settings_of(ask) for ask in server.log] == [sent]
    assert {k: v for k, v in client.facts.sent.items() if k != "anthropic-version"} == sent


@every_provider
@both_ways
@pytest.mark.parametrize(
    ("action", "stop", "text"),
    [
        (act.NullContent(), Stop.DONE, ""),
        (act.Refusal(), Stop.REFUSED, ""),
        (act.CutOff(), Stop.TOKEN_LIMIT, "So far this gives 408, and next we"),
        (act.Overflow(), Stop.CONTEXT_WINDOW, ""),
        (Say("<b>\x1b[31m\x00\ud800\u2028\n"), Stop.DONE, "<b>\x1b[31m\x00\ud800\u2028\n"),
    ],
    ids=["null", "refusal", "cut-off", "overflow", "odd-text"],
)
def test_what_the_model_did_is_a_reply(server, name, stream, action, stop, text):
    server.hook = lambda ask: action
    reply = ask_once(name, stream=stream)
    assert (reply.stop, reply.text) == (stop, text)
    assert bool(reply.detail) == (stop in (Stop.REFUSED, Stop.CONTEXT_WINDOW))


@every_provider
@both_ways
def test_what_the_server_did_is_an_error_after_one_request(server, name, stream):
    faults = [
        (Status(429), ErrorKind.RATE_LIMIT),
        (Status(500), ErrorKind.SERVER),
        (Status(529), ErrorKind.SERVER),
        (Status(408), ErrorKind.TIMEOUT),
        (Status(400), ErrorKind.REJECTED),
        (Status(401), ErrorKind.AUTH),
        (Status(403), ErrorKind.AUTH),
        (Status(402), ErrorKind.QUOTA),
        (act.Quota(), ErrorKind.QUOTA),
        (act.Drop(), ErrorKind.DROPPED),
        (act.Html(), ErrorKind.GARBLED),
        (act.NoChoices(), ErrorKind.GARBLED),
        (act.UnknownStop(), ErrorKind.GARBLED),
        (Raw("<h1>Bad gateway</h1>", 502, "text/html"), ErrorKind.SERVER),
        (Raw({"error": {"message": "Upstream failed", "code": 502}}), ErrorKind.GARBLED),
        (Raw({"error": {"message": "Slow down", "code": 429}}), ErrorKind.RATE_LIMIT),
        (Raw("", content_type="text/event-stream"), ErrorKind.GARBLED),
        (Raw("not gzip", headers={"Content-Encoding": "gzip"}), ErrorKind.DROPPED),
        *(
            (Raw(body), ErrorKind.GARBLED)
            for body in ("", "null", "[]", "7", "{", b"\xff", "[" * 10**5, {"choices": [None]})
        ),
        (Raw({"choices": [{"finish_reason": "stop"}], "stop_reason": []}), ErrorKind.GARBLED),
    ]
    server.hook = lambda ask: faults[ask.number - 1][0]
    client = client_for(name, stream=stream)

    async def ask_all():
        return [(await attempt(client)).kind for _ in faults]

    assert run(client, ask_all()) == [kind for _, kind in faults]
    assert len(server.log) == len(faults)


def anthropic_error(message, **more):
    return {"type": "error", "error": {"type": "rate_limit_error", "message": message, **more}}


def gemini_error(*details):
    message = "You exceeded your current quota, please check your plan and billing details."
    return [{"error": {"code": 429, "message": message, "details": details}}]


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (
            429,
            anthropic_error("No.", details={"error_code": "enforced_spend_limit_reached"}),
            "quota",
        ),
        (400, anthropic_error("You have reached your specified API usage limits."), "quota"),
        (429, gemini_error({"violations": [{"quotaId": "RequestsPerMinute"}]}), "rate_limit"),
        (429, {"error": {"message": "Request too large for gpt-4o on tokens per min"}}, "rejected"),
        (403, {"error": {"message": "No access", "code": "model_not_found"}}, "retired"),
        (400, {"error": {"message": "Invalid model name passed in model=x"}}, "retired"),
        (404, {"error": 'model "llama9" not found, try pulling it first'}, "retired"),
        (400, {"error": {"message": "For this model, `top_k` is deprecated."}}, "rejected"),
        (404, {"detail": "Not Found"}, "unreachable"),
    ],
)
def test_errors_are_told_apart_by_their_bodies(server, status, body, kind):
    server.hook = lambda ask: Raw(body, status)
    assert ask_once("gpt-4o").kind == kind


def test_a_content_filter_on_the_prompt_is_a_refusal(server):
    server.hook = lambda ask: Raw({"error": {"message": "Filtered", "code": "content_filter"}}, 400)
    assert ask_once("gpt-4o") == Reply("", Stop.REFUSED, detail="Filtered")


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"Retry-After": "200"}, {}, 200),
        ({"Retry-After": "0.5"}, {}, 0.5),
        ({"retry-after-ms": "1500"}, {}, 1.5),
        ({"Retry-After": formatdate(1030, usegmt=True), "Date": formatdate(1000)}, {}, 30),
        ({"Retry-After": formatdate(1000, usegmt=True)}, {}, 0),
        ({}, gemini_error({"retryDelay": "34s"}), 34),
        ({"Retry-After": "soon", "retry-after-ms": "inf"}, {}, None),
    ],
)
def test_retry_after_in_every_form(server, headers, body, seconds):
    server.hook = lambda ask: Raw(body, 429, headers=headers)
    assert ask_once("gpt-4o").retry_after == seconds


@pytest.mark.parametrize(
    ("alias", "real", "successor"),
    [
        ("claude-3-haiku", "claude-3-haiku-20240307", "claude-haiku-5-5"),
        ("gpt-3.5", "gpt-3.5-turbo-0125", "gpt-6-luna"),
        ("gpt-4-0125", "gpt-4-0125-preview", "gpt-6.2-sol"),
        ("gemini-pro-1.0", "gemini-1.0-pro", "gemini-3.8-flash"),
    ],
)
def test_a_retired_model_names_its_successor_and_works_where_served(server, alias, real, successor):
    error = ask_once(alias)
    assert error.kind is ErrorKind.RETIRED
    assert f"--model {successor}" in error.message
    server.retired.clear()
    assert ask_once(alias).text == ANSWER
    assert [ask.model for ask in server.log] == [real, real]


@every_provider
def test_a_bad_key_names_its_variable_and_never_itself(server, name):
    secret, server.key = server.key, "another"
    error = ask_once(name)
    assert error.kind is ErrorKind.AUTH
    assert "_API_KEY" in error.message
    assert secret not in error.message


@pytest.mark.parametrize("status", [200, 400, 500])
def test_a_long_error_is_cut_only_after_the_key_is_hidden(server, status):
    for padding in (370, 380, 390):
        server.hook = lambda ask, n=padding: Raw(f"{'x' * n}{server.key}{'y' * 10**6}", status)
        message = ask_once("gpt-4o").message
        assert server.key[:6] not in message
        assert len(message) < 600


@every_provider
def test_nothing_listening_is_unreachable(server, name):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        error = ask_once(name, url=f"http://me:hunter2@{address}/v1?sig=abcdef123")
    assert error.kind is ErrorKind.UNREACHABLE
    assert f"http://{address}" in error.message
    assert "hunter2" not in error.message
    assert "abcdef123" not in error.message


@every_provider
def test_a_hung_request_can_be_cancelled_and_the_client_goes_on(server, name):
    server.hook = lambda ask: act.Hang() if ask.attempt == 1 else None
    client = client_for(name)

    async def work():
        hung = asyncio.create_task(client.ask(PROMPT))
        while not server.in_flight:
            await asyncio.sleep(0.005)
        hung.cancel()
        with pytest.raises(asyncio.CancelledError):
            await hung
        return await client.ask(PROMPT)

    assert run(client, work()).text == ANSWER


@both_ways
def test_thinking_is_kept_apart_and_billed(server, stream):
    server.hook = lambda ask: Say("408", reasoning="Is it 400? " * 20)
    for reply in (
        ask_once("claude-haiku-5-5", stream=stream),
        ask_once("qwen3", url=server.url(), stream=stream),
    ):
        assert (reply.text, reply.reasoning, reply.output_tokens) == ("408", "Is it 400? " * 20, 56)
    assert ask_once("gemini-3.8-flash", stream=stream).output_tokens == 56


def test_a_sparse_reply_from_a_compatible_server_is_read(server):
    content = [{"type": "thinking", "thinking": "1"}, {"type": "text", "text": "2"}]
    choice = {"message": {"content": content}, "finish_reason": "eos_token"}
    server.hook = lambda ask: Raw({"choices": [choice], "usage": None, "id": 5})
    assert ask_once("any", url=server.url()) == Reply("2", reasoning="1")


@both_ways
def test_the_completions_api_gets_one_text(server, stream):
    assert ask_once("base", url=server.url(), api="completions", stream=stream).text == ANSWER
    assert server.log[0].body["prompt"] == "Compute the product.\n\nExpression: 12 * 34\n"


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
def test_a_retirement_date_costs_one_lookup_after_the_first_reply(server, name):
    server.retires[name] = "2027-01-14"
    server.hook = lambda ask: Status(500) if ask.number == 1 else None
    client = client_for(name)

    async def work():
        await attempt(client)
        await asyncio.sleep(0.02)
        assert not server.lookups
        await asyncio.gather(*(client.ask(PROMPT) for _ in range(5)))

    run(client, work())
    assert (client.facts.retires, server.lookups) == ("2027-01-14", [name])


def test_a_failed_lookup_changes_nothing_and_other_servers_get_none(server):
    assert ask_once("gpt-4o", url=server.url()).text == ANSWER
    assert not server.lookups
    server.hook = lambda ask: server.retired.add("gpt-4o")
    client = client_for("gpt-4o")
    assert run(client, client.ask(PROMPT)).text == ANSWER
    assert (client.facts.retires, server.lookups) == (None, ["gpt-4o"])


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
def test_the_transport_holds_hundreds_of_requests_at_once(server, name):
    server.hook = lambda ask: act.Hold(lambda: server.peak >= 300)
    client = client_for(name)

    async def ask():
        # On a busy machine, connecting may time out.
        while isinstance(reply := await attempt(client), ModelError):
            assert reply.kind in (ErrorKind.UNREACHABLE, ErrorKind.TIMEOUT)
        return reply.text

    async def work():
        async with asyncio.timeout(PATIENCE):
            return await asyncio.gather(*(ask() for _ in range(300)))

    assert run(client, work()) == [ANSWER] * 300
