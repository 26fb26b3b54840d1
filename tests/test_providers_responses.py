"""OpenAI's Responses API, and the switch to it."""

import asyncio
import json
import signal

import pytest

from model_fixtures import ErrorKind, Prompt, Stop
from model_fixtures.errors import RequestChanged, SetupError
from tests import loopback as act
from tests.faults import live
from tests.loopback.asking import (
    ANSWER,
    PROMPT,
    ask_once,
    attempt,
    both_ways,
    client_for,
    persist,
    run,
    spec_for,
)
from tests.test_providers_batches import results, round_trip, rows

pytestmark = pytest.mark.slow

MODEL = "gpt-6-luna"
SMALL = ("-m", "multiplication", "--levels", "2", "--samples", "30", "--model", MODEL)
USAGE = {"input_tokens": 9, "output_tokens": 5}


def ask(**settings):
    return ask_once(MODEL, api="responses", **settings)


def fate(result):
    return getattr(result, "kind", None) or result.stop


def message(text, **more):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **more}


def response(*output, status="completed", **more):
    return {"object": "response", "status": status, "output": output, "usage": USAGE, **more}


def stream_of(*events):
    lines = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return act.Raw(lines, content_type="text/event-stream")


def served(body, stream):
    last = {"type": f"response.{body['status']}", "response": body}
    return stream_of(last) if stream else act.Raw(body)


def refusing_chat(status, words):
    return lambda ask: None if ask.path.endswith("/responses") else act.Status(status, words)


@both_ways
def test_a_request_and_its_reply(server, stream):
    server.hook, server.served_model = lambda _: act.Say(reasoning="Think."), "gpt-6-luna-2026"
    extra = {"reasoning": {"summary": "auto"}}
    client = client_for(
        MODEL, api="responses", stream=stream, reasoning_effort="low", extra_body=extra
    )
    reply = run(client, attempt(client))
    assert (reply.text, reply.stop, reply.reasoning) == (ANSWER, Stop.DONE, "Think.")
    assert (reply.input_tokens, reply.output_tokens) == (server.log[0].input_tokens, 6)
    assert (reply.served_model, reply.response_id[:6]) == ("gpt-6-luna-2026", "reply-")
    settings = {
        "max_output_tokens": 32_000,
        "store": False,
        "reasoning": {"summary": "auto", "effort": "low"},
    }
    assert server.log[0].body == settings | ({"stream": True} if stream else {}) | {
        "model": MODEL,
        "instructions": PROMPT.system,
        "input": [{"role": "user", "content": PROMPT.user}],
    }
    assert client.facts.sent == {"api": "responses", **settings}


def test_without_a_system_role_the_prompts_are_joined(server):
    ask(system_role=False)
    assert (server.log[0].system, server.log[0].user) == ("", PROMPT.joined)


@both_ways
@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (act.CutOff(), Stop.TOKEN_LIMIT),
        (act.Refusal(), Stop.REFUSED),
        (act.NullContent(), Stop.DONE),
        (act.Overflow(), Stop.CONTEXT_WINDOW),
        (act.UnknownStop(), ErrorKind.GARBLED),
        (act.NoChoices(), ErrorKind.GARBLED),
        (act.Html(), ErrorKind.GARBLED),
        (act.Quota(), ErrorKind.QUOTA),
    ],
)
def test_each_way_of_ending(server, stream, action, expected):
    server.hook = lambda _: action
    assert fate(ask(stream=stream)) is expected


@both_ways
@pytest.mark.parametrize(
    ("code", "words", "expected"),
    [
        ("server_error", "It broke.", ErrorKind.GARBLED),
        ("rate_limit_exceeded", "Slow down.", ErrorKind.RATE_LIMIT),
        ("insufficient_quota", "Pay up.", ErrorKind.QUOTA),
        ("invalid_prompt", "Bad prompt.", ErrorKind.REJECTED),
        ("invalid_prompt", "It was flagged as potentially violating our policy.", Stop.REFUSED),
        ("bio_policy", "Not allowed.", Stop.REFUSED),
        ("context_length_exceeded", "Your input exceeds the context window.", Stop.CONTEXT_WINDOW),
    ],
)
def test_a_failed_response_is_read_by_its_code(server, stream, code, words, expected):
    body = response(message("The answer is 1"), status="failed")
    server.hook = lambda _: served(body | {"error": {"code": code, "message": words}}, stream)
    result = ask(stream=stream)
    assert fate(result) is expected
    assert words in (getattr(result, "message", None) or result.detail)


