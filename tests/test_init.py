"""`symgate init`, in repositories that have tests, flags and settings of their own."""

import json
import shutil

import pytest
import yaml

from symgate.starter import _conftest
from symgate.starter.files import WORKFLOW, starter_files, write_new
from symgate.starter.source import requirement
from symgate.tasks.catalogue import MACHINES, SERVING_TASKS, TASKS, UNCHANGED
from tests import tickets
from tests.test_own_graders import TASK

pytestmark = pytest.mark.slow

SUITE = ["-m", "multiplication", "--model", "automaton", "--samples", "2", "--levels", "2"]
THEIR_FLAG = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--model", default="theirs")

@pytest.fixture
def model(request):
    return request.config.getoption("--model")
"""
THEIR_TEST = """
def test_theirs(model, pytestconfig):
    assert model in ("theirs", "resnet")
    assert not pytestconfig.pluginmanager.has_plugin("symgate.plugin")
"""


@pytest.fixture
def team(project):
    """An empty repository."""
    shutil.rmtree(project.path / "tests_symbolic")
    for name in ("conftest.py", "tox.ini"):
        (project.path / name).unlink()
    return project


def write(team, files):
    for name, text in files.items():
        assert write_new(team.path / name, text)


def set_up(team):
    """What init writes, without the second that its trial of pytest takes."""
    write(team, starter_files(sharded=False, source=None, settings="symgate.toml"))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_init_makes_pytest_run_the_suite_and_overwrites_nothing(team):
    write(team, {"tests/test_multiplication.py": "def test_theirs(): pass", WORKFLOW: "theirs"})
    write(team, {"conftest.py": "", "pyproject.toml": "[tool.symgate]\nseed = 7\n"})
    before = contents(team.path)

    done = team.symgate("init")

    assert done.code == 0
    assert before.items() <= contents(team.path).items()
    for line in ("kept   pyproject.toml", f"kept   {WORKFLOW}", "wrote  ci/nightly.py"):
        assert line in done.output
    assert ": pytest -m multiplication --model automaton" in done.output
    assert "add [tool.symgate.models.prod]" in done.output
    assert not (team.path / "symgate.toml").exists()
    for paths in ([], ["."]):
        ran = team.pytest(*paths, *SUITE)
        assert (ran.code, ran.summary["seed"]) == (0, 7), ran.output
    assert "collected 1 item\n" in team.pytest().output
    assert "--model" in team.pytest("-m", "multiplication").output


@pytest.mark.parametrize("place", ["conftest.py", "tests/conftest.py", "tests_z/conftest.py"])
def test_their_own_model_flag_is_left_to_them(team, place):
    folder = place.rpartition("/")[0] or "tests"
    set_up(team)
    write(team, {place: THEIR_FLAG, f"{folder}/test_multiplication.py": THEIR_TEST})
    for flags in ([], ["--model", "resnet"], ["--model=resnet", "."], [folder]):
        ran = team.pytest(*flags)
        assert (ran.code, ran.folder) == (0, None), ran.output
        assert "1 passed in" in ran.output
    for flags in (SUITE, SUITE[:4]):
        ran = team.pytest(*flags)
        assert ran.code == 4
        assert "`symgate run`" in ran.output


def test_init_points_to_symgate_run_where_the_flag_is_taken(team):
    write(team, {"tests/conftest.py": THEIR_FLAG, "tests/test_suite.py": THEIR_TEST})
    assert ": symgate run -m multiplication --model automaton" in team.symgate("init").output
    write(team, {"evals/test_own.py": "def test_own(model): assert not model.ask('Hello').text"})
    ran = team.symgate("run", *SUITE)
    assert (ran.code, ran.statuses) == (0, {("multiplication", 2): "passed"}), ran.output
    assert "FAILED evals/test_own.py::test_own" in team.symgate("run", "evals", *SUITE[2:]).output
    refused = team.symgate("run", "tests", *SUITE)
    assert refused.code == 4
    assert "defines one of symgate's flags" in refused.output


TESTPATHS = {"pytest.ini": "[pytest]\ntestpaths = tests\n", "tests/test_a.py": "def test(): 0"}


def test_both_spellings_of_a_flag_work_beside_testpaths(team):
    write(team, TESTPATHS)
    assert "Also wrote conftest.py" in team.symgate("init").output
    for model in (["--model", "automaton"], ["--model=automaton"]):
        ran = team.pytest("-m", "multiplication", *model, "--samples=2", "--levels=2")
        assert (ran.code, len(ran.statuses)) == (0, 1), ran.output
    assert "collected 1 item\n" in team.pytest().output


def test_init_says_what_testpaths_needs_where_the_top_conftest_is_theirs(team):
    write(team, TESTPATHS | {"conftest.py": ""})
    assert 'Add "tests_symbolic" to `testpaths`' in team.symgate("init").output
    assert team.pytest(*SUITE).code == 0
    (team.path / "pytest.ini").write_text("[pytest]\ntestpaths = tests tests_symbolic\n")
    assert team.pytest("--resume=latest").code == 0
    assert "collected 1 item\n" in team.pytest().output


@pytest.mark.parametrize(
    ("markers", "code"),
    [
        ("not ((slow and gpu) or multiplication)", 0),
        ("not multiplication and not (slow)", 0),
        ("not (slow or gpu) and multiplication", 4),
        ("(not slow) or multiplication", 4),
    ],
)
def test_a_task_under_a_not_does_not_call_for_a_model(team, markers, code):
    set_up(team)
    write(team, {"tests/test_a.py": "def test(): 0"})
    assert team.pytest("-m", markers).code == code


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tickets", "mirror"])
def test_a_data_set_or_own_task_is_a_marker_that_calls_for_the_suite(team, server, name):
    set_up(team)
    write(team, {"ours.py": TASK.format(fields=""), "tests/test_a.py": "def test(): 0"})
    settings = f'model = "gpt-4o"\nsamples = 2\ntasks = "ours.py"\n{tickets.SETTINGS}'
    tickets.write(team, [tickets.row(1)], settings=settings)
    server.hook = lambda ask: tickets.model()(ask) or ask.user[::-1]
    for theirs in (f"not {name}", "ticket_office"):
        assert team.pytest("-m", theirs).folder is None
    ran = team.pytest("-m", name)
    assert (ran.code, {task for task, _ in ran.statuses}) == (0, {name}), ran.output


def test_the_pinned_model_is_the_one_that_the_workflow_gates(team, server):
    set_up(team)
    workflow = yaml.safe_load((team.path / WORKFLOW).read_text())
    (row,) = workflow["jobs"]["gate"]["strategy"]["matrix"]["include"]
    ran = team.pytest(*SUITE, "--model", row["model"], "--max-cost", str(row["max-cost"]))
    assert ran.code == 0, ran.output
    assert {ask.model for ask in server.log} == {"claude-haiku-4-5"}


def test_the_conftest_knows_every_built_in_task():
    assert {*TASKS, *SERVING_TASKS, *MACHINES, UNCHANGED} == _conftest.MARKERS


def test_a_file_in_the_way_is_one_clear_error(team):
    write(team, {"ci": "a file"})
    done = team.symgate("init")
    assert done.code == 4
    assert "Cannot write ci/nightly.py" in done.output


@pytest.mark.parametrize("sharded", [False, True])
def test_the_workflow_installs_the_source_and_watches_the_settings(sharded):
    source = "git+https://example.test/symgate@abc"
    text = starter_files(sharded=sharded, source=source, settings="pyproject.toml")[WORKFLOW]
    assert text.count(f"vars.SYMGATE_SOURCE || '{source}' }}}}") == 1 + sharded
    assert "paths: [pyproject.toml]" in text
    assert yaml.safe_load(text)["concurrency"]["queue"] == "max"


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            {"url": "https://me:secret@example.test/s.git", **GIT},
            "git+https://example.test/s.git@abc",
        ),
        ({"url": "ssh://git@example.test/s", **GIT}, "git+ssh://git@example.test/s@abc"),
        ({"url": "https://token@example.test:81/s.whl"}, "https://example.test:81/s.whl"),
        ({"url": "https://example.test/s.whl?signature=secret"}, None),
        ({"url": "https://example.test/it's.whl"}, None),
        ({"url": "file:///home/me/symgate", **GIT}, None),
        ([], None),
    ],
)
def test_the_source_is_remote_and_has_no_credentials(record, expected):
    assert requirement(json.dumps(record)) == expected
