"""A team's own data set under the gate."""

import csv
import io
import json
import re
import shutil

import pytest

import symgate
from tests.conftest import REPOSITORY
from tests.loopback import Say, Status
from tests.pasting import paste
from tests.tickets import FLAGS, GROUPS, SETTINGS, model, recorded, row, write

pytestmark = pytest.mark.slow

POOL = ("tickets", None)
SMALL = ("--model=gpt-4o", "--levels=4", "--samples=30")


@pytest.mark.parametrize("flags", ["", "-n2", "--batch", "--early-stop", "--strict-markers"])
def test_a_loss_in_one_group_is_red_there_and_in_the_pool(project, server, flags):
    recorded(project, server)
    assert project.pytest(*FLAGS, *flags.split()).code == 0
    server.hook = model(lambda number: 30 <= number < 50)
    ran = project.pytest(*FLAGS, *flags.split(), "-v")
    failed = {key for key, status in ran.statuses.items() if status == "failed"}
    assert (ran.code, failed) == (1, {("tickets", GROUPS[1]), POOL}), ran.output
    assert f"test_tickets[{GROUPS[1]}]" in ran.output
    assert ("expected bug, got no idea" in ran.output, ran.summary["breaking_points"]) == (True, {})
    results = [json.loads(f.read_text()) for f in ran.folder.glob("allure-results/*-result.json")]
    assert sorted(result["status"] for result in results).count("failed") == 2
    assert len(results) == 4 + 6
    assert project.pytest("--replay").statuses == ran.statuses


def test_it_shares_the_alpha_of_the_suite_and_joins_its_pool(project, server):
    recorded(project, server, *SMALL)
    ran = project.pytest(*SMALL)
    assert sum(t["alpha"] for t in ran.summary["cases"] + ran.summary["pooled"]) == pytest.approx(
        0.01
    )
    assert ran.summary["pooled"][-1]["problems"] == 5 * 30 + 90


def test_the_system_prompt_is_sent_verbatim_or_not_at_all(project, server):
    write(project, [row(1)])
    project.pytest(*FLAGS)
    (project.path / "ours.txt").write_text("Sort {tickets}.\n\n  Now.\n")
    project.configure(SETTINGS + 'system_file = "ours.txt"')
    project.pytest(*FLAGS, "--prompt=direct")
    sent = [[message["content"] for message in ask.body["messages"]] for ask in server.log]
    assert sent == [["Ticket number 1?"], ["Sort {tickets}.\n\n  Now.\n", "Ticket number 1?"]]


@pytest.mark.parametrize(
    "flags", ["gpt-4o", "gpt-4o --model-option=api=responses", "claude-haiku-4-5 --batch"]
)
def test_a_conversation_is_sent_turn_by_turn(project, server, flags):
    def talk(earlier):
        turns = [("user", "Pick one."), ("assistant", earlier), ("user", "Which was it?")]
        return [{"role": role, "content": text} for role, text in turns]

    lines = (json.dumps({"messages": talk(word), "answer": word}) for word in ("red", "blue"))
    (project.path / "talk.jsonl").write_text("\n".join(lines))
    project.configure('[datasets.talk]\nfile = "talk.jsonl"\nsystem = "Be brief."')
    server.hook = lambda ask: (ask.body.get("messages") or ask.body["input"])[-2]["content"]
    ran = project.pytest("-m", "talk", "--model", *flags.split())
    assert (ran.code, ran.case("talk", "all")["correct"]) == (0, 2), ran.output
    assert {ask.system for ask in server.log} == {"Be brief."}
    assert all("Assistant: " + r["expected"] in r["prompt"] for r in symgate.load_run().rows())
    assert project.pytest("--replay").code == 0


@pytest.mark.parametrize(("sends", "reply"), [("()", "1 0"), ('("history",)', "0 2")])
def test_an_own_client_gets_a_transcript_unless_it_sends_turns(project, sends, reply):
    turns = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
    (project.path / "talk.jsonl").write_text(json.dumps({"messages": turns, "answer": reply}))
    (project.path / "ours.py").write_text(
        f"class Ours:\n    sends = {sends}\n    def ask(self, p):\n"
        "        return f\"{p.user.count('Assistant: Hi')} {len(p.history)}\""
    )
    project.configure('datasets.talk.file = "talk.jsonl"\nmodels.ours.client = "ours.py:Ours"')
    assert project.pytest("-m", "talk", "--model=ours").code == 0


