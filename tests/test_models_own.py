"""Clients that users write, and the example of one."""

import asyncio
import re
import shlex
import sys
from pathlib import Path

import pytest

from model_fixtures import ErrorKind, Prompt, Reply, Stop
from model_fixtures.connect import check_ready, connect
from model_fixtures.errors import SetupError
from tests.loopback.asking import ask_once, attempt, client_for, run, spec_for

EXAMPLE = f"{Path(__file__).parents[1] / 'examples' / 'own_client.py'}:CommandClient"
SOURCE = """
import threading
from model_fixtures import ErrorKind, ModelError, Reply, Stop

class Echo:
    def __init__(self, depth, max_tokens, label="", api_key=""):
        if depth < 0:
            raise ValueError(f"no depth for {api_key}")
        self.said, self.key = repr((depth, max_tokens, label)), api_key

    def ask(self, prompt):
        match prompt.user:
            case "cut":
                return Reply("1", Stop.TOKEN_LIMIT)
            case "busy":
                raise ModelError(ErrorKind.RATE_LIMIT, f"busy {self.key}", 3)
            case "bug":
                raise KeyError(self.key)
            case "spent":
                next(iter(()))
            case "nothing":
                return None
        return self.said

class Crowd:
    barrier = threading.Barrier(50, timeout=30)

    def ask(self, prompt):
        return str(self.barrier.wait())

class Mute: ...
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "broken.py").write_text("import no_such_module")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_options_become_arguments(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    tables = {"mine": {"client": "mine.py:Echo", "label": "7", "simulated": True}}
    spec = spec_for("mine", tables=tables, base=folder, depth="3", api_key="own-key-1", timeout="5")
    assert (spec.ref, spec.simulated, spec.timeout) == ("own:mine", True, 5)
    assert spec.shaping() == {"client": "Echo", "depth": 3, "label": "7", "max_tokens": 4096}
    client = connect(spec)
    assert run(client, attempt(client)) == Reply("(3, 4096, '7')")


def test_a_client_may_be_in_a_module(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    assert ask_once("x", client="mine:Echo", depth="1", label="a b").text == "(1, 4096, 'a b')"


def test_what_a_client_returns_and_raises(folder):
    client = client_for("x", client="mine.py:Echo", depth="1", api_key="own-key-1")

    async def work():
        users = ("cut", "busy", "bug", "spent", "nothing")
        return [await attempt(client, Prompt(user)) for user in users]

    cut, busy, *bugs = run(client, work())
    assert cut == Reply("1", Stop.TOKEN_LIMIT)
    assert (busy.kind, busy.message, busy.retry_after) == (ErrorKind.RATE_LIMIT, "busy [hidden]", 3)
    assert [bug.kind for bug in bugs] == [ErrorKind.REJECTED] * 3
    assert bugs[0].message == "Echo raised KeyError: '[hidden]'"


def test_blocking_calls_run_side_by_side(folder):
    client = client_for("x", client="mine.py:Crowd")

    async def work():
        return await asyncio.gather(*(client.ask(Prompt("")) for _ in range(50)))

    assert sorted(int(reply.text) for reply in run(client, work())) == list(range(50))


@pytest.mark.parametrize(
    ("client", "options", "words"),
    [
        ("absent.py:Echo", {}, "There is no file"),
        ("absent.module:Echo", {}, "No module named 'absent'"),
        ("broken.py:Echo", {}, "No module named 'no_such_module'"),
        ("mine.py:Ecko", {}, "Did you mean 'Echo'"),
        ("mine.py:Mute", {}, "no method ask"),
        ("mine.py:Echo", {}, "--model-option depth=VALUE"),
        ("mine.py:Echo", {"dept": "1"}, "Did you mean 'depth'"),
    ],
)
def test_a_bad_client_is_refused_before_it_is_built(folder, client, options, words):
    with pytest.raises(SetupError, match=re.escape(words)):
        check_ready(spec_for("x", client=client, **options))


def test_a_client_that_cannot_be_built(folder):
    with pytest.raises(SetupError, match=re.escape("built: ValueError: no depth for [hidden]")):
        client_for("x", client="mine.py:Echo", depth="-1", api_key="own-key-1")


def test_the_example_asks_a_command():
    def ask(program):
        return ask_once("x", client=EXAMPLE, command=shlex.join([sys.executable, "-c", program]))

    assert ask("import sys; print(eval(sys.stdin.read().split(':')[1]))").text.strip() == "408"
    error = ask("raise SystemExit('out of memory')")
    assert (error.kind, error.message) == ("server", "The command exited with 1: out of memory")
    assert ask_once("x", client=EXAMPLE, command="./no-such").kind is ErrorKind.UNREACHABLE
