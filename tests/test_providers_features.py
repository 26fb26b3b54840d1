"""Schemas, tools and token probabilities, through every hosted API and every way of asking."""

import json
import math
from dataclasses import replace

import pytest

from model_fixtures import ErrorKind, ModelError, Prompt, Reply, Stop, ToolCall
from model_fixtures.errors import FeatureRefused, RequestChanged, SetupError
from tests import loopback as act
from tests.loopback.asking import attempt, client_for, persist, run, spec_for
from tests.loopback.asking import loopback_server as loopback_server
from tests.loopback.prompts import PLAIN, SCHEMA, WITH_SCHEMA, WITH_TOOLS, table

APIS = {
    "chat": ("gpt-4o", {}),
    "responses": ("gpt-4o", {"api": "responses"}),
    "completions": ("gpt-4o", {"api": "completions"}),
    "anthropic": ("claude-haiku-4-5", {}),
    "gemini": ("gemini-3.5-flash-lite", {}),
    "azure": ("azure:ours", {}),
    "bedrock": ("bedrock:anthropic.claude-haiku-4-5", {"region": "us-east-1"}),
    "vertex": (
        "vertex:claude-haiku-4-5",
        {"region": "global", "project": "ours", "api_key_env": "VERTEX_TOKEN"},
    ),
}
CALL = ToolCall("add_numbers", '{"terms": [41, 17, 93]}')


def routes(*apis):
    in_batches = ("chat", "responses", "completions", "anthropic")
    ways = [(api, way) for api in apis for way in ("whole", "streamed", "batch")]
    ways = [(api, way) for api, way in ways if way != "batch" or api in in_batches]
    return pytest.mark.parametrize("route", ways, ids="-".join)


every_route = routes(*(api for api in APIS if api != "completions"))


@pytest.fixture(autouse=True)
def clouds(server, monkeypatch):
    for cloud in ("azure", "bedrock", "vertex"):
        for name, value in server.env(cloud).items():
            monkeypatch.setenv(name, value)


async def in_a_batch(client, prompts):
    batch = await client.submit_batch({f"{n:032x}": each for n, each in enumerate(prompts)}, "tag")
    results = {int(row, 16): result async for row, result in client.batch_results(batch)}
    return [results[n] for n in range(len(prompts))]


def ask(route, *prompts, **options):
    """Each prompt's reply or error. The record of settings is the same afterwards."""
    name, usual = APIS[route[0]]
    client = client_for(name, **usual, **options, stream=route[1] == "streamed")
    before = json.dumps(client.facts.sent)

    async def in_turn():
        return [await attempt(client, prompt) for prompt in prompts]

    results = run(client, in_a_batch(client, prompts) if route[1] == "batch" else in_turn())
    assert json.dumps(client.facts.sent) == before
    return results


@every_route
def test_a_schema_and_tools_go_in_their_own_fields(server, route):
    plain, shaped, called = ask(route, PLAIN, WITH_SCHEMA, WITH_TOOLS)
    assert (plain.text, plain.tool_calls) == ("The answer is 151.", ())
    assert json.loads(shaped.text) == {"first": 41, "last": 93, "terms": [41, 17, 93]}
    assert (called.text, called.stop, called.tool_calls) == ("", Stop.DONE, (CALL,))
    assert plain.input_tokens < shaped.input_tokens < called.input_tokens
    assert [(each.schema, each.tools, each.attempt) for each in server.log] == [
        (None, (), 1),
        (SCHEMA, (), 1),
        (None, ("add_numbers", "sort_numbers"), 1),
    ]
    assert {(each.system, each.user) for each in server.log} == {(PLAIN.system, PLAIN.user)}
    _, schema_body, tools_body = (json.dumps(each.body) for each in server.log)
    assert ('"strict": true' in schema_body) != ("output_config" in schema_body)
    assert '"strict": true' not in tools_body
    assert ('"strict": false' in tools_body) == (route[0] == "responses")
    assert "tool_choice" not in tools_body


