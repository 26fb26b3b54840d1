"""Copied, edited and renumbered rows, and what the team itself has changed."""

import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scipy.stats import binomtest

import symgate
from symgate.cli import main
from symgate.workflows import destination
from tests.pasting import paste
from tests.reports import page_of
from tests.test_routes import CLIENT, SETTINGS, TICKETS, arrange, compared, plain
from tests.test_routes import team as team
from tests.tickets import write


def recorded(project, rows, missed=()):
    arrange(project, rows, missed)
    assert project.symgate("baseline", "record", *TICKETS, "--as=prod").code == 0


def night(**flags):
    return symgate.run(model="ours", baseline="prod", **flags)


def history(project):
    return json.loads(project.symgate("history", "--format=json").output)


@pytest.mark.parametrize("early_stop", [False, True])
def test_rows_that_regressed_stay_red_when_they_are_filed_again(team, early_stop):
    recorded(team, plain(60))
    arrange(team, [*plain(60), *((100 + n, "", n, "yes") for n in range(18))], range(18))
    (case,) = (run := night(early_stop=early_stop)).summary["cases"]
    assert (run.verdict, case["lost"], case["pass_rate"]) == ("fail", 18, 42 / 60)


@pytest.mark.parametrize("new_id", [lambda n: 100 + n, lambda n: (n + 1) % 18])
@pytest.mark.parametrize("early_stop", [False, True])
def test_rows_that_regressed_stay_red_under_other_ids(team, new_id, early_stop):
    recorded(team, plain(60))
    renamed = [(new_id(n), "", n, "yes") for n in range(18)]
    arrange(team, [*renamed, *plain(60)[18:]], range(18))
    run = night(early_stop=early_stop)
    (case,), (counts,) = run.summary["cases"], run.summary["datasets"]
    assert (run.verdict, case["lost"], case["pass_rate"]) == ("fail", 18, 42 / 60)
    assert [counts[name] for name in ("added", "edited", "removed")] == [0, 0, 0]
    alone = symgate.run(model="ours", select="tickets", baseline="none")
    assert compared(team, "prod", alone.folder)["cases"][0]["lost"] == 18


def test_renumbering_after_a_removed_row_removes_only_that(team):
    recorded(team, plain(60), missed=[0, 30])
    arrange(team, [(n - 1, "", n, "yes") for n in range(1, 60)], [30])
    summary = night().summary
    (case,), (counts,) = summary["cases"], summary["datasets"]
    assert (case["lost"], case["gained"], case["baseline_rate"]) == (0, 0, 58 / 59)
    assert [counts[name] for name in ("added", "edited", "removed")] == [0, 0, 1]


def test_copies_have_the_interval_and_the_threshold_of_their_questions(team):
    arrange(team, [(n, "", n % 13, "yes") for n in range(65)], [0])
    (case,) = (ran := team.pytest(*TICKETS)).summary["cases"]
    expected = binomtest(12, 13).proportion_ci(method="wilson")
    assert case["interval"] == ran.summary["overall"]["interval"] == pytest.approx(list(expected))
    assert "solved 92% of 13 different questions" in case["note"]
    arrange(team, [*plain(10), *((100 + n, "", 0, "yes") for n in range(20))], [0])
    assert team.pytest(*TICKETS, "--threshold=0.9").code == 0
    assert "tickets  90%" in team.symgate("baseline", "record", *TICKETS).output


