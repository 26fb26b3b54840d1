"""Every command that symgate prints works when it is pasted, and does what it promised."""

import html
import re

import pytest

from tests.loopback import Status
from tests.pasting import paste
from tests.test_baselines import MODEL, ONE_TASK, gated
from tests.test_baselines import accepted as accepted

pytestmark = pytest.mark.slow

FOLDER = "--run-dir=my runs/it's"
CAPS = pytest.mark.parametrize("cap", ["--max-requests=10", "--max-cost=0.045"])


def as_text(project, form):
    assert project.symgate("report", "--format", form, "-o", "report.txt").code == 0
    text = (project.path / "report.txt").read_text()
    return (
        html.unescape(re.sub("<[^>]+>", "\n", text)) if form == "html" else text.replace("`", "\n")
    )


@CAPS
@pytest.mark.parametrize("place", ["terminal", "html", "markdown", "compare", "accept"])
def test_a_capped_run_is_finished_by_the_command_in_any_place(
    project, server, accepted, cap, place
):
    capped = gated(project, cap)
    assert capped.code == 75
    text = {
        "terminal": lambda: capped.output,
        "compare": lambda: project.symgate("compare", "prod", "latest").output,
        "accept": lambda: project.symgate("baseline", "accept").output,
    }.get(place, lambda: as_text(project, place))()
    done = paste(project, text[text.index("pytest --resume") :])
    assert (done.code, done.folder, len(server.log)) == (0, capped.folder, 60)


def test_those_who_have_only_symgate_run_are_given_that(project, server, accepted):
    flags = (*MODEL, *ONE_TASK, "--baseline=prod", "--early-stop", "--max-requests=31", FOLDER)
    assert project.symgate("run", *flags).code == 0
    (project.path / "conftest.py").unlink()
    folder = FOLDER.partition("=")[2]
    refused = project.symgate("baseline", "accept", folder)
    assert "pytest" not in refused.output
    assert paste(project, refused.output, after="Complete it with: ").code == 0
    assert project.symgate("baseline", "accept", folder).code == 0


def test_what_a_first_run_offers(project):
    ran = project.pytest("--model=automaton", *ONE_TASK, FOLDER)
    assert paste(project, ran.output, after="For a page to read: ").code == 0
    assert paste(project, ran.output, after="against this one: ").code == 0
    assert project.pytest("--model=automaton", *ONE_TASK).summary["baseline"] == "automaton"


def test_a_merge_with_gaps_is_completed(project, server):
    whole = project.pytest(*MODEL, *ONE_TASK, "-m", "sum_of_sequence")
    server.hook = lambda ask: Status(503)
    broken = project.pytest(*MODEL, *ONE_TASK, "--model-option=backoff=0.001")
    server.hook = None
    merged = project.symgate("merge", whole.folder, broken.folder)
    assert merged.code == 75
    assert paste(project, merged.output, after="To ask only what is missing: ").code == 0


def test_a_replay_that_lacks_replies_is_finished(project, accepted):
    gated(project, "--early-stop")
    replayed = project.pytest("--replay", "--no-early-stop")
    assert replayed.code == 75
    assert paste(project, replayed.output, after="To ask only what is missing: ").code == 0


def test_a_capped_search_goes_on_and_is_not_taken_for_a_gate(project):
    flags = ("--model=automaton", "--task=multiplication", "--budget=40", "--max-requests=10")
    capped = project.symgate("frontier", *flags)
    assert capped.code == 75
    assert paste(project, capped.output, after="To go on: ").code == 0
    assert paste(project, project.pytest("--resume").output, after="or use: ").code == 0


def test_a_bare_resume_takes_no_run_that_has_its_verdict(project, server, accepted):
    assert gated(project, "--early-stop").code == 0
    refused = project.pytest("--resume")
    assert (refused.code, len(server.log) < 60) == (4, True)
    assert "has its verdict already" in refused.output
    assert paste(project, refused.output, after="name this one: ").code == 0
    assert project.pytest("--resume=latest").code == 0
    assert (project.pytest("--resume", "--no-early-stop").code, len(server.log)) == (0, 60)


def test_what_init_offers(project):
    ran = paste(project, project.symgate("init").output, after="simulated model: ")
    assert (ran.code, ran.summary["model"]) == (0, "automaton")
