"""Schemas, tools and probabilities in clients that users write."""

import pytest

from model_fixtures import ErrorKind, Prompt, Reply, ToolCall
from model_fixtures.connect import check_ready, connect
from model_fixtures.errors import SetupError
from tests.loopback.asking import attempt, run, spec_for
from tests.loopback.prompts import WITH_SCHEMA, WITH_TOOLS


@pytest.fixture
def own(tmp_path):
    def spec(attribute="", reply="repr(prompt.features)"):
        (tmp_path / "ours.py").write_text(
            "from model_fixtures import Reply, ToolCall\n"
            f"class Ours:\n    {attribute}\n    def ask(self, prompt):\n        return {reply}\n"
        )
        return spec_for("ours", client=f"{tmp_path / 'ours.py'}:Ours")

    return spec


@pytest.mark.parametrize(
    ("attribute", "sent"),
    [
        ('sends = ("schema", "tools")', ["schema", "tools"]),
        ('sends = ["tools"]', ["tools"]),
        ("", []),
        ("sends = 0", []),
        ("sends = [{}, 'email']", []),
        ("sends = 'telemetry'", []),
        ("def sends(self): ...", []),
    ],
)
def test_a_client_is_given_only_what_its_class_says_it_sends(own, attribute, sent):
    client = connect(own(attribute))
    assert run(client, attempt(client, Prompt("plain"))) == Reply("[]")
    for feature, prompt in {"schema": WITH_SCHEMA, "tools": WITH_TOOLS}.items():
        result = run(client, attempt(client, prompt))
        if feature in sent:
            assert result == Reply(repr([feature]))
        else:
            assert result.kind is ErrorKind.REJECTED
            assert result.message == client.facts.cannot_send[feature]


@pytest.mark.parametrize("sends", ['("tools")', '("tool",)', '("schema", [])', '"schema, tools"'])
def test_a_slip_in_sends_is_refused_before_any_request(own, sends):
    with pytest.raises(SetupError, match=r"Ours\.sends must be"):
        check_ready(own(f"sends = {sends}"))


def test_lists_become_tuples_and_32_probabilities_are_kept(own):
    fields = "tool_calls=[ToolCall('f', '{}')], token_probabilities=[['a', 1]] * 40"
    client = connect(own(reply=f"Reply('', {fields})"))
    expected = Reply("", tool_calls=(ToolCall("f", "{}"),), token_probabilities=(("a", 1.0),) * 32)
    assert run(client, attempt(client)) == expected


@pytest.mark.parametrize(
    "field",
    [
        "tool_calls=None",
        "tool_calls=[('f', '{}')]",
        "tool_calls=[ToolCall('f', {})]",
        "token_probabilities=[0.5]",
        "token_probabilities=[('a', -0.1)]",
        "token_probabilities=[('a', float('inf'))]",
        "token_probabilities=[(7, 0.5)]",
        "fingerprint=7",
    ],
)
def test_a_bad_field_is_an_error_that_names_it(own, field):
    client = connect(own(reply=f"Reply('', {field})"))
    failure = run(client, attempt(client))
    assert failure.kind is ErrorKind.REJECTED
    assert field.partition("=")[0] in failure.message
