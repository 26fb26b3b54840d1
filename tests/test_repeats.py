"""Repeats, asking again and broken rows, from the settings to every report."""

import csv
import io
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import symgate
from symgate.gate.problem_sets import first, in_rounds
from tests import tickets
from tests.loopback import Status
from tests.pasting import paste
from tests.repeat_scenarios import Golden, Replies, night, recorded
from tests.reports import HOSTILE, Page

ROWS, NEEDED = 30, 10
"""With 30 rows and five repeats, it takes ten misses to call a row broken."""
GATE = {"model": "gpt-4o", "select": "tickets", "baseline": "prod"}
FLAGS = (*tickets.FLAGS, "--baseline=prod")


def settings(**more):
    keys = "".join(f"{name} = {value}\n" for name, value in ({"repeats": 5} | more).items())
    return tickets.SETTINGS + keys


def answering(misses):
    """`misses` takes a ticket's number and how often that has been asked before."""
    asked = Counter()

    def hook(ask):
        number = int(re.search(r"Ticket number (\d+)", ask.user)[1])
        asked[number] += 1
        found = misses(number, asked[number] - 1)
        if found in (True, False):
            return "no idea" if found else tickets.KINDS[number % 3]
        return found

    return hook


def record(project, server, misses=lambda number, times: False, rows=ROWS, **more):
    tickets.write(project, map(tickets.row, range(rows)), settings=settings(**more))
    server.hook = answering(misses)
    ran = project.symgate("baseline", "record", *tickets.FLAGS, "--as=prod")
    assert ran.code == 0, ran.output
    server.log.clear()
    return ran


@pytest.fixture
def team(project, server):
    record(project, server)
    server.hook = answering(lambda number, times: number == 7)
    return project


def times_asked(server):
    return Counter(int(re.search(r"number (\d+)", ask.user)[1]) for ask in server.log)


def broken(summary):
    return [found["row"] for found in summary["broken_rows"]]


def test_one_row_that_now_always_fails_is_red_and_named_everywhere(team, server):
    ran = team.pytest(*FLAGS, "--junitxml=junit.xml")
    assert (ran.code, ran.summary["broken_rows"]) == (1, [{"dataset": "tickets", "row": "T7"}])
    assert times_asked(server) == dict.fromkeys(range(ROWS), 5) | {7: NEEDED}
    assert set(ran.statuses.values()) == {"passed"}
    assert re.search(r"FAILED \S+::test_tickets_rows", ran.output)
    assert "FAIL: 1 row of tickets broke (T7)." in ran.output
    shown = paste(team, ran.output, "To see one miss in full: ").output
    assert len(re.findall(r"problem \d+: wrong", shown)) == NEEDED

    markdown = team.symgate("report", "--format=markdown").output
    assert (
        "| tickets T7 | Ticket number `7?` | cancel | no idea |" in markdown.partition("**Was")[0]
    )
    team.symgate("report")
    page = Page(ran.folder / "report.html").text
    assert page.index("Ticket number 7? cancel no idea") < page.index("Overall pass rate")
    results = map(json.loads, map(Path.read_text, ran.folder.glob("allure-results/*-result.json")))
    (failed,) = [result for result in results if result["status"] == "failed"]
    assert (failed["name"], failed["statusDetails"]["trace"]) == (
        "test_tickets_rows",
        "Cause: broken_rows",
    )
    table = list(csv.DictReader(io.StringIO(team.symgate("report", "--format=csv").output)))
    assert len(table) == ran.summary["usage"]["requests"] == len(server.log)
    assert [row["repeat"] for row in table if row["row"] == "T7"] == [*map(str, range(NEEDED))]


def test_a_row_is_asked_again_only_until_it_passes(team, server):
    server.hook = answering(lambda number, times: number == 7 and times < 7)
    run = symgate.run(**GATE)
    assert (run.verdict, broken(run.summary), times_asked(server)[7]) == ("pass", [], 8)
    assert run.summary["overall"]["pass_rate"] == 29 / 30  # The further replies count in no rate.


def test_a_row_that_missed_once_in_the_baseline_cannot_break(project, server):
    record(project, server, lambda number, times: number == 7 and times == 3)
    server.hook = answering(lambda number, times: number == 7)
    assert (symgate.run(**GATE).verdict, times_asked(server)[7]) == ("pass", 5)


