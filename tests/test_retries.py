"""Asking again never changes a score, and an outage never becomes a miss."""

import json
import random
import re
from pathlib import Path

import pytest

from model_fixtures import ErrorKind, Prompt, Stop
from tests import loopback as act
from tests import tickets
from tests.faults import printed_resume
from tests.loopback.prompts import PLAIN, WITH_SCHEMA, WITH_TOOLS
from tests.server_bodies import completion, events
from tests.test_providers_features import ask as ask_by
from tests.test_providers_features import routes

REPORTED = json.loads(Path(__file__).with_name("server_replies.json").read_text())
QUICKLY = "--model-option=backoff=0"
TICKETS = (*tickets.FLAGS, QUICKLY)
TOOLS = ("--model=gpt-4o", "-m", "tool_call", "--levels=5", "--samples=40", QUICKLY)
WAYS = {"whole": "--model-option=stream=false", "streamed": "--model-option=stream=true"}
WAYS["batch"] = "--batch"
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
NOTICES = ["Der Dienst ist gerade nicht erreichbar.", "上游负载已饱和"]
UNKNOWN_WORDS = act.Status(500, "Something is off in step 3.")


def reported(name, ask=None):
    found = REPORTED[name]
    if ask and ask.body.get("stream") and "error" in found["body"] and found["status"] == 500:
        return events(found["body"])
    return act.Raw(found["body"], found["status"])


def number_of(ask):
    return int(re.search(r"\d+", ask.user)[0])


def label(ask, *, is_right):
    return tickets.KINDS[(number_of(ask) + (not is_right)) % 3]


def is_unlucky(ask, share=0.4):
    return random.Random(ask.user).random() < share


def outcomes(ran):
    return ran.summary["overall"]["correct"], ran.summary["overall"]["errors"]


def misses(ran):
    return sum(ran.summary["overall"][kind] for kind in ("wrong", "no_answer", "truncated"))


def retry_warning(ran):
    return next((each for each in ran.summary["warnings"] if "were retried" in each), "")


FAULTS = {
    "429": lambda ask: act.Status(429),
    "500": lambda ask: act.Status(500),
    "503": lambda ask: act.Status(503),
    "html": lambda ask: act.Html(),
    "no choices": lambda ask: act.NoChoices(),
    "parser under load": lambda ask: reported("llamacpp_unparsed_call", ask),
}
FAULTS_BESIDE_COUNTS = {
    "empty": lambda ask: completion(ask, "", 0, 0),
    "error as text": lambda ask: completion(ask, "Error: upstream connect error", 0, 0),
}
MISSES = {
    "empty": lambda ask, count: completion(ask, "", count, count),
    "like an error": lambda ask, count: completion(ask, "Error: I cannot say.", count, count),
    "wrong": lambda ask, count: completion(ask, label(ask, is_right=False), count, count),
    "rambles": lambda ask, count: completion(ask, "I would rather not say, sorry.", count, count),
    "cut off": lambda ask, count: completion(ask, "Let me see", count, ask.limit, cut=True),
    "loops": lambda ask, count: reported("ollama_loop", ask),
    "filtered": lambda ask, count: reported("openai_filter"),
}


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.exhaustive] if n > 11 else []) for n in range(120)]
)
def test_the_pass_rate_is_that_of_each_problems_first_real_reply(project, server, seed):
    dice, real = random.Random(seed), {}
    way, count = [*WAYS.values()][seed % 3], [30, 0, None, 30][seed % 4]
    possible = FAULTS | FAULTS_BESIDE_COUNTS if count else FAULTS
    faults = dice.sample(sorted(possible), dice.randrange(4))
    kinds, skill = dice.sample(sorted(MISSES), 2), dice.choice([0.2, 0.7, 0.9])
    tickets.write(project, map(tickets.row, range(40)))
    if dice.random() < 0.5:
        server.hook = lambda ask: completion(ask, label(ask, is_right=True), count, count)
        project.pytest(*TICKETS)
        assert project.symgate("baseline", "accept").code == 0
        server.log.clear()
    tries = {}

    def hook(ask):
        tries[ask.user] = tries.get(ask.user, 0) + 1
        own = random.Random(f"{seed} {ask.user} {tries[ask.user]}")
        if faults and tries[ask.user] < 3 and own.random() < 0.3:
            return possible[own.choice(faults)](ask)
        is_right = own.random() < skill
        real.setdefault(ask.user, []).append(is_right)
        if is_right:
            return completion(ask, label(ask, is_right=True), count, count)
        return MISSES[own.choice(kinds)](ask, count)

    server.hook = hook
    ran = project.pytest(*TICKETS, way, f"--concurrency={dice.choice([1, 16])}")
    assert outcomes(ran) == (sum(replies[0] for replies in real.values()), 0)
    assert [len(replies) for replies in real.values()] == [1] * 40


