"""A base model behind the completions API."""

from model_fixtures.markers import stop_sequences
from tests.loopback import Raw
from tests.loopback.asking import ANSWER, PROMPT, ask_once, both_ways


@both_ways
def test_a_base_model_is_stopped_before_it_invents_a_problem(server, stream):
    server.hook = lambda _: f"{ANSWER}\nExpression: 5 * 5\nThe answer is 25."
    reply = ask_once("base", url=server.url(), api="completions", stream=stream)
    assert reply.text == ANSWER
    assert server.log[0].body["stop"] == stop_sequences(PROMPT.user)


def test_the_users_own_stop_wins_and_chat_gets_none(server):
    ask_once("base", url=server.url(), api="completions", extra_body={"stop": ["END"]})
    ask_once("base", url=server.url())
    assert [ask.body.get("stop") for ask in server.log] == [["END"], None]


def test_its_first_answer_is_graded(project, server):
    server.hook = lambda ask: f"{ask.answer}\nExpression: 5 * 5\n25\nExpression: 6 *"
    model = ("--model", "base", "--model-url", server.url(), "--model-option", "api=completions")
    ran = project.pytest("-m", "multiplication", "--levels", "2", "--threshold", "1", *model)
    assert ran.code == 0


def test_an_answer_is_graded_where_no_stop_sequence_ended_the_reply(server):
    text = f"{ANSWER}\nProblem 2: 5 * 5\nThe answer is 25.\nProblem 3: 6 *"
    server.hook = lambda _: Raw({"choices": [{"text": text, "finish_reason": "length"}]})
    reply = ask_once("base", url=server.url(), api="completions")
    assert (reply.text, reply.stop) == (ANSWER, "done")