def test_early_stopping_asks_a_healthy_row_once_and_still_finds_a_broken_one(team, server):
    run = symgate.run(**GATE, early_stop=True)
    assert (run.verdict, broken(run.summary)) == ("fail", ["T7"])
    assert times_asked(server)[7] == NEEDED
    assert len(server.log) < 4 * ROWS
    assert run.summary["overall"]["pass_rate"] == pytest.approx(29 / 30)
    server.log.clear()
    server.hook = answering(lambda number, times: False)
    assert (symgate.run(**GATE, early_stop=True).verdict, len(server.log)) == ("pass", ROWS)


def test_a_red_run_confirms_only_a_handful(team, server):
    server.hook = answering(lambda number, times: number < 20)
    summary = symgate.run(**GATE).summary
    assert (len(broken(summary)), len(server.log)) == (5, 5 * ROWS + 5 * (NEEDED - 5))
    assert "15 more such rows missed all 5 times" in summary["row_tests"][0]["note"]


@pytest.mark.parametrize(
    ("model", "more", "verdict"),
    [
        ({"model": "gpt-4o-mini"}, {}, "pass"),
        ({"label": "4-bit"}, {}, "pass"),
        ({"model": "gpt-4o-mini"}, {"max_broken": 0}, "fail"),
        ({"model": "gpt-4o-mini", "same_model": True}, {}, "fail"),
        ({}, {"max_broken": 1}, "pass"),
        ({}, {"system": '"Be brief."'}, "fail"),
    ],
)
def test_another_models_broken_rows_are_only_listed_unless_asked(team, model, more, verdict):
    team.configure(settings(**more))
    run = symgate.run(**GATE | model)
    assert (run.verdict, broken(run.summary)) == (verdict, ["T7"])
    assert "T7: Ticket number 7?" in team.symgate("compare", "prod", "latest").output


@pytest.mark.parametrize("trouble", ["cap", "outage"])
def test_trouble_while_asking_again_gives_no_verdict_and_a_resume_finishes(team, server, trouble):
    def misses(number, times):
        return Status(503) if trouble == "outage" and times >= 7 else number == 7

    server.hook = answering(misses)
    cap = ["--max-requests=152"] if trouble == "cap" else []
    ran = team.pytest(*FLAGS, "--model-option=attempts=1", *cap)
    assert (ran.code, ran.summary["reason"], broken(ran.summary)) == (75, trouble, [])
    assert team.pytest("--replay").code == team.symgate("compare", "prod", ran.folder).code == 75
    server.log.clear()
    server.hook = answering(lambda number, times: number == 7)
    assert paste(team, ran.output, "To ask only what is missing: ").code == 1
    assert times_asked(server) == {7: NEEDED - 7}


def test_every_route_finds_the_same_broken_row(team, server):
    def found(summary):
        tests = summary["cases"] + summary["pooled"][:1] + summary["row_tests"]
        return broken(summary), [(t["status"], t["p_value"], t["alpha"], t["score"]) for t in tests]

    live = symgate.run(**GATE)
    server.log.clear()
    routes = [symgate.run(replay=live.folder).summary, team.symgate("merge", live.folder).summary]
    assert server.log == []
    routes.append(symgate.run(**GATE, batch=True).summary)
    assert [len(batch.rows) for batch in server.batches.values()] == [5 * ROWS, NEEDED - 5]

    alone = symgate.run(**GATE | {"baseline": "none"})
    compared = team.symgate("compare", "prod", alone.folder)
    assert compared.code == 75
    resumed = symgate.run(resume=alone.folder, baseline="prod")
    assert "--baseline=ci/baselines/prod.json" in compared.output
    assert [*map(found, [*routes, resumed.summary])] == [found(live.summary)] * 4


@pytest.mark.slow
def test_workers_and_the_order_of_arrival_change_nothing(project, server):
    def misses(number, times):
        return number in (7, 40) or (number % 9 == 0 and times < 2)

    record(project, server, rows=60)
    summaries = []
    for flags in (["--concurrency=1"], ["-n2"]):
        server.hook = answering(misses)
        ran = project.pytest(*FLAGS, "--early-stop", *flags, process=True)
        assert (ran.code, sorted(broken(ran.summary))) == (1, ["T40", "T7"])
        summaries.append([t["status"] for t in ran.summary["cases"] + ran.summary["pooled"]])
    assert summaries[0] == summaries[1]