def uncounted(ask):
    return completion(ask, label(ask, is_right=True), 0, 0)


def recorded_uncounted(project, server):
    tickets.write(project, map(tickets.row, range(90)))
    server.hook = uncounted
    assert project.symgate("baseline", "record", *TICKETS).code == 0
    server.log.clear()


@every_way
@pytest.mark.parametrize(
    ("miss", "outcome"),
    [
        (lambda ask: completion(ask, label(ask, is_right=False), 0, 0), "wrong"),
        (lambda ask: completion(ask, "Error: I could not classify this ticket.", 0, 0), "wrong"),
        (lambda ask: completion(ask, "", 0, 0), "no_answer"),
        (lambda ask: completion(ask, "", 0, 0, cut=True), "truncated"),
        (lambda ask: completion(ask, "", None, None, cut=True), "truncated"),
    ],
)
def test_a_fall_behind_a_gateway_that_counts_nothing_is_red(project, server, way, miss, outcome):
    recorded_uncounted(project, server)
    server.hook = lambda ask: miss(ask) if ask.number % 10 < 3 else uncounted(ask)
    ran = project.pytest(*TICKETS, way, "--max-tokens=4096")
    assert (ran.code, outcomes(ran), len(server.log)) == (1, (63, 0), 90)
    assert ran.summary["overall"][outcome] == 27


@pytest.mark.parametrize(
    "notice",
    [
        lambda ask: "",
        lambda ask: "Bad gateway",
        lambda ask: f"No available channel for this model (request id: 2026{ask.number})",
        lambda ask: NOTICES[0],
    ],
)
def test_one_notice_for_every_prompt_is_an_outage_there_too(project, server, notice):
    recorded_uncounted(project, server)
    server.hook = lambda ask: completion(ask, notice(ask), 0, 0)
    down = project.pytest(*TICKETS, "--model-option=attempts=2")
    assert (down.code, misses(down)) == (75, 0)


def test_labels_that_sound_like_errors_are_answers(project, server):
    labels = ("bad gateway", "rate limit exceeded")
    tickets.write(project, ([*tickets.row(n)[:3], labels[n % 2]] for n in range(30)))
    server.hook = lambda ask: completion(ask, labels[number_of(ask) % 2], 0, 0)
    assert (outcomes(project.pytest(*TICKETS)), len(server.log)) == ((30, 0), 30)


def test_one_prompts_sentence_is_no_notice(project, server):
    answer = "The customer wishes for a refund."
    tickets.write(project, [["T1", "billing", "Which is it?", answer]])
    server.hook = lambda ask: completion(ask, answer, 0, 0)
    assert outcomes(project.pytest(*TICKETS)) == (1, 0)


def test_a_server_that_stops_counting_gives_no_verdict_until_it_is_recorded(project, server):
    tickets.recorded(project, server)
    server.hook = uncounted
    stopped = project.pytest(*TICKETS, "--model-option=attempts=2")
    assert (stopped.code, misses(stopped)) == (75, 0)
    assert "`symgate baseline record`" in stopped.summary["message"]
    assert project.symgate("baseline", "record", *TICKETS).code == 0
    assert project.pytest(*TICKETS).code == 0


def test_an_empty_cut_off_where_the_baseline_had_counts_is_no_reply(project, server):
    tickets.recorded(project, server)
    works = tickets.model()
    server.hook = lambda a: completion(a, "", 0, 0, cut=True) if a.number % 9 == 0 else works(a)
    assert outcomes(project.pytest(*TICKETS, "--max-tokens=4096")) == (90, 0)