def test_copies_in_several_groups_count_once_in_the_pool_and_once_in_each_group(team):
    rows = [(n, "ab"[n // 30], n % 30, "yes") for n in range(60)]
    recorded(team, rows)
    arrange(team, rows, range(6))
    summary = night().summary
    assert [test["lost"] for test in summary["cases"] + summary["pooled"]] == [6] * 4
    assert summary["verdict"] == "pass"


def test_generated_problems_that_two_levels_share_count_once(project):
    Path("tasks.py").write_text(
        "from symgate import Problem, Task\n"
        "TASK = Task(name='digit', levels=(1, 2), generate=lambda dice, level: "
        "Problem(f'Say {(n := dice.integer(0, 19))}', n))"
    )
    Path("echo.py").write_text("class Echo:\n    def ask(self, p): return 'It is ' + p.user[4:]")
    project.configure('tasks = ["tasks.py"]\nmodels.echo.client = "echo.py:Echo"')
    overall = symgate.run(model="echo", select="digit").summary["overall"]
    assert (overall["asked"], overall["questions"]) == (40, 20)


def test_candidates_are_compared_by_row_when_rows_were_added_between_their_runs(team):
    recorded(team, plain(60))
    arrange(team, plain(60), range(15))
    first = night().folder
    arrange(team, plain(110), range(15))
    table = compared(team, "prod", first, night().folder)
    assert (table["problems"], [c["pass_rate"] for c in table["candidates"]]) == (60, [0.75] * 2)


def test_a_gain_under_another_grader_is_called_better_nowhere(team):
    recorded(team, plain(60), range(20))
    Path("graders.py").write_text("def kind(reply, answer): return True")
    team.configure(SETTINGS.replace('.csv"', '.csv"\ngrader = "graders.py:kind"'))
    run = night()
    (entry,) = compared(team, "prod", run.folder, "--format=json")["candidates"]
    assert (run.summary["better"], entry["standing"], entry["gained"]) == (None, "unclear", 20)


def test_one_set_that_regresses_is_one_finding_and_the_tests_keep_their_names(team):
    recorded(team, plain(40))
    arrange(team, plain(40), range(10))
    ran = team.pytest("--model=ours", "--baseline=prod", "-rf")
    assert re.findall(r"^FAILED \S+::(\S+)", ran.output, re.MULTILINE) == [
        "test_tickets[all]",
        "test_tickets_pooled",
        "test_suite_pooled",
    ]
    assert "FAIL: 1 test regressed" in ran.output
    markdown = team.symgate("report", "--format=markdown").output
    for text in (ran.output, markdown, page_of(team, ran).text):
        assert ("all groups" in text, "whole suite" in text) == (False, False)
    for text in (markdown, page_of(team, ran).text):
        assert text.count("10 lost, 0 gained; p") == 1
    assert team.symgate("compare", "prod", "latest").output.count("fell from") == 1


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_dated_drop_outlasts_the_rewording_of_its_rows(team, has_ids):
    def arranged(numbers, missed):
        arrange(team, [(place, "", n, "yes") for place, n in enumerate(numbers)], missed)
        if not has_ids:
            cells = [[f"Question {n} ?", "yes"] for n in numbers]
            write(team, cells, head=("question", "answer"), settings=SETTINGS)

    arranged(range(60), ())
    team.symgate("baseline", "record", *TICKETS, "--as=prod")
    for missed in [()] * 4 + [range(15)] * 3:
        arranged(range(60), missed)
        night()
    began = history(team)["began"]["run"]
    arranged([*range(500, 515), *range(15, 60)], range(500, 515))
    edited = [night().summary["run"] for _ in range(8)]
    found = history(team)["began"]
    assert (found["run"], found["first_run_with_edited_rows"]) == (began, edited[0])
    said = " ".join(team.symgate("history").output.split())
    assert "15 rows of the baseline had been edited or removed" in said
    arranged(range(60), ())
    for _ in range(3):
        night()
    assert history(team)["began"] is None


def test_an_hourly_check_does_not_displace_the_nights(team):
    recorded(team, plain(60))
    for missed in [()] * 3 + [range(15)] * 3:
        arrange(team, plain(60), missed)
        night()
    before = history(team)
    night(select="unchanged")
    after = history(team)
    assert (after["headline"], after["began"]) == (before["headline"], before["began"])
    assert (after["began"]["what"], len(after["other_series"])) == ("drop", 1)


def test_hourly_checks_push_no_night_out_of_the_file(team):
    recorded(team, plain(20))
    night()
    night(select="unchanged")
    team.symgate("history", "--save")
    first, check = Path("reports/runs/nights.jsonl").read_text().splitlines()
    checks = (json.dumps(json.loads(check) | {"run": f"check-{n}"}) for n in range(450))
    Path("carried.jsonl").write_text("\n".join([first, *checks]))
    team.symgate("history", "--save", "--nights=carried.jsonl")
    kept = Path("carried.jsonl").read_text().splitlines()
    assert (kept[0], len(kept)) == (first, 1 + 400)


@pytest.mark.parametrize("name", ["17", "-17", "a b"])
def test_the_printed_command_shows_the_row_that_failed(team, name):
    ids = [name if n == 17 else str(n) for n in range(40)]
    write(
        team, [[key, "", f"Question {n} ?", "yes"] for n, key in enumerate(ids)], settings=SETTINGS
    )
    Path("missed.json").write_text("[17]")
    shown = paste(team, team.pytest(*TICKETS, "--threshold=1").output, "one miss in full: ").output
    assert ("Question 17 ?" in shown, "This run: wrong" in shown) == (True, True)
    assert team.symgate("show", "tickets", f"--row={name}").output == shown
    assert ", problem 17 (" in team.symgate("show", "tickets", "17").output
    assert "asked no row '99' of tickets" in team.symgate("show", "tickets", "--row=99").output


@pytest.mark.parametrize("client", ["client.py:Ours", "ours_client:Ours"])
def test_a_resume_refuses_an_edited_client_and_a_replay_does_not(team, client, monkeypatch):
    file = Path(client.partition(":")[0]).with_suffix(".py")
    file.write_text(CLIENT)
    monkeypatch.syspath_prepend(team.path)
    arrange(team, plain(20), ())
    team.configure(SETTINGS.replace("client.py:Ours", client))
    assert team.pytest(*TICKETS, "--max-requests=5").code == 75
    file.write_text(CLIENT.replace('"no"', '"never"'))
    refused = team.pytest("--resume", "--max-requests=99")
    assert (refused.code, "the code of Ours" in refused.output) == (4, True)
    assert team.pytest("--replay", "--model=ours").code == 75
    file.write_bytes(CLIENT.replace("\n", "\r\n").encode())
    assert team.pytest(f"--resume={refused.folder}", "--max-requests=99").code == 0
    sys.modules.pop("ours_client", None)


@pytest.mark.parametrize(
    ("client", "line"),
    [
        ("ours_package/client.py:Ours", "import words"),
        ("ours_package.client:Ours", "from . import words"),
        ("ours_package.client:Ours", "import ours_bare.empty\nfrom ours_package.words import *"),
    ],
)
def test_a_resume_refuses_an_edit_to_what_a_client_imports(team, client, line, monkeypatch):
    Path("ours_bare").mkdir()  # This package has no __init__.py.
    Path("ours_bare/empty.py").touch()
    Path("ours_package").mkdir()
    for name, text in {"__init__": "", "client": line + CLIENT, "words": "", "other": ""}.items():
        Path(f"ours_package/{name}.py").write_text(text)
    for folder in (team.path, team.path / "ours_package"):
        monkeypatch.syspath_prepend(folder)
    arrange(team, plain(20), ())
    team.configure(SETTINGS.replace("client.py:Ours", client))
    assert team.pytest(*TICKETS, "--max-requests=5").code == 75
    Path("ours_package/other.py").write_text("UNUSED = 1")
    assert team.pytest("--resume", "--max-requests=10").code == 75
    Path("ours_package/words.py").write_text("NO = 'never'")
    refused = team.pytest("--resume", "--max-requests=99")
    assert (refused.code, "the code of Ours" in refused.output) == (4, True)


def test_a_client_that_never_replied_can_be_mended_and_resumed(team):
    arrange(team, plain(5), ())
    Path("client.py").write_text(CLIENT.replace("prompt.user.split()", "prompt.typo"))
    assert team.pytest(*TICKETS, "--model-option=attempts=1").code == 75
    Path("client.py").write_text(CLIENT)
    assert team.pytest("--resume").code == 0


@pytest.mark.parametrize(
    ("edit", "answer"),
    [
        ("nothing", "Yes. It gave wrong answers."),
        ("the other set's prompt", "Yes. It gave wrong answers."),
        ("its prompt", "you have changed the system prompt of tickets."),
        ("the client", "you have changed the code of Ours."),
    ],
)
def test_the_report_says_what_the_team_changed(team, edit, answer):
    other = '[datasets.other]\nfile = "other.csv"\n'
    Path("other.csv").write_text("question,answer\nQuestion 99 ?,yes\n")
    arrange(team, plain(40), ())
    team.configure(SETTINGS + other)
    team.symgate("baseline", "record", "--model=ours", "-m", "tickets or other", "--as=prod")
    Path("missed.json").write_text(str(list(range(15))))
    if edit == "its prompt":
        team.configure(SETTINGS.replace('.csv"', '.csv"\nsystem = "Be brief."') + other)
    elif edit == "the other set's prompt":
        team.configure(f'{SETTINGS}{other}system = "Be brief."')
    elif edit == "the client":
        Path("client.py").write_text(f"{CLIENT}# Edited.")
    assert night().verdict == "fail"
    assert answer in team.symgate("report", "--format=markdown").output


def test_two_recordings_that_finish_together_are_both_kept(team, monkeypatch):
    arrange(team, plain(20), ())
    team.configure(SETTINGS + '[datasets.other]\nfile = "tickets.csv"\n')
    write_text = destination.write_text

    def slowly(file, text):
        time.sleep(0.3)
        write_text(file, text)

    monkeypatch.setattr(destination, "write_text", slowly)
    runs = [symgate.run(model="ours", select=name).folder for name in ("tickets", "other")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda run: main(["baseline", "accept", str(run), "--as=prod"]), runs))
    cases = json.loads(Path("ci/baselines/prod.json").read_text())["cases"]
    assert [case["task"] for case in cases] == ["other", "tickets"]


@pytest.mark.parametrize("baseline", ["prod", "ci/baselines/prod.json"])
def test_a_bare_accept_says_which_baseline_it_left_and_how_to_move_it(team, baseline):
    recorded(team, plain(40))
    arrange(team, plain(40), range(10))
    assert team.pytest(*TICKETS, f"--baseline={baseline}").code == 1
    said = team.symgate("baseline", "accept").output
    assert "baseline prod, which is another file and has not changed" in said
    assert paste(team, said, "To move that bar to this run: ").code == 0
    assert team.pytest(*TICKETS, f"--baseline={baseline}").code == 0
    for flag in ([], ["--baseline=ci/baselines/ours.json"]):
        team.pytest(*TICKETS, *flag)
        assert "another file" not in team.symgate("baseline", "accept").output
