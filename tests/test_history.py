"""`symgate history`, from real runs against the loopback server."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.loopback import Say, Status, Wrong, solve
from tests.reports import Page
from tests.test_formats import FORMATS

pytestmark = pytest.mark.slow

SETTINGS = """
model = "claude-haiku-4-5"
samples = 40
levels = [4]
early_stop = true
"""
FILE = Path("reports/runs/nights.jsonl")


def worse(ask):
    return Wrong() if zlib.crc32(ask.user.encode()) % 2 else None


def wordy(ask):
    return Say(f"{'Let me think about this. ' * 9}\n{solve(ask.user)}")


class Team:
    def __init__(self, project, server):
        self.project, self.server, self.selection = project, server, ("-m", "multiplication")

    def record(self, *flags):
        self.server.hook = None
        self.project.pytest(*self.selection, "--baseline=none", "--no-early-stop")
        ran = self.project.symgate("baseline", "accept", "--as", "prod", *flags)
        assert ran.code == 0, ran.output

    def night(self, hook=None, *flags):
        self.server.hook = hook
        return self.project.pytest(*self.selection, "--baseline=prod", *flags).summary["run"]

    def history(self, *flags):
        ran = self.project.symgate("history", *flags)
        assert ran.code == 0, ran.output
        return ran.output

    def json(self, *flags):
        self.history("-o", "history.json", *flags)
        return json.loads(Path("history.json").read_text())

    def runs(self):
        return [night["run"] for night in self.json()["nights"]]

    def words(self, *flags):
        return " ".join(self.history(*flags).split())


@pytest.fixture
def team(project, server):
    project.configure(SETTINGS)
    team = Team(project, server)
    team.record()
    return team


def test_a_drop_is_dated_from_the_runs_and_from_the_file_alone(team):
    hooks = None, None, lambda ask: Status(401), worse, worse
    runs = [team.night(hook) for hook in hooks]
    found, text = team.json(), team.history()
    assert [night["run"] for night in found["nights"]] == runs
    assert [night["incomplete"] for night in found["nights"]] == [None, None, "auth", None, None]
    assert [bool(night["drop"]) for night in found["nights"]] == [False] * 3 + [True] * 2
    began = found["began"]
    assert (began["run"], began["what"], began["last_run_before"]) == (runs[3], "drop", runs[1])
    assert began["interval"][0] < found["nights"][-1]["drop"] < began["interval"][1]
    assert "A lasting drop began on" in text
    assert "no verdict (auth)" in text
    assert "It may have begun at any time after" in team.words()
    assert not FILE.exists()

    team.history("--save")
    for folder in team.project.runs:
        shutil.rmtree(folder)
    assert (team.json(), team.history()) == (found, text)
    kept = FILE.read_text()
    assert len(kept) < 5000
    assert not any(ask.user in kept for ask in team.server.log)
    shutil.move(FILE, "from-ci.jsonl")
    assert team.json("--nights", "from-ci.jsonl") == found

    team.history("--nights", "from-ci.jsonl", "-o", "history.html")
    page = Page(Path("history.html").absolute())
    assert page.text.startswith("A lasting drop began on")
    assert all(run in page.text for run in runs)


def test_a_sign_can_begin_with_no_drop(team):
    runs = [team.night(hook) for hook in (None, None, wordy, wordy)]
    found = team.json()
    assert (found["began"]["run"], found["began"]["what"]) == (runs[2], "reply_length")
    assert [change["what"] for change in found["changes"]] == ["reply_length"]
    length = found["nights"][-1]["signs"]["reply_length"]
    assert 1 < length["interval"][0] <= length["value"] <= length["interval"][1]
    assert "longer than the baseline's" in team.words()


def test_a_replay_and_a_resume_count_no_reply_twice(team):
    first, capped = team.night(worse), team.night(worse, "--max-requests=3")
    team.history("--save")
    assert [night["incomplete"] for night in team.json()["nights"]] == [None, "cap"]
    team.night(worse, f"--resume={capped}", "--max-requests=99")
    replay = team.night(None, f"--replay={first}")
    team.night(None, f"--replay={replay}", "--samples=30")
    team.night(None, f"--replay={team.project.runs[0].name}")  # The baseline's own replies.
    found = team.json()
    assert [(n["run"], n["incomplete"]) for n in found["nights"]] == [(first, None), (capped, None)]
    assert (found["other_series"], found["began"], found["lower_from_the_start"]) == (
        [],
        None,
        True,
    )

    FILE.unlink()
    shutil.rmtree(f"reports/runs/{first}")
    assert team.runs() == [replay, capped]


def test_a_merge_stands_for_its_shards(team):
    team.selection = ("-m", "multiplication or sum_of_sequence")
    team.record("--replace")
    whole = team.night()
    shards = [
        team.night(None, "--no-early-stop", "-m", task)
        for task in ("multiplication", "sum_of_sequence")
    ]
    team.history("--save")
    merged = team.project.symgate("merge", *shards, "--partial").summary["run"]
    assert (team.runs(), team.json()["other_series"]) == ([whole, merged], [])


def test_nights_that_asked_something_else_are_no_change(team):
    for flags in ([], [], ["--samples=30"], ["--model=claude-sonnet-4-5"], ["--max-tokens=900"]):
        team.night(worse if flags else None, *flags)
    team.record("--replace")
    latest = team.night(worse)
    found = team.json()
    assert [night["run"] for night in found["nights"]] == [latest]
    assert [len(series["nights"]) for series in found["other_series"]] == [1, 1, 1, 2]
    assert not any(series["changes"] for series in (found, *found["other_series"]))
    assert "(another recording of the baseline)" in team.words()

    other = team.json("--model", "claude-sonnet-4-5", "--baseline", "prod")
    assert (other["model"], other["other_series"]) == ("claude-sonnet-4-5", [])
    typo = team.project.symgate("history", "--baseline", "prud")
    assert (typo.code, "against baseline prod" in typo.output) == (4, True)


def test_editing_a_data_set_keeps_its_series_and_is_no_change(project, server):
    shutil.copytree(REPOSITORY / "examples" / "tickets", project.path, dirs_exist_ok=True)
    team = Team(project, server)
    team.selection = ("-m", "tickets", "--model=claude-haiku-4-5")
    server.hook = refund = lambda ask: "refund"
    project.pytest(*team.selection)
    project.symgate("baseline", "accept", "--as", "prod")
    runs = [team.night(refund) for _ in range(2)]
    head, *rows = Path("tickets.csv").read_text().splitlines()
    new = [
        f"N-{n},{topic},Where is order {n}?,bug" for n, topic in enumerate(["billing", "new"] * 9)
    ]
    Path("tickets.csv").write_text("\n".join([head, *new, *rows[:2:-1]]))
    runs += [team.night(refund) for _ in range(2)]
    assert (team.runs(), team.json()["changes"]) == (runs, [])
    runs += [team.night(lambda ask: "neither") for _ in range(2)]
    assert team.json()["began"]["run"] == runs[4]


def test_a_damaged_file_loses_nothing(team):
    runs = [team.night() for _ in range(3)]
    team.history("--save")
    for folder in team.project.runs:
        shutil.rmtree(folder)
    first, second, third = FILE.read_text().splitlines()
    unread = [second[:-40], '{"format":2}', "[]", first.replace('"outcomes":"', '"outcomes":"AAAA')]
    FILE.write_text("\r\n".join([first, *unread, third]), encoding="utf-16")
    runs[1:] = runs[2], team.night()
    words = team.words("--save")
    assert "3 lines of reports/runs/nights.jsonl cannot be read" in words
    assert "1 line of reports/runs/nights.jsonl came from a newer symgate" in words
    assert (team.runs(), FILE.read_text().splitlines()[:4]) == (runs, unread)

    FILE.write_bytes(garbage := bytes(range(256)))
    assert team.runs() == runs[2:]
    assert "a new one was begun" in team.words("--save")
    assert [file.read_bytes() for file in FILE.parent.glob("*.damaged-*")] == [garbage]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--nights", "symgate.toml", "--save"], "would be lost"),
        (["--nights", "tox.ini", "--save"], "holds no night"),
        (["--nights", "absent.jsonl"], "Cannot read"),
        (["-o", "symgate.toml"], "Give --format"),
        (["-o", str(FILE), "--format", "json"], "would be lost"),
    ],
)
def test_bad_input_changes_no_file(project, flags, said):
    project.configure(SETTINGS)
    ran = project.symgate("history", *flags)
    assert (ran.code, Path("symgate.toml").read_text()) == (4, SETTINGS)
    assert said in ran.output


def test_with_no_night_it_says_how_to_get_one(project):
    ran = project.symgate("history")
    assert (ran.code, "symgate baseline record" in ran.output) == (0, True)
    found = json.loads(project.symgate("history", "--format", "json").output)
    assert (found["nights"], found["began"]) == ([], None)


def test_the_first_releases_runs_are_nights(project, server):
    shutil.copytree(FORMATS / "team" / "reports", project.path / "reports")
    found = Team(project, server).json()
    nights = [night for series in (found, *found["other_series"]) for night in series["nights"]]
    assert found["warnings"] == []
    assert {bool(night["incomplete"]) for night in nights} == {True, False}
    assert all((night["drop"] is None) == bool(night["incomplete"]) for night in nights)
