"""Interruptions, crashes, resumes and replays."""

import signal
import sqlite3
from contextlib import closing

import pytest

from tests import loopback as act
from tests.faults import (
    everywhere,
    junit,
    level_of,
    live,
    printed_resume,
    stored,
    two_cases,
)

pytestmark = pytest.mark.slow

DEFAULT = [
    ("start", 4, signal.SIGINT),
    ("collection", 0, signal.SIGTERM),
    ("loading", 0, signal.SIGINT),
]
WAITS = """
import pathlib, time

def wait():
    pathlib.Path("waiting").touch()
    time.sleep(600)
"""
SIGNALS_AS_A_WORKER_STARTS = """
import os, subprocess, threading, time

# As a numerical library's threads do, this one takes a signal that the main thread has masked.
threading.Thread(target=time.sleep, args=[600], daemon=True).start()

class Signalling(subprocess.Popen):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        subprocess.Popen = Signalling.__base__
        os.kill(os.getpid(), {number})
        time.sleep(0.2)

def pytest_xdist_setupnodes():
    subprocess.Popen = Signalling
"""


def hang_after(server, count):
    server.hook = lambda ask: act.Hang() if ask.number > count else None


def assert_clean_interruption(ran):
    assert ran.code == 2, ran.output
    for noise in ("Traceback", "INTERNALERROR", "Fatal Python", "node down", "Exception ignored"):
        assert noise not in ran.output, ran.output


def interrupt_and_resume(project, server, setup, number, group):
    hang_after(server, 30)
    with live(project, *setup.flags(two_cases(40))) as run:
        run.wait_for(lambda: len(server.log) == 46 and len(stored(project)) == 30)
        run.send(number, group=group)
        if number == signal.SIGTERM:  # As `timeout` does.
            run.send(number, group=group)
        ran = run.ended()
    assert (ran.summary["verdict"], ran.summary["reason"]) == ("error", "crash")
    assert "failed" not in ran.statuses.values()
    server.hook = None
    if number == signal.SIGKILL:
        assert "Traceback" not in ran.output, ran.output
        resumed = project.pytest("--resume", "-n", "0" if setup.workers else "2")
    else:
        assert_clean_interruption(ran)
        resumed = project.pytest(*printed_resume(ran))
    assert (resumed.code, resumed.folder) == (0, ran.folder)
    assert resumed.summary["usage"]["requests"] == len(server.log) == 80 + 16


@everywhere("openai", 4)
def test_ctrl_c(project, server, setup):
    interrupt_and_resume(project, server, setup, signal.SIGINT, group=True)


@everywhere("anthropic")
def test_sigterm(project, server, setup):
    interrupt_and_resume(project, server, setup, signal.SIGTERM, group=False)


@everywhere(None)
def test_sigterm_to_the_whole_group(project, server, setup):
    interrupt_and_resume(project, server, setup, signal.SIGTERM, group=True)


@everywhere("gemini", 4)
def test_kill_9(project, server, setup):
    interrupt_and_resume(project, server, setup, signal.SIGKILL, group=False)


def early(moment, workers, number, *, default=False):
    marks = [] if default else [pytest.mark.exhaustive]
    return pytest.param(
        moment, workers, number, marks=marks, id=f"{moment}-n{workers}-{number.name}"
    )


@pytest.mark.parametrize(
    ("moment", "workers", "number"),
    [
        early(moment, workers, number, default=(moment, workers, number) in DEFAULT)
        for moment in ("start", "collection", "loading", "test")
        for workers in (0, 4)
        for number in (signal.SIGINT, signal.SIGTERM)
        if workers or moment != "start"
    ],
)
def test_an_interruption_at_any_moment_is_clean(project, moment, workers, number):
    waits = {name: "wait()" if moment == name else "pass" for name in ("loading", "collection")}
    (project.path / "client.py").write_text(
        f"{WAITS}\nclass Slow:\n  def __init__(self): {waits['loading']}\n"
        "  def ask(self, prompt): return '1'"
    )
    (project.path / "test_mine.py").write_text(
        f"{WAITS}\n{waits['collection']}\ndef test_mine(model): wait()"
    )
    project.configure("[models.slow]\nclient = 'client.py:Slow'")
    with live(project, "test_mine.py", "--model", "slow", "-n", str(workers)) as run:
        run.wait_for(run.workers if moment == "start" else (project.path / "waiting").exists)
        run.send(number, group=number == signal.SIGINT)
        assert_clean_interruption(run.ended())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_abandons_no_half_started_worker(project, number):
    (project.path / "signalling.py").write_text(SIGNALS_AS_A_WORKER_STARTS.format(number=+number))
    (project.path / "test_mine.py").write_text(f"{WAITS}\ndef test_mine(model): wait()")
    flags = "-p", "signalling", "--model", "automaton", "-n", "2"
    with live(project, "test_mine.py", *flags) as run:
        assert_clean_interruption(run.ended())