def test_an_edited_row_is_not_broken_and_added_rows_move_no_repeat(team, server):
    rows = [*map(tickets.row, range(ROWS + 5))]
    rows[7][2] = "Once more, Ticket number 7?"
    tickets.write(team, rows, settings=settings())
    server.hook = answering(lambda number, times: number in (7, 11, 33))
    summary = symgate.run(**GATE).summary
    assert (broken(summary), summary["pooled"][0]["lost"]) == (["T11"], 1)


def test_accepting_a_red_run_keeps_no_reply_that_was_asked_for_a_miss(team):
    symgate.run(**GATE)
    assert team.symgate("baseline", "accept", "--as=prod").code == 0
    (case,) = json.loads(Path("ci/baselines/prod.json").read_text())["cases"]
    assert Counter(case["scores"].split()) == {"c,c,c,c,c": ROWS - 1, "w,w,w,w,w": 1}


def test_replies_from_a_cache_confirm_nothing_and_count_once(team, server):
    server.response_id = lambda ask: ask.user
    summary = symgate.run(**GATE).summary
    assert (summary["verdict"], broken(summary), len(server.log)) == ("pass", [], 5 * ROWS)
    assert summary["row_tests"][0]["status"] == "xfailed"
    assert "30 rows of tickets share a response id" in " ".join(summary["warnings"])
    server.hook = answering(lambda number, times: number < 10)
    assert symgate.run(**GATE).summary["pooled"][0]["p_value"] == 2**-10


def test_a_few_cached_rows_in_the_baseline_hide_no_loss_from_early_stopping():
    golden, rng = Golden(), np.random.default_rng(0)
    means = golden.means(rng)
    baseline = recorded(Replies(golden, means, rng))
    cached = in_rounds(first(10), 100, 5) & ~first(100)  # A baseline keeps one reply of each.
    baseline = baseline.only(dict.fromkeys(baseline, ~cached))
    verdicts = [night(baseline, Replies(golden, 0.85 * means, rng), True).verdict for _ in range(5)]
    assert verdicts == ["fail"] * 5


def test_copies_of_a_row_break_once(project, server):
    rows = [*map(tickets.row, range(ROWS)), *([f"C{n}", *tickets.row(7)[1:]] for n in range(6))]
    tickets.write(project, rows, settings=settings(max_broken=1))
    server.hook = answering(lambda number, times: False)
    project.symgate("baseline", "record", *tickets.FLAGS, "--as=prod")
    server.hook = answering(lambda number, times: number == 7)
    run = symgate.run(**GATE)
    assert (run.verdict, len(broken(run.summary))) == ("pass", 1)


def test_rows_that_are_only_listed_are_said_to_be_undecided(team):
    summary = symgate.run(**GATE | {"model": "gpt-4o-mini"}, max_requests=152).summary
    assert summary["verdict"] == "pass"
    assert "were not all decided: 1 row missed every time" in summary["row_tests"][0]["note"]


def test_comparing_two_runs_prints_the_steps_that_decide_a_row(team, server):
    old = symgate.load_run().folder
    new = symgate.run(**GATE | {"baseline": "none"}).folder
    compared = team.symgate("compare", old, new)
    assert (compared.code, "crash" in compared.output) == (75, False)
    assert paste(team, compared.output, "First run: ").code == 0
    assert paste(team, compared.output, "To ask only what is missing: ").code == 1


def test_a_baseline_from_a_cache_makes_no_row_steady(project, server):
    ids, server.response_id = server.response_id, lambda ask: ask.user
    assert "share a response id" in record(project, server).output
    server.response_id, server.hook = ids, answering(lambda number, times: number == 7)
    assert symgate.run(**GATE).summary["row_tests"][0]["status"] == "xfailed"


@pytest.mark.parametrize(("then", "now"), [(1, 5), (5, 1), (3, 5), (5, 3)])
def test_the_smaller_number_of_repeats_is_compared(project, server, then, now):
    record(project, server, repeats=then)
    project.configure(settings(repeats=now))
    server.hook = answering(lambda number, times: number < 10)
    summary = symgate.run(**GATE).summary
    pool = summary["pooled"][0]
    assert (pool["p_value"], pool["drop"]) == (2**-10, pytest.approx(1 / 3))
    assert pool.get("paired", pool)["problems"] == ROWS * min(then, now)
    assert bool(broken(summary)) == (min(then, now) >= 3)
    assert ("no more than that are compared" in " ".join(summary["warnings"])) == (then < now)


