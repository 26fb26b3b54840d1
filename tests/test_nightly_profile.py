"""The `nightly` profile, and its tasks on clients and servers that can or cannot carry them."""

import json
import shutil

import pytest

import symgate
from symgate.tasks.catalogue import SERVING_TASKS, TASKS
from tests.conftest import REPOSITORY
from tests.faults import junit, printed_resume
from tests.loopback import Say, Status

pytestmark = pytest.mark.slow

FOUR = ("-m", " or ".join(SERVING_TASKS), "--levels=10", "--samples=3")
SOME = ("--model=gpt-4o", "-m", "multiplication or tool_call", "--levels=5", "--samples=20")
NO_TOOLS = Status(400, '"auto" tool choice requires --enable-auto-tool-choice')
TOOL = ("tool_call", 5)


def refuse_tools(ask):
    return NO_TOOLS if ask.tools else None


def test_nightly_is_paper_and_four_tasks_of_30_samples(project):
    paper, nightly = (
        project.symgate("plan", "--model=automaton", f"--profile={name}").output
        for name in ("paper", "nightly")
    )
    assert ("35 tests" in paper, "3,481" in paper, "tool_call" in paper) == (True, True, False)
    assert ("45 tests" in nightly, "3,781" in nightly) == (True, True)


@pytest.mark.parametrize(
    "flags",
    [
        "--model=automaton -n 2",
        "--model=gpt-4o",
        "--model=gpt-6-luna",
        "--model=gpt-6-luna --batch",
        "--model=gpt-4o --model-option=api=responses --model-option=stream=true",
        "--model=claude-haiku-4-5 --batch",
        "--model=claude-haiku-4-5 --model-option=stream=true --max-cost=1",
        "--model=gemini-2.5-flash",
    ],
)
def test_any_profile_asks_them_by_name_on_any_client(project, server, flags):
    ran = project.pytest(*FOUR, *flags.split(), "--threshold=1")
    assert ran.statuses == {(task, 10): "passed" for task in SERVING_TASKS}, ran.output
    assert project.pytest("--replay").summary["cases"] == ran.summary["cases"]


def test_a_file_or_python_selects_one_too(project):
    by_path = project.pytest("tests_symbolic/test_json_output.py", "--model=automaton")
    by_name = symgate.run(model="automaton", select="json_output")
    assert [case["asked"] for case in by_path.summary["cases"]] == [30, 30]
    assert by_name.summary["cases"] == by_path.summary["cases"]


@pytest.mark.parametrize("how", [["pytest"], ["pytest", "-n2"], ["symgate", "run"]], ids=str)
def test_it_runs_in_a_repository_from_an_earlier_init(project, server, how):
    shutil.rmtree(project.path / "tests_symbolic")
    (project.path / "conftest.py").unlink()
    shutil.copytree(REPOSITORY / "tests/formats/team/tests_symbolic", "tests_symbolic")
    flags = (*how[1:], "--model=gpt-4o", "--profile=nightly", "--levels=5", "--samples=15")
    flags += ("--junitxml=junit.xml",)
    assert getattr(project, how[0])(*flags).code == 0
    assert project.symgate("baseline", "accept").code == 0
    server.hook = lambda ask: Say(calls=[]) if ask.tools else None
    ran = getattr(project, how[0])(*flags)
    assert (ran.code, ran.summary["warnings"]) == (1, [])
    assert junit(project)["test_tool_call[5]"] == "failure"
    assert len(junit(project)) == 2 * len({**TASKS, **SERVING_TASKS}) + 1 + 6
    assert "made no tool call: check the server's tool parser" in ran.output


def test_an_own_task_keeps_a_name_that_nightly_has_too(project):
    own = (REPOSITORY / "examples" / "own_task.py").read_text()
    (project.path / "own.py").write_text(own.replace("binary_to_decimal", "tool_call"))
    project.configure("tasks = ['own.py']")
    flags = ("--model=automaton", "-m", "tool_call", "--levels=4", "--junitxml=junit.xml")
    project.pytest(*flags, "--samples=2")
    assert list(junit(project)) == ["test_tool_call[4]"]
    assert "base 2" in symgate.load_run().rows()[0]["system_prompt"]


