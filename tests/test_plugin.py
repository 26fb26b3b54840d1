"""The suite under pytest, with thresholds."""

import json
import os
import pty
import subprocess
import sys
import threading
import time
from xml.etree import ElementTree

import pytest

from symgate.store.run import StoredRun
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import Case
from tests.faults import PATIENCE, live
from tests.loopback import CutOff, Hold, NullContent, Refusal, Wrong

SMALL = ("-m", "multiplication", "--levels", "2,8", "--samples", "10")


def collected(project, *arguments):
    ran = project.pytest("--collect-only", "-q", *arguments)
    return [line.partition("::")[2] for line in ran.output.splitlines() if "::" in line]


def test_every_task_and_level_is_a_case(project):
    expected = [f"test_{name}[{level}]" for name, task in TASKS.items() for level in task.levels]
    assert collected(project, "--model", "claude-3-haiku") == expected
    assert not (project.path / "reports").exists()


@pytest.mark.parametrize("machine", ["context_free", "context_sensitive", "counter_machine"])
def test_machine_markers_select_their_tasks(project, machine):
    names = collected(project, "--model", "automaton", "-m", machine, "--levels", "5")
    assert names == [f"test_{name}[5]" for name, task in TASKS.items() if task.machine == machine]


def test_a_model_chooses_between_the_suite_and_the_projects_own_tests(project):
    project.pytester.makepyfile(test_own="def test_own(): pass\ndef test_asks(model): pass")
    ran = project.pytest()
    assert (ran.code, ran.folder) == (0, None)
    assert "1 passed, 1 skipped" in ran.output
    assert "pytest --model NAME" in ran.output
    assert "test_own" not in collected(project, "--model", "automaton", ".")


@pytest.mark.parametrize("model", ["gpt-4o", "claude-haiku-5-5", "gemini-3.8-flash"])
def test_a_run_from_end_to_end(project, server, model):
    misses = iter([Wrong(), Wrong(), CutOff(), Refusal(), NullContent()])
    server.hook = lambda ask: next(misses, None) if len(ask.user) > 20 else None
    ran = project.pytest("--model", model, *SMALL, "--junitxml=junit.xml")

    assert ran.code == 1
    assert "multiplication[8] solved 50% of 10 (95% interval 24% to 76%), under its" in ran.output
    assert "5 correct, 2 wrong, 1 no answer, 1 truncated, 1 refused" in ran.output
    assert ran.output.count(": expected ") == 3
    assert "100%    50%F" in ran.output
    assert "symgate baseline accept reports/runs/" in ran.output
    assert "Traceback" not in ran.output

    summary = ran.summary
    assert (summary["verdict"], summary["reason"], summary["baseline"]) == ("fail", None, None)
    assert (summary["model"], summary["usage"]["requests"], len(server.log)) == (model, 20, 20)
    assert summary["usage"]["output_tokens"] > 0
    assert ran.statuses == {("multiplication", 2): "passed", ("multiplication", 8): "failed"}
    assert ran.case("multiplication", 8)["pass_rate"] == 0.5

    junit = ElementTree.parse(project.path / "junit.xml").find("testsuite")
    assert [junit.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "0"]
    results = (ran.folder / "allure-results").glob("*-result.json")
    assert sorted(json.loads(file.read_text())["status"] for file in results) == [
        "failed",
        "passed",
    ]
    with StoredRun.open(ran.folder) as run:
        rows = list(run.store.rows(Case("multiplication", 2), range(10)))
    assert {row.prompt.user for row in rows} < {ask.user for ask in server.log}
    assert all(row.answer in row.reply.text for row in rows)


def test_every_run_asks_afresh_and_sends_the_chosen_prompt(project, server):
    project.pytest("--model", "gpt-4o", *SMALL)
    ran = project.pytest("--model", "gpt-4o", *SMALL, "--prompt", "direct")
    assert (ran.code, len(project.runs)) == (0, 2)
    assert ["step by step" in ask.system for ask in server.log] == [True] * 20 + [False] * 20


def test_threshold_none_only_measures(project):
    ran = project.pytest("--model=automaton", "--model-option=slip=0.5", "--threshold=none", *SMALL)
    assert (ran.code, set(ran.statuses.values())) == (0, {"xfailed"})
    assert "2 xfailed" in ran.output
    assert "nothing was tested" in ran.output


def test_workers_give_the_same_problems_and_verdicts_in_one_folder(project, monkeypatch):
    flags = ("--model", "automaton", "--model-option", "slip=0.004", "--samples", "10")
    serial = project.pytest(*flags)
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    parallel = project.pytest(*flags, "-n", "2", process=True)
    assert {"passed", "failed"} == set(serial.statuses.values())
    assert (parallel.code, parallel.summary["cases"]) == (serial.code, serial.summary["cases"])
    assert parallel.summary["usage"]["requests"] == 350
    assert len(project.runs) == 2
    assert len(list((parallel.folder / "allure-results").glob("*-result.json"))) == 35


