"""The same replies against the same baseline rows get one verdict, by whatever route."""

import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import symgate
from tests.tickets import write

SETTINGS = """
samples = 20
levels = [4]
[datasets.tickets]
file = "tickets.csv"
[models.ours]
client = "client.py:Ours"
simulated = true
"""
CLIENT = """
import json
from pathlib import Path
from symgate.machines.automaton import Automaton

class Ours:
    def __init__(self):
        self.missed = json.loads(Path("missed.json").read_text())

    async def ask(self, prompt):
        if not prompt.user.startswith("Question"):
            return Automaton().ask(prompt)
        return "no" if int(prompt.user.split()[1]) in self.missed else "yes"
"""
FIGURES = ("status", "pass_rate", "interval", "lost", "gained", "drop", "p_value", "alpha")
TICKETS = ("--model=ours", "-m", "tickets")


@pytest.fixture
def team(project):
    Path("client.py").write_text(CLIENT)
    return project


def arrange(project, rows, missed):
    """A row is its id, its group, the number of its question and its answer."""
    cells = [[f"R{key}", group, f"Question {n} ?", answer] for key, group, n, answer in rows]
    write(project, cells, settings=SETTINGS)
    Path("missed.json").write_text(json.dumps(sorted(missed)))


def plain(count):
    return [(number, "", number, "yes") for number in range(count)]


def figures(summary):
    tests = [t for t in summary["cases"] + summary["pooled"] if t["task"] == "tickets"]
    return summary["verdict"], [[test["level"], *map(test.get, FIGURES)] for test in tests]


def compared(project, *arguments):
    Path("out.json").unlink(missing_ok=True)
    ran = project.symgate("compare", *arguments, "-o", "out.json")
    assert ran.code in (0, 1), ran.output
    return json.loads(Path("out.json").read_text())


def by_every_route(project, before, now):
    """Each of the two is rows, and the questions that the model misses."""
    shutil.rmtree("ci", ignore_errors=True)
    arrange(project, *before)
    old = symgate.run(model="ours", select="tickets", baseline="none")
    assert project.symgate("baseline", "accept", "--as=accepted").code == 0
    assert project.symgate("baseline", "record", *TICKETS, "--as=alone").code == 0
    assert project.symgate("baseline", "record", "--model=ours", "--as=beside").code == 0
    arrange(project, *now)
    part = symgate.run(model="ours", select="tickets", baseline="none")
    whole = symgate.run(model="ours", baseline="none")
    rest = symgate.run(model="ours", select="not tickets", baseline="beside")
    capped = symgate.run(model="ours", baseline="alone", max_requests=3)
    routes = {
        "run": (gated := symgate.run(model="ours", baseline="alone")).summary,
        "a selection": symgate.run(model="ours", baseline="accepted", select="tickets").summary,
        "beside the tasks": symgate.run(model="ours", baseline="beside").summary,
        "pytest": project.pytest(*TICKETS, "--baseline=beside").summary,
        "resume": symgate.run(resume=capped.folder, max_requests=999).summary,
        "replay": symgate.run(replay=part.folder, baseline="alone").summary,
        "replay of all": symgate.run(replay=whole.folder, baseline="alone").summary,
        "compare": compared(project, "alone", part.folder),
        "compare of all": compared(project, "alone", whole.folder),
        "compare of runs": compared(project, old.folder, part.folder),
    }
    shard = symgate.run(model="ours", baseline="beside", select="tickets")
    routes["merge"] = project.symgate("merge", shard.folder, rest.folder).summary
    (entry,) = compared(project, "alone", part.folder, "--format=json")["candidates"]
    overall = gated.summary["overall"].get("paired", gated.summary["overall"])
    for name in ("pass_rate", "interval", "lost", "gained"):
        assert entry[name] == overall[name]
    assert (entry["verdict"], entry["standing"] == "better") == (
        gated.verdict,
        gated.summary["better"] is not None,
    ) or gated.verdict == "fail"
    assert {name: figures(found) for name, found in routes.items()} == dict.fromkeys(
        routes, figures(gated.summary)
    )
    return gated.summary


