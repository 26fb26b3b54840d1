"""A miss needs evidence that the model ran: what the clients make of real servers' replies."""

import json

import pytest

from model_fixtures import ErrorKind, Prompt, Stop
from model_fixtures._providers._faults import Fault
from model_fixtures.errors import LimitRaised, ServerFull
from tests.loopback import CutOff, Raw, Say, Status
from tests.loopback.asking import (
    ANSWER,
    PROMPT,
    ask_once,
    attempt,
    both_ways,
    client_for,
    persist,
    run,
)
from tests.server_bodies import FULL_CACHE, completion, error, events

both_apis = pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
TOO_MUCH = (
    "This model's maximum context length is 2048 tokens. However, you requested 4150 tokens "
    "(54 in the messages, 4096 in the completion)."
)


def wrapped(inner, status=400):
    raw = json.dumps(inner)
    return error("Provider returned error", status, metadata={"raw": raw})


def settled(name, **settings):
    client = client_for(name, **settings)
    return run(client, persist(client))


@pytest.mark.parametrize(
    "body",
    [
        {"message": "No."},
        {"Message": "No."},
        {"error": "No."},
        {"detail": {"error": "No."}},
        {"statusCode": 400, "error": "Bad Request", "message": "No."},
        [error("No.")],
        wrapped(error("No.")),
        wrapped(wrapped([error("No.")])),
        error("Provider returned error", metadata={"raw": "No."}),
        error("Provider returned error", metadata={"raw": {"message": "No."}}),
        error(f"litellm.BadRequestError: BedrockException - {json.dumps({'message': 'No.'})} x"),
    ],
)
def test_the_innermost_sentence_is_found(body):
    assert Fault(400, json.dumps(body)).message == "No."


@pytest.mark.parametrize("sentence", ['Unknown field in {"top_z": 1}.', "Expected { here."])
def test_a_sentence_that_quotes_other_json_stays_whole(sentence):
    assert Fault(400, json.dumps(error(sentence))).message == sentence


@pytest.mark.parametrize(
    ("status", "body", "headers", "kind"),
    [
        (503, error("Loading model", 503), {}, "server"),
        (402, error("Not with your in-flight requests.", 402), {}, "rate_limit"),
        (402, error("Your credit is held.", 402), {"Retry-After": "1"}, "rate_limit"),
        (402, error("Add credits.", 402), {}, "quota"),
        (403, error("This key lacks the scope api.moderations.", 403), {}, "auth"),
        (400, wrapped(error("Slow down.", 429)), {}, "rate_limit"),
        (502, wrapped(error("No top_z.", 400), 502), {}, "rejected"),
        (502, wrapped(error("Our provider's key is bad.", 401), 502), {}, "server"),
    ],
)
def test_an_error_is_judged_by_what_failed_first(server, status, body, headers, kind):
    server.hook = lambda ask: Raw(body, status, headers=headers)
    assert ask_once("gpt-4o").kind == kind


@both_ways
def test_an_error_in_a_choice_keeps_its_code_and_message(server, stream):
    choice = {"finish_reason": "error", "error": {"code": 429, "message": "Slow down"}}
    body = {"choices": [choice | {"message": {"content": ""}}]}
    server.hook = lambda ask: events(body) if stream else Raw(body)
    found = ask_once("gpt-4o", stream=stream)
    assert found.kind is ErrorKind.RATE_LIMIT
    assert "429: Slow down" in found.message


@both_apis
@pytest.mark.parametrize(
    ("status", "body", "stop"),
    [
        (403, error("Input was flagged by moderation.", 403), Stop.REFUSED),
        (403, error("No.", metadata={"error_type": "content_policy_violation"}), Stop.REFUSED),
        (400, wrapped(error("Filtered", "content_filter")), Stop.REFUSED),
        (400, {"message": "Input is too long for requested model."}, Stop.CONTEXT_WINDOW),
        (400, wrapped({"message": "Too many input tokens."}), Stop.CONTEXT_WINDOW),
        (400, error("request (831 tokens) exceeds the available context size"), "context_window"),
        (
            400,
            error(
                "This model's maximum context length is 4096 tokens. However, your prompt contains "
                "at least 4097 input tokens, which exceeds this limit even without output tokens."
            ),
            Stop.CONTEXT_WINDOW,
        ),
        (500, error(TOO_MUCH.replace("54 in", "5400 in"), 500), Stop.CONTEXT_WINDOW),
    ],
)
def test_a_refusal_of_the_prompt_itself_is_that_problems_reply(server, name, status, body, stop):
    server.hook = lambda ask: Raw(body, status)
    assert ask_once(name).stop == stop