def test_only_the_command_line_samples_rows(project, server):
    write(project, map(row, range(90)), settings=f"samples = 2\n{SETTINGS}")
    server.hook = model()
    assert project.pytest(*FLAGS, "--max-requests=40").code == 75
    assert [
        case["asked"] for case in project.pytest("--resume", "--max-requests=99").summary["cases"]
    ] == [30] * 3
    assert project.pytest(*FLAGS, "--samples=20", "--max-requests=9").code == 75
    assert [
        case["asked"] for case in project.pytest("--resume", "--max-requests=99").summary["cases"]
    ] == [20] * 3
    project.symgate("baseline", "accept")
    refused = project.pytest(*FLAGS)
    assert (refused.code, "Use --samples 20" in refused.output) == (4, True)


@pytest.mark.parametrize("early_stop", ["--early-stop", "--no-early-stop"])
def test_changed_rows_are_counted_and_neither_cause_nor_hide_a_loss(project, server, early_stop):
    recorded(project, server)
    rows = [row(number) for number in (*range(5, 90), *range(100, 130))]
    for edited in rows[:10]:
        edited[3] = "another kind"
    write(project, reversed(rows))
    server.hook = model(lambda number: number >= 100)
    ran = project.pytest(*FLAGS, early_stop)
    assert (ran.code, "30 rows added, 10 edited and 5 removed" in ran.output) == (0, True)
    (pool,) = ran.summary["pooled"]
    assert (pool["lost"], pool["baseline_rate"], pool["paired"]["problems"]) == (0, 1, 75)
    assert pool["paired"]["pass_rate"] == 1 > pool["pass_rate"]
    server.hook = model(lambda number: 70 <= number < 90)
    ran = project.pytest(*FLAGS, early_stop)
    assert ran.statuses[POOL] == "failed"
    assert "from 100.0% to 73.3% (20 lost, 0 gained of 75 that the baseline has too" in ran.output
    before = {r["row"]: r["baseline_outcome"] for r in symgate.load_run().rows()}
    assert [before[name] for name in ("T5", "T80", "T100")] == [None, "correct", None]


def test_rows_pair_across_a_renamed_group_and_by_question(project, server):
    def rows(group):
        return [[group, *row(number)[2:]] for number in range(60)]

    write(project, rows("old"), head=("group", "question", "answer"))
    server.hook = model(lambda number: number % 2)
    project.pytest(*FLAGS)
    project.symgate("baseline", "accept")
    write(project, rows("new")[::-1], head=("group", "question", "answer"))
    case = project.pytest(*FLAGS).case("tickets", "new")
    assert (case["status"], case["lost"], case["gained"]) == ("passed", 0, 0)
    project.symgate("baseline", "accept")
    kept = json.loads((project.path / "ci/baselines/gpt-4o.json").read_text())["cases"]
    assert [entry["level"] for entry in kept] == ["new"]


def test_a_question_that_is_repeated_is_one_piece_of_evidence(project, server):
    write(project, [*map(row, range(30)), *([f"again {n}", *row(0)[1:]] for n in range(30))])
    server.hook = model()
    project.pytest(*FLAGS)
    project.symgate("baseline", "accept")
    server.hook = model(lambda number: number == 0)
    ran = project.pytest(*FLAGS)
    assert (ran.code, ran.case("tickets", "billing")["lost"]) == (0, 1)
    assert "The 60 rows of tickets ask 30 different questions" in ran.output


@pytest.mark.parametrize("numbers", [range(46, 136), range(44), range(181)])
def test_past_half_is_a_usage_error_whose_command_records_it_anew(project, server, numbers):
    recorded(project, server)
    write(project, map(row, numbers))
    ran = project.pytest(*FLAGS)
    assert (ran.code, server.log, "More than half of tickets" in ran.output) == (4, [], True)
    record(project, ran.output)
    assert project.pytest(*FLAGS).code == 0


def record(project, output):
    assert paste(project, output, "tickets in the baseline: ").code == 0


def test_a_new_set_leaves_the_tasks_gating_and_says_how_to_add_it(project, server):
    project.pytest(*SMALL)
    project.symgate("baseline", "accept")
    write(project, map(row, range(90)))
    server.hook = model(lambda number: True)
    ran = project.pytest(*SMALL, "--early-stop")
    assert (ran.code, ran.statuses[None, None], ran.statuses[POOL]) == (0, "passed", "xfailed")
    assert not any("Ticket" in ask.user for ask in server.log)
    server.hook = lambda ask: "The answer is -1."
    assert project.pytest(*SMALL).statuses["multiplication", 4] == "failed"
    server.hook = model()
    record(project, ran.output)
    assert set(project.pytest(*SMALL).statuses.values()) == {"passed"}


