"""A test that was selected and did not run is always said, with the way to run it."""

from itertools import groupby

import pytest

from tests.loopback import Status, Wrong
from tests.pasting import paste
from tests.test_baselines import MODEL

pytestmark = pytest.mark.slow

SUITE = (*MODEL, "-m", "multiplication", "--levels=2,4,6,8", "--samples=30")
POOL = ("multiplication", None)
SPLITS = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--keep", default="")

@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if keep := config.getoption("--keep"):
        items[:] = [items[int(place)] for place in keep.split(",")]
"""


@pytest.fixture
def thin_loss(project, server):
    """A few problems of each case are lost, which only the pool can see. Gives the flags."""
    project.pytest(*SUITE)
    project.symgate("baseline", "accept", "--as", "prod")
    prompts = sorted({ask.user for ask in server.log}, key=lambda user: (len(user), user))
    lost = {user for _, case in groupby(prompts, len) for user in list(case)[:3]}
    server.hook = lambda ask: Wrong() if ask.user in lost else None
    with (project.path / "conftest.py").open("a") as conftest:
        conftest.write(SPLITS)
    return (*SUITE, "--baseline=prod")


def red(ran):
    return [test for test, status in ran.statuses.items() if status == "failed"]


@pytest.mark.parametrize("workers", ["0", "2"])
def test_parts_of_a_split_run_name_the_pool_and_merge_into_its_verdict(project, thin_loss, workers):
    parts = [
        project.pytest(*thin_loss, f"--keep={keep}", "-n", workers) for keep in ("0,1", "2,3,4")
    ]
    for part in parts:
        assert (part.code, red(part)) == (0, [])
        assert "were not judged: 2 cases, multiplication pooled" in part.summary["warnings"][0]
        assert "were not judged" in part.output
    merged = project.symgate("merge", "--partial", *(part.folder for part in parts))
    assert (merged.code, red(merged)) == (1, [POOL])
    assert "were not judged" not in merged.output


@pytest.mark.parametrize("flags", [[], ["--early-stop"]], ids=str)
def test_the_command_that_a_part_prints_judges_the_rest(project, thin_loss, flags):
    part = project.pytest(*thin_loss, *flags, "--keep=0,1")
    whole = paste(project, part.summary["warnings"][0], after="To judge them here: ")
    assert (whole.code, red(whole), whole.folder) == (1, [POOL], part.folder)
    assert (len(whole.statuses), whole.summary["warnings"]) == (5, [])


def test_a_part_with_only_the_pool_judges_it(project, thin_loss):
    ran = project.pytest(*thin_loss, "--keep=4")
    assert (ran.code, red(ran)) == (1, [POOL])


@pytest.mark.parametrize("flag", ["--lf", "--sw"])
def test_a_pool_that_failed_alone_runs_again_until_it_is_mended(project, server, thin_loss, flag):
    for _ in range(2):
        ran = project.pytest(*thin_loss, flag)
        assert (ran.code, red(ran)) == (1, [POOL])
    server.hook = None
    ran = project.pytest(*thin_loss, flag)
    assert (ran.code, ran.statuses[POOL], ran.summary["warnings"]) == (0, "passed", [])


def test_stepwise_after_an_outage_does_not_hide_the_pool(project, server, thin_loss):
    losing = server.hook
    server.hook = lambda ask: Status(503) if len(ask.user) > 22 else losing(ask)
    assert project.pytest(*thin_loss, "--sw", "--model-option=backoff=0.001").code == 75
    server.hook = losing
    ran = project.pytest(*thin_loss, "--sw")
    assert "were not judged: 3 cases, multiplication pooled" in ran.summary["warnings"][0]


def test_what_the_user_left_out_is_no_gap(project, thin_loss):
    file = "tests_symbolic/test_multiplication.py"
    for flags in (["-k", "4"], [f"--deselect={file}::test_multiplication[4]"]):
        assert project.pytest(*thin_loss, *flags).summary["warnings"] == []


def test_a_missing_file_of_the_suite_is_said(project):
    (project.path / "tests_symbolic" / "test_multiplication.py").unlink()
    ran = project.pytest("--model=automaton", "--samples=2", "--levels=4")
    assert "no test for multiplication[4]" in ran.summary["warnings"][0]


def test_symgate_run_takes_deselect_in_both_spellings(project):
    node = "tests_symbolic/test_multiplication.py::test_multiplication[4]"
    for flag in (["--deselect", node], [f"--deselect={node}"]):
        ran = project.symgate("run", *SUITE[2:], "--model=automaton", *flag)
        assert [level for _, level in ran.statuses] == [2, 6, 8]
