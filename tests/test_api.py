"""`symgate.run` and `symgate.load_run`."""

import asyncio
import html
import json
import re
import signal
import threading
from datetime import datetime
from pathlib import Path

import pytest

import symgate
from symgate.engine.launch import prepare
from symgate.plan.selection import Choice, select
from tests.conftest import REPOSITORY
from tests.faults import allure
from tests.loopback import Hang, Status, Wrong
from tests.project import Ran

SMALL = {"select": "multiplication", "levels": [4, 8], "samples": 40}
FLAGS = ["-m", "multiplication", "--levels=4,8", "--samples=40"]


@pytest.mark.parametrize(
    ("hook", "verdict"),
    [
        (None, "pass"),
        (lambda ask: Wrong() if ask.answer % 2 else None, "fail"),
        (lambda ask: Status(400) if ask.answer % 7 == 0 else None, "error"),
    ],
)
def test_it_gives_the_verdict_and_the_folder_that_pytest_gives(project, server, hook, verdict):
    symgate.run(model="gpt-4o", **SMALL)
    project.symgate("baseline", "accept", "--as", "prod")
    server.hook = hook
    ours = symgate.run(model="gpt-4o", baseline="prod", early_stop=True, **SMALL)
    theirs = project.pytest("--model=gpt-4o", "--baseline=prod", "--early-stop", *FLAGS)

    assert ours.verdict == theirs.summary["verdict"] == verdict
    assert ours.summary == json.loads((ours.folder / "summary.json").read_text())
    own = dict.fromkeys(("run", "started", "finished", "beside_baseline"))
    assert ours.summary | own == theirs.summary | own
    assert {f.name for f in ours.folder.iterdir()} == {f.name for f in theirs.folder.iterdir()}
    assert allure(Ran(0, "", ours.folder)) == allure(theirs)


def test_pytest_and_python_resume_each_others_runs(project, server):
    capped = symgate.run(model="gpt-4o", max_requests=10, **SMALL)
    assert (capped.verdict, capped.summary["reason"]) == ("error", "cap")
    assert project.pytest("--resume", "--max-requests=30").code == 75
    finished = symgate.run(resume=True, max_requests=80)
    assert (finished.verdict, finished.folder, len(server.log)) == ("pass", capped.folder, 80)
    assert symgate.run(replay=finished.folder, threshold="none").summary["usage"]["requests"] == 80


def test_a_resume_says_which_tests_only_pytest_can_run(project):
    project.pytest(
        "--model=automaton", "-m", "multiplication or falsify", "--samples=2", "--budget=2"
    )
    (warning,) = symgate.run(resume="latest").summary["warnings"]
    assert "Run it with pytest" in warning


@pytest.mark.parametrize("model", ["gpt-4o", "claude-haiku-4-5", "automaton"])
def test_it_runs_inside_an_event_loop_and_leaves_nothing_behind(
    project, server, monkeypatch, model
):
    # A name, unlike an address, is looked up in a thread.
    monkeypatch.setenv("OPENAI_BASE_URL", server.url("openai").replace("127.0.0.1", "localhost"))
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")

    def state():
        return set(threading.enumerate()), list(map(signal.getsignal, signal.valid_signals()))

    async def cell():
        before = state()
        assert symgate.run(model=model, **SMALL).verdict == "pass"
        assert state() == before

    asyncio.run(cell())