@every_route
def test_several_calls_keep_their_order_beside_the_text(server, route):
    calls = [("sort_numbers", '{"values": [3, 1, 2]}'), *[(CALL.name, CALL.arguments)] * 2]
    server.hook = lambda _: act.Say(
        "So.", calls=calls, input_tokens=300, output_tokens=7, served_model="other"
    )
    (reply,) = ask(route, WITH_TOOLS)
    assert (reply.text, reply.tool_calls) == ("So.", tuple(ToolCall(*call) for call in calls))
    assert (reply.input_tokens, reply.output_tokens, reply.served_model) == (300, 7, "other")


@pytest.mark.parametrize(("action", "off"), [(None, 0), (act.Wrong(), 1)])
def test_the_server_answers_the_four_prompts_rightly_or_wrongly(server, action, off):
    server.hook = lambda _: action
    lookup, number = table(3000)
    found, turned, shaped, called = ask(
        ("chat", "whole"), lookup, Prompt("Symbols: k a t"), WITH_SCHEMA, WITH_TOOLS
    )
    assert (found.text, found.stop) == (f"The answer is {number + off}.", Stop.DONE)
    assert turned.text == f"The answer is t a {'ka'[off]}."
    assert json.loads(shaped.text)["last"] == 93 + off
    assert json.loads(called.tool_calls[0].arguments) == {"terms": [41, 17, 93 + off]}


def test_the_users_own_fields_stay(server):
    both = replace(WITH_TOOLS, schema=SCHEMA)
    theirs = {"type": "web_search"}
    extra = {"text": {"verbosity": "low"}, "tools": [theirs], "include": ["other"]}
    ask(("responses", "whole"), both, both, extra_body=extra, logprobs=True)
    body = server.log[-1].body
    assert (body["text"]["verbosity"], server.log[-1].schema) == ("low", SCHEMA)
    assert (body["tools"][0], len(body["tools"])) == (theirs, 3)
    assert body["include"] == ["other", "message.output_text.logprobs"]
    ask(("anthropic", "whole"), both, reasoning_effort="low")
    form = {"type": "json_schema", "schema": SCHEMA}
    assert server.log[-1].body["output_config"] == {"effort": "low", "format": form}


def test_completions_sends_neither(server):
    results = ask(("completions", "whole"), WITH_SCHEMA, WITH_TOOLS)
    client = client_for("gpt-4o", api="completions")
    assert [(each.kind, each.message) for each in results] == [
        (ErrorKind.REJECTED, client.facts.cannot_send[feature]) for feature in ("schema", "tools")
    ]
    with pytest.raises(ModelError, match="no field for tools"):
        run(client, in_a_batch(client, [PLAIN, WITH_TOOLS]))
    assert not server.log


def error(status, message, **more):
    return act.Raw({"error": {"message": message, **more}}, status)


def chat(message, finish="stop", usage=None, **more):
    choice = {"message": message, "finish_reason": finish, **more}
    return act.Raw({"choices": [choice], "usage": usage})


REFUSALS = [
    (WITH_TOOLS, 400, '"auto" tool choice requires --enable-auto-tool-choice', "Start vLLM"),
    (WITH_TOOLS, 400, "registry.ollama.ai/library/gemma:2b does not support tools", "take tools"),
    (WITH_TOOLS, 500, "tools param requires --jinja flag", "Start llama-server"),
    (WITH_TOOLS, 500, "Unsupported param: tools", "take tools"),
    (WITH_TOOLS, 404, "No endpoints found that support tool use. Try another model.", "providers"),
    (WITH_TOOLS, 403, "Function calling is not enabled for this key", "take tools"),
    (WITH_TOOLS, 400, "Invalid model for tool use", "take tools"),
    (WITH_TOOLS, 400, "tools are not supported with temperature 0", "take tools"),
    (WITH_TOOLS, 422, "Unprocessable", "take tools"),
    (WITH_SCHEMA, 400, "'response_format' of type 'json_schema' is not supported", "take a JSON"),
    (WITH_SCHEMA, 400, "'claude-3-haiku' does not support output format.", "take a JSON"),
    (WITH_SCHEMA, 400, "output_config: Extra inputs are not permitted", "take a JSON"),
    (WITH_SCHEMA, 400, "response_format does not work with non-streaming calls", "take a JSON"),
    (WITH_SCHEMA, 404, "No endpoints found that can handle the requested parameters.", "providers"),
]