def test_a_question_that_two_sets_ask_counts_once_in_the_whole(project, server):
    write(project, map(row, range(90)), settings=SETTINGS + SETTINGS.replace("s.tickets", "s.twin"))
    server.hook = model()
    project.symgate("baseline", "record", "--model=gpt-4o", "-m", "tickets or twin")
    # Five losses are within chance, and ten would not be.
    server.hook = model(lambda number: number % 18 == 0)
    ran = project.pytest("--model=gpt-4o")
    pools = {p["task"]: (p["lost"], p.get("questions", p["asked"])) for p in ran.summary["pooled"]}
    assert (ran.code, pools) == (0, dict.fromkeys(["tickets", "twin", None], (5, 90)))
    project.symgate("choose", "gpt-4o", "--baseline=gpt-4o", "-o", "table.json")
    table = json.loads((project.path / "table.json").read_text())
    assert (table["problems"], table["candidates"][0]["standing"]) == (90, "unclear")


def test_a_renamed_set_is_named_and_a_night_that_compared_nothing_is_not_green(project, server):
    write(project, map(row, range(90)))
    server.hook = model()
    project.symgate("baseline", "record", *FLAGS)
    project.configure(SETTINGS.replace("s.tickets", "s.support"))
    night = ("--model=gpt-4o", "--baseline=gpt-4o", "--max-requests=500", "--no-allure")
    assert project.symgate("nightly", *night, "-o", "night").code == 4
    page = (project.path / "night" / "summary.md").read_text()
    assert "could not have been red" in page
    assert "has the data set tickets, which the settings lack" in page


def test_a_new_group_loses_nothing(project, server):
    recorded(project, server)
    added = [[f"N{n}", "new", f"Ticket number {n}?", "refund"] for n in range(100, 120)]
    write(project, [*map(row, range(90)), *added])
    server.hook = model(lambda number: number < 15 or number >= 100)
    ran = project.pytest(*FLAGS)
    assert (ran.code, "compared groups" in ran.output) == (1, True)
    project.symgate("report", "-o", "page.html")
    page = (project.path / "page.html").read_text()
    assert "15 lost problems in the failed tests" in page
    assert "Ticket number 10" in page
    assert not re.search(r"Ticket number 1\d\d", page)


def test_a_system_file_that_nothing_would_get_is_refused(project, server):
    recorded(project, server)
    (project.path / "ours.txt").write_text("Be brief.")
    ran = project.pytest(*FLAGS, "--system-file=ours.txt")
    assert (ran.code, server.log, "[datasets.NAME]" in ran.output) == (4, [], True)


def test_a_set_can_be_added_to_a_baseline_with_a_system_file(project, server):
    (project.path / "ours.txt").write_text("Be brief.")
    flags = (*SMALL, "--system-file=ours.txt")
    project.symgate("baseline", "record", *flags)
    write(project, map(row, range(90)))
    server.hook = model()
    record(project, project.pytest(*flags).output)
    assert set(project.pytest(*flags).statuses.values()) == {"passed"}


def test_thresholds_are_by_group_and_cover_new_rows(project, server):
    recorded(project, server)
    write(project, map(row, range(100)), settings=SETTINGS + "[thresholds.tickets]\nbilling = 0.9")
    server.hook = model(lambda number: number >= 90)
    ran = project.pytest(*FLAGS)
    assert "tickets[billing] solved 75% of 40" in ran.output
    assert list(ran.statuses.values()).count("failed") == 1
    project.configure(SETTINGS + "[thresholds.tickets]\nbiling = 0.9")
    assert "no such group. Did you mean 'billing'" in project.pytest(*FLAGS).output


