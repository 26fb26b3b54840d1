"""Shards, joined by `symgate merge`, against the same suite run whole."""

import json
import shutil
from collections import Counter
from xml.etree import ElementTree

import pytest

from symgate.store.run import StoredRun
from tests.loopback import Status, Wrong

FLAGS = ["--model", "gpt-4o-mini", "--levels", "5", "--samples", "6"]
FLAGS += ["--model-option", "attempts=1"]
FREE = ["--model", "automaton", "--levels", "5", "--samples", "3", "--threshold", "0.8"]
HALVES = {"a": "context_free", "b": "not context_free"}
SUITE = (None, None)


def shard(project, name, *flags, tasks=None):
    ran = project.pytest(*flags, "-m", tasks or HALVES[name], f"--run-dir={name}")
    assert (project.path / name / "summary.json").is_file(), ran.output
    return ran


def with_baseline(project, flags):
    project.pytest(*flags)
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0
    return [*flags, "--baseline", "prod"]


def test_a_loss_that_only_the_suite_shows_is_found_as_in_one_run(project, server):
    flags = with_baseline(project, FLAGS)
    firsts, seen = set(), Counter()
    for ask in server.log:
        seen[ask.system] += 1
        if seen[ask.system] <= 2:
            firsts.add(ask.user)
    server.hook = lambda ask: Wrong() if ask.user in firsts else None
    strict = [*flags, "--alpha", "0.4"]
    whole = project.pytest(*strict)
    assert [shard(project, name, *strict).code for name in HALVES] == [0, 0]
    asked = server.requests

    merged = project.symgate("merge", "b", "a", "--junitxml=junit.xml")

    assert (merged.code, whole.code, server.requests) == (1, 1, asked)
    assert [test for test, status in merged.statuses.items() if status == "failed"] == [SUITE]
    for field in ("verdict", "cases", "pooled", "largest_drops", "usage", "baseline"):
        assert merged.summary[field] == whole.summary[field]
    junit = ElementTree.parse(project.path / "junit.xml")
    assert [test.get("name") for test in junit.findall(".//failure/..")] == ["test_suite_pooled"]
    assert project.pytest("--replay").statuses == whole.statuses


def test_shards_that_do_not_belong_together_are_refused(project):
    shard(project, "a", *FREE)
    odd = {
        "seed": ["--seed", "1"],
        "samples": ["--samples", "4"],
        "levels of": ["--levels", "6"],
        "slip": ["--model-option", "slip=0.5"],
        "alpha": ["--alpha", "0.2"],
        "threshold": ["--threshold", "none"],
        "--no-early-stop": ["--early-stop"],
        "baseline": with_baseline(project, FREE)[-2:],
    }
    for number, (word, flags) in enumerate(odd.items()):
        shard(project, f"b{number}", *FREE, *flags, tasks=HALVES["b"])
        runs = project.runs
        refused = project.symgate("merge", "a", f"b{number}")
        assert (refused.code, project.runs) == (4, runs)
        assert word in refused.output
    overlapping = project.symgate("merge", "a", "a")
    assert overlapping.code == 4
    assert "both ask sum_of_sequence[5]" in overlapping.output


@pytest.mark.parametrize("compared", [True, False])
def test_a_missing_shard_never_passes_and_a_resume_asks_it(project, compared):
    flags = [*FREE, "--samples", "15"]
    flags = with_baseline(project, flags) if compared else [*flags, "--threshold", "none"]
    assert shard(project, "a", *flags).code == 0

    merged = project.symgate("merge", "a", "-o", "all", "--junitxml=junit.xml")

    assert (merged.code, merged.summary["verdict"]) == (75, "error")
    assert "lack cases of decimal_arithmetic, multiplication, symbolic_counting" in merged.output
    assert ElementTree.parse(project.path / "junit.xml").findall(".//error")
    assert project.pytest("--replay=all").code == 75
    assert project.symgate("baseline", "accept", "all", "--as", "other").code == 4
    if compared:
        assert project.symgate("compare", "prod", "all").code == 75
    assert project.symgate("merge", "a", "-o", "all").code == 4

    assert project.pytest("--resume=all").code == 0
    assert json.loads((project.path / "all/summary.json").read_text())["usage"]["requests"] == 75

    partial = project.symgate("merge", "a", "--partial")
    assert partial.code == 0
    assert "no suite-wide test" in partial.output


def test_an_unfinished_shard_gives_no_verdict_and_hides_no_loss(project, server):
    flags = with_baseline(project, [*FLAGS, "--samples", "12"])
    assert shard(project, "a", *flags).code == 0
    server.hook = lambda ask: Status(503) if ask.user.startswith("Character") else None
    assert shard(project, "b", *flags).code == 75
    merged = project.symgate("merge", "a", "b")
    assert (merged.code, merged.summary["reason"]) == (75, "outage")
    assert merged.statuses[SUITE] == "error"
    assert "Shard b" in merged.summary["message"]

    shutil.copytree(project.path / "b", project.path / "killed")
    (project.path / "killed" / "summary.json").unlink()
    with StoredRun.open(project.path / "killed", writes=True) as run:
        run.store.sql.execute("DELETE FROM observations WHERE outcome = 'error'")
        run.store.commit()
    assert project.symgate("merge", "a", "killed").code == 75

    server.hook = lambda ask: Wrong()
    shard(project, "worse", *flags, tasks=HALVES["a"])
    assert project.symgate("merge", "worse", "b").code == 1
    assert project.symgate("merge", "worse").code == 1