@pytest.mark.parametrize("way", ["whole", "batch"])
@pytest.mark.parametrize(("prompt", "status", "words", "fix"), REFUSALS)
def test_a_refused_feature_is_no_other_fault(server, way, prompt, status, words, fix):
    server.hook = lambda _: act.Status(status, words)
    (refusal,) = ask(("chat", way), prompt)
    assert isinstance(refusal, FeatureRefused)
    assert all(part in refusal.message for part in (words, fix))
    assert "127.0.0.1" not in refusal.message
    client = client_for("gpt-4o")
    assert not isinstance(run(client, attempt(client, PLAIN)), FeatureRefused)


@every_route
def test_only_claude_refuses_an_open_schema(route):
    (found,) = ask(route, replace(WITH_SCHEMA, schema={"type": "object"}))
    if isinstance(found, FeatureRefused):
        assert "additionalProperties" in found.message
    assert isinstance(found, FeatureRefused) == ("claude" in APIS[route[0]][0])


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (error(503, "The tool router is not available"), ErrorKind.SERVER),
        (error(500, "Crash in tools/server/main.cpp"), ErrorKind.SERVER),
        (error(500, "Failed to parse JSON from upstream"), ErrorKind.SERVER),
        (error(500, "invalid character 'B' looking for beginning of value"), ErrorKind.SERVER),
        (error(500, "JSONDecodeError: invalid JSON: line 1 column 1 (char 0)"), ErrorKind.SERVER),
        (error(500, "error parsing GGUF: unexpected EOF"), ErrorKind.SERVER),
        (error(502, "failed to parse JSON"), ErrorKind.SERVER),
        (error(500, "Event loop is closed"), ErrorKind.SERVER),
        (error(400, "repetition_penalty and top_k do not go together"), ErrorKind.REJECTED),
        (error(429, "Tool use is not allowed so often"), ErrorKind.RATE_LIMIT),
        (error(400, "Your credit balance is too low to use tools"), ErrorKind.QUOTA),
        (error(400, "API key not valid."), ErrorKind.AUTH),
        (error(400, "The model `big-tool-use` has been decommissioned"), ErrorKind.RETIRED),
        (error(400, "temperature must be 1"), ErrorKind.REJECTED),
        (error(400, "Unknown field top_k; got {'input': {'tools': []}}"), ErrorKind.REJECTED),
        (error(413, "Too large"), ErrorKind.REJECTED),
    ],
)
def test_other_faults_keep_their_meaning(server, answer, kind):
    server.hook = lambda _: answer
    client = client_for("big-tool-use", url=server.url(), temperature=0.5, extra_body={"top_k": 1})
    failure = run(client, attempt(client, WITH_TOOLS))
    assert (type(failure), failure.kind) == (ModelError, kind)


def test_a_batch_that_fails_whole_refuses_no_feature(server):
    server.fail_batches = "invalid_url"
    (failure,) = ask(("chat", "batch"), WITH_TOOLS)
    assert (type(failure), failure.kind) == (ModelError, ErrorKind.REJECTED)


def test_a_default_is_still_changed_for_a_prompt_with_tools(server):
    server.most_tokens = 1000
    client = client_for("gpt-4o")
    assert run(client, persist(client, WITH_TOOLS)).tool_calls == (CALL,)


def test_tools_count_towards_the_window(server):
    server.window = 2000
    client = client_for("ours", url=server.url(), context_window=2000)
    assert run(client, attempt(client, WITH_TOOLS)).tool_calls == (CALL,)

    words = (
        "This model's maximum context length is 3000 tokens. However, you requested {} tokens "
        "(20 in the messages, 900 in the functions, {} in the completion). Please reduce the "
        "length of the messages, tools, or completion."
    )
    server.window = None
    server.hook = lambda a: (
        error(400, words.format(920 + a.limit, a.limit)) if a.limit > 2080 else None
    )
    client = client_for("ours", url=server.url())
    assert run(client, persist(client, WITH_TOOLS)).tool_calls == (CALL,)
    assert server.log[-1].limit == 2080