def test_a_run_and_its_allure_results_go_where_they_are_told(project):
    ran = project.pytest("--model=automaton", *SMALL, "--run-dir=here", "--alluredir=there")
    assert ran.folder == project.path / "here"
    assert not (ran.folder / "allure-results").exists()
    assert len(list((project.path / "there").glob("*-result.json"))) == 2
    again = project.pytest("--model=automaton", *SMALL, "--run-dir=here")
    assert again.code == 4
    assert "already holds a run" in again.output
    assert again.summary["verdict"] == "pass"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m multiplication", "needs a model"),
        ("-m multiplicaton", "needs a model"),
        ("tests_symbolic", "needs a model"),
        ("--model=", "--model is empty"),
        ("--model claude-3-hiaku", "claude-3-haiku"),
        ("--model gpt-4o -m multiplicaton", "Did you mean 'multiplication'"),
        ("--model gpt-4o -m multiplicaton -n 2", "Did you mean 'multiplication'"),
        ("--model gpt-4o -k nothing", "No test of the model suite is selected"),
        ("--model gpt-4o -m pooled", "needs a baseline"),
        ("--model gpt-4o --threshold 80", "write 0.8"),
        ("--model gpt-4o --levels 1", "sum_of_sequence takes levels 2 to"),
        ("--model claude-haiku-5-5", "ANTHROPIC_API_KEY"),
        ("--model gpt-4o --dist load --tx socket=127.0.0.1:1", "symgate merge"),
        ("--resume", "There is no run"),
        ("--model gpt-4o --runxfail", "Leave it out"),
        ("--model gpt-4o --run-dir=", "--run-dir is empty"),
        ("--model gpt-4o --baseline=~nobody-here/prod.json", "There is no baseline"),
        pytest.param(f"--model gpt-4o --run-dir={'x' * 300}", "too long", id="long name"),
        ("--model gpt-4o -n 2 tests_symbolic/test_nope.py", "not found"),
    ],
)
def test_bad_input_gets_one_message_and_costs_nothing(
    project, server, monkeypatch, arguments, message
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    ran = project.pytest(*arguments.split())
    assert (ran.code, server.log) == (4, [])
    assert ran.output.count("ERROR:") == 1
    assert message in ran.output
    assert "Traceback" not in ran.output
    assert not (project.path / "reports").exists()


def test_a_level_out_of_range_matters_only_if_it_is_selected(project):
    ran = project.pytest("--model=automaton", "-m", "decimal_arithmetic", "--levels=1")
    assert ran.statuses == {("decimal_arithmetic", 1): "passed"}


def test_progress_in_ci_is_plain_lines_with_an_early_warning(project, server):
    shown = ("8 of the first 8 replies were cut off", "\nsymgate: multiplication[")
    released = threading.Event()
    server.hook = lambda ask: Hold(lambda: ask.number <= 8 or released.is_set(), CutOff())
    with live(project, "--model=gpt-4o", *SMALL, "--concurrency=1") as run:
        run.wait_for(lambda: all(words in run.output() for words in shown))
        during = run.output()
        released.set()
        ran = run.ended()
    assert "estimated cost $" in during
    assert "--max-tokens" in during
    assert "\x1b" not in ran.output


def test_progress_on_a_terminal_is_drawn_in_place(project, server, monkeypatch):
    screen, deadline = b"", time.monotonic() + PATIENCE

    def drawn():
        return len({part[:30] for part in screen.split(b"\x1b[?7l") if b"correct | run" in part})

    server.hook = lambda ask: Hold(
        lambda: drawn() >= min(ask.number, 3) or time.monotonic() > deadline
    )
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pytest", "--model=gpt-4o", *SMALL, "--concurrency=1"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        while chunk := _read(ours):
            screen += chunk
    os.close(ours)
    assert process.returncode == 0
    assert drawn() > 2
    assert b"\nsymgate: multiplication[" not in screen


def _read(terminal):
    try:
        return os.read(terminal, 65536)
    except OSError:  # How Linux says that the other end has closed.
        return b""


@pytest.mark.parametrize("mark", ["skip", "skipif(True, reason='')", "xfail"])
def test_no_mark_overrules_the_gate(project, mark):
    file = project.path / "tests_symbolic" / "test_multiplication.py"
    file.write_text(file.read_text().replace("def test_", f"@pytest.mark.{mark}\ndef test_", 1))
    ran = project.pytest("--model=automaton", *SMALL)
    assert (ran.code, ran.folder) == (4, None)
    assert "would hide the gate's verdict" in ran.output


@pytest.mark.parametrize("flag", ["-q", "--continue-on-collection-errors", "-n2"])
def test_a_file_that_cannot_be_collected_is_bad_input(project, flag):
    (project.path / "tests_symbolic" / "test_broken.py").write_text("import nowhere")
    ran = project.pytest("--model=automaton", *SMALL, flag)
    assert (ran.code, ran.folder) == (4, None)
    assert "test_broken.py cannot be collected: ModuleNotFoundError" in ran.output


def test_a_run_of_cut_off_replies_does_not_blame_the_model(project, server):
    server.hook = lambda ask: CutOff()
    ran = project.pytest("--model=gpt-4o", *SMALL)
    assert "the pass rates there show a limit on tokens" in ran.output
    assert "runs out of ability" not in ran.output


def test_a_threshold_for_no_known_level_is_pointed_out(project):
    project.configure("[thresholds]\nmultiplication = { 7 = 0.9, 12 = 0.5 }")
    output = project.pytest("--model=automaton", *SMALL).output
    assert output.count("unused threshold") == output.count("no multiplication[7]") == 1


def test_the_automaton_rehearses_under_a_spend_cap(project):
    ran = project.pytest("--model=automaton", *SMALL, "--max-cost=1")
    assert (ran.code, ran.summary["usage"]["cost_usd"]) == (0, 0)


@pytest.mark.parametrize("command", ["symgate run", "pytest"])
def test_a_reader_that_leaves_early_does_not_end_the_run(project, command):
    words = [sys.executable, "-m", *command.split(), "--model=automaton", *SMALL]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert project.symgate("runs").summary["verdict"] == "pass"