def test_what_a_client_cannot_send_is_xfail_and_the_rest_still_gates(project, server):
    flags = (*SOME, f"--model-url={server.url()}")
    project.pytest(*flags)
    project.symgate("baseline", "accept")
    server.log.clear()
    ran = project.pytest(*flags, "--model-option=api=completions", "--early-stop")
    assert (ran.code, ran.statuses[TOOL], ran.statuses["multiplication", 5]) == (
        0,
        "xfailed",
        "passed",
    )
    assert "completions" in ran.case(*TOOL)["note"]
    assert "tool_call was left out" in ran.summary["warnings"][0]
    assert not any("Sequence" in ask.user for ask in server.log)
    for form in ("html", "markdown", "csv"):
        assert project.symgate("report", "--format", form).code == 0


@pytest.mark.parametrize("flag", ["-n0", "-n2", "--batch", "-x"])
def test_a_refusal_does_not_block_recording_a_baseline(project, server, flag):
    server.hook = refuse_tools
    ran = project.pytest(*SOME, flag)
    assert (ran.code, ran.statuses[TOOL]) == (0, "xfailed")
    assert "--enable-auto-tool-choice" in ran.summary["warnings"][0]
    assert project.pytest("--replay").statuses == ran.statuses
    assert "tool_call is left out" in project.symgate("baseline", "accept").output
    kept = json.loads((project.path / "ci/baselines/gpt-4o.json").read_text())
    assert ([case["task"] for case in kept["cases"]], [*kept["left_out"]]) == (
        ["multiplication"],
        ["tool_call"],
    )

    server.log.clear()
    night = project.pytest(*SOME, flag)
    assert (night.code, night.statuses[TOOL], len(server.log)) == (0, "xfailed", 20)
    assert "was recorded without it" in night.summary["warnings"][0]
    assert "tool_call is left out" in project.symgate("plan", *SOME).output


@pytest.mark.parametrize("flag", ["--early-stop", "--batch"])
def test_refusing_what_the_baseline_took_is_never_green(project, server, flag):
    project.pytest(*SOME)
    project.symgate("baseline", "accept")
    server.hook = refuse_tools
    ran = project.pytest(*SOME, flag)
    assert (ran.code, ran.statuses[TOOL], ran.statuses["multiplication", 5]) == (
        75,
        "error",
        "passed",
    )
    assert "--enable-auto-tool-choice" in ran.summary["message"]

    assert project.pytest(*SOME, "--baseline=none").code == 0
    assert project.symgate("compare", "gpt-4o", "latest").code == 75
    assert "add --replace to give the task up" in project.symgate("baseline", "accept").output
    server.hook = None
    assert project.pytest(*printed_resume(ran)).code == 0


def test_a_miss_shows_the_call_beside_the_right_one(project, server):
    server.hook = lambda ask: Say(calls=[("<b>x</b>", "{}")])
    ran = project.pytest("--model=gpt-4o", "-m", "tool_call", "--levels=2", "--samples=1")
    assert 'expected add_numbers({"terms": [' in ran.output
    assert symgate.load_run().rows()[0]["tool_calls"] == "<b>x</b>({})"
    project.symgate("report")
    page = (ran.folder / "report.html").read_text()
    assert ("&lt;b&gt;x&lt;/b&gt;({})" in page, "<b>x</b>" in page) == (True, False)


def test_a_refusal_excuses_no_threshold_and_one_refusal_leaves_nothing_out(project, server):
    server.hook = refuse_tools
    assert project.pytest(*SOME, "--threshold=0.9").code == 75
    server.hook = lambda ask: refuse_tools(ask) if ask.number == first else None
    first = server.requests + 21
    ran = project.pytest(*SOME, "--concurrency=1")
    assert (ran.code, ran.case(*TOOL)["errors"]) == (75, 1)


def test_an_outage_beside_a_task_that_is_left_out_names_its_own_cause(project, server):
    server.hook = lambda ask: Status(400, "It broke.") if ask.number == 2 else refuse_tools(ask)
    assert "It broke." in project.pytest(*SOME).summary["message"]


def test_shards_merge_though_only_one_named_such_a_task(project):
    flags = ("--model=automaton", "--levels=5", "--samples=3", "-m")
    shards = [project.pytest(*flags, task).folder for task in ("multiplication", "tool_call")]
    merged = project.symgate("merge", "--partial", *shards)
    assert merged.statuses == {("multiplication", 5): "passed", TOOL: "passed"}
