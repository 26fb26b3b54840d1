"""A model with no chat template has no end to its turn, and is stopped once it has answered."""

import pytest

from model_fixtures.messages import Prompt, Stop
from symgate.grading.extract import extract_answer
from tests.tiny_models import CHAT_TEMPLATE, ask_all, local_client, save_tiny_model, tiny_tokenizer

QUESTION = Prompt("Expression: 14 * 23", "Multiply.")
INVENTED = "\n\nExpression: 6 * 5\nAnswer: 30" * 20
LIMIT = 200


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Asks a tiny model twice in one batch, with a script in place of the tokens that it picks."""
    from model_fixtures.local.rows import BatchRow

    def ask(script, architecture="llama", limit=LIMIT, chat_template=None):
        tokens, add = tiny_tokenizer().encode(script), BatchRow.add
        monkeypatch.setattr(
            BatchRow, "add", lambda row, *_: add(row, tokens[len(row.reply)], last=False)
        )
        folder = save_tiny_model(tmp_path, architecture, chat_template=chat_template)
        client = local_client(folder, limit)
        first, second = ask_all(client, [QUESTION] * 2)
        assert (first.text, first.stop) == (second.text, second.stop)
        return first, client.facts.sent["batching"]

    return ask


@pytest.mark.parametrize(
    ("architecture", "batching"),
    [("llama", "refilled"), ("lfm2", "padded"), ("trocr", "equal_lengths")],
)
def test_every_way_of_batching_stops_at_an_invented_problem(ask, architecture, batching):
    reply, way = ask("\nAnswer: 322" + INVENTED, architecture)
    assert way == batching
    assert (reply.text.strip(), reply.stop) == ("Answer: 322", Stop.DONE)
    assert reply.output_tokens == 32


def test_a_model_that_restates_the_question_goes_on_to_its_answer(ask):
    reply, _ = ask(f"\n\n{QUESTION.user}\nAnswer: 322{INVENTED}")
    assert reply.stop is Stop.DONE
    assert extract_answer(reply.text, QUESTION.user) == 322


def test_an_invented_problem_just_before_the_limit_is_no_cut(ask):
    reply, _ = ask(" = 3220" + INVENTED, limit=27)
    assert (reply.text.strip(), reply.stop) == ("= 3220", Stop.DONE)


def test_a_problem_posed_while_thinking_ends_nothing(ask):
    reply, _ = ask("<think>So 2.\nQ: 6 * 5\nNo.</think>322" + INVENTED)
    assert (reply.text.strip(), reply.stop) == ("322", Stop.DONE)


def test_a_chat_model_ends_its_own_turn(ask):
    reply, _ = ask("322" + INVENTED, limit=60, chat_template=CHAT_TEMPLATE)
    assert (reply.output_tokens, reply.stop) == (60, Stop.TOKEN_LIMIT)