def test_only_prompts_with_tools_move_to_the_responses_api(server):
    client = client_for("gpt-6-luna", stream=True)
    before = client.facts.sent

    async def work():
        return await persist(client, WITH_TOOLS), await persist(client, WITH_SCHEMA)

    assert run(client, work())[0].tool_calls == (CALL,)
    assert [each.path.split("/")[2] for each in server.log] == ["chat", "responses", "chat"]
    assert client.facts.sent == {**before, "api_for_tools": "responses"}

    client = client_for("gpt-6-luna", api="chat")
    refusal = run(client, attempt(client, WITH_TOOLS))
    assert isinstance(refusal, FeatureRefused)
    assert refusal.message.endswith("api=responses.")


def test_a_batch_moves_there_once_it_holds_only_tools(server):
    client, resumed = client_for("gpt-6-luna"), client_for("gpt-6-luna")

    async def work():
        for _ in range(2):
            kinds = map(type, await in_a_batch(client, [PLAIN, WITH_TOOLS]))
            assert list(kinds) == [Reply, RequestChanged]
        return await client.submit_batch({"0" * 32: WITH_TOOLS}, "tag")

    async def collect(batch):
        resumed.recall_rows({"0" * 32: WITH_TOOLS})
        return [reply.tool_calls async for _, reply in resumed.batch_results(batch)]

    assert run(resumed, collect(run(client, work()))) == [(CALL,)]
    assert "api" not in {**client.facts.sent, **resumed.facts.sent}


CALLED = {"tool_calls": [{"function": {"name": CALL.name, "arguments": CALL.arguments}}]}
BROKEN_SCHEMA = {
    "content": [{"type": "text", "text": "{}"}, {"type": "tool_use", "name": "f", "input": {}}],
    "stop_reason": "schema_enforcement_failed",
}
MISSES = [
    ("gemini", chat(None, "function_call_filter: MALFORMED_FUNCTION_CALL"), "MALFORMED"),
    ("chat", chat(CALLED, "error", native_finish_reason="MALFORMED_FUNCTION_CALL"), "MALFORMED"),
    ("chat", error(400, "Failed to call a function.", code="tool_use_failed"), "Failed to call"),
    ("chat", error(400, "Failed to generate JSON.", code="json_validate_failed"), "Failed to gen"),
    ("chat", error(500, "error parsing tool call: raw='{'"), "error parsing"),
    ("chat", error(500, "Unexpected token 12606 while expecting start token 200006"), "12606"),
    ("anthropic", error(424, "Model produced invalid sequence as part of ToolUse"), "ToolUse"),
    ("anthropic", act.Raw(BROKEN_SCHEMA), "schema_enforcement_failed: {}"),
]


@pytest.mark.parametrize(("api", "answer", "words"), MISSES)
def test_a_malformed_call_is_a_miss_only_where_one_was_possible(server, api, answer, words):
    server.hook = lambda _: answer
    for way in ["whole"] if api == "gemini" else ["whole", "batch"]:
        *misses, plain = ask((api, way), WITH_TOOLS, WITH_SCHEMA, PLAIN)
        for miss in misses:
            assert (miss.text, miss.stop, miss.tool_calls) == ("", Stop.DONE, ())
            assert words in miss.detail
        assert isinstance(plain, ModelError)


@pytest.mark.parametrize(
    ("answer", "stop", "output_tokens"),
    [
        (chat(CALLED, "tool_calls"), Stop.DONE, None),
        (chat(CALLED, "stop", {"prompt_tokens": 9, "completion_tokens": 0}), Stop.DONE, None),
        (act.Say(output_tokens=4096), Stop.DONE, 4096),
        (act.Say(calls=[("f", '{"terms": [4')], output_tokens=4096), Stop.TOKEN_LIMIT, 4096),
        (act.CutOff(), Stop.TOKEN_LIMIT, 4096),
    ],
)
def test_a_call_is_output_and_no_thinking(server, answer, stop, output_tokens):
    server.hook = lambda _: answer
    (reply,) = ask(("chat", "whole"), WITH_TOOLS)
    assert (reply.stop, reply.output_tokens, len(reply.tool_calls)) == (stop, output_tokens, 1)


def test_reversed_letters_with_no_counts_are_no_notice(server):
    server.hook = lambda a: chat({"content": a.answer}) if a.number > 1 else None
    _, reply = ask(("chat", "whole"), PLAIN, Prompt("Symbols: a b c d e f g h i j k l"))
    assert reply.text == "l k j i h g f e d c b a"