def expected_changes(before, now):
    """Worked out apart: the mean over each question's unchanged rows, whatever their ids."""
    (old_rows, old_missed), (rows, missed) = before, now
    unchanged = Counter(row[2:] for row in old_rows) & Counter(row[2:] for row in rows)
    differences = defaultdict(list)
    for n, answer in unchanged.elements():
        then, today = ((n in own) == (answer == "no") for own in (old_missed, missed))
        differences[n].append(today - then)
    means = [fmean(own) for own in differences.values()]
    return sum(mean < 0 for mean in means), sum(mean > 0 for mean in means), -fmean(means)


@st.composite
def two_days(draw):
    groups = st.sampled_from(draw(st.sampled_from([[""], ["a", "b"], ["a", "b", "c"]])))
    answers = st.sampled_from(["yes", "yes", "yes", "no"])
    rows = [(n, draw(groups), n, "yes") for n in range(40)]
    copy = st.tuples(groups, st.integers(0, 39), answers)
    rows += [(100 + n, *own) for n, own in enumerate(draw(st.lists(copy, max_size=12)))]
    today = []
    for key, group, n, answer in draw(st.permutations(rows)):
        edit = draw(st.integers(0, 14)) if key % 3 == 0 else 14
        group = draw(groups) if edit == 1 else group
        if edit != 2:
            today.append((key, group, n + 500 if edit == 3 else n, "no" if edit == 4 else answer))
    today += [(200 + n, *own) for n, own in enumerate(draw(st.lists(copy, max_size=10)))]
    missed = draw(st.sets(st.integers(0, 39), max_size=8))
    flipped = set(draw(st.permutations(range(40)))[: draw(st.integers(0, 16))])
    return (rows, missed), (today, missed ^ flipped)


@pytest.mark.slow
@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=12,
    suppress_health_check=list(HealthCheck),
)
@given(days=two_days())
@example(days=((plain(40), set(range(12))), (plain(40), set())))
@example(
    days=((plain(40), set()), ([(0, "", 500, "yes"), (200, "", 0, "yes"), *plain(40)[1:]], {0}))
)
def test_every_route_gives_one_verdict_and_one_set_of_figures(team, days):
    summary = by_every_route(team, *days)
    lost, gained, drop = expected_changes(*days)
    pool = summary["pooled"][0]
    assert (pool["lost"], pool["gained"], pool["drop"]) == (lost, gained, pytest.approx(drop))
    chance = binomtest(lost, lost + gained, alternative="greater").pvalue if lost else 1
    assert pool["p_value"] == pytest.approx(chance)
    assert (pool["status"] == "failed") == (chance <= pool["alpha"])


def test_eight_rows_lost_and_none_gained_are_red_by_every_route(team):
    summary = by_every_route(team, (plain(40), ()), (plain(40), range(8)))
    assert summary["verdict"] == "fail"
    arrange(team, plain(40), range(7))
    assert symgate.run(model="ours", baseline="alone").verdict == "pass"


def test_a_task_has_one_share_of_alpha_by_every_route(project):
    flags = ("--model=automaton", "-m", "multiplication", "--samples=20")
    project.symgate("baseline", "record", *flags, "--as=prod")
    gated = project.pytest(*flags, "--baseline=prod").summary
    alone = project.pytest(*flags, "--baseline=none").folder
    replayed = project.pytest(f"--replay={alone}", "--baseline=prod").summary
    for summary in (gated, replayed, compared(project, "prod", alone)):
        assert {case["alpha"] for case in summary["cases"]} == {0.01 / 2 / 7}


@pytest.mark.parametrize("groups", [[""], ["a", "b", "c"]])
def test_the_shares_of_tests_on_different_evidence_add_up_to_alpha(team, groups):
    arrange(team, [(n, groups[n % len(groups)], n, "yes") for n in range(60)], ())
    flags = {"model": "ours", "levels": [4, 6]}
    team.symgate("baseline", "record", "--model=ours", "--levels=4,6")
    summary = symgate.run(**flags).summary
    tests = [test for test in summary["cases"] + summary["pooled"] if "same_as" not in test]
    assert sum(test["alpha"] for test in tests) == pytest.approx(0.01)