@both_apis
@pytest.mark.parametrize(
    ("body", "most"),
    [
        (wrapped(error(TOO_MUCH)), 1994),
        ({"message": "The maximum tokens you requested exceeds the model limit of 2048."}, 2048),
        ({"message": "Try again with a maximum tokens value that is lower than 2048."}, 2047),
        (error("max_tokens=4096 cannot be greater than max_model_len=2048."), 1943),
        (error("Range of max_tokens should be [1, 2000]"), 2000),
        (error("max_tokens must be between 1 and 2,000"), 2000),
        (error("maxOutputTokens is 4096, but may be from 1 (inclusive) to 2049"), 2048),
        (error("`max_tokens` must be less than or equal to `999`, see `context_window`"), 999),
    ],
)
def test_our_own_limit_is_clipped_in_any_wording(server, name, body, most):
    server.hook = lambda ask: Raw(body, 400) if ask.limit > most else None
    assert settled(name).text == ANSWER
    assert server.log[-1].limit == most


def test_an_overflow_whose_own_numbers_fit_is_not_the_prompts(server):
    server.hook = lambda ask: Status(400, TOO_MUCH)
    assert settled("gpt-4o", max_tokens=100).kind is ErrorKind.SERVER


def test_a_refusal_of_the_responses_limit_swaps_no_field(server):
    server.hook = lambda ask: Status(400, "Unsupported parameter: 'max_output_tokens'.")
    assert ask_once("gpt-4o").kind is ErrorKind.REJECTED


@both_apis
@pytest.mark.parametrize(
    "message",
    [
        "Requests with max_tokens > 2048 must have stream=true",
        "Streaming is required for operations that may take longer than 10 minutes.",
        "This model only support stream mode",
        "'stream' must be set to true",
    ],
)
def test_a_server_that_wants_a_stream_gets_one_unless_the_user_said_no(server, name, message):
    server.hook = lambda ask: None if ask.body.get("stream") else Status(400, message)
    client = client_for(name)
    assert run(client, persist(client)).text == ANSWER
    assert (client.facts.sent["stream"], server.log[-1].limit) == (True, 4096)
    assert ask_once(name, stream="false").kind is ErrorKind.REJECTED


@both_apis
@pytest.mark.parametrize(
    "answer",
    [
        Raw(FULL_CACHE, 500),
        Raw(wrapped(FULL_CACHE, 502), 502),
        Raw(error("failed to find free space in the KV cache for 170 tokens", 500), 500),
        events(FULL_CACHE | {"type": "error"}),
        events(FULL_CACHE["error"], name="error"),
    ],
    ids=["plain", "wrapped", "other-words", "streamed", "bare-event"],
)
def test_a_full_shared_cache_is_left_to_the_engine_to_judge(server, name, answer):
    server.hook = lambda ask: answer
    found = ask_once(name)
    assert isinstance(found, ServerFull)
    assert found.reply_if_alone.stop is Stop.CONTEXT_WINDOW


@both_apis
@both_ways
@pytest.mark.parametrize("tokens", [0, None, 9])
@pytest.mark.parametrize("text", ["", "Error: upstream connect error (code 503)", "408"])
def test_a_reply_with_no_counts_is_left_to_the_engine_to_judge(server, name, stream, text, tokens):
    server.hook = lambda ask: completion(ask, text, tokens, tokens)
    found = ask_once(name, stream=stream)
    assert (found.text, found.stop, found.input_tokens) == (text, Stop.DONE, tokens or None)


@both_apis
@both_ways
@pytest.mark.parametrize(
    ("text", "tokens", "stop"),
    [
        ("So far 400, and next", 50, Stop.TOKEN_LIMIT),
        ("So far 400, and next", 49, Stop.DONE),
        ("The answer is **408**.\n", 50, Stop.DONE),
        ("408", 700, Stop.DONE),
    ],
)
def test_a_stop_at_the_limit_in_mid_sentence_is_a_cut_off(server, name, stream, text, tokens, stop):
    server.hook = lambda ask: completion(ask, text, 9, tokens)
    assert ask_once(name, stream=stream, max_tokens=50).stop is stop


