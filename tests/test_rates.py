"""Every rate agrees with every other, in every output, however a run stopped."""

import csv
import io
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from scipy import stats

import symgate
from symgate.gate.assessment import assess
from symgate.gate.problem_sets import first
from symgate.gate.statistics import drop_interval
from symgate.tasks.task import Case
from symgate.text import percent, points
from tests.loopback import Say
from tests.observed import observed, rules_for
from tests.reports import Page

pytestmark = pytest.mark.slow

LEVELS, SAMPLES = (4, 6, 8), 40
TASKS = ("sum_of_sequence", "modular_arithmetic", "decimal_arithmetic", "multiplication")
TASKS += ("symbolic_counting",)
CLIENT = """
import random
from model_fixtures import ErrorKind, ModelError, Reply, Stop
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import problems

KNOWN = {
    problem.question: (place, problem.answer)
    for task in TASKS.values()
    for place, level in enumerate((4, 6, 8))
    for problem in problems(task, level, 0, 40)
}

class Simulated:
    def __init__(self, rates, errors=0, seed=0):
        self.rates, self.errors, self.seed = rates, errors, seed

    async def ask(self, prompt):
        place, answer = KNOWN[prompt.user]
        luck, fate = random.Random(prompt.user).random(), random.Random(f"{self.seed}{prompt}")
        if fate.random() < self.errors:
            raise ModelError(ErrorKind.REJECTED, "no")
        if (fate.random() if fate.random() < 0.2 else luck) < self.rates[place]:
            return f"The answer is {answer}."
        return Reply("1234567", fate.choice([Stop.DONE, Stop.DONE, Stop.TOKEN_LIMIT]))
"""


def night(rates, errors=0, seed=0, **flags):
    options = {"client": "client.py:Simulated", "simulated": True}
    options |= {"rates": list(rates), "errors": errors, "seed": seed}
    return symgate.run(model="m", model_option=options, levels=LEVELS, samples=SAMPLES, **flags)


@pytest.fixture
def team(project):
    Path("client.py").write_text(CLIENT)
    night([1, 0.75, 0.08], seed=1)
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0
    return project


def from_rows(rows, solved):
    """The pass rate and the baseline's of each case, and whether they are estimates."""
    rates = {}
    for case, letters in solved.items():
        own = [r for r in rows if (r["task"], r["level"]) == case and r["outcome"] != "error"]
        before = letters.count("c") / len(letters)
        now = None
        if own:
            now, before = (
                sum(row[name] == "correct" for row in own) / len(own)
                for name in ("outcome", "baseline_outcome")
            )
        rates[case] = (now, before, len(own) < SAMPLES)
    return rates


def pooled(cases):
    if all(now is None for now, _, _ in cases):
        return None, sum(before for _, before, _ in cases) / len(cases), True
    now = sum(before if now is None else now for now, before, _ in cases) / len(cases)
    return now, sum(before for _, before, _ in cases) / len(cases), any(p for *_, p in cases)


