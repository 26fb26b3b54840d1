"""`pytest -m latency`, against a server whose delay the tests set."""

import json

import pytest

from symgate.store.run import StoredRun
from tests.loopback import Delay, Refusal, Status

MODEL = ("--model", "openai:gpt-4o", "--model-option", "backoff=0.001")
TIMED = (*MODEL, "-m", "latency and multiplication", "--samples", "2")
SAVE = "--benchmark-save=before"
GATE = ("--benchmark-compare", "--benchmark-compare-fail=min:0.1")


@pytest.fixture(autouse=True)
def _no_cpu_survey(monkeypatch):
    monkeypatch.setattr("cpuinfo.get_cpu_info", dict)  # It takes a second.


def saved(project):
    files = sorted(project.path.glob(".benchmarks/*/*.json"))
    return [entry for file in files for entry in json.loads(file.read_text())["benchmarks"]]


def test_a_slower_server_turns_the_run_red(project, server):
    before = project.pytest(*TIMED, SAVE)
    assert (before.code, before.summary["other_tests"][0]["status"]) == (0, "xfailed")
    assert "tokens a second" in before.output
    (entry,) = saved(project)
    speed = entry["extra_info"]["output_tokens"] / entry["stats"]["total"]
    assert entry["extra_info"]["tokens_per_second"] == pytest.approx(speed)
    assert (entry["stats"]["rounds"], len(server.log)) == (2, 3)

    lenient = project.pytest(*TIMED, "--benchmark-compare", "--benchmark-compare-fail=min:60")
    assert (lenient.code, lenient.summary["other_tests"][0]["status"]) == (0, "passed")

    server.delay = entry["stats"]["min"] + 0.11
    slow = project.pytest(*TIMED, *GATE)
    assert (slow.code, slow.summary["verdict"]) == (1, "fail")
    assert "multiplication[4] got slower: min rose from" in slow.output
    assert "FAIL: 1 test" in slow.output
    assert "Traceback" not in slow.output


def test_only_the_attempt_that_replied_is_timed(project, server):
    script = {1: Delay(0.1), 2: Delay(0.1, Status(500))}
    server.hook = lambda ask: script.get(ask.number)
    project.pytest(*TIMED, SAVE)
    _, failed, *timed = server.log
    (entry,) = saved(project)
    assert entry["stats"]["rounds"] == len(timed) == 2
    with StoredRun.open(project.runs[-1]) as run:
        _, *seconds = (reply.seconds for _, reply, *_ in run.store.other_replies())
    assert entry["stats"]["total"] == pytest.approx(sum(seconds))
    assert failed.status == 500


def test_it_asks_afresh_and_alone_beside_the_gate_and_on_a_resume(project, server):
    both = (*MODEL, "-m", "multiplication and not (falsify or consistency) or latency")
    ran = project.pytest(*both, "-k", "multiplication", "--levels", "2", "--samples", "4")
    gate, timed = server.log[:4], server.log[4:]
    assert (ran.code, len(timed)) == (0, 5)
    assert max(ask.ended for ask in gate) <= timed[0].started
    assert {ask.in_flight for ask in timed} == {1}

    assert project.pytest("--resume=latest").code == 0
    assert [ask.user for ask in server.log[9:]] == [ask.user for ask in timed]

    replayed = project.pytest("--replay")
    assert [test["status"] for test in replayed.summary["other_tests"]] == ["skipped"]
    assert len(server.log) == 14


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-n", "1"), "cannot be measured under xdist"),
        (("--benchmark-disable",), "benchmarks are disabled"),
        (("--benchmark-skip",), "benchmarks are disabled"),
        (("-p", "no:benchmark"), "benchmarks are disabled"),
        (("--batch",), "without --batch"),
        (("--benchmark-compare-fail=min:5%",), "no saved timing of test_latency[multiplication]"),
    ],
)
def test_what_cannot_be_timed_is_refused_before_any_request(project, server, flags, cause):
    ran = project.pytest(*TIMED, *flags)
    assert (ran.code, server.log) == (4, [])
    assert cause in ran.output


def test_a_replay_and_another_workload_are_refused(project, server):
    project.pytest(*TIMED, SAVE)
    replayed, other = project.pytest("--replay"), project.pytest(*TIMED, *GATE, "--levels", "6")
    assert (replayed.code, other.code, len(server.log)) == (4, 4, 3)
    assert "cannot be replayed" in replayed.output
    assert "The saved timing is of multiplication[4], 2 samples" in other.output


@pytest.mark.filterwarnings("ignore:Not saving anything")
@pytest.mark.parametrize("answer", [Status(500), Refusal()])
def test_without_real_replies_there_is_no_verdict_and_nothing_is_saved(project, server, answer):
    server.hook = lambda ask: answer if ask.number > 2 else None
    ran = project.pytest(*TIMED, SAVE)
    assert (ran.code, ran.summary["verdict"], saved(project)) == (75, "error", [])


def test_a_projects_own_benchmark_fails_as_a_test(project, server):
    project.pytester.makepyfile(
        test_own="def test_hi(model, benchmark):\n    benchmark.pedantic(model.ask, ['Hi'])"
    )
    project.pytest(*MODEL, "test_own.py", SAVE)
    server.delay = saved(project)[0]["stats"]["min"] + 0.11
    ran = project.pytest(*MODEL, "test_own.py", *GATE)
    assert (ran.code, ran.summary["verdict"]) == (1, "fail")
    assert "Slower than the saved benchmark" in ran.output
