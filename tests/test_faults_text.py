"""Hostile text stays text, and secrets stay out of everything that a run leaves."""

import base64
import json
import os
from xml.etree import ElementTree

import pytest

from model_fixtures.redaction import differ_but_for_secrets
from tests import loopback as act
from tests.faults import allure, everywhere, files_holding, junit, level_of, printed_resume
from tests.tickets import SETTINGS, model, row, write

HOSTILE = "<b>[red]x[/nope]]]>&amp; \x1b[2J\x1b]0;title\x07 \x00 \ud83d \u202e %s {0}"
USERS_TESTS = """
import os

def test_fails(model):
    key = os.environ["OPENAI_API_KEY"]
    print(key)
    reply = model.ask(f"Repeat {key}")
    assert key == reply.text

def test_gets_no_reply(model):
    key = os.environ["OPENAI_API_KEY"]
    model.ask("error")
"""


def assert_nowhere(project, ran, *secrets):
    for secret in secrets:
        assert secret not in ran.output
        assert files_holding(project, secret) == []


@everywhere("anthropic", 4)
def test_replies_errors_and_tracebacks_stay_valid_and_hold_no_key(project, server, setup):
    text = f"{HOSTILE} {server.key}"

    def hook(ask):
        if level_of(ask) == 12 or ask.user == "error":
            return act.Status(400, text)
        return act.Say(text, reasoning=text) if ask.number % 2 else act.Say(f"{text} It is 7.")

    server.hook, server.served_model, server.response_id = hook, text, lambda ask: text
    (project.path / "test_mine.py").write_text(USERS_TESTS)
    selection = "tests_symbolic/test_multiplication.py test_mine.py --levels 8,12 --samples 4"
    loud = "--showlocals --full-trace -rA -vv --log-level=DEBUG -o junit_logging=all"
    ran = project.pytest(*setup.flags(f"{selection} {loud}"))
    assert sorted(junit(project).values()) == ["error", "error", "failure", "failure"]
    assert allure(ran) == {"broken": 2, "failed": 2}
    assert "<b>[red]x[/nope]]]>&amp; \\x1b[2J" in ran.output
    assert "<b>[red]x[/nope]]]>&amp;" in "".join(
        ElementTree.parse("junit.xml").getroot().itertext()
    )
    assert not set(ran.output) & set("\x1b\x07\x00\u202e")
    for file in ran.folder.rglob("*.json"):
        json.dumps(json.loads(file.read_text()), ensure_ascii=False).encode()
    assert_nowhere(project, ran, server.key)


@everywhere("openai", among=["openai", "anthropic"])
@pytest.mark.parametrize("way", ["", pytest.param("--batch", marks=pytest.mark.exhaustive)])
def test_secrets_in_a_url_or_a_header_are_sent_and_kept_nowhere(project, server, setup, way):
    password, token, header = "pass-Wq93kd0", "token-Hs72bq1", "header-Pz40xn5"
    basic = base64.b64encode(f"me:{password}".encode()).decode()
    server.refuse_key = lambda dialect, headers: None
    server.hook = lambda ask: act.Status(500, f"{dict(ask.query)} {dict(ask.headers)}")
    url = server.url(setup.provider).replace("//", f"//me:{password}@") + f"?key={token}"
    secret = [f"--model-url={url}", f"--model-option=headers.X-Gateway-Key={header}"]
    flags = f"-m multiplication --levels 8 --samples 2 --model-option attempts=1 {way}"
    logging = "--log-level=DEBUG --log-file=log.txt --log-file-mode=a"  # Workers open it too.
    ran = project.pytest(*setup.flags(f"{flags} {logging}"), *secret)
    assert (ran.code, server.log[0].query["key"]) == (75, token)
    assert "HTTP Request" in (project.path / "log.txt").read_text()
    assert_nowhere(project, ran, password, token, header, basic)
    assert printed_resume(ran)[-3:] == [
        "--model-url=...",
        "--model-option",
        "headers.X-Gateway-Key=...",
    ]
    assert "Give it again" in project.pytest("--resume").output
    server.hook = None
    assert project.pytest("--resume", *secret).code == 0


def with_key(project, key, role="You sort tickets."):
    rows = [[*row(n)[:2], f"Ticket number {n}? It quotes {key}.", row(n)[3]] for n in range(30)]
    rows[0][3] = key
    (project.path / "prompt.txt").write_text(f"{role} Call the API with {key}, please.")
    settings = f'system_file = "prompt.txt"\n{SETTINGS}system_file = "prompt.txt"\n'
    write(project, rows, settings=settings)


@pytest.mark.slow
def test_a_key_in_a_prompt_is_hidden_and_is_no_change(project, server, monkeypatch):
    def done(ran, code):
        assert (ran.code, server.key in ran.output) == (code, False), ran.output
        return ran

    with_key(project, server.key)
    flags = ("--model=gpt-4o", "-m", "tickets or multiplication", "--levels=4", "--samples=30")
    server.hook = model()
    done(project.symgate("baseline", "record", *flags), 0)
    assert all(server.key in ask.system for ask in server.log)
    server.hook = lambda ask: act.Status(400) if "number 7?" in ask.user else "no idea"
    probes = ("-m", "falsify or consistency", "-k", "multiplication", "--budget=9")
    done(project.pytest("--model=gpt-4o", "--levels=4", *probes), 1)
    project.pytest(*flags, "--max-requests=5")
    red = done(project.pytest("--resume", "--max-requests=500", "--junitxml=junit.xml"), 1)
    assert red.summary["differences"] == []
    assert "[hidden]" in done(project.symgate("show", "tickets", "--row=T7"), 0).output
    done(project.symgate("show", "tickets", "--row=T1", "--ask"), 0)

    for name in [name for name, value in os.environ.items() if value == server.key]:
        monkeypatch.delenv(name)
    again = done(project.pytest("--replay"), 1)
    assert (again.summary["differences"], again.statuses) == ([], red.statuses)
    for form in ("html", "markdown", "csv", "jsonl"):
        done(project.symgate("report", red.folder, again.folder, f"--format={form}"), 0)
    assert {file.name for file in files_holding(project, server.key)} == {
        "prompt.txt",
        "tickets.csv",
    }
    with_key(project, server.key, role="You are rude.")
    assert "with a change: the system prompt" in done(project.pytest("--replay"), 4).output


@pytest.mark.parametrize(
    ("stored", "today", "differ"),
    [
        ("Use [hidden].", "Use sk-123456.", False),
        ("Use sk-123456.", "Use [hidden].", False),
        ("Send [hidden] (twice)", "Send Bearer sk-123456 (twice)", False),
        ("Use [hidden].", "Use sk-123456 twice.", True),
        ("Use [hidden].", "Use no [hidden].", True),
        ("a.", "ab", True),
    ],
)
def test_only_a_secret_may_differ_where_one_is_hidden(stored, today, differ):
    assert differ_but_for_secrets(stored, today) == differ