@pytest.mark.parametrize(
    ("flag", "notice"),
    [
        (WAYS["whole"], lambda ask: NOTICES[0]),
        (WAYS["streamed"], lambda ask: NOTICES[ask.number % 2]),
        ("--batch", lambda ask: f"Fehler {ask.number}"),
        ("--early-stop", lambda ask: f"Geduld bitte, noch {ask.number} Sekunden"),
        ("--concurrency=1", lambda ask: f"Our model took the night off (trace {ask.number:x}0f)"),
        (WAYS["whole"], lambda ask: f"Sorry, the assistant cannot answer: queue {ask.number}"),
        (WAYS["whole"], lambda ask: ("No capacity", "Come back soon")[ask.number % 2]),
        (WAYS["whole"], lambda ask: ("502", "503")[ask.number % 2]),
        (WAYS["whole"], lambda ask: f"The model is asleep, see {chr(97 + ask.number % 26) * 6}"),
    ],
)
@pytest.mark.slow
def test_a_proxys_text_where_the_baseline_had_counts_is_an_outage(project, server, flag, notice):
    tickets.recorded(project, server)
    server.hook = lambda ask: completion(ask, notice(ask), None, None)
    down = project.pytest(*TICKETS, flag, "--model-option=attempts=4")
    assert (down.code, misses(down), outcomes(down)[0]) == (75, 0, 0)
    assert "used to count tokens" in down.summary["message"]
    assert project.pytest(*TICKETS, "--replay=latest").code == 75
    server.hook = tickets.model()
    assert project.pytest(*TICKETS, f"--resume={down.folder}").code == 0


def test_a_resume_remembers_whether_the_server_counts(project, server):
    recorded_uncounted(project, server)
    server.hook = lambda a: uncounted(a) if len(server.log) < 90 else completion(a, "Error", 0, 0)
    capped = project.pytest(*TICKETS, "--max-requests=89")
    assert outcomes(project.pytest(*printed_resume(capped))) == (89, 0)
    assert len(server.log) == 90

    server.hook = tickets.model()
    capped = project.pytest(*TICKETS, "--baseline=none", "--max-requests=89")
    server.hook = lambda ask: completion(ask, NOTICES[0], None, None)
    assert outcomes(project.pytest(*printed_resume(capped), "--max-requests=999")) == (89, 1)


@routes("chat", "responses", "anthropic")
@pytest.mark.parametrize(
    "name", sorted(REPORTED.keys() - {"vllm_loop", "ollama_unparsed_call_json"})
)
def test_each_reported_error_is_read_as_what_it_is(server, route, name):
    found = REPORTED[name]
    server.hook = lambda _: act.Status(found["status"], found["body"]["error"]["message"])
    *featured, plain = ask_by(route, WITH_TOOLS, WITH_SCHEMA, PLAIN)
    if "unparsed" in name:
        assert plain.kind is ErrorKind.SERVER
    for reply in featured if "unparsed" in name else [*featured, plain]:
        assert (reply.text, reply.stop) == ("", Stop.REFUSED if "filter" in name else Stop.DONE)
        assert reply.detail == found["body"]["error"]["message"]


@routes("chat")
@pytest.mark.parametrize(
    ("text", "reason", "is_miss"),
    [
        ("so so so so so", "repetition", True),
        ("It is 151" + " 151" * 30, None, True),
        ("It is" + "!" * 31, "", True),
        ("So far 41 + 17 is", None, False),
        ("It is 1000000000", "abort", False),
    ],
)
def test_a_loop_that_the_server_stops_is_a_miss(server, route, text, reason, is_miss):
    message = {"delta" if route[1] == "streamed" else "message": {"content": text}}
    body = {"choices": [message | {"finish_reason": reason}]}
    server.hook = lambda _: events(body) if route[1] == "streamed" else act.Raw(body)
    (found,) = ask_by(route, PLAIN)
    if is_miss:
        assert (found.text, found.detail) == ("", f"repetition: {text}")
    else:
        assert found.kind is ErrorKind.GARBLED


@routes("chat")
@pytest.mark.parametrize("status", [500, 502])
def test_so_is_one_that_a_gateway_reports_as_an_error(server, route, status):
    words = REPORTED["ollama_loop"]["body"]["error"]["message"]
    server.hook = lambda _: act.Status(status, words)
    (found,) = ask_by(route, PLAIN)
    assert (found.text, found.stop, found.detail) == ("", Stop.DONE, words)


@routes("chat")
@pytest.mark.parametrize("reason", ["sensitive", "SAFETY", "content_filter: RECITATION"])
def test_a_reply_that_a_filter_stops_is_a_refusal(server, route, reason):
    message = {"delta" if route[1] == "streamed" else "message": {"content": "It is"}}
    body = {"choices": [message | {"finish_reason": reason}]}
    server.hook = lambda _: events(body) if route[1] == "streamed" else act.Raw(body)
    (found,) = ask_by(route, PLAIN)
    assert (found.stop, found.detail) == (Stop.REFUSED, reason)


