"""Chat templates, and thinking."""

import pytest

from model_fixtures.errors import SetupError
from model_fixtures.messages import Prompt, Stop
from model_fixtures.options import LocalOptions
from tests.tiny_models import (
    CHAT_TEMPLATE,
    END,
    ask_all,
    local_client,
    save_tiny_model,
    tiny_tokenizer,
)

USERS_ONLY = "{% for m in messages if m.role == 'user' %}[{{ m.content }}]{% endfor %}"
REFUSING = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
OPENING = CHAT_TEMPLATE + "<think>{{ '\\n' }}"
SWITCHED = CHAT_TEMPLATE + "{% if enable_thinking is false %}<think></think>{% endif %}"


def chat(template, **options):
    from model_fixtures.local.chat import ChatFormat

    return ChatFormat(tiny_tokenizer(template), LocalOptions(**options))


@pytest.mark.parametrize(
    ("template", "options", "text"),
    [
        (
            CHAT_TEMPLATE,
            {},
            "<|start|>system\nS<|end|>\n<|start|>user\nU<|end|>\n<|start|>assistant\n",
        ),
        (USERS_ONLY, {}, "[S\n\nU]"),
        (REFUSING + USERS_ONLY, {}, "[S\n\nU]"),
        (None, {}, "S\n\nU"),
        (CHAT_TEMPLATE, {"chat_template": False}, "S\n\nU"),
        ("{{ strftime_now('%d %m %Y') }}" + USERS_ONLY, {}, "01 01 2026[S\n\nU]"),
    ],
)
def test_the_model_always_sees_both_parts_of_the_prompt(template, options, text):
    assert tiny_tokenizer().decode(chat(template, **options).encode(Prompt("U", "S"))) == text


@pytest.mark.parametrize("template", ["{{ raise_exception('no') }}", "{% if", "nothing"])
def test_a_useless_template_is_refused(template):
    with pytest.raises(SetupError, match="chat_template=false"):
        chat(template)


@pytest.mark.parametrize(
    ("template", "written", "text", "thinking"),
    [
        (CHAT_TEMPLATE, " 4<|pad|>2 .", " 42 .", ""),
        (CHAT_TEMPLATE, "\n<think>41?</think>\n42", "42", "41?"),
        (CHAT_TEMPLATE, "<think>It is 42", "", "It is 42"),
        (CHAT_TEMPLATE, "[THINK]41?[/THINK]42", "42", "41?"),
        (
            CHAT_TEMPLATE,
            "<|channel|>analysis<|message|>41<|channel|>final<|message|>42",
            "42",
            "41",
        ),
        (CHAT_TEMPLATE, "<|beginning_of_thinking|>41<|end_of_thinking|>42", "42", "41"),
        (CHAT_TEMPLATE + "<|inner_prefix|>", "It is 42", "", "It is 42"),
        (OPENING, "41?</think>42", "42", "41?"),
        (CHAT_TEMPLATE, "41?</think>42", "42", "41?"),
        (CHAT_TEMPLATE, "Well.<think>It is 42", "Well.", "It is 42"),
        (CHAT_TEMPLATE, "<|channel|>final<|message|>42", "42", ""),
        (OPENING, "It is 42", "", "It is 42"),
    ],
)
def test_thinking_is_kept_apart(template, written, text, thinking):
    assert chat(template).decode(tiny_tokenizer().encode(written)) == (text, thinking, False)


@pytest.mark.parametrize(
    ("template", "thinking", "reasons"),
    [
        (CHAT_TEMPLATE, None, False),
        (None, None, False),
        (OPENING, None, True),
        (SWITCHED, None, True),
        (SWITCHED, True, True),
        (SWITCHED, False, False),
    ],
)
def test_the_template_shows_whether_a_model_reasons(template, thinking, reasons):
    assert chat(template, thinking=thinking).reasons is reasons


def test_a_switch_that_would_do_nothing_is_refused():
    with pytest.raises(SetupError, match="Leave out the option `thinking`"):
        chat(OPENING, thinking=False)


def test_unfinished_thinking_is_not_a_reply(tmp_path):
    never = {"suppress_tokens": [END, tiny_tokenizer().convert_tokens_to_ids("</think>")]}
    folder = save_tiny_model(tmp_path, chat_template=OPENING, generation=never)
    (reply,) = ask_all(local_client(folder), [Prompt("1 + 1")])
    assert (reply.text, reply.stop) == ("", Stop.TOKEN_LIMIT)
    assert reply.reasoning


@pytest.mark.parametrize(
    ("template", "default_limit", "limit"),
    [(OPENING, True, 32_000), (OPENING, False, 24), (CHAT_TEMPLATE, True, 24)],
)
def test_a_model_that_reasons_gets_room_to(tmp_path, template, default_limit, limit):
    client = local_client(
        save_tiny_model(tmp_path, chat_template=template), default_limit=default_limit
    )
    ask_all(client, [])
    assert client.facts.sent["max_tokens"] == limit