def test_signs_pair_by_row_when_the_file_has_changed(project, server):
    def lengths(share):
        return lambda ask: Say(model()(ask), output_tokens=len(ask.user) ** 2 * share // 4)

    write(project, map(row, range(90)))
    server.hook = lengths(4)
    project.pytest(*FLAGS)
    project.symgate("baseline", "accept")
    write(project, [*map(row, range(9, 120)), ["X", "billing", "Ticket number 3" + "!" * 99, "a"]])
    assert project.pytest(*FLAGS).summary["changes"] == []
    server.hook = lengths(3)
    for selection in ("tickets", "unchanged"):
        (change,) = project.pytest("--model=gpt-4o", "-m", selection).summary["changes"]
        assert change["note"].startswith("Replies are 25% shorter")


def test_shards_merge_and_runs_compare(project, server):
    recorded(project, server, *SMALL)
    server.hook = model(lambda number: number % 2)
    shards = [project.pytest(*SMALL, "-m", part).folder for part in ("tickets", "not tickets")]
    merged = project.symgate("merge", *shards)
    assert (merged.statuses[POOL], merged.statuses[None, None]) == ("failed", "failed")
    write(project, map(row, range(10, 100)))
    project.pytest(*SMALL, "-m", "tickets")
    compared = project.symgate("compare", project.runs[0], "latest")
    assert (compared.code, "10 rows added, 0 edited and 10 removed" in compared.output) == (1, True)


def test_a_baseline_of_one_set_warns_of_the_tasks_only_where_they_were_selected(project, server):
    write(project, map(row, range(90)))
    server.hook = model()
    project.symgate("baseline", "record", *FLAGS)
    assert project.pytest(*FLAGS).summary["warnings"] == []
    assert project.pytest("--model=gpt-4o").summary["warnings"] == []
    selected = project.pytest("--model=gpt-4o", "-m", "tickets or context_free")
    assert "lacks sum_of_sequence" in selected.summary["warnings"][0]


def test_a_replay_takes_corrected_answers_and_refuses_an_edited_question(project, server):
    rows = [row(number) for number in range(30)]
    write(project, [[*cells[:3], "bug"] for cells in rows])
    server.hook = model()
    assert project.pytest(*FLAGS).summary["cases"][0]["correct"] == 10
    write(project, rows)
    ran = project.pytest("--replay")
    assert (ran.code, ran.summary["cases"][0]["correct"], len(server.log)) == (0, 30, 30)
    rows[7][2] += " Please."
    write(project, rows)
    assert "with a change: the rows of tickets" in project.pytest("--replay").output


def test_an_outage_is_no_verdict_and_a_resume_refuses_other_rows(project, server):
    recorded(project, server)
    server.hook = lambda ask: Status(500) if "number 7?" in ask.user else model()(ask)
    assert project.pytest(*FLAGS, "--model-option=attempts=1").code == 75
    server.hook = model()
    write(project, map(row, range(1, 90)))
    assert "with a change: the rows of tickets" in project.pytest("--resume").output
    write(project, map(row, reversed(range(90))), settings=f"{SETTINGS}[datasets.new]\nfile = 'x'")
    asked = len(server.log)
    assert (project.pytest("--resume").code, len(server.log) - asked) == (0, 1)


def test_a_baseline_holds_no_question_answer_or_id_and_takes_a_whole_set(project, server):
    recorded(project, server)
    text = (project.path / "ci/baselines/gpt-4o.json").read_text().lower()
    assert not any(word in text for word in ("ticket number", "refund", "cancel", '"t17'))
    project.pytest("--model=gpt-4o", "-k", "billing")
    assert "as a whole" in project.symgate("baseline", "accept").output


def test_cells_stay_text_in_every_output(project, server):
    group, attack = "<b>[red]|*x*", "=1+1<script>alert(1)</script>\x1b[31m @all"
    write(project, [[attack, group, attack, attack]])
    server.hook = lambda ask: f"{attack}!"
    ran = project.pytest(*FLAGS, "--junitxml=junit.xml")
    assert (ran.code, "\x1b[31m @" in ran.output, f"  {group}  " in ran.output) == (1, False, True)
    project.symgate("report")
    page = (ran.folder / "report.html").read_text()
    assert ("<script>" in page, group in page, "&lt;b&gt;[red]" in page) == (False, False, True)
    assert r"| `<b>[red]\|*x*` |" in project.symgate("report", "--format=markdown").output
    (exported,) = csv.DictReader(io.StringIO(project.symgate("report", "--format=csv").output))
    assert {exported[name][:2] for name in ("prompt", "expected", "stated", "row")} == {"'="}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (SETTINGS + "gradr = 'text'", "Did you mean 'grader'"),
        (SETTINGS + "grader = 'txt'", "'txt' is not a grader. Did you mean 'text'"),
        (SETTINGS + "columns = { questoin = 'Q' }", "Did you mean 'question'"),
        (SETTINGS + "columns = { answer = 'Kind' }", "there is no column 'Kind'"),
        (SETTINGS + "system = 'a'\nsystem_file = 'b'", "both system and system_file"),
        (SETTINGS + "[levels]\ntickets = [1]", "has groups and no levels"),
        ("[datasets.tickets]\ngrader = 'text'", "datasets.tickets.file is missing"),
        ("[datasets]\ntickets = 'tickets.csv'", "must be a table"),
        ("[datasets.multiplication]\nfile = 'tickets.csv'", "is taken"),
        ("[datasets.Our-Set]\nfile = 'tickets.csv'", "lower-case letters"),
        ("[datasets.tickets]\nfile = 'tickets.xls'", "Save it as .csv"),
    ],
)
def test_bad_settings_are_refused_before_any_request(project, server, settings, message):
    write(project, [row(1)], settings=settings)
    ran = project.pytest("--model=gpt-4o")
    assert (ran.code, server.log, message in ran.output) == (4, [], True), ran.output


def test_plan_prices_the_example_and_says_what_it_can_see(project):
    shutil.copytree(REPOSITORY / "examples" / "tickets", project.path, dirs_exist_ok=True)
    output = project.symgate("plan", *FLAGS).output
    assert "data set: tickets, 60 rows in 3 groups" in output
    assert ("tickets pooled" in output, "$" in output) == (True, True)