@both_ways
@pytest.mark.parametrize(
    ("status", "reason", "expected"),
    [
        ("incomplete", "content_filter", Stop.REFUSED),
        ("incomplete", None, ErrorKind.GARBLED),
        ("failed", None, ErrorKind.GARBLED),
        ("cancelled", None, ErrorKind.GARBLED),
        ("queued", None, ErrorKind.GARBLED),
    ],
)
def test_an_unfinished_response_is_never_graded(server, stream, status, reason, expected):
    body = response(message(ANSWER), status=status, incomplete_details={"reason": reason})
    server.hook = lambda _: served(body, stream)
    assert fate(ask(stream=stream)) is expected


def test_only_the_final_answer_is_the_text(server):
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]}
    output = (thought, message("Maybe 7", phase="commentary"), message("12"), message("408"))
    server.hook = lambda _: act.Raw(response(*output))
    reply = ask()
    assert (reply.text, reply.reasoning) == ("12\n\n408", "Hm.\n\nMaybe 7")


def test_a_streams_items_stand_in_for_an_output_that_is_left_out(server):
    done = {"type": "response.output_item.done", "item": message(ANSWER)}
    server.hook = lambda _: stream_of(done, {"type": "response.completed", "response": response()})
    assert ask(stream=True).text == ANSWER
    server.hook = lambda _: stream_of(done)
    assert fate(ask(stream=True)) is ErrorKind.GARBLED


@pytest.mark.parametrize("nested", [False, True])
def test_an_error_event_in_a_stream(server, nested):
    error = {"code": "rate_limit_exceeded", "message": "Slow down."}
    server.hook = lambda _: stream_of({"type": "error", **({"error": error} if nested else error)})
    result = ask(stream=True)
    assert (result.kind, "Slow down." in result.message) == (ErrorKind.RATE_LIMIT, True)


def test_refused_defaults_are_changed_here_too(server):
    server.most_tokens = 1000
    server.hook = lambda ask: (
        act.Status(400, "No temperature") if "temperature" in ask.body else None
    )
    client = client_for("gpt-4o", api="responses")
    assert run(client, persist(client)).text == ANSWER
    assert client.facts.sent == {"api": "responses", "max_output_tokens": 1000, "store": False}


def test_extra_body_cannot_lift_the_limit_that_the_caps_count_on():
    with pytest.raises(SetupError, match="use --max-tokens"):
        spec_for(MODEL, extra_body={"max_output_tokens": 99_999})


@both_ways
def test_a_whole_wave_follows_the_switch(server, stream):
    server.responses_only = {MODEL}
    client = client_for(MODEL, stream=stream)

    async def wave():
        prompts = [Prompt(f"Expression: {n} * 2") for n in range(8)]
        return await asyncio.gather(*(persist(client, prompt) for prompt in prompts))

    assert [r.text for r in run(client, wave())] == [f"The answer is {2 * n}." for n in range(8)]
    assert len(server.log) == 16
    assert client.facts.sent == {"api": "responses", "max_output_tokens": 32_000, "store": False}


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "This model is only supported in v1/responses."),
        (400, "The chatCompletion operation does not work with the specified model, gpt-6."),
        (400, 'model "gpt-6.1" is not accessible via the /chat/completions endpoint'),
        (400, "The /chat/completions endpoint is not supported for this model"),
        (400, "The model 'gpt-6.1' does not support the '/v1/chat/completions' API"),
        (404, "This is not a chat model and thus not supported in the v1/chat/completions."),
        (404, "Please use the Responses API for this model."),
        (405, "gpt-6.1 is available through the Responses API only."),
        (422, "gpt-6.1 requires the `/v1/responses` endpoint."),
        (500, "litellm.NotFoundError: This model is only supported in v1/responses"),
    ],
)
def test_other_wordings_switch_too(server, status, words):
    server.hook = refusing_chat(status, words)
    client = client_for(MODEL)
    assert run(client, persist(client)).text == ANSWER


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        (MODEL, 404, "The model `gpt-6-luna` does not exist."),
        (MODEL, 429, "Rate limit reached. Try the Responses API for higher limits."),
        (MODEL, 500, "The upstream gave only empty responses."),
        (MODEL, 400, "'top_k' is not supported in chat completions."),
        ("gpt-3.5-turbo-instruct", 404, "This is not a chat model. Did you mean v1/completions?"),
    ],
)
def test_other_refusals_do_not(server, name, status, words):
    server.hook = refusing_chat(status, words)
    client = client_for(name)
    assert not isinstance(run(client, attempt(client)), RequestChanged)
    assert "api" not in client.facts.sent


