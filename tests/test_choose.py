"""`symgate choose`, and the table that `compare` and `report` make of several runs."""

import json
import os
import random
import re
import shutil
import signal
from pathlib import Path

import pytest

from tests.loopback import Drop, Hang, Say, Status, Wrong
from tests.pasting import paste
from tests.reports import HOSTILE, Page, automaton, chromium, scrolls_sideways, visit
from tests.test_released_repository import RUNS
from tests.test_released_repository import team as team

pytestmark = pytest.mark.slow

SMALL = ("-m", "multiplication", "--levels", "4,8", "--samples", "40")
OLD, GOOD, SAME, BAD = "gpt-4o", "claude-haiku-4-5", "gpt-4.1", "gpt-4o-mini"
RATES = {OLD: 0.6, GOOD: 1, SAME: 0.6, BAD: 0.1}


def by_rate(ask):
    return Wrong() if random.Random(ask.model + ask.user).random() >= RATES[ask.model] else None


@pytest.fixture
def prod(project, server):
    server.hook = by_rate
    project.pytest("--model", OLD, *SMALL, "--threshold", "none")
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0
    server.log.clear()
    return project


def choose(project, *arguments, selection=SMALL):
    ran = project.symgate("choose", *selection, "--baseline", "prod", "-o", "t.json", *arguments)
    assert ran.code != 3, ran.output
    return ran


def candidates(project):
    table = json.loads((project.path / "t.json").read_text())
    return {found["model"]: found for found in table["candidates"]}


def column(project, name):
    return [found[name] for found in candidates(project).values()]


def summaries(project):
    return [json.loads((run / "summary.json").read_text()) for run in project.runs[1:]]


def test_a_warning_that_the_candidates_share_is_given_once(project, server):
    server.hook = by_rate
    project.symgate("baseline", "record", "--model", OLD, *SMALL, "--as=prod")
    output = choose(project, SAME, BAD, selection=()).output
    assert re.findall(r"Warning for (.*): Baseline prod lacks", output) == [f"{SAME}, {BAD}"]


