"""Scores between 0 and 1, and their parts, from the graders to every report."""

import json
import re
from pathlib import Path

import pytest

import symgate
from symgate.grading.graders import grade_with
from tests import tickets
from tests.loopback import Say
from tests.reports import Page

ROWS = 20
GATE = {"model": "gpt-4o", "select": "tickets", "baseline": "prod"}
INVOICE = {"total": 12.5, "to": {"name": "Ada"}, "items": [{"price": 2}, {"price": 10.5}]}


def invoice(number, **changes):
    return {f"field_{n}": number + n for n in range(9)} | {"date": "today"} | changes


def write(project, **keys):
    rows = ([f"T{n}", f"Ticket number {n}?", json.dumps(invoice(n)), n] for n in range(ROWS))
    keys = "".join(
        f"{k} = {json.dumps(v)}\n" for k, v in ({"grader": "json_fields"} | keys).items()
    )
    tickets.write(project, rows, ("id", "question", "answer", "Size"), tickets.SETTINGS + keys)


def saying(**changes):
    return lambda ask: json.dumps(invoice(int(re.search(r"\d+", ask.user)[0]), **changes))


def record(project):
    assert project.symgate("baseline", "record", *tickets.FLAGS, "--as=prod").code == 0


@pytest.mark.parametrize(
    ("reply", "score", "short"),
    [
        (INVOICE | {"more": 1, "total": 12.50}, None, []),
        (INVOICE | {"to": "Ada"}, 0.75, ["to.name"]),
        (INVOICE | {"items": [{"price": 2.0}], "total": "12.5"}, 0.5, ["items[1].price", "total"]),
        ([INVOICE], None, ["items[0].price", "items[1].price", "to.name", "total"]),
    ],
)
def test_json_fields_has_a_part_for_each_leaf(reply, score, short):
    text = f"Here:\n```json\n{json.dumps(reply)}\n```"
    grade = grade_with("json_fields", text, "", [json.dumps(INVOICE)])
    assert (grade.score, sorted(name for name, n in grade.parts.items() if not n)) == (score, short)
    assert grade.outcome == ("wrong" if short else "correct")


@pytest.mark.parametrize(
    ("reply", "answers", "found"),
    [
        ("no JSON", ['{"a": null}'], ("no_answer", None)),
        ("{}", ['{"a": null}'], ("wrong", None)),
        ('{"a": 1}', ['{"a": true}'], ("wrong", None)),
        ('{"a": []}', ['{"a": []}'], ("correct", None)),
        ('{"a": {"b": 1}}', ['{"a": {"b": 1}, "a.b": 1}'], ("wrong", 0.5)),
        ('{"a": 1, "b": 2}', ['{"a": 0, "b": 0}', '{"a": 1, "b": 0}'], ("wrong", 0.5)),
        ("7", ["7.0"], ("correct", None)),
    ],
)
def test_json_fields_tells_near_values_apart(reply, answers, found):
    grade = grade_with("json_fields", reply, "", answers)
    assert (grade.outcome, grade.score) == found


