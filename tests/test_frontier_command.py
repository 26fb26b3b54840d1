"""`symgate frontier`, and what the other commands make of its run."""

import os
import re
import signal
import tomllib

import pytest

from symgate.store.run import StoredRun
from tests.loopback import CutOff, Hang, Status, Wrong

MODEL = ("--model", "openai:gpt-4o", "--model-option", "backoff=0.001")
SUMS = ("frontier", *MODEL, "-m", "sum_of_sequence", "--budget", "50")


def breaks_above(level, miss=Wrong):
    return lambda ask: miss() if len(re.findall(r"\d+", ask.user)) > level else None


def answered(server):
    return [ask.user for ask in server.log if ask.status == 200]


def test_it_finds_the_break_and_its_levels_make_a_gate(project, server):
    server.hook = breaks_above(12)
    project.configure("threshold = 0.9\nbaseline = 'prod'\nearly_stop = true\nbatch = true")
    ran = project.symgate(*SUMS, "-o", "levels.toml")
    found = ran.summary["breaking_points"]["sum_of_sequence"]
    assert (ran.code, ran.summary["verdict"], ran.summary["baseline"]) == (0, "pass", None)
    assert 12 <= found["level"] <= 13
    assert f"terms: {found['level']:.1f} (" in ran.output
    assert len(set(answered(server))) == len(server.log) == 50

    with StoredRun.open(ran.folder) as run:
        plan = run.plan
    levels = [len(re.findall(r"\d+", question)) for question in answered(server)]
    assert {case.level: size for case, size in plan.sizes.items()} == {
        level: levels.count(level) for level in levels
    }
    assert (plan.purpose, plan.levels["sum_of_sequence"]) == ("search", sorted(set(levels)))

    table = (project.path / "levels.toml").read_text()
    assert table in ran.output
    suggested = tomllib.loads(table)["levels"]["sum_of_sequence"]
    gate = ("--gate-config=levels.toml", "-m", "sum_of_sequence", "--samples", "1")
    assert [case["level"] for case in project.pytest(*MODEL, *gate).summary["cases"]] == suggested


@pytest.mark.parametrize("reason", ["cap", "outage", "crash"])
def test_a_stopped_search_resumes_to_the_same_end_and_buys_nothing_twice(project, server, reason):
    sound = server.hook = breaks_above(12)
    whole = project.symgate(*SUMS, "--budget", "30")
    server.log.clear()

    def troubled(ask):
        if len(server.log) <= 20 or reason == "cap":
            return sound(ask)
        if reason == "crash" and not interrupts:
            interrupts.append(os.kill(os.getpid(), signal.SIGINT))
        return Hang() if reason == "crash" else Status(500)

    interrupts, server.hook = [], troubled
    stopped = project.symgate(*SUMS, "--budget", 30, *["--max-requests=20"] * (reason == "cap"))
    assert (stopped.code, stopped.summary["reason"]) == (2 if reason == "crash" else 75, reason)
    assert "To go on: symgate frontier --resume=reports/runs/" in stopped.output
    assert "[levels]" not in stopped.output
    assert project.symgate("frontier", f"--replay={stopped.folder}").code == 75

    with StoredRun.open(stopped.folder) as run:
        kept = {question for (question,) in run.store.sql.execute("SELECT user FROM replies")}
    server.log.clear()
    server.hook = sound
    resumed = project.symgate("frontier", "--resume", stopped.folder, "--max-requests", "999")
    assert resumed.code == 0
    assert kept.isdisjoint(answered(server))
    replayed = project.symgate("frontier", f"--replay={stopped.folder}")
    assert replayed.summary["cases"] == whole.summary["cases"]
    assert len(kept) + len(server.log) == 30


def test_tasks_are_searched_together_and_a_resume_may_spend_more(project, server):
    server.hook = lambda ask: Wrong() if len(ask.user) > 60 else None
    tasks = ("--task", "sum_of_sequence", "--task", "symbolic_counting")
    project.symgate("frontier", *MODEL, *tasks, "--budget", "8")
    ran = project.symgate("frontier", "--resume", "--budget", "20")
    assert ran.summary["breaking_points"].keys() == {"sum_of_sequence", "symbolic_counting"}
    assert len(set(answered(server))) == len(server.log) == 40


def test_the_token_limit_is_not_a_break(project, server):
    server.hook = breaks_above(12, CutOff)
    ran = project.symgate(*SUMS, "--budget", "150", "-o", "levels.toml")
    assert "unknown: cut-off replies put it at" in ran.output
    assert any("not a break of the model" in warning for warning in ran.summary["warnings"])
    assert len(server.log) < 50
    assert not (project.path / "levels.toml").exists()


def test_replies_cut_off_far_past_the_break_do_not_matter(project, server):
    server.hook = lambda ask: breaks_above(15, CutOff)(ask) or breaks_above(7)(ask)
    ran = project.symgate(*SUMS)
    assert "2 truncated" in ran.output
    assert ("[levels]" in ran.output, ran.summary["warnings"]) == (True, [])


def test_a_search_is_no_gate_run_and_a_gate_run_no_search(project):
    project.symgate("frontier", "--model", "automaton", "-m", "multiplication", "--budget", "6")
    for flag in ("--resume", "--replay"):
        refused = project.pytest(flag)
        assert refused.code == 4
        assert f"symgate frontier {flag}=reports/runs/" in refused.output
    assert project.symgate("baseline", "accept").code == 4
    assert "is a search" in project.symgate("merge", "latest").output
    project.pytest("--model", "automaton", "-k", "multiplication", "--samples", "1")
    assert "use: pytest --resume=" in project.symgate("frontier", "--resume").output


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-m", "multiplicaton"), "Did you mean 'multiplication'?"),
        (("--budget", "0"), "--budget is '0'"),
        (("-o", "symgate.toml"), "would be lost"),
    ],
)
def test_bad_input_is_refused_before_any_request(project, server, flags, cause):
    project.configure("seed = 1")
    ran = project.symgate(*SUMS, *flags)
    assert (ran.code, server.log, ran.folder) == (4, [], None)
    assert cause in ran.output