def recorded_tools(project, server):
    project.pytest(*TOOLS)
    assert project.symgate("baseline", "accept").code == 0
    server.log.clear()


@every_way
def test_a_parser_that_breaks_at_random_is_red_in_one_request_a_problem(project, server, way):
    recorded_tools(project, server)
    server.hook = lambda a: reported("ollama_unparsed_call_xml", a) if a.number % 5 < 2 else None
    ran = project.pytest(*TOOLS, way)
    assert (ran.code, outcomes(ran), len(server.log)) == (1, (24, 0), 40)
    assert "the server rejected what the model wrote (XML syntax error" in ran.output


PARSERS_WORDS = [
    "EOF",
    REPORTED["ollama_unparsed_call_json"]["body"]["error"]["message"],
    "invalid character ']' after object key:value pair",
    "Could not decode the function's arguments",
]


def failing(words, is_failed):
    def hook(ask):
        if is_failed(ask):
            return act.Status(500, words)
        return None if ask.body.get("tools") or "Say OK" not in ask.user else "OK"

    return hook


@every_way
@pytest.mark.parametrize("words", PARSERS_WORDS)
@pytest.mark.parametrize("broken", [2, 5], ids=["at-random", "always"])
@pytest.mark.slow
def test_a_parsers_words_are_a_miss_once_a_plain_prompt_is_answered(
    project, server, way, words, broken
):
    recorded_tools(project, server)
    server.hook = failing(words, lambda a: a.body.get("tools") and a.number % 5 < broken)
    ran = project.pytest(*TOOLS, way)
    assert (ran.code, outcomes(ran)) == (1, (40 - 8 * broken, 0))
    assert sum(bool(ask.body.get("tools")) for ask in server.log) == 40
    assert f"the server rejected what the model wrote ({words}" in ran.output


@every_way
@pytest.mark.parametrize("words", [*PARSERS_WORDS[:2], "Error decoding JSON"])
@pytest.mark.parametrize("answered", [0, 25])
@pytest.mark.slow
def test_an_outage_in_a_parsers_words_is_no_miss(project, server, way, words, answered):
    recorded_tools(project, server)
    server.hook = failing(words, lambda ask: ask.number > 40 + answered)
    down = project.pytest(*TOOLS, way)
    assert (down.code, misses(down), outcomes(down)[0]) == (75, 0, answered)
    assert project.symgate("baseline", "accept").code == 4
    server.hook = None
    assert project.pytest(*TOOLS, f"--resume={down.folder}").code == 0


def test_nor_is_one_that_passes(project, server):
    server.hook = failing("EOF", lambda ask: 10 < ask.number < 34)
    assert outcomes(project.pytest(*TOOLS, "--concurrency=1")) == (40, 0)


def test_nor_are_words_that_plain_prompts_get_too(project, server):
    server.hook = failing("EOF", lambda ask: ask.attempt == 1 and is_unlucky(ask))
    ran = project.pytest(*TOOLS, "-m", "tool_call or multiplication")
    assert outcomes(ran) == (80, 0)


@pytest.mark.parametrize(
    "words",
    [
        "Failed to parse JSON from upstream",
        "failed to parse JSON: invalid character 'B' looking for beginning of value",
        "error parsing GGUF: unexpected EOF",
    ],
)
def test_a_parser_of_some_other_text_is_asked_again(project, server, words):
    server.hook = failing(words, lambda ask: ask.attempt == 1 and ask.body.get("tools"))
    assert outcomes(project.pytest(*TOOLS)) == (40, 0)


@pytest.mark.parametrize("flag", [*WAYS.values(), "--early-stop", "--concurrency=1"])
def test_a_parser_in_unknown_words_is_known_by_failing_the_same_problems(project, server, flag):
    recorded_tools(project, server)
    server.hook = lambda ask: UNKNOWN_WORDS if is_unlucky(ask) else None
    ran = project.pytest(*TOOLS, flag)
    assert (ran.code, outcomes(ran)) == (
        1,
        (len({ask.user for ask in server.log if not is_unlucky(ask)}), 0),
    )
    assert project.pytest(*TOOLS, "--replay=latest").summary["overall"] == ran.summary["overall"]


