"""`symgate baseline record --fit`, and the warnings that recommend it."""

import os
import re
import signal

import pytest

from symgate.frontier._fit import fitted_levels
from symgate.frontier._task_search import Tally, TaskSearch
from symgate.store.run import StoredRun
from symgate.tasks.catalogue import TASKS
from tests.fit_trials import fitted_gate
from tests.loopback import CutOff, Hang, Overflow, Status, Wrong
from tests.pasting import paste
from tests.test_frontier_command import answered, breaks_above
from tests.test_record import FINISH, MODEL, RECORD, asked, baseline, sizes

pytestmark = pytest.mark.slow

FIT = (*RECORD, *MODEL, "--fit", "--as", "prod", "--budget", "40", "--samples", "20")
SUMS = (*FIT, "-m", "sum_of_sequence")
SUIT = "record a baseline on them: "


def levels(project, task="sum_of_sequence"):
    return [level for name, level in sizes(baseline(project)) if name == task]


def test_the_baseline_has_none_of_the_searchs_problems(project, server):
    # There are few problems of two digits, so another seed alone would repeat some.
    server.hook = lambda ask: Wrong() if len(re.findall(r"\d", ask.user)) > 2 else None
    assert project.symgate(*FIT, "-m", "multiplication").code == 0
    searched, recorded = answered(server)[:40], answered(server)[40:]
    assert 2 in levels(project, "multiplication")
    assert any(len(re.findall(r"\d", question)) == 2 for question in searched)
    recorded_sizes = [size for _, size in sorted(sizes(baseline(project)).items())]
    assert len(recorded) == sum(recorded_sizes) + recorded_sizes[0]  # The easiest is asked twice.
    assert set(searched).isdisjoint(recorded)


def test_fitting_again_replaces_a_tasks_levels_and_searches_no_other(project, server):
    server.hook = breaks_above(12)
    project.symgate(*FIT, "-m", "sum_of_sequence or tool_call")
    assert {12, 13} <= {*levels(project)} <= {*range(8, 16)}
    assert (levels(project, "tool_call"), baseline(project)["suite"]["fitted"]) == (
        [5, 50],
        ["sum_of_sequence"],
    )
    server.hook = breaks_above(60)
    assert project.symgate(*SUMS).code == 0
    assert (min(levels(project)) > 20, levels(project, "tool_call")) == (True, [5, 50])
    gate = project.pytest(*MODEL, "--baseline", "prod", "-m", "sum_of_sequence or tool_call")
    assert (gate.code, asked(gate.summary)) == (0, sizes(baseline(project)))


@pytest.mark.parametrize("after", [15, 55])
@pytest.mark.parametrize("reason", ["cap", "outage", "interrupt"])
def test_one_command_finishes_a_fit_wherever_it_stopped(project, server, reason, after):
    sound, interrupts = breaks_above(12), []

    def troubled(ask):
        if len(server.log) <= after or reason == "cap":
            return sound(ask)
        if reason == "interrupt" and not interrupts:
            interrupts.append(os.kill(os.getpid(), signal.SIGINT))
        return Hang() if reason == "interrupt" else Status(500)

    server.hook = troubled
    stopped = project.symgate(*SUMS, *[f"--max-requests={after}"] * (reason == "cap"))
    assert stopped.code == (2 if reason == "interrupt" else 75)
    assert not (project.path / "ci").exists()
    assert reason != "cap" or len(server.log) == after
    kept = set()
    for folder in project.runs:
        with StoredRun.open(folder) as run:
            kept |= {question for (question,) in run.store.sql.execute("SELECT user FROM replies")}
    server.log.clear()
    server.hook = sound
    assert paste(project, stopped.output, after=FINISH).code == 0
    first_asks, second_asks = server.log[:-20], server.log[-20:]
    assert kept.isdisjoint(ask.user for ask in first_asks)
    assert len(kept) + len(first_asks) == 40 + 20 * len(levels(project))
    assert len({ask.user for ask in second_asks}) == 20
    assert baseline(project)["suite"] == {"samples": 20, "fitted": ["sum_of_sequence"]}
    server.log.clear()
    assert (paste(project, stopped.output, after=FINISH).code, server.log) == (0, [])


def test_one_cap_on_cost_covers_the_search_and_the_recording(project, server):
    server.hook = breaks_above(12)
    flags = (*SUMS, "--max-tokens", "16", "--concurrency", "1")
    whole = project.symgate(*flags).summary["usage"]
    assert whole["requests"] == len(server.log)
    cap = 0.75 * whole["cost_usd"]
    stopped = project.symgate(*flags, "--max-cost", cap, "--run-dir", "there")
    assert (stopped.code, stopped.folder.name) == (75, "there")
    assert stopped.summary["usage"]["cost_usd"] <= cap
    assert paste(project, stopped.output, after=FINISH).code == 0


@pytest.mark.parametrize("limit", [CutOff, Overflow])
def test_levels_stay_within_the_token_limit_and_the_window(project, server, limit):
    server.hook = breaks_above(50, limit)
    ran = project.symgate(*SUMS)
    assert "sum_of_sequence runs into the token limit or the context window" in ran.output
    assert 20 <= max(levels(project)) <= 40
    assert all(case["correct"] == 20 for case in baseline(project)["cases"])


def test_one_reply_that_loops_is_not_taken_for_the_limit():
    tallies = {
        5: Tally(2, 2, 1, 1),
        10: Tally(2, 2, 2),
        30: Tally(70, 70, 45),
        50: Tally(70, 70, 25),
    }
    found = fitted_levels(TaskSearch(TASKS["sum_of_sequence"], levels=tallies))
    assert (found.note, max(found.levels) > 40) == (None, True)


@pytest.mark.parametrize(("slip", "fault"), [(0.0002, "too easy"), (0.02, "too hard")])
def test_levels_that_do_not_suit_are_named_with_a_command_that_mends_them(project, slip, fault):
    model = ("--model", "automaton", "--model-option", f"slip={slip}", "-m", "multiplication")
    project.configure(f"[levels]\nmultiplication = {[4, 5, 6] if slip < 0.01 else [30, 40, 50]}")
    first = project.pytest(*model)
    accepted = project.symgate("baseline", "accept")
    night = project.pytest(*model)
    shown = project.symgate("baseline", "show")
    for ran in (first, accepted, shown):
        assert fault in ran.output
    assert "symgate baseline record --fit" in night.output
    fitted = paste(project, shown.output, after=SUIT)
    assert (fitted.code, "Warning" in fitted.output) == (0, False)
    project.configure("")
    assert project.pytest(*model).summary["warnings"] == []
    for selection in ((), ("-m", "multiplication or context_free")):
        [warning] = project.pytest(*model[:4], *selection).summary["warnings"]
        assert warning.startswith("Baseline automaton lacks sum_of_sequence")
    collapsed = project.pytest(*model, "--model-option", "slip=0.9")
    assert (collapsed.code, "--fit" in collapsed.output) == (1, False)


def test_a_fit_that_found_nothing_better_does_not_recommend_itself(project, server):
    server.hook = breaks_above(50, CutOff)
    ran = project.symgate(*SUMS, "--samples", "70")
    assert "--fit found none better" in ran.output
    assert SUIT not in ran.output


@pytest.mark.parametrize("slip", [0.05, 0.005])
def test_a_fitted_baseline_sees_half_as_many_slips_again(slip):
    figures = fitted_gate(slip, fits=1, nights=300, passes=1)
    assert figures["caught"] >= 0.9
    assert figures["false alarms"] <= 0.01