@everywhere("anthropic", 4)
def test_a_crashed_worker_is_no_regression(project, server, setup):
    (project.path / "conftest.py").write_text(
        "import os, pathlib\npytest_plugins = ['symgate.plugin']\n"
        "def pytest_runtest_call(item):\n"
        "    if item.name.endswith('[12]') and pathlib.Path('crash').exists(): os._exit(1)"
    )
    (project.path / "crash").touch()
    with live(project, *setup.flags(two_cases(10))) as run:
        ran = run.ended()
    assert (ran.summary["verdict"], ran.summary["reason"]) == ("error", "crash")
    if setup.workers:
        assert ran.code == 75
        assert sorted(junit(project).values()) == ["error", "passed"]
    (project.path / "crash").unlink()
    assert project.pytest("--resume").code == 0
    # With no workers, the crash takes the engine too, and the other case may be in flight.
    bought_twice = {level_of(ask) for ask in server.log if ask.attempt > 1}
    assert not bought_twice if setup.workers else 12 not in bought_twice


@everywhere("gemini")
def test_a_resume_changes_nothing_that_shapes_a_reply(project, server, setup):
    project.pytest(*setup.flags(f"{two_cases(5)} --max-requests 4"))
    changes = ("--model=gpt-4o", "--max-tokens=99", "--prompt=direct", "--seed=1", "--samples=6")
    for change in (*changes, "--model-option=temperature=1", "--label=other"):
        ran = project.pytest("--resume", change)
        assert (ran.code, "Cannot resume" in ran.output) == (4, True), change
    assert len(server.log) == 4


@everywhere("openai")
def test_a_replay_needs_no_key_and_asks_nothing(project, server, setup, monkeypatch):
    server.hook = lambda ask: act.Wrong() if ask.answer % 2 == 0 else None
    ran = project.pytest(*setup.flags(two_cases(10)))
    for name in server.env():
        monkeypatch.delenv(name)
    replayed = project.pytest("--replay", "-n", str(setup.workers))
    assert (replayed.code, replayed.summary["cases"]) == (1, ran.summary["cases"])
    assert project.pytest("--replay", "--threshold", "0").code == 0
    assert len(server.log) == 20


@everywhere("anthropic")
def test_the_printed_command_finds_a_users_own_tests_again(project, server, setup):
    (project.path / "test_my own.py").write_text(
        "def test_mine(model): model.ask_all(['a', 'b', 'c'])\ndef test_not(model): model.ask('d')"
    )
    flags = "'test_my own.py' tests_symbolic -k 'mine or multiplication' --levels 8 --samples 2"
    ran = project.pytest(*setup.flags(f"{flags} --max-requests 3 '--run-dir=my run'"))
    assert ran.code == 75
    assert project.pytest(*printed_resume(ran)).code == 0
    assert (len(junit(project)), len(server.log)) == (2, 5)
    assert (
        "leaves out 1 test of the earlier run, such as test_mine"
        in project.pytest("--resume=latest").output
    )


@everywhere("gemini")
def test_two_runs_at_once_do_not_mix(project, server, setup):
    server.hook = lambda ask: act.Hang() if ask.number == 1 else None
    with live(project, *setup.flags(two_cases(5))) as first:
        first.wait_for(lambda: len(server.log) == 10 and len(stored(project)) == 9)
        (folder,) = project.runs
        refused = project.pytest("--resume")
        assert (refused.code, "Another process is using" in refused.output) == (4, True)
        second = project.pytest(*setup.flags(f"{two_cases(5)} -n 0"))
        assert (second.code, second.summary["usage"]["requests"]) == (0, 10)
        assert second.folder != folder
        first.send(signal.SIGINT, group=True)
        first.ended()
    assert (project.pytest(f"--resume={folder}").code, len(server.log)) == (0, 21)


def test_a_damaged_or_newer_store_is_refused_and_left_as_it_is(project):
    file = project.pytest("--model", "automaton", *two_cases(50).split()).folder / "run.sqlite"
    whole = file.read_bytes()
    with closing(sqlite3.connect(file)) as store:
        store.execute("PRAGMA user_version = 99")
    half = len(whole) // 8192 * 4096
    for content, words in (
        (file.read_bytes(), "Upgrade symgate"),
        (b"", "is damaged"),
        (b"not a database" * 99, "is damaged"),
        (whole[:half], "is damaged"),
        (whole[:half] + b"\xff" * (len(whole) - half), "is damaged"),
    ):
        file.write_bytes(content)
        for flag in ("--resume", "--replay"):
            ran = project.pytest(flag)
            assert (ran.code, words in ran.output) == (4, True), ran.output
        assert file.read_bytes() == content
    assert project.pytest("--model", "automaton", *two_cases(2).split()).code == 0


@everywhere("openai")
def test_a_full_disk_stops_the_run_and_keeps_what_was_stored(project, server, setup):
    """The limit on a file's size fails writes as a full disk does, and needs no privileges."""
    conftest = project.path / "conftest.py"
    plain = conftest.read_text()
    conftest.write_text(
        f"{plain}\nimport resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))"
    )
    with live(project, *setup.flags(two_cases(100))) as run:
        ran = run.ended()
    assert (ran.code, ran.summary["reason"]) == (75, "crash"), ran.output
    assert ran.output.count("could not be stored") == 1
    assert "Traceback" not in ran.output
    assert "failure" not in junit(project).values()
    kept = len(stored(project))
    assert 0 < kept >= len(server.log) - 16
    conftest.write_text(plain)
    server.log = []
    assert project.pytest(*printed_resume(ran)).code == 0
    assert len(server.log) == 200 - kept