def shown(test):
    return "-" if test["pass_rate"] is None else "~" * test["partial"] + percent(test["pass_rate"])


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=12,
    suppress_health_check=list(HealthCheck),
)
@given(
    rates=st.tuples(
        st.sampled_from([1, 0.9]), st.sampled_from([0.75, 0.6]), st.sampled_from([0, 0.08, 0.3])
    ),
    errors=st.sampled_from([0, 0, 0.01, 0.3]),
    early_stop=st.booleans(),
    cap=st.sampled_from([None, None, 7, 90, 400]),
    seed=st.integers(0, 9),
)
@example(rates=(1, 0.75, 0.08), errors=0, early_stop=True, cap=None, seed=1)
@example(rates=(0.93, 0.65, 0.02), errors=0, early_stop=True, cap=None, seed=2)
@example(rates=(1, 0.75, 0.08), errors=0.01, early_stop=True, cap=90, seed=3)
def test_every_output_gives_the_rates_of_the_exported_rows(
    team, rates, errors, early_stop, cap, seed
):
    shutil.rmtree("reports")
    run = night(rates, errors, seed, baseline="prod", early_stop=early_stop, max_requests=cap)
    summary, rows = run.summary, run.rows()
    tests = {(t["task"], t["level"]): t for t in summary["cases"] + summary["pooled"]}
    baseline = json.loads(Path("ci/baselines/prod.json").read_text())["cases"]
    expected = from_rows(rows, {(c["task"], c["level"]): c["outcomes"] for c in baseline})
    expected[None, None] = pooled(list(expected.values()))
    expected |= {(t, None): pooled([expected[t, level] for level in LEVELS]) for t in TASKS}

    for (task, level), test in tests.items():
        found = (test["pass_rate"], test["baseline_rate"], test["partial"])
        assert found == pytest.approx(expected[task, level])
        own = [r for r in rows if task in (None, r["task"]) and level in (None, r["level"])]
        counts = Counter(row["outcome"] for row in own)
        assert (test["asked"], test["errors"]) == (len(own), counts.pop("error", 0))
        assert {name: test[name] for name in counts} == counts
        if test["pass_rate"] is not None:
            assert test["drop"] == pytest.approx(test["baseline_rate"] - test["pass_rate"])
            assert test["interval"][0] <= test["pass_rate"] <= test["interval"][1]
        for before, now in re.findall(r"from ([\d.]+)% to ~?([\d.]+)%", test["note"]):
            assert [float(now), float(before)] == pytest.approx(
                [100 * r for r in found[:2]], abs=0.51
            )
    for drop in summary["largest_drops"]:
        assert drop["drop"] == tests[drop["task"], drop["level"]]["drop"]

    suite, order = tests[None, None], [(t, n) for t in TASKS for n in (*LEVELS, None)]
    assert f" {shown(suite)} " in team.symgate("runs").output

    terminal = team.symgate("compare", "prod", "latest").output
    cells = " ".join(
        re.findall(r"^(?:  pass rate|whole suite)(.*)", terminal, re.MULTILINE)
    ).split()
    is_green, wanted = "\nPASS" in terminal, []
    for test in map(tests.get, order):
        wanted += [
            shown(test),
            *[percent(test["baseline_rate"])] * (is_green and not test["level"]),
        ]
    wanted += [shown(suite), "(was", f"{percent(suite['baseline_rate'])})"]
    assert [cell.rstrip("FEx") for cell in cells] == wanted
    assert (
        is_green or f"Outcomes: {suite['correct']:,} correct, {suite['wrong']:,} wrong" in terminal
    )

    markdown = team.symgate("report", "--format=markdown").output.replace("≈", "~")
    cells = re.findall(r"~?[\d.]+%|-", " ".join(re.findall(r"^\| pass rate(.*)", markdown, re.M)))
    assert cells == [shown(tests[case]) for case in order]

    team.symgate("report")
    page = Page(run.folder / "report.html").text
    cells = re.findall(r"(?:\d|all) (?:[\d.]+%|-) (~?[\d.]+%|-) (\d+) (?:[\d.]+% to|-)", page)
    assert cells == [(shown(tests[t]), str(tests[t]["asked"] - tests[t]["errors"])) for t in order]
    if run.verdict != "error":
        assert f"Overall pass rate {percent(suite['baseline_rate'])} → {shown(suite)}" in page
        if better := summary["better"]:
            assert f"Better by {points(better['gain'])} points" in page
        for drop in summary["largest_drops"][: not better]:
            assert f"Largest drop {points(drop['drop'])} points" in page

    allure = {
        result["name"]: parameter["value"].split()[0]
        for file in run.folder.glob("allure-results/*-result.json")
        for result in [json.loads(file.read_text())]
        for parameter in result["parameters"]
        if parameter["name"] == "pass rate"
    }
    assert sorted(allure.values()) == sorted(shown(t) for t in tests.values() if shown(t) != "-")

    table = csv.DictReader(io.StringIO(team.symgate("report", "--format=csv").output))
    assert [row["outcome"] for row in table] == [row["outcome"] for row in rows]


def test_a_red_night_that_stopped_early_is_listed_under_its_baseline(team):
    full = night([0.93, 0.65, 0.02], seed=2, baseline="prod")
    early = night([0.93, 0.65, 0.02], seed=2, baseline="prod", early_stop=True)
    assert (early.verdict, len(early.rows())) == ("fail", 15 * SAMPLES)
    for name in ("pass_rate", "baseline_rate", "drop", "correct", "partial"):
        assert [c[name] for c in early.summary["cases"]] == [c[name] for c in full.summary["cases"]]


def test_a_replay_of_a_part_exports_that_part(team):
    part = symgate.run(replay=True, select="multiplication", samples=10)
    assert len(part.rows()) == sum(case["asked"] for case in part.summary["cases"]) == 30


def total(sizes, asked, solved, before=None):
    """Each argument has a value for each of the levels 1, 2 and so on."""
    sizes, asked, solved, before = (
        values and {Case("t", level): value for level, value in enumerate(values, 1)}
        for values in (sizes, asked, solved, before)
    )
    rules = rules_for({"t": [case.level for case in sizes]}, sizes)
    night = observed(sizes, solved).only({case: first(count) for case, count in asked.items()})
    return assess(rules, observed(sizes, before), night).overall


def test_with_every_reply_the_total_is_the_plain_one():
    found = total([81, 100], [81, 100], [first(80), first(30) << 9], [first(81), first(35)])
    assert (found.pass_rate, found.drop, found.partial) == (110 / 181, 6 / 181, False)
    assert found.interval == pytest.approx(
        tuple(stats.binomtest(110, 181).proportion_ci(0.95, "wilson"))
    )
    assert found.drop_interval == pytest.approx(drop_interval(6, 14, 181))


def test_a_case_that_was_asked_less_weighs_no_less_and_widens_the_interval():
    uneven, even = total([100, 100], [100, 10], [first(100), 0]), total([200], [110], [first(55)])
    assert uneven.pass_rate == even.pass_rate == 0.5
    assert uneven.interval[0] < even.interval[0]


@pytest.mark.parametrize(
    ("reasoning", "words"), [("12 * 34 = 408", "reasoning parser"), ("", "direct")]
)
def test_a_reply_that_is_all_in_the_reasoning_field_points_to_the_server(
    project, server, reasoning, words
):
    server.hook = lambda ask: Say("", reasoning=reasoning)
    flags = ("-m", "multiplication", "--levels=4", "--samples=5")
    ran = project.pytest("--model=ours", f"--model-url={server.url()}", *flags)
    note = ran.summary["cases"][0]["note"]
    assert (words in note, "--prompt direct" in note) == (True, not reasoning)
    project.symgate("report")
    page = Page(ran.folder / "report.html").text
    assert ("got the reply is all in the reasoning field" in page) == bool(reasoning)
    assert f"System prompt {server.log[0].system}" in page
