"""`symgate show`, and the request that it prints for pasting."""

import json
import re
import shutil

import pytest

from tests.loopback import Say, Status, Wrong
from tests.pasting import curl, needs_curl, paste
from tests.tickets import FLAGS, model, recorded, row, write

SOME = ("-m", "multiplication", "--levels=4", "--samples=20")
CASE = "multiplication[4]"


def only_request(server):
    (ask,) = [ask for ask in server.log if ask.status == 200]
    return ask.path, ask.body


@needs_curl
@pytest.mark.parametrize(
    ("task", "flags"),
    [
        ("multiplication", "gpt-4o"),
        ("multiplication", "gpt-4o --model-option=api=responses --model-option=stream=true"),
        ("multiplication", "gemini-2.5-flash --max-tokens=99"),
        ("json_output", "claude-haiku-4-5 --model-option=temperature=0.5"),
        ("tool_call", "gpt-6-luna"),
    ],
)
def test_the_pasted_command_sends_what_the_run_sent(project, server, task, flags):
    project.pytest("-m", task, "--levels=4", "--samples=1", "--model", *flags.split())
    sent = only_request(server)
    server.log.clear()
    shown = project.symgate("show", f"{task}[4]", 0)
    assert (shown.code, server.log, server.key in shown.output) == (0, [], False), shown.output
    curl(shown.output)
    assert only_request(server) == sent


@needs_curl
def test_it_sends_what_the_client_had_learnt_and_text_stays_text(project, server):
    question = "Ticket number 1 `touch x` $(touch x) 'a' \"b\"\nEND\n\x7f\u202e é"
    write(project, [["T1", "", question, "a"]])
    refusal = Status(400, "temperature is not supported")
    server.hook = lambda ask: refusal if "temperature" in ask.body else "a"
    project.pytest("-m", "tickets", "--model=ours", f"--model-url={server.url('compatible')}")
    sent = only_request(server)
    server.log.clear()
    curl(project.symgate("show", "tickets", "T1").output)
    assert (only_request(server), (project.path / "x").exists()) == (sent, False)


def test_it_needs_no_key_and_follows_a_name_that_was_pinned_anew(project, server, monkeypatch):
    project.configure('models.prod.id = "openai:gpt-4o"')
    project.pytest(*SOME, "--model=prod")
    project.configure('models.prod.id = "openai:gpt-4.1"')
    monkeypatch.delenv("OPENAI_API_KEY")
    output = project.symgate("show", CASE, 3).output
    assert ('"model": "gpt-4o"' in output, "Bearer $OPENAI_API_KEY" in output) == (True, True)
    project.configure('[models.prod]\nid = "openai:gpt-4o"\nreasoning_effort = "low"')
    assert "have changed since the run" in project.symgate("show", CASE, 3).output


def test_a_red_run_names_a_miss_which_shows_beside_the_baselines_reply(project, server):
    server.hook = lambda ask: Say(f"As before: {ask.answer}")
    old = project.pytest(*SOME, "--model=gpt-4o").folder
    project.symgate("baseline", "accept")
    server.hook = lambda ask: Wrong()
    ran = project.pytest(*SOME, "--model=gpt-4o")
    output = paste(project, ran.output, "one miss in full: ").output
    assert re.search(
        r"This run: wrong.*Baseline gpt-4o, in run .*: correct.*As before", output, re.S
    )
    shutil.rmtree(old)
    assert "gpt-4o: correct\nA baseline keeps no replies" in project.symgate("show", CASE, 0).output


def test_a_row_finds_its_own_reply_in_the_baselines_run(project, server):
    recorded(project, server)
    write(project, [["T7", "moved", *row(7)[2:]], *map(row, range(8, 100))])
    server.hook = model(lambda number: True)
    project.pytest(*FLAGS)
    assert project.symgate("show", "tickets[moved]", "T7").output.endswith("Cancel.)\nCancel.\n")
    assert "not compared" in project.symgate("show", "tickets[billing]", "T95").output


def test_ask_asks_once_more_and_leaves_the_run_alone(project, server):
    server.hook = lambda ask: Status(500)
    ran = project.pytest(*SOME, "--samples=1", "--model=gpt-4o", "--model-option=attempts=1")
    before = (ran.folder / "run.sqlite").read_bytes()
    assert project.symgate("show", ran.folder, CASE, 0, "--ask").code == 75
    server.hook = None
    shown = project.symgate("show", ran.folder, CASE, 0, "--ask")
    assert (shown.code, len(server.log), "Asked again: correct" in shown.output) == (0, 3, True)
    assert len({json.dumps(ask.body) for ask in server.log}) == 1
    assert (ran.folder / "run.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["multiplication[5]", 0], "Did you mean 'multiplication[4]'"),
        ([CASE, 20], "a number from 0 to 19"),
        ([CASE], "Name a case and a problem"),
        (["nowhere", CASE, 0], "neither the id of a run"),
    ],
)
def test_bad_input_is_a_usage_error(project, words, message):
    project.pytest(*SOME, "--model=automaton")
    shown = project.symgate("show", *words)
    assert (shown.code, message in shown.output) == (4, True)