def test_a_fall_in_one_field_is_red_though_every_reply_still_passes(project, server):
    write(project, pass_at=0.8)
    server.hook = saying()
    record(project)
    server.hook = saying(date="tomorrow")
    ran = project.pytest(*tickets.FLAGS, "--baseline=prod")
    (case,) = ran.summary["cases"]
    assert (ran.code, case["pass_rate"], case["baseline_score"]) == (1, 1, 1)
    assert [case["score"], case["drop"], case["p_value"]] == pytest.approx([0.9, 0.1, 2**-ROWS])
    assert 0.07 < case["drop_interval"][0] < case["drop_interval"][1] < 0.12
    assert "fell from a mean score of 100% to 90%" in case["note"]
    assert "(it scores 90%, and falls short in date)" in case["note"]
    assert (ran.summary["blame"], case["explained_by"]) == ("model", None)
    part = {"task": "tickets", "name": "date", "score": 0, "baseline_score": 1}
    assert part in ran.summary["parts"]
    project.symgate("report")
    markdown = project.symgate("report", "--format=markdown").output.replace("|", "")
    for text in (ran.output, markdown, Page(ran.folder / "report.html").text):
        assert re.search(r"mean score\s[-:\s]*date +100% +0%", text, re.IGNORECASE)
    row = symgate.load_run().rows()[0]
    assert (row["score"], row["baseline_score"], json.loads(row["parts"])["date"]) == (0.9, 1, 0)
    assert re.search(r"Mean score.*\n.* -10", project.symgate("history").output)
    assert symgate.run(replay=True, tolerance=0.1).verdict == "pass"
    table = json.loads(project.symgate("compare", "prod", ran.folder, "--format=json").output)
    (entry,) = table["candidates"]
    assert (entry["standing"], entry["score"]) == ("worse", pytest.approx(0.9))
    assert "Mean score" in project.symgate("compare", "prod", ran.folder, "--format=text").output
    project.symgate("baseline", "accept", ran.folder, "--as=worse")
    for command in (("list",), ("show", "worse")):
        assert "100% (mean score 90%)" in project.symgate("baseline", *command).output


@pytest.mark.parametrize(("pass_at", "verdict"), [(0.9, "pass"), (0.91, "fail"), (1, "fail")])
def test_a_threshold_goes_by_pass_at(project, server, pass_at, verdict):
    write(project, pass_at=pass_at)
    server.hook = saying(date="tomorrow")
    run = symgate.run(model="gpt-4o", select="tickets")
    assert (run.verdict, run.summary["cases"][0]["score"]) == (verdict, pytest.approx(0.9))


def test_a_stricter_pass_at_breaks_no_row(project, server):
    write(project, pass_at=0.8, repeats=3)
    server.hook = saying(date="tomorrow")
    record(project)
    write(project, repeats=3)
    summary = symgate.run(**GATE).summary
    assert (summary["verdict"], summary["broken_rows"]) == ("pass", [])
    assert summary["cases"][0]["baseline_rate"] == summary["cases"][0]["pass_rate"] == 0


def graded_by(project, server, body, parameters=""):
    Path("graders.py").write_text(f"def ours(reply, answer, {parameters}):\n    return {body}")
    write(project, grader="graders.py:ours", pass_at=0.75)
    server.hook = lambda ask: Say("Well.", calls=[("look_up", "{}")])
    return symgate.run(model="gpt-4o", select="tickets", threshold="none").summary


@pytest.mark.parametrize(
    ("body", "parameters", "score", "correct"),
    [
        ("0.75", "", 0.75, ROWS),
        ("{'tone': 0.5, 'facts': True, 'length': 0}", "", 0.5, 0),
        ("__import__('numpy').float32(0.5) > 0", "", 1, ROWS),
        ("int(row.pop('Size')) / 20", "row", 0.475, 5),
        ("tool_calls[0].name == 'look_up'", "*, tool_calls", 1, ROWS),
    ],
)
def test_an_own_grader_gives_a_score(project, server, body, parameters, score, correct):
    (case,) = graded_by(project, server, body, parameters)["cases"]
    assert (case["score"], case["correct"]) == (pytest.approx(score), correct)


@pytest.mark.parametrize("body", ["1.5", "-0.1", "float('nan')", "'0.5'", "{}", "{'a': 2}", "None"])
def test_anything_else_is_an_error_and_no_miss(project, server, body):
    summary = graded_by(project, server, body)
    assert (summary["reason"], summary["overall"]["errors"]) == ("grader", ROWS)
    assert "a number from 0 to 1" in summary["message"]


def test_an_edit_to_a_cell_that_the_grader_reads_is_an_edited_row(project, server):
    graded_by(project, server, "int(row['Size']) < 50", "row")
    record(project)
    text = Path("tickets.csv").read_text()
    Path("tickets.csv").write_text(re.sub(r",(\d)$", r",9\1", text, flags=re.MULTILINE))
    summary = symgate.run(**GATE).summary
    assert (summary["verdict"], summary["datasets"][0]["edited"]) == ("pass", 10)