def thinks_long(text="", **more):
    def hook(ask):
        return completion(ask, text, 9, ask.limit, cut=True, **more) if ask.limit < 9000 else None

    return hook


@both_ways
@pytest.mark.parametrize(
    ("name", "hook"),
    [
        ("openai:ours", thinks_long()),
        ("claude-haiku-4-5", thinks_long()),
        ("openai:ours", thinks_long("<think>\nFirst, 12 * 30")),
        ("openai:ours", thinks_long("So", completion_tokens_details={"reasoning_tokens": 4000})),
        ("openai:ours", thinks_long("So", total_tokens=5000)),
    ],
    ids=["unseen", "anthropic", "tag", "counted", "in-the-total"],
)
def test_a_reasoner_under_an_unknown_name_gets_room_to_think(server, stream, name, hook):
    server.hook, url = hook, server.url() if name.startswith("openai") else None
    client = client_for(name, url=url, stream=stream)

    async def work():
        return await attempt(client), await client.ask(PROMPT)

    change, reply = run(client, work())
    assert (type(change), change.limit, reply.text) == (LimitRaised, 32_000, ANSWER)
    assert client.facts.sent["max_tokens"] == server.log[-1].limit == 32_000


def test_a_reasoner_is_known_by_its_refusal_too(server):
    refusal = Status(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    server.hook = lambda ask: refusal if "max_tokens" in ask.body else None
    assert settled("a-deployment", url=server.url()).text == ANSWER
    assert server.log[-1].body["max_completion_tokens"] == 32_000


@pytest.mark.parametrize(
    ("hook", "settings", "most", "limits"),
    [
        (thinks_long(), {"max_tokens": 500}, None, [500]),
        (lambda ask: CutOff(), {}, None, [4096]),
        (thinks_long(), {}, 8000, [4096, 32_000, 8000]),
        (thinks_long(), {}, 1000, [4096, 1000]),
    ],
    ids=["the-users", "no-thinking", "the-servers", "already-lowered"],
)
def test_a_limit_rises_no_further_than_it_may(server, hook, settings, most, limits):
    server.hook, server.most_tokens = hook, most
    assert settled("ours", url=server.url(), **settings).stop is Stop.TOKEN_LIMIT
    assert [ask.limit for ask in server.log] == limits


def test_short_thinking_raises_no_limit(server):
    server.hook = lambda ask: Say(reasoning="Easy.")
    client = client_for("ours", url=server.url())
    assert run(client, client.ask(PROMPT)).text == ANSWER
    assert client.facts.sent["max_tokens"] == 4096


@both_ways
@pytest.mark.parametrize(
    ("name", "tokens", "usage"),
    [
        ("gpt-4o", 100, {"prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}}),
        ("gpt-4o", 10, {"cache_read_input_tokens": 30, "cache_creation_input_tokens": 60}),
        (
            "claude-haiku-4-5",
            10,
            {"cache_read_input_tokens": 30, "cache_creation_input_tokens": 60},
        ),
    ],
)
def test_cache_tokens_are_read_as_parts_of_the_input(server, stream, name, tokens, usage):
    server.hook = lambda ask: completion(ask, "1", tokens, 1, **usage)
    reply = ask_once(name, stream=stream)
    assert (reply.input_tokens, reply.cache_read_tokens, reply.cache_write_tokens) == (100, 30, 60)


@both_apis
@both_ways
def test_a_prompt_cut_in_silence_is_over_the_window(server, name, stream):
    server.hook = lambda ask: completion(ask, "The sum is 5.", 256, 5)
    client = client_for(name, stream=stream)
    reply = run(client, client.ask(Prompt("Sequence: " + "41, 17, " * 75)))
    assert (reply.stop, reply.input_tokens) == (Stop.PROMPT_CUT, 256)
    assert "cut the prompt to 256 tokens" in reply.detail
    assert "OLLAMA_CONTEXT_LENGTH" in reply.detail
