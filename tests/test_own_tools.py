"""A team's own tools and schemas."""

import json
import re
from pathlib import Path

import pytest

import symgate
from tests.faults import files_holding
from tests.loopback import Say

ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}}
PLAIN = {"name": "refund", "description": "Refund an order.", "parameters": ORDER}
CALL = {"name": "refund", "arguments": {"order": 7}}
OTHER = {"name": "refund", "arguments": {"order": 8}}


def write(project, key, content, answer=CALL, grader="tool_call"):
    Path("a.jsonl").write_text(json.dumps({"question": "Refund 7.", "answer": answer}))
    Path("given.json").write_text(content if isinstance(content, str) else json.dumps(content))
    project.configure(
        f'[datasets.ours]\nfile = "a.jsonl"\ngrader = "{grader}"\n{key} = "given.json"'
    )


def outcome(model="gpt-4o"):
    (row,) = symgate.run(model=model, select="ours").rows()
    return row["outcome"]


@pytest.mark.parametrize("model", ["gpt-4o", "claude-haiku-4-5"])
@pytest.mark.parametrize("tool", [PLAIN, {"type": "function", "function": PLAIN}])
def test_tools_of_either_form_reach_the_model(project, server, model, tool):
    write(project, "tools_file", [tool])
    server.hook = lambda ask: Say(calls=[("refund", '{ "order": 7 }')])
    assert (outcome(model), server.log[0].tools) == ("correct", ("refund",))


@pytest.mark.parametrize(
    ("answer", "said", "expected"),
    [
        (CALL, Say(calls=[("refund", '{"order": 8}')]), "wrong"),
        (CALL, Say(calls=[("refund", '{"order": 7}')] * 2), "wrong"),
        (CALL, Say(calls=[("refund", '{"order": 7')]), "wrong"),
        (CALL, json.dumps(CALL), "no_answer"),
        (
            [OTHER, CALL],
            Say(calls=[("refund", '{"order": 7}'), ("refund", '{"order": 8}')]),
            "correct",
        ),
        ([], "I cannot.", "correct"),
        ([], Say(calls=[("refund", "{}")]), "wrong"),
    ],
)
def test_the_calls_must_be_those_of_the_answer(project, server, answer, said, expected):
    write(project, "tools_file", [PLAIN], answer)
    server.hook = lambda ask: said
    assert outcome() == expected


@pytest.mark.parametrize(
    ("more", "strict"),
    [({}, False), ({"required": ["order"], "additionalProperties": False}, True)],
)
def test_a_schema_is_strict_only_where_openai_allows_it(project, server, more, strict):
    write(project, "schema_file", ORDER | more, {"order": 7}, "json")
    server.hook = lambda ask: '{"order": 7}'
    assert (outcome(), server.log[0].schema) == ("correct", ORDER | more)
    assert server.log[0].body["response_format"]["json_schema"]["strict"] is strict


@pytest.mark.parametrize(
    ("key", "content", "words"),
    [
        ("schema_file", {"type": "objekt"}, r"not a valid JSON schema: at \$.type"),
        ("schema_file", "{\n", "given.json is not JSON .*line 2"),
        ("schema_file", [], "is no JSON schema"),
        ("tools_file", [], "lists no tool"),
        ("tools_file", [PLAIN, {"description": "x"}], "tool 2 has no name"),
        ("tools_file", [PLAIN, PLAIN], "two tools called 'refund'"),
        ("tools_file", [PLAIN | {"parameters": {"required": 1}}], "tool 1 is not a valid"),
    ],
)
def test_a_bad_file_is_refused_before_any_request(project, server, key, content, words):
    write(project, key, content)
    ran = project.pytest("--model=gpt-4o", "-m", "ours")
    assert (ran.code, server.log) == (4, [])
    assert re.search(words, ran.output), ran.output


@pytest.mark.parametrize("key", ["tools_file", "schema_file"])
def test_a_key_in_the_file_is_sent_but_never_stored(project, server, key):
    content = (PLAIN if key == "tools_file" else ORDER) | {"description": f"Use {server.key}."}
    write(project, key, [content] if key == "tools_file" else content)
    ran = project.pytest("--model=gpt-4o", "-m", "ours")
    assert server.key in json.dumps(server.log[0].body)
    assert server.key not in ran.output
    assert [file.name for file in files_holding(project, server.key)] == ["given.json"]


def test_a_model_that_cannot_be_given_tools_is_refused(project):
    write(project, "tools_file", [PLAIN])
    with pytest.raises(symgate.SetupError, match=r"\[datasets.ours\] cannot be asked"):
        outcome(lambda question: "")