def test_the_same_refusal_from_the_responses_api_is_an_error(server):
    server.hook = lambda _: act.Status(400, "Use the Responses API.")
    client = client_for(MODEL)
    assert run(client, persist(client)).kind is ErrorKind.REJECTED
    assert len(server.log) == 2


def test_an_api_that_the_user_set_is_kept_and_the_fix_is_named(server):
    server.responses_only = {MODEL}
    client = client_for(MODEL, api="chat")
    error = run(client, persist(client))
    assert (error.kind, len(server.log)) == (ErrorKind.REJECTED, 1)
    assert "--model-option api=responses" in error.message


def test_the_switch_is_learnt_in_a_batch_and_from_one(server):
    server.responses_only = {MODEL}
    first, second = client_for(MODEL), client_for(MODEL)

    async def submit_twice():
        refused = await round_trip(first, 3)
        assert all(isinstance(error, RequestChanged) for error in refused.values())
        return await first.submit_batch(rows(3), "tag")

    async def pick_up(batch_id):
        second.recall_rows(rows(3))
        return await results(second, batch_id), await round_trip(second, 3)

    for found in run(second, pick_up(run(first, submit_twice()))):
        assert {n: r.text for n, r in found.items()} == {
            n: f"The answer is {2 * n}." for n in range(3)
        }
    endpoints = [batch.given["endpoint"] for batch in server.batches.values()]
    assert endpoints == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert second.facts.sent == first.facts.sent


@pytest.mark.parametrize("flags", [(), ("--batch",), ("--model-option", "stream=true")])
def test_a_run_that_switched_is_gated_against_a_baseline_from_chat(project, server, flags):
    assert project.pytest(*SMALL).code == 0
    assert project.symgate("baseline", "accept").code == 0
    server.responses_only = {MODEL}
    healthy = project.pytest(*SMALL, *flags, "--max-cost", "5")
    assert healthy.code == 0
    assert healthy.summary["sent"]["api"] == "responses"
    assert "->" not in healthy.output
    server.hook = lambda _: act.Wrong()
    worse = project.pytest(*SMALL, *flags)
    assert worse.code == 1
    assert "30 lost" in worse.output


@pytest.mark.parametrize("held", [1, 2], ids=["refused", "switched"])
def test_a_killed_batch_is_resumed_on_either_side_of_the_switch(project, server, held):
    def hold(method, path):
        server.hold_batches = len(server.batches) == held

    server.responses_only, server.batch_hook = {MODEL}, hold
    with live(project, *SMALL, "--batch") as first:
        first.wait_for(lambda: getattr(server.batches.get(f"batch_{held}"), "polls", 0))
        first.send(signal.SIGKILL, group=True)
        first.ended()
    server.batch_hook, server.hold_batches = None, False
    resumed = project.pytest("--resume")
    assert (resumed.code, resumed.summary["sent"]["api"]) == (0, "responses")
    assert [len(batch.rows) for batch in server.batches.values()] == [30, 30]


def test_the_request_cap_counts_the_refused_requests(project, server):
    server.responses_only = {MODEL}
    assert project.pytest(*SMALL, "--max-requests", "25").code == 75
    assert len(server.log) == 25