def test_the_table_is_true_to_the_runs_and_the_same_everywhere(prod, server):
    prod.configure("early_stop = true")
    ran = choose(prod, GOOD, SAME, BAD)

    assert ran.code == 0
    assert len(server.log) == 3 * 80
    assert column(prod, "standing") == ["better", "unclear", "worse"]
    assert column(prod, "verdict") == ["pass", "pass", "fail"]
    for found, summary in zip(candidates(prod).values(), summaries(prod), strict=True):
        (pool,) = summary["pooled"]
        assert found["pass_rate"] == pytest.approx(pool["pass_rate"])
        assert found["difference"] == pytest.approx(-pool["drop"])
        assert found["difference_interval"] == [-end for end in reversed(pool["drop_interval"])]
        cost = summary["usage"]["cost_usd"] / pool["correct"]
        assert found["cost_per_correct_usd"] == pytest.approx(cost, rel=1e-4)
        assert 0 < found["median_seconds"] <= found["p95_seconds"]

    headline = f"Better than baseline prod: {GOOD}."
    row = re.search(rf"^{GOOD} +100.0% .* better +PASS .*", ran.output, re.M)[0]
    assert headline in ran.output
    assert row in paste(prod, ran.output, "with a plot):\n  ").output
    runs = prod.runs[1:]
    again = prod.symgate("compare", "prod", *runs, "--format=json").output
    assert again == (prod.path / "t.json").read_text()
    for command in (("compare", "prod"), ("report",)):
        markdown = prod.symgate(*command, *runs, "--format=markdown").output
        assert markdown.startswith(f"## {headline}")
        assert re.search(rf"\| {BAD} \| [\d.]+% \| -\d+ \(.*\) \| worse \| FAIL \| \\\$", markdown)
        prod.symgate(*command, *runs, "-o", "page.html")
        page = Page(prod.path / "page.html")
        assert page.text.startswith(headline)
        assert " ".join(row.split()) in page.text
    assert prod.symgate("compare", "prod", runs[2], "--format=text").code == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([SAME, "clod"], "Unknown model 'clod'"),
        ([SAME, GOOD], "ANTHROPIC_API_KEY"),
        ([SAME, "openai:private", "--max-cost=5"], "none is known for openai:private. Set"),
        ([SAME, BAD, "--model-option=input_price=1"], "every model the same price"),
        ([SAME, GOOD, "--model-option=api_key_env=OPENAI_API_KEY"], "one key to every"),
        ([SAME, SAME], "named twice"),
        ([SAME, " "], "MODEL is empty"),
        ([SAME, "--baseline=none"], "Add --baseline NAME"),
        ([SAME, "--baseline=prud"], "There is no baseline"),
        ([SAME, "--samples=41"], "has 40 samples"),
        ([SAME, "-m", "unchanged"], "no right and wrong answers for what is selected"),
        ([SAME, "-o", "ci/baselines/prod.json"], "left alone"),
        ([SAME, "--format=xml"], "invalid choice"),
        ([], "MODEL"),
    ],
)
def test_every_candidate_is_checked_before_any_is_paid_for(
    prod, server, monkeypatch, arguments, cause
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    ran = choose(prod, *arguments)
    assert (ran.code, server.log, len(prod.runs)) == (4, [], 1)
    assert cause in ran.output


def test_a_refused_key_stops_no_other_candidate_and_can_be_finished(prod, server):
    server.hook = lambda ask: Status(401) if ask.model == GOOD else by_rate(ask)
    ran = choose(prod, GOOD, BAD)

    assert ran.code == 75
    assert column(prod, "standing") == ["unclear", "worse"]
    lacking = candidates(prod)[GOOD]
    assert [lacking[name] for name in ("reason", "pass_rate", "difference")] == ["auth", None, None]
    server.hook = by_rate
    assert paste(prod, ran.output, "it:\n  ").code == 0
    again = paste(prod, ran.output, "with a plot):\n  ")
    assert (again.code, again.output.splitlines()[0]) == (0, f"Better than baseline prod: {GOOD}.")


def test_errors_in_place_of_its_misses_make_no_candidate_better(prod, server):
    server.hook = lambda ask: Status(400) if by_rate(ask) else None
    assert choose(prod, SAME).code == 75
    found = candidates(prod)[SAME]
    assert (found["pass_rate"], found["partial"], found["standing"]) == (1, True, "unclear")


def test_a_candidate_that_is_better_overall_but_lost_a_level_is_said_to_fail(prod, server):
    def misses(lengths):
        return lambda ask: Wrong() if len(ask.user) in lengths else None

    levels = (*SMALL, "--levels=4,6,8,10,12")
    easiest = len("Expression: 12 * 34")
    server.hook = misses(range(easiest + 1, 100))
    prod.pytest("--model", OLD, *levels, "--threshold=none")
    prod.symgate("baseline", "accept", "--as", "prod", "--replace")
    server.hook = misses([easiest])
    ran = choose(prod, SAME, selection=levels)

    assert (ran.code, column(prod, "standing")) == (1, ["better"])
    assert f"Better than baseline prod: {SAME} (but it fails the gate)." in ran.output
    assert "multiplication[4]" in ran.output


def test_replies_from_the_baselines_model_are_not_shown_as_the_candidates(prod, server):
    server.hook = lambda ask: Say(served_model=OLD)
    ran = choose(prod, SAME)
    assert (ran.code, column(prod, "pass_rate"), column(prod, "replied")) == (75, [None], [0])
    assert "could not be tested" in ran.output


def test_early_stopping_gives_estimates_and_no_standing(prod, server):
    ran = choose(prod, GOOD, "--early-stop", "--concurrency=1")
    assert len(server.log) < 40
    assert (ran.code, column(prod, "standing")) == (0, ["unclear"])
    assert "So far, no candidate" in ran.output
    assert "~100.0%" in ran.output
    paste(prod, ran.output, "it:\n  ")
    assert " better " in paste(prod, ran.output, "with a plot):\n  ").output


def test_one_cap_on_requests_holds_over_all_with_their_retries_and_resumes(prod, server):
    def hook(ask):
        if ask.model == GOOD:
            return Status(401)
        return Status(503, retry_after=0) if ask.number % 10 == 0 else None

    server.hook = hook
    ran = choose(prod, GOOD, SAME, BAD, "--max-requests=130", "--concurrency=4")
    assert (ran.code, len(server.log)) == (75, 130)
    assert column(prod, "reason") == ["auth", None, "cap"]
    assert "may be left unfinished" in ran.output

    server.hook = None
    assert prod.pytest("--resume", prod.runs[1]).code == 75
    assert len(server.log) == 130
    assert paste(prod, ran.output, "it:\n  ").code == 0


def test_one_cap_on_cost_counts_attempts_that_got_no_bill(prod, server):
    prices = "input_price = 0\noutput_price = 1000\nmax_tokens = 100\n"
    prod.configure("".join(f'[models."{name}"]\n{prices}' for name in (SAME, BAD)))
    dropped = []

    def hook(ask):
        if len(dropped) < 3:
            dropped.append(ask)
            return Drop()
        return Say(output_tokens=100)

    server.hook = hook
    choose(prod, SAME, BAD, "--max-cost=10.05")  # Every request costs ten cents.
    assert len(server.log) == 100
    assert column(prod, "replied") == [80, 17]


def test_ctrl_c_asks_no_more_and_leaves_every_candidate_fit_to_resume(prod, server):
    def hook(ask):
        if len(server.log) == 10:
            os.kill(os.getpid(), signal.SIGINT)
            return Hang()
        return None

    server.hook = hook
    ran = choose(prod, SAME, GOOD, "--concurrency=1", "--run-dir=tried")
    assert (ran.code, {ask.model for ask in server.log}) == (2, {SAME})
    assert column(prod, "replied") == [9, 0]
    assert f"--resume=tried/2-{GOOD}" in ran.output
    assert paste(prod, ran.output, "with a plot):\n  ").code == 75


def test_a_client_that_cannot_be_built_is_left_out_and_the_rest_go_on(prod):
    prod.configure('[models.broken]\nid = "automaton"\nslip = 7')
    ran = choose(prod, SAME, "broken", GOOD)
    assert (ran.code, list(candidates(prod))) == (75, [SAME, GOOD])
    assert "broken (simulated) is left out of the table" in ran.output


def test_unknown_prices_and_simulated_models_are_said_and_not_drawn_as_cheap(prod, server):
    server.hook = None
    prod.configure(f'[models.private]\nurl = "{server.url("compatible")}"')
    ran = choose(prod, "automaton", "private", GOOD)
    assert column(prod, "cost_per_correct_usd")[:2] == [None, None]
    assert re.search(r"private .* unknown ", ran.output)
    prod.symgate("report", *prod.runs[1:], "-o", "page.html")
    plot = Page(prod.path / "page.html").html.partition('<svg class="cost-chart"')[2]
    strip = float(re.search(r'class="strip" d="M([\d.]+)', plot)[1])
    xs = re.findall(r'class="dot" transform="translate\(([\d.]+)', plot.partition("</svg>")[0])
    assert [float(x) > strip for x in xs] == [True, True, False]

    capped = choose(prod, "automaton", "--max-cost=1").output
    assert re.search(r"automaton \(simulated\) .* PASS +simulated ", capped)
    assert "$" not in capped.partition("Pass rate")[2].splitlines()[1]


def test_stored_runs_are_compared_on_the_problems_that_all_have(prod):
    whole = prod.pytest("--model", SAME, *SMALL, "--threshold=none")
    easy, hard = (prod.pytest(*automaton(), *SMALL, "--levels", level) for level in "48")
    ran = prod.symgate("compare", "prod", whole.folder, easy.folder, "-o", "t.json")

    assert column(prod, "pass_rate") == [whole.case("multiplication", 4)["pass_rate"], 1]
    assert "On the same 40 problems" in ran.output
    assert "Some runs have problems that others lack" in ran.output
    apart = prod.symgate("compare", "prod", easy.folder, hard.folder)
    assert apart.code == 4
    assert "no problem in common" in apart.output
    unjudged = prod.symgate("report", whole.folder, easy.folder, "--format=markdown").output
    assert "Standing" not in unjudged


def test_a_data_set_is_compared_on_the_rows_that_the_baseline_has(project, server):
    shutil.copytree(
        Path(__file__).parents[1] / "examples/tickets", project.path, dirs_exist_ok=True
    )
    file = project.path / "tickets.csv"
    server.hook = lambda ask: "nonsense" if ask.model == BAD else "refund"
    project.pytest("--model", OLD, "-m", "tickets", "--threshold=none")
    project.symgate("baseline", "accept", "--as", "prod")
    file.write_text(file.read_text() + "".join(f"N{n},billing,Pay {n},refund\n" for n in range(20)))
    ran = choose(project, SAME, BAD, "--alpha=0.1", selection=("-m", "tickets"))

    assert "On the same 60 problems" in ran.output
    assert column(project, "standing") == ["unclear", "worse"]
    assert column(project, "difference")[0] == 0
    assert column(project, "cost_per_correct_usd")[1] is None

    settings = project.path / "symgate.toml"
    settings.write_text(settings.read_text().replace('"text"', '"contains"'))
    assert "not graded as the baseline" in choose(project, SAME, selection=("-m", "tickets")).output


def test_runs_and_baselines_of_the_first_release_get_their_table(team):
    ran = team.symgate("compare", "prod", RUNS["finished"], RUNS["red"], "-o", "t.json")
    found = json.loads((team.path / "t.json").read_text())["candidates"]
    assert ran.code == 0, ran.output
    assert [each["verdict"] for each in found] == ["pass", "fail"]


@pytest.mark.pages
def test_in_a_browser_the_table_fits_a_phone_and_a_servers_words_are_inert(prod, server):
    server.hook = lambda ask: Status(401, HOSTILE) if ask.model == SAME else by_rate(ask)
    choose(prod, GOOD, SAME, BAD, "automaton", "--label", HOSTILE[:70], "-o", "page.html")
    with chromium() as browser:
        for width in (320, 910, 1280):
            with visit(browser, prod.path / "page.html", width) as tab:
                assert tab.locator("svg.cost-chart .dot").count() == 3
                assert not scrolls_sideways(tab)
