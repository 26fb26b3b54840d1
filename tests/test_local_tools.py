"""Tools through a chat template, and calls in what the model writes."""

import json

import pytest

from model_fixtures import ErrorKind, Stop, ToolCall
from model_fixtures.options import LocalOptions
from tests.loopback.prompts import PLAIN, WITH_SCHEMA, WITH_TOOLS
from tests.tiny_models import (
    CHAT_TEMPLATE,
    END,
    ask_all,
    local_client,
    save_tiny_model,
    tiny_tokenizer,
)

OFFER = "{% for tool in tools or [] %}{{ tool.function | tojson }}\n{% endfor %}"
TOOL_TEMPLATE = OFFER + CHAT_TEMPLATE
MARKERS = ["<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]", "<|python_tag|>"]
ARGUMENTS = '{"terms": [1, 2]}'
WRITTEN = f'{{"name": "add", "arguments": {ARGUMENTS}}}'
TAGGED = f"<tool_call>\n{WRITTEN}\n</tool_call>"
CALL = ToolCall("add", ARGUMENTS)


def writing_calls(form):
    """A template that also shows the calls in an earlier reply, each as `form`."""
    calls = f"{{% for c in m.tool_calls or [] %}}{form}{{% endfor %}}<|end|>"
    return TOOL_TEMPLATE.replace("<|end|>", calls)


def chat(tokenizer, **options):
    from model_fixtures.local.chat import ChatFormat

    return ChatFormat(tokenizer, LocalOptions(**options))


@pytest.mark.parametrize(
    ("template", "options", "reason"),
    [
        (TOOL_TEMPLATE, {}, None),
        ({"default": CHAT_TEMPLATE, "tool_use": TOOL_TEMPLATE}, {}, None),
        (writing_calls("<tool_call>{{ c.function | tojson }}</tool_call>"), {}, None),
        (writing_calls("{{ c.function | tojson }}"), {}, None),
        (writing_calls("call:{{ c.function.name }}()"), {}, "cannot read"),
        (CHAT_TEMPLATE, {}, "ignores tools"),
        ("{% if tools %}{{ raise_exception('no') }}{% endif %}" + CHAT_TEMPLATE, {}, "fails"),
        (None, {}, "none is in use"),
        (TOOL_TEMPLATE, {"chat_template": False}, "none is in use"),
    ],
)
def test_the_template_decides_whether_tools_can_be_sent(template, options, reason):
    found = chat(tiny_tokenizer(template), **options).why_no_tools()
    assert found is None if reason is None else reason in found


def test_a_template_for_tools_that_drops_the_system_message_gets_it_joined():
    for_tools = OFFER + "{{ messages[-1].content }}"
    tokenizer = tiny_tokenizer({"default": CHAT_TEMPLATE, "tool_use": for_tools})
    *offered, seen = tokenizer.decode(chat(tokenizer).encode(WITH_TOOLS)).split("\n", 2)
    assert [json.loads(line)["parameters"] for line in offered] == [
        tool.parameters for tool in WITH_TOOLS.tools
    ]
    assert seen == WITH_TOOLS.joined


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (f"Adding.\n{TAGGED}", ("Adding.", (CALL,))),
        (f"{TAGGED}\n{TAGGED}", ("", (CALL, CALL))),
        (f"<tool_call>{WRITTEN}", ("", (CALL,))),
        (
            "<tool_call>\n<function=add>\n<parameter=terms>\n[1, 2]\n</parameter>\n</function>\n"
            "</tool_call>",
            ("", (CALL,)),
        ),
        (WRITTEN.replace("arguments", "parameters"), ("", (CALL,))),
        (f"<|python_tag|>{WRITTEN}; {WRITTEN}", ("", (CALL, CALL))),
        (f"[TOOL_CALLS] [{WRITTEN}]", ("", (CALL,))),
        (f"So.[TOOL_CALLS]add[ARGS]{ARGUMENTS}", ("So.", (CALL,))),
        (f"<think>{TAGGED}</think>It is 3.", None),
        (f"{TAGGED}<tool_call>{WRITTEN[:-1]}</tool_call>", None),
        (f"I would write {WRITTEN}", None),
        (ARGUMENTS, None),
        ("3", None),
        ("", None),
    ],
)
def test_calls_are_read_in_the_common_forms(written, expected, special):
    tokenizer = tiny_tokenizer(TOOL_TEMPLATE)
    tokenizer.add_tokens(MARKERS, special_tokens=special)
    assert chat(tokenizer).calls_in([*tokenizer.encode(written), END], WITH_TOOLS, []) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [(f"So.(add {ARGUMENTS})", ("So.", (CALL,))), ("(add {)", None), (TAGGED, None)],
)
def test_a_tokenizers_own_response_template_is_used(written, expected):
    tokenizer = tiny_tokenizer(TOOL_TEMPLATE)
    calls = {
        "open_pattern": r"\((?P<name>\w+) ",
        "close": ")",
        "repeats": True,
        "content": "json",
        "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}},
    }
    tokenizer.response_template = {
        "start_anchor": "<|start|>assistant\n",
        "fields": {"tool_calls": calls, "content": {"close": "<|end|>", "content": "text"}},
    }
    form = chat(tokenizer)
    reply = [*tokenizer.encode(written), END]
    assert form.calls_in(reply, WITH_TOOLS, form.encode(WITH_TOOLS)) == expected


def test_what_cannot_be_sent_is_not_asked(tmp_path):
    client = local_client(save_tiny_model(tmp_path))
    reasons = client.facts.cannot_send
    assert [(each.kind, each.message) for each in ask_all(client, [WITH_SCHEMA, WITH_TOOLS])] == [
        (ErrorKind.REJECTED, reasons["schema"]),
        (ErrorKind.REJECTED, reasons["tools"]),
    ]


def test_a_model_calls_only_where_it_was_offered_tools(tmp_path):
    """Each token of the call is made the likeliest after those before it."""
    written = '{"name":"f","arguments":{}}'
    tokens = tiny_tokenizer().encode(f"\n{written}<|end|>")
    bias = [[tokens[: n + 1], 100.0 * n] for n in range(1, len(tokens))]
    folder = save_tiny_model(
        tmp_path, chat_template=TOOL_TEMPLATE, generation={"sequence_bias": bias}
    )
    client = local_client(folder, max_tokens=40)
    assert list(client.facts.cannot_send) == ["schema"]
    offered, plain = ask_all(client, [WITH_TOOLS, PLAIN])
    assert (offered.text, offered.stop) == ("", Stop.DONE)
    assert offered.tool_calls == (ToolCall("f", "{}"),)
    assert (plain.text, plain.tool_calls) == (written, ())
    assert offered.input_tokens > plain.input_tokens + 200