@routes("chat", "responses", "completions")
def test_probabilities_come_only_when_asked_for(server, route):
    given = [(f" t{n}", 1 / (n + 1)) for n in range(40)]
    server.hook, server.fingerprint = lambda _: act.Say(probabilities=given), "fp_1"
    (without,), (reply,) = ask(route, PLAIN), ask(route, PLAIN, logprobs=True)
    assert without.token_probabilities == ()
    assert list(reply.token_probabilities) == [(t, pytest.approx(p)) for t, p in given[:32]]
    assert reply.fingerprint == ("" if route[0] == "responses" else "fp_1")


def test_values_that_are_no_probability_are_ignored(server):
    values = [[], {}, -9999.0, 3.0, -math.inf, "0", False, 10**400, 1e-7, -1]
    entries = [{"token": str(n), "logprob": value} for n, value in enumerate(values)]
    answers = [{"content": [*entries, {"logprob": -1}, 7]}, None, {"content": None}, [1]]
    server.hook = lambda a: chat({"content": "151"}, logprobs=answers[a.number - 1])
    replies = ask(("chat", "whole"), *[PLAIN] * 4, logprobs=True)
    kept = (("8", 1), ("9", math.exp(-1)))
    assert [reply.token_probabilities for reply in replies] == [kept, (), (), ()]


@routes("chat", "responses", "completions")
def test_a_token_whose_probability_is_no_number_is_handed_on(server, route):
    server.hook = lambda _: act.Say(probabilities=[("a", 0.5), ("b", math.nan), ("c", 1)])
    (reply,) = ask(route, PLAIN, logprobs=True)
    assert [f"{t} {p:.1f}" for t, p in reply.token_probabilities] == ["a 0.5", "b nan", "c 1.0"]


@pytest.mark.parametrize("spelling", [None, "NaN", "Infinity"])
def test_so_is_one_that_is_spelt_as_json_allows(server, spelling):
    logprobs = {"content": [{"token": "a", "logprob": spelling}]}
    server.hook = lambda _: chat({"content": "151"}, logprobs=logprobs)
    (reply,) = ask(("chat", "whole"), PLAIN, logprobs=True)
    assert math.isnan(dict(reply.token_probabilities)["a"])


@routes("chat")
@pytest.mark.parametrize(
    ("is_needed", "otherwise"),
    [
        (True, act.Say(probabilities=[])),
        (True, error(400, "top_logprobs must be set when logprobs is true")),
        (False, error(400, "Unknown parameter: 'top_logprobs'.")),
    ],
    ids=["none-without", "refused-without", "refused-with"],
)
def test_probabilities_come_whether_top_logprobs_is_needed_or_refused(
    server, route, is_needed, otherwise
):
    server.hook = lambda a: None if ("top_logprobs" in a.body) == is_needed else otherwise
    client = client_for("gpt-4o", logprobs=True, stream=route[1] == "streamed")

    async def two_batches():
        await in_a_batch(client, [PLAIN])
        return (await in_a_batch(client, [PLAIN]))[0]

    reply = run(client, two_batches() if route[1] == "batch" else persist(client, PLAIN))
    assert reply.token_probabilities


def test_logprobs_shape_nothing_and_a_refusal_says_what_to_do(server):
    assert spec_for("gpt-4o", logprobs=True).shaping() == spec_for("gpt-4o").shaping()
    with pytest.raises(SetupError, match="Unknown option 'logprobs'"):
        spec_for("claude-haiku-4-5", logprobs=True)
    failures = ask(("gemini", "whole"), PLAIN, WITH_SCHEMA, logprobs=True)
    server.hook = lambda _: error(403, "You are not allowed to request logprobs from this model")
    for failure in failures + ask(("chat", "batch"), PLAIN, logprobs=True):
        assert (type(failure), failure.kind) == (ModelError, ErrorKind.REJECTED)
        assert failure.message.endswith("Leave out the option logprobs.")


def test_a_stream_with_tools_asks_for_no_probabilities(server):
    ask(("chat", "streamed"), WITH_TOOLS, WITH_SCHEMA, logprobs=True)
    assert [each.logprobs for each in server.log] == [False, True]