def test_so_it_is_after_a_cap(project, server):
    recorded_tools(project, server)
    server.hook = lambda ask: UNKNOWN_WORDS if is_unlucky(ask) else None
    capped = project.pytest(*TOOLS, "--max-requests=150")
    assert (capped.code, len(server.log)) == (75, 150)
    resumed = project.pytest(*printed_resume(capped), "--max-requests=999")
    assert (resumed.code, outcomes(resumed)[1]) == (1, 0)


@pytest.mark.parametrize("flag", ["--concurrency=1", "--concurrency=64", "--batch"])
@pytest.mark.parametrize(
    "fails",
    [
        lambda ask: ask.number > 25,
        lambda ask: ask.number > 39,
        lambda ask: random.Random(ask.number).random() < 0.85,
    ],
    ids=["midway", "at-the-last", "at-random"],
)
def test_an_outage_is_no_miss_for_a_prompt_with_tools(project, server, flag, fails):
    server.hook = lambda ask: UNKNOWN_WORDS if fails(ask) else None
    ran = project.pytest(*TOOLS, flag)
    assert (ran.code != 1, misses(ran)) == (True, 0)


def test_a_cache_that_outlives_its_server_is_no_sign_of_life(project, server):
    server.hook = lambda ask: UNKNOWN_WORDS if ask.number > 25 and not is_cached(ask) else None

    def is_cached(ask):
        return any(ask.body == earlier.body for earlier in server.log[:25])

    ran = project.pytest(*TOOLS, "--concurrency=1")
    assert (ran.code, outcomes(ran)) == (75, (25, 15))


def test_a_500_for_a_plain_prompt_is_never_a_miss(project, server):
    tickets.recorded(project, server)
    works = tickets.model()
    server.hook = lambda a: reported("llamacpp_unparsed_call") if is_unlucky(a, 0.1) else works(a)
    ran = project.pytest(*TICKETS)
    assert (ran.code, sum(outcomes(ran))) == (75, 90)


@every_way
def test_many_retries_are_said_also_after_a_resume_and_in_a_replay(project, server, way):
    server.hook = lambda ask: UNKNOWN_WORDS if ask.number <= 30 and ask.number % 3 == 0 else None
    capped = project.pytest(*TOOLS, way, "--max-requests=35")
    ran = project.pytest(*printed_resume(capped), "--max-requests=99")
    assert (capped.code, ran.code) == (75, 0)
    assert retry_warning(ran).startswith("10 of 50 attempts (20%) failed and were retried.")
    assert UNKNOWN_WORDS.message in retry_warning(ran)
    assert retry_warning(project.pytest(*TOOLS, "--replay=latest")) == retry_warning(ran)


def test_a_few_retries_are_not(project, server):
    server.hook = lambda ask: UNKNOWN_WORDS if ask.number < 3 else None
    assert not retry_warning(project.pytest(*TOOLS))


@every_way
def test_json_that_comes_as_a_tool_call_is_a_miss_that_says_so(project, server, way):
    server.hook = lambda ask: act.Say(calls=[("reply", '{"first": 1}')])
    ran = project.pytest("--model=gpt-4o", "-m", "json_output", "--levels=5", "--samples=4", way)
    assert (ran.code, len(server.log)) == (1, 4)
    assert 'the reply came as the tool call reply({"first": 1})' in ran.output


@routes("chat", "anthropic")
@pytest.mark.parametrize("tokens", [34, 3900])
def test_a_conversation_whose_first_turns_were_dropped_is_cut(server, route, tokens):
    turns = (("user", "Please keep this in mind. " * 2077), ("assistant", "I will."))
    server.hook = lambda ask: act.Say("No.", input_tokens=tokens if ask.number == 1 else 12_000)
    cut, whole = ask_by(route, *[Prompt("What was it?", history=turns)] * 2)
    assert (cut.stop, whole.stop) == (Stop.PROMPT_CUT, Stop.DONE)


@every_way
def test_a_usual_count_is_no_cut_on_a_server_that_took_far_more(project, server, way):
    def hook(ask):
        tokens = 129 if ask.user.count(",") < 50 else 900
        return completion(ask, f"{ask.answer + (tokens == 129)}", tokens, 3)

    server.hook = hook
    flags = "--model=gpt-4o -m sum_of_sequence --levels 40,200 --samples 4 --threshold none"
    ran = project.pytest(*flags.split(), way)
    assert (ran.summary["warnings"], ran.case("sum_of_sequence", 40)["wrong"]) == ([], 4)
