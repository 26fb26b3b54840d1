"""symgate's own choices yield to a server; the user's do not; no limit is blamed on the model."""

import asyncio

import pytest

from model_fixtures import ErrorKind, Prompt, Stop
from model_fixtures._providers._window import Window, is_overflow
from tests.loopback import CutOff, Raw, Status
from tests.loopback.asking import ANSWER, PROMPT, ask_once, attempt, client_for, persist, run
from tests.loopback.asking import loopback_server as loopback_server


def refusing(field, message):
    return lambda ask: Status(400, message) if field in ask.body else None


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
def test_a_whole_wave_survives_a_refused_default_temperature(server, name):
    server.hook = refusing("temperature", "`temperature` is not supported.")
    server.delay = 0.05
    client = client_for(name)

    async def work():
        wave = await asyncio.gather(*(attempt(client) for _ in range(8)))
        return wave, await client.ask(PROMPT)

    wave, reply = run(client, work())
    assert {(error.kind, error.retry_after) for error in wave} == {(ErrorKind.SERVER, 0)}
    assert (reply.text, len(server.log)) == (ANSWER, 9)
    assert client.facts.sent == {"max_tokens": 4096}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gpt-6-luna", {"temperature": "0"}),
        ("claude-haiku-5-5", {"temperature": "0"}),
        ("gpt-6-luna", {"max_tokens_field": "max_tokens"}),
        ("gpt-4o", {"max_tokens": 2000}),
        ("gemini-3.8-flash", {"extra_body.seed": "1"}),
    ],
)
def test_what_the_user_set_is_never_changed(server, name, settings):
    server.most_tokens = 1000 if "max_tokens" in settings else None
    assert ask_once(name, **settings).kind is ErrorKind.REJECTED


def test_an_error_that_merely_quotes_the_request_changes_nothing(server):
    message = "unknown field top_z, input: {'temperature': 0.0, 'max_tokens': 4096}"
    server.hook = lambda ask: Status(422, message)
    assert ask_once("any", url=server.url()).kind is ErrorKind.REJECTED


def test_the_limit_field_is_swapped_once(server):
    server.hook = refusing("max_tokens", "Unsupported parameter: 'max_tokens'.")
    client = client_for("deployment", url=server.url())
    assert run(client, persist(client)).text == ANSWER
    assert client.facts.sent == {"max_completion_tokens": 4096, "temperature": 0}

    server.hook = lambda ask: Status(400, "Unsupported parameter: max_tokens.")
    client = client_for("deployment", url=server.url())
    assert run(client, persist(client)).kind is ErrorKind.REJECTED
    assert len(server.log) == 4


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-5-5"])
def test_a_default_limit_is_lowered_to_the_servers(server, name):
    server.most_tokens = 1000
    client = client_for(name)
    assert run(client, persist(client)).text == ANSWER
    assert (client.facts.sent["max_tokens"], len(server.log)) == (1000, 2)


def test_a_model_with_no_system_role_gets_both_parts_joined(server):
    server.hook = lambda ask: Status(400, "System role not supported") if ask.system else None
    client = client_for("gemma-2", url=server.url())
    assert run(client, persist(client)).text == ANSWER
    assert (server.log[-1].user, client.facts.sent["system_role"]) == (PROMPT.joined, False)


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
def test_a_limit_that_does_not_fit_is_clipped_and_the_window_remembered(server, name):
    server.window = 2048
    client = client_for(name, max_tokens=4096)

    async def work():
        first = await persist(client)
        second = await client.ask(Prompt("Expression: 2 * 3"))
        return first, second, await client.ask(Prompt("1" * 9000))

    first, second, too_long = run(client, work())
    assert (first.text, second.text) == (ANSWER, "The answer is 6.")
    assert too_long.stop is Stop.CONTEXT_WINDOW
    assert [ask.limit for ask in server.log[:2]] == [4096, 2048 - first.input_tokens]
    assert client.facts.sent["clipped_to_context_window"] == 2048


def test_a_reply_is_cut_off_only_once_it_had_all_the_room(server):
    server.window, server.hook = 2048, lambda ask: CutOff()
    client = client_for("any", url=server.url(), context_window="2048")
    reply = run(client, persist(client, Prompt("1" * 1600)))
    assert reply.stop is Stop.TOKEN_LIMIT
    assert "clipped to 1647" in reply.detail
    assert [ask.limit for ask in server.log] == [384, 1647]


def test_thinking_that_uses_up_the_limit_is_a_cut_off_even_as_a_400(server):
    message = "Could not finish the message because max_tokens or model output limit was reached."
    server.hook = lambda ask: Status(400, message)
    assert ask_once("gpt-6-luna").stop is Stop.TOKEN_LIMIT


def test_an_overflow_that_gives_no_numbers_is_the_prompts(server):
    error = {"message": "the request exceeds the available context size"}
    server.hook = lambda ask: Raw({"error": error}, 400)
    assert ask_once("any", url=server.url()).stop is Stop.CONTEXT_WINDOW


_LENGTH = "This model's maximum context length is 4096 tokens"


@pytest.mark.parametrize(
    ("message", "room"),
    [
        (f"{_LENGTH}, however you requested 4196 tokens (100 in your prompt; 4096 for it)", 3996),
        (f"'max_tokens' is too large: 4096. {_LENGTH} and your request has 100 input tokens", 3996),
        (f"{_LENGTH}. You requested 4096 output tokens and at least 1 input tokens", 3991),
        ("max_tokens=8000 cannot be greater than max_model_len=max_total_tokens=4096", 3991),
        ("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 100 `inputs` tokens", 3996),
        ("maximum context length of 4096 tokens: 100 tokens from the input messages", 3996),
        ("Please reduce the length of the messages or completion.", 1024),
        (f"{_LENGTH}. However, your request has 5000 input tokens.", None),
        ("Your input exceeds the context window of this model.", None),
    ],
)
def test_servers_wordings_of_an_overflow(message, room):
    window = Window(None)
    assert is_overflow(message)
    assert window.shrink(PROMPT, 4096, message) == (room is not None)
    assert room is None or window.limit_for(PROMPT, 4096) == room