def test_a_threshold_counts_every_reply(project, server):
    tickets.write(project, map(tickets.row, range(ROWS)), settings=settings())
    for bar, verdict in ((0.8, "pass"), (0.81, "fail")):
        server.hook = answering(lambda number, times: times == 0)
        assert symgate.run(model="gpt-4o", select="tickets", threshold=bar).verdict == verdict


def test_rows_of_one_cluster_are_one_piece_of_evidence(project, server):
    rows = [[*tickets.row(n), f"Source {n // 10}"] for n in range(ROWS)]
    rows.append(["copy", "billing", *rows[0][2:4], "source 1"])  # It links two clusters.
    head = ("id", "group", "question", "answer", "From")
    tickets.write(project, rows, head, settings(repeats=1, columns='{ cluster = "From" }'))
    server.hook = answering(lambda number, times: False)
    project.symgate("baseline", "record", *tickets.FLAGS, "--as=prod")
    server.hook = answering(lambda number, times: number < 20)
    ran = project.pytest(*FLAGS, "--threshold=0.1")
    pool = ran.summary["pooled"][0]
    assert (pool["questions"], pool["lost"], pool["p_value"], pool["pass_rate"]) == (2, 1, 0.5, 0.5)
    assert "The 31 rows of tickets lie in 2 clusters" in ran.output


def test_a_pass_that_may_hide_a_loss_says_so_and_what_would_settle_it(project, server):
    said = record(project, server, lambda number, times: number < 17, rows=120, repeats=1).output
    assert re.search("tickets is too small .* drop of 10 points.* repeats = 5", said)
    server.hook = answering(lambda number, times: 1 < number < 28)
    ran = project.pytest(*FLAGS)
    headline = "down 7.5 points, which is not conclusive: 11 rows lost, 2 gained."
    assert (ran.code, f"PASS, but {headline}" in ran.output) == (0, True)
    project.symgate("report")
    markdown = project.symgate("report", "--format=markdown").output
    for text in (ran.output, markdown, Page(ran.folder / "report.html").text):
        assert headline in text
        assert "set repeats" in text
        assert all(f"T{number}" in text for number in range(17, 28))


def test_a_hundred_rows_with_repeats_are_not_called_too_small(project, server):
    assert "too small" not in record(project, server, lambda n, times: n < 15, rows=100).output


def test_plan_and_history_know_of_repeats(team, server):
    said = team.symgate("plan", *FLAGS, "--early-stop").output
    assert re.search(rf"a healthy night +{ROWS} .*\n.*\nat worst +{5 * ROWS} ", said)
    assert f"After {NEEDED} misses and no pass it is broken" in said
    for day in range(8):
        server.hook = answering(lambda number, times, day=day: day > 3 and number < 8)
        symgate.run(**GATE, early_stop=True)
    history = json.loads(team.symgate("history", "--format=json").output)
    assert history["began"]["run"] == history["nights"][4]["run"]
    assert history["began"]["size"] == pytest.approx(8 / ROWS, abs=0.01)


def test_a_broken_rows_text_stays_text(team, server):
    server.hook = answering(lambda number, times: HOSTILE if number == 7 else False)
    run = symgate.run(**GATE)
    team.symgate("report")
    assert not {"script", "img"} & {tag for tag, _ in Page(run.folder / "report.html").tags}
    markdown = team.symgate("report", "--format=markdown").output
    assert "@octocat" not in re.sub(r"(`+).*?\1", "", markdown, flags=re.DOTALL)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"repeats": 0}, "repeats is 0, but must be greater than or equal to 1"),
        ({"repeats": 2, "max_broken": 0}, "Add repeats = 5"),
        ({"pass_at": 80}, "for 80%, write 0.8"),
        ({"pass_at": 0}, "must be greater than 0"),
        ({"columns": '{ cluster = "Source" }'}, "there is no column 'Source'"),
    ],
)
def test_bad_settings_are_refused_before_any_request(project, server, keys, words):
    tickets.write(project, map(tickets.row, range(ROWS)), settings=settings(**keys))
    ran = project.pytest(*tickets.FLAGS)
    assert (ran.code, words in ran.output, server.log) == (4, True, []), ran.output


def test_a_resume_refuses_another_number_of_repeats(team):
    symgate.run(**GATE, max_requests=10)
    team.configure(settings(repeats=3))
    with pytest.raises(symgate.SetupError, match="tickets: repeats 5 -> 3"):
        symgate.run(resume=True, max_requests=999)