def test_an_interruption_is_raised_and_leaves_a_run_to_resume(project, server):
    def hook(ask):
        if ask.number == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Hang() if ask.number >= 20 else None

    server.hook, threads = hook, set(threading.enumerate())
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            symgate.run(model="gpt-4o", **SMALL)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (symgate.load_run().verdict, set(threading.enumerate())) == ("error", threads)
    server.hook = None
    assert symgate.run(resume="latest").verdict == "pass"


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"modle": "gpt-4o"}, "Did you mean 'model'"),
        ({"samples": 0}, "samples is 0, but"),
        ({"threshold": 80}, "write 0.8"),
        ({"baseline": Path("none.json")}, "There is no baseline"),
        ({"select": "multiplicaton"}, "Did you mean 'multiplication'"),
        ({"select": "multiplication and"}, "cannot be read"),
        ({"select": ["multiplication"]}, "must be text"),
        ({"select": "latency"}, "only pytest"),
        ({"select": "multiplication or falsify"}, "only pytest"),
        ({"select": "pooled"}, "needs a baseline"),
        ({"model": None}, "needs a model"),
        ({"run_dir": "x" * 300}, "too long"),
        ({"resume": True}, "There is no run"),
    ],
)
def test_bad_input_raises_one_exception_and_costs_nothing(project, server, keywords, words):
    with pytest.raises(symgate.SetupError, match=words):
        symgate.run(**{"model": "gpt-4o", **keywords})
    assert (server.log, project.runs) == ([], [])


def test_a_loaded_run_gives_the_exports_rows_and_shows_as_its_report(project):
    ran = symgate.run(model="automaton", model_option={"slip": 0.01}, label="<b>", **SMALL)
    loaded = symgate.load_run("latest")
    assert loaded == ran == symgate.load_run(ran.folder) == symgate.load_run(ran.summary["run"])

    exported = project.symgate("report", "--format=jsonl").output.splitlines()
    assert loaded.rows() == list(map(json.loads, exported))
    start, end = (datetime.fromisoformat(ran.summary[name]) for name in ("started", "finished"))
    assert all(start <= datetime.fromisoformat(row["time"]) <= end for row in loaded.rows())

    (page,) = re.fullmatch(r'<iframe [^<]*srcdoc="([^"<]*)"></iframe>', ran._repr_html_()).groups()
    project.symgate("report")
    assert html.unescape(page) == (ran.folder / "report.html").read_text(encoding="utf-8")
    with pytest.raises(symgate.SetupError, match="neither the id of a run"):
        symgate.load_run("nowhere")


def test_each_task_is_read_by_its_own_grader(project):
    source = (REPOSITORY / "examples" / "own_task.py").read_text()
    Path("own.py").write_text(source.replace('unit="bits"', "grader=lambda reply, answer: True"))
    project.configure("tasks = 'own.py'")
    flags = {"model_option": {"slip": 1}, "levels": 8, "samples": 5}
    ran = symgate.run(model="automaton", select="multiplication or binary_to_decimal", **flags)
    assert [case["correct"] for case in ran.summary["cases"]] == [0, 5]


@pytest.mark.parametrize(
    ("markers", "keywords", "paths", "deselected"),
    [
        ("", "", [], []),
        ("not (context_free or (multiplication and pooled))", "", [], []),
        ("counter_machine or binary_to_decimal", "", [], []),
        ("not pooled", "ARITH and not 8", [], []),
        ("", "multiplication[4] or own_tasks", [], []),
        ("", "", ["tests_symbolic/test_multiplication.py::test_multiplication"], []),
        ("", "", ["tests_symbolic/test_sum_of_sequence.py", "tests_symbolic/test_suite.py"], []),
        ("", "", ["tests_symbolic"], ["tests_symbolic/test_sum_of_sequence.py"]),
    ],
)
def test_selecting_without_pytest_chooses_what_pytest_does(
    project, markers, keywords, paths, deselected
):
    project.configure(f"levels = [4, 8]\nsamples = 1\ntasks = '{REPOSITORY}/examples/own_task.py'")
    arguments = ["-m", markers, "-k", keywords, *paths, *(f"--deselect={d}" for d in deselected)]
    ran = project.pytest("--model=automaton", *arguments)
    theirs = prepare({"replay": ran.folder}, project.path).plan.scopes
    plan = prepare({"model": "automaton"}, project.path).plan
    assert select(plan, Choice(markers, keywords, paths, deselected))[0] == theirs != []
