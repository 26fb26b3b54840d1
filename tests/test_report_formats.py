"""Markdown, CSV and JSON Lines, and the commands' own behaviour."""

import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt

from symgate.report.markdown import text
from tests.loopback import Say, Status
from tests.reports import HOSTED, HOSTILE, SMALL, automaton, edit_summary, regressed

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LIVE = re.compile(r"@\w|#\d|://|www\.|:\w+:|GH-\d")
"""What GitHub acts on in a text node, after it has parsed the Markdown."""


def inline(markdown):
    return [child for token in GITHUB.parse(markdown) for child in token.children or ()]


@pytest.mark.slow
def test_a_served_name_is_text_where_the_model_is_blamed(project, server):
    def hook(ask):
        server.served_model = "<img src=x> @someone"
        return Say("The answer is 1.")

    regressed(project, server, hook)
    markdown = project.symgate("report", "--format", "markdown").output
    (line,) = (line for line in markdown.splitlines() if "Was it the model?" in line)
    assert "@someone" in line
    assert "html_inline" not in {token.type for token in inline(markdown)}
    assert not any(LIVE.search(t.content) for t in inline(markdown) if t.type == "text")


def test_markdown_leads_with_the_verdict_and_keeps_hostile_text_inert(project, server):
    run = regressed(project, server, lambda ask: Say("The answer is 1."))
    markdown = project.symgate("report", "--format", "markdown").output
    assert markdown.startswith("## ❌ FAIL: 3 tests regressed against baseline prod; the model")
    assert "| `multiplication[4]` | regressed | 100% | 0% | 100 (" in markdown
    assert "| pass rate | **0% F** | **0% F** | **0% F** |" in markdown

    note = f"{HOSTILE}\n```\n# @all"
    own = {"name": HOSTILE, "status": "failed", "note": note}
    texts = dict.fromkeys(("model", "label", "baseline", "message"), note)
    edit_summary(run, **texts, warnings=[note], differences=[note], other_tests=[own])
    markdown = project.symgate("report", "--format", "markdown").output
    tokens = GITHUB.parse(markdown)
    kinds = {token.type for token in inline(markdown)}
    assert kinds == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(LIVE.search(t.content) for t in inline(markdown) if t.type == "text")
    blocks = [token.content.strip() for token in tokens if token.type == "html_block"]
    assert all(re.fullmatch(r"<details><summary>[\w ,]+</summary>|</details>", b) for b in blocks)
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h2"]
    assert "# @all" in [token for token in tokens if token.type == "fence"][-1].content
    assert "| failed |" in markdown
    assert not re.search("[\x00\x1b\u202e]", markdown)


@pytest.mark.parametrize(
    "words",
    ["# a", "---", "- a", "> a", "*a* _b_", "`a ``b", "a\\", "&amp; <b>", "![a](b)", "GH-1 a@b.c"],
)
def test_markdown_text_reads_as_it_was_written(words):
    assert [token.type for token in GITHUB.parse(text(words))][::2] == [
        "paragraph_open",
        "paragraph_close",
    ]
    parts = inline(text(words))
    assert "".join(part.content for part in parts) == words
    assert not any(LIVE.search(part.content) for part in parts if part.type == "text")


def test_rows_hold_every_reply_and_csv_defuses_formulas_but_not_numbers(project, server):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " \n=1+1", "\t1"]
    replies = [*formulas, "-12.5", 'a,"b"\nc', HOSTILE]
    server.hook = lambda ask: Say(replies[ask.number - 1]) if ask.number <= 9 else Status(400, "=2")
    run = project.pytest(*HOSTED, "--levels", "4", "--samples", "10", "--concurrency", "1")

    lines = project.symgate("report", "--format", "jsonl").output
    records = [json.loads(line) for line in lines.splitlines()]
    assert lines.isascii()
    assert [record["reply"] for record in records] == [*replies, None]
    assert [record["problem"] for record in records] == list(range(10))
    assert records[-1]["outcome"] == "error"
    cost = sum(record["cost_usd"] or 0 for record in records)
    assert cost == pytest.approx(run.summary["usage"]["cost_usd"])

    rows = list(csv.DictReader(io.StringIO(project.symgate("report", "--format", "csv").output)))
    assert list(rows[0]) == list(records[0])
    assert [row["reply"] for row in rows[:8]] == [*(f"'{f}" for f in formulas), *replies[6:8]]
    assert rows[6]["stated"] == "-12.5"
    assert "\x1b" not in rows[8]["reply"]


def test_rows_pair_with_the_baseline_and_label_a_simulated_model(project):
    first = project.pytest(*automaton(0.01), *SMALL)
    project.symgate("baseline", "accept", "--as", "prod")
    second = project.pytest(*automaton(), *SMALL, "--baseline", "prod")

    ran = project.symgate(
        "report", first.folder, second.folder, "--format=jsonl", "-o", "a/b.jsonl"
    )
    assert ran.output == "Wrote a/b.jsonl\n"
    records = [json.loads(line) for line in (project.path / "a/b.jsonl").read_text().splitlines()]
    assert {record["outcome"] for record in records[:40]} == {"correct", "wrong"}
    assert [r["baseline_outcome"] for r in records[40:]] == [r["outcome"] for r in records[:40]]
    assert all(record["simulated"] for record in records)
    assert "automaton (simulated)" in project.symgate("report", "--format=markdown").output

    _, *listed = project.symgate("runs").output.splitlines()
    assert [line.split()[0] for line in listed] == [first.folder.name, second.folder.name]
    assert listed[1].split()[3:] == ["pass", "100%", "40", "-", "prod", "automaton", "(simulated)"]


def test_the_suffix_of_the_output_chooses_the_format_unless_one_is_given(project):
    project.pytest(*automaton(), *SMALL)
    for name, form in (("r.csv", "csv"), ("r.MD", "markdown"), ("r.jsonl", "jsonl")):
        assert project.symgate("report", "-o", name).code == 0
        printed = project.symgate("report", "--format", form).output
        assert (project.path / name).read_text(encoding="utf-8").split() == printed.split()
    assert project.symgate("report", "--format=html", "-o", "page.csv").code == 0
    assert "<html" in (project.path / "page.csv").read_text(encoding="utf-8")


def test_the_page_goes_in_the_runs_folder_and_bad_input_loses_nothing(project):
    assert "There is no run" in project.symgate("runs").output
    assert project.symgate("report").code == 4
    run = project.pytest(*automaton(), *SMALL)
    assert project.symgate("report").output.endswith(f"{run.folder.name}/report.html\n")
    assert "PASS" in (run.folder / "report.html").read_text(encoding="utf-8")

    summary = run.summary
    for arguments, cause in (
        (["nowhere"], "neither the id of a run"),
        (["--format", "pdf"], "invalid choice: 'pdf'"),
        (["--history=h.jsonl"], "Add --allure"),
        (["--allure", "--format", "csv"], "one page of one run"),
        (["-o", run.folder / "summary.json"], "would be lost"),
        (["-o", run.folder / "summary.json" / "page.html"], "Cannot write"),
    ):
        ran = project.symgate("report", *arguments)
        assert (ran.code, cause in ran.output) == (4, True), ran.output
    assert run.summary == summary

    (run.folder / "summary.json").write_text("{")
    assert "--replay" in project.symgate("report").output
    listed = project.symgate("runs")
    assert (listed.code, "unreadable" in listed.output) == (0, True)
