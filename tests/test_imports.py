"""Other tools' results: tables, JUnit XML, and what is done with any imported run."""

import json
import os
import re
from pathlib import Path

import pytest

import symgate
from tests.conftest import REPOSITORY
from tests.pasting import paste
from tests.reports import HOSTILE, Page

ROWS = 40


def scores(score=lambda n: 1, rows=ROWS, repeats=1, **more):
    return [
        {"id": f"R{n}", "score": score(n), **{name: cell(n) for name, cell in more.items()}}
        for _ in range(repeats)
        for n in range(rows)
    ]


def csv(name, rows):
    lines = [rows[0], *(["" if cell is None else str(cell) for cell in r.values()] for r in rows)]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(",".join(line) + "\n" for line in lines))
    return name


def junit(name, results):
    tests = (f'<testcase classname="t" name="n{n}">{r}</testcase>' for n, r in enumerate(results))
    Path(name).write_text(f"<testsuites><testsuite>{''.join(tests)}</testsuite></testsuites>")
    return name


def test_two_tables_get_a_verdict_and_a_page_with_no_settings(project):
    old, new = csv("old.csv", scores()), csv("new.csv", scores(lambda n: n >= 12))
    ran = project.symgate("compare", old, new)
    assert (ran.code, ran.summary["cases"][0]["p_value"]) == (1, 2**-12)
    assert "FAIL: 1 test regressed against baseline old.csv." in ran.output
    assert "These results are from new.csv, and symgate asked nothing." in ran.output
    assert re.search(r"\(R\d+\), in new.csv", paste(project, ran.output, "in full: ").output)
    paste(project, ran.output, "For a page to read: ")
    assert "12 lost" in Page(ran.folder / "report.html").text
    assert project.symgate("compare", old, old).code == 0


def test_the_page_on_python_runs_as_written(project, capsys):
    page = (REPOSITORY / "docs/compare-results.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "fail\n"


def test_every_form_of_the_same_scores_gives_the_same_figures(project):
    old, new = scores(lambda n: 0.9), scores(lambda n: 0.5 if n % 2 else 1)
    Path("new.jsonl").write_text("\n".join(map(json.dumps, new)))
    Path("new.json").write_text(json.dumps(new))
    Path("new.tsv").write_text(
        "ID\tScore\n" + "".join(f"R{n}\t{'0,5' if n % 2 else '100%'}\n" for n in range(ROWS))
    )
    forms = [new, iter(new[::-1]), csv("new.csv", new), "new.jsonl", Path("new.json"), "new.tsv"]
    found = [symgate.compare(old, form).summary["cases"][0] for form in forms]
    assert {(f["status"], f["score"], f["p_value"]) for f in found} == {
        ("failed", 0.75, found[0]["p_value"])
    }
    assert symgate.compare(old, new, tolerance=0.2).verdict == "pass"


def test_a_failed_request_is_never_a_miss(project):
    failing = scores(lambda n: 0 if n < 12 else 1, error=lambda n: "HTTP 503" if n < 12 else None)
    unscored = scores(lambda n: float("nan") if n < 12 else 1)
    for new in (failing, unscored, scores(lambda n: "NA" if n < 12 else 1)):
        summary = symgate.compare(scores(), new).summary
        assert (summary["verdict"], summary["overall"]["errors"]) == ("error", 12)
    certain = scores(lambda n: None if n < 5 else n >= 20)
    assert symgate.compare(scores(), certain).verdict == "fail"
    # In the old file it is no gain either, which would hide a loss.
    summary = symgate.compare(failing, scores(lambda n: n < 28)).summary
    assert (summary["verdict"], summary["overall"]["gained"]) == ("fail", 0)


def test_no_report_on_an_imported_run_offers_a_resume(project):
    ran = project.symgate(
        "compare", csv("a.csv", scores()), csv("b.csv", scores(lambda n: (n and 1) or None))
    )
    table = project.symgate("compare", "a.csv", "b.csv", "--format=text")
    markdown = project.symgate("report", "--format=markdown")
    assert (ran.code, table.code) == (75, 75)
    assert "--resume" not in ran.output + table.output + markdown.output
    assert project.symgate("show", ran.folder, "results", "--row=R0").code == 0
    refused = project.pytest(f"--resume={ran.folder}")
    assert (refused.code, "was imported from b.csv" in refused.output) == (4, True)


def test_only_a_changed_answer_unpairs_a_row(project):
    old = scores(question=lambda n: f"{n}?", answer=str)
    new = scores(lambda n: n >= 12, question=lambda n: f"Please: {n}?", answer=str)
    assert symgate.compare(old, new).verdict == "fail"
    new = scores(lambda n: n >= 12, answer=lambda n: str(n) if n >= 12 else "other")
    summary = symgate.compare(old, new).summary
    assert (summary["verdict"], summary["datasets"][0]["edited"]) == ("pass", 12)


def test_repeats_and_clusters_count_once(project):
    lost = scores(lambda n: n >= 4, repeats=3)
    summary = symgate.compare(scores(repeats=3), lost).summary
    assert (summary["verdict"], summary["cases"][0]["p_value"]) == ("pass", 2**-4)
    assert "3 repeats are too few" in summary["row_tests"][0]["note"]
    cluster = {"cluster": lambda n: n // 4, "group": lambda n: "ab"[n % 2]}
    summary = symgate.compare(scores(**cluster), scores(lambda n: n >= 12, **cluster)).summary
    assert (summary["verdict"], summary["pooled"][0]["p_value"]) == ("pass", 2**-3)


def test_a_few_rows_with_more_repeats_are_cut(project):
    new = scores(repeats=2) + scores(lambda n: 0, rows=10)
    summary = symgate.compare(scores(repeats=3), new).summary
    assert (summary["verdict"], summary["overall"]["score"]) == ("pass", 1)
    assert "Only the first 2 of each count" in summary["warnings"][0]


@pytest.mark.parametrize(("later", "verdict", "score"), [(0, "fail", 0.22), (1, "pass", 1)])
def test_a_row_with_fewer_repeats_costs_the_others_nothing(project, later, verdict, score):
    new = scores() + [row for row in scores(lambda n: later, repeats=4) if row["id"] != "R0"]
    summary = symgate.compare(scores(repeats=5), new).summary
    overall = summary["overall"]
    assert (summary["verdict"], summary["message"], overall["partial"]) == (verdict, None, False)
    assert (overall["score"], overall["problems"]) == (pytest.approx(score), 196)


def test_a_short_row_is_set_against_as_few_of_the_baselines_repeats(project):
    old = scores() + scores(lambda n: n >= 12, repeats=2)
    new = scores() + [row for row in scores(repeats=2) if int(row["id"][1:]) >= 12]
    overall = symgate.compare(old, new).summary["overall"]
    assert (overall["lost"], overall["gained"], overall["baseline_score"]) == (0, 0, 1)


def test_an_added_row_with_one_result_hides_no_broken_row(project):
    new = [*scores(lambda n: n != 7, repeats=10), {"id": "added", "score": 1}]
    summary = symgate.compare(scores(repeats=10), new, same_model=True).summary
    assert (summary["verdict"], summary["broken_rows"][0]["row"]) == ("fail", "R7")


@pytest.mark.parametrize("column", ["group", "answer", "cluster"])
def test_two_rows_with_one_id_are_no_repeats(project, column):
    both = scores(**{column: lambda n: f"a{n}"}) + scores(**{column: lambda n: f"b{n}"})
    with pytest.raises(symgate.SetupError, match="the id R0 with more than one group"):
        symgate.compare(both, both)


def test_of_two_runs_in_a_folder_the_later_is_compared(project):
    csv("out/2026-01-01.csv", scores())
    csv("out/2026-01-02.csv", scores(lambda n: n >= 20))
    summary = symgate.compare(scores(), "out").summary
    assert (summary["verdict"], "last file by name" in summary["warnings"][0]) == ("fail", True)


def test_the_baselines_metric_is_the_default(project):
    project.symgate("import", csv("old.csv", scores(acc=lambda n: 1)), "--metric=acc")
    accepted = project.symgate("baseline", "accept", "--as=main")
    assert "symgate compare main FILE" in accepted.output
    assert "[datasets" not in accepted.output
    new = csv("new.csv", scores(acc=lambda n: 0))
    assert project.symgate("compare", "main", new).code == 1
    assert project.symgate("import", new, "--baseline=main").code == 1
    ran = project.symgate("import", new, "--baseline=main", "--metric=score")
    assert (ran.code, "the metric acc -> the metric score" in ran.output) == (0, True)
    ran = project.symgate("compare", "main", csv("plain.csv", scores()))
    assert (ran.code, "has no metric 'acc'" in ran.output) == (4, True)


def test_an_interrupted_pytest_run_has_no_verdict(project):
    Path("test_app.py").write_text(
        "import os, pytest\n@pytest.mark.parametrize('n', range(30))\ndef test_it(n):\n"
        "    if n == 20 and os.path.exists('old.xml'):\n        pytest.exit('Stop')\n"
    )
    for name in ("old", "new"):
        project.pytester.inline_run(f"--junitxml={name}.xml", "--noconftest", "test_app.py")
    ran = project.symgate("compare", "old.xml", "new.xml")
    assert (ran.code, ran.summary["overall"]["asked"]) == (75, 20)
    assert "when it is interrupted" in ran.output


def test_the_page_of_two_stored_runs_shows_their_comparison(project):
    old, new = (symgate.compare(own, own) for own in (scores(), scores(lambda n: n >= 20)))
    ran = project.symgate("compare", old.folder, new.folder, "--alpha=0.02")
    assert paste(project, ran.output, "For a page to read: ").code == ran.code == 1
    assert "20 lost" in Page(Path("compared.html")).text
    assert "< 1 ms" not in Page(Path("compared.html")).text
    run = symgate.compare(old, new)
    assert "20 lost" in run._repr_html_()
    assert {row["baseline_outcome"] for row in run.rows()} == {"correct"}


@pytest.mark.parametrize("nothing", ["False", "0", "NA", "null"])
def test_an_error_column_may_say_that_there_was_none(project, nothing):
    new = csv("new.csv", scores(lambda n: n >= 20, error=lambda n: nothing))
    assert symgate.compare(scores(), new).verdict == "fail"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["new.json", "new.jsonl"])
def test_json_lines_read_under_either_name_with_any_cells(project, name, encoding):
    odd = {"answer": lambda n: "\ud83d", "cluster": lambda n: f"\ud83d{n}", "doc_id": int}
    rows = scores(lambda n: n >= 20, **odd)
    Path("out").mkdir()
    Path("out", name).write_text("\r\n".join(map(json.dumps, rows)), encoding=encoding)
    assert symgate.compare(scores(**odd), "out").summary["overall"]["lost"] == 20


@pytest.mark.parametrize("name", ["gone.eval", "gone.csv", "means.json"])
def test_a_missing_or_unknown_file_is_not_taken_for_a_run_or_a_baseline(project, name):
    Path("means.json").write_text('{"rows": []}')
    for sides in ((name, csv("a.csv", scores())), ("a.csv", name)):
        ran = project.symgate("compare", *sides)
        assert ran.code == 4
        assert re.search("There is no file or folder|holds no results", ran.output), ran.output


def test_a_row_breaks_only_where_the_repeats_suffice_and_the_model_is_the_same(project):
    old, new = scores(repeats=10), scores(lambda n: n != 7, repeats=10)
    listed = symgate.compare(old, new).summary
    assert (listed["verdict"], listed["broken_rows"][0]["row"]) == ("pass", "R7")
    assert symgate.compare(old, new, same_model=True).verdict == "fail"
    assert symgate.compare(old[: 4 * ROWS], new[: 4 * ROWS], same_model=True).verdict == "pass"


def test_a_folder_is_one_run_whose_files_are_repeats(project):
    for night in range(2):
        csv(f"old/{night}.csv", scores())
        csv(f"new/{night}.csv", scores(lambda n, night=night: night or n >= 20))
    Path("new/notes.json").write_text('{"by": "us"}')
    summary = symgate.compare("old", "new").summary
    assert (summary["verdict"], summary["overall"]["score"]) == ("fail", 0.75)


def test_any_pytest_suite_can_be_gated(project):
    test = "import pytest\n@pytest.mark.parametrize('n', range(30))\ndef test_it(n):\n"
    for name, least in (("old", 0), ("new", 12)):
        Path(f"{name}/test_app.py").parent.mkdir()
        Path(f"{name}/test_app.py").write_text(
            f"{test}    n < 29 or pytest.skip()\n    assert n >= {least}"
        )
        project.pytester.inline_run(
            f"--rootdir={name}", f"--confcutdir={name}", f"--junitxml={name}.xml", name
        )
    ran = project.symgate("compare", "old.xml", "new.xml")
    assert (ran.code, ran.summary["overall"]["lost"], ran.summary["overall"]["asked"]) == (
        1,
        12,
        29,
    )
    assert "test_app::test_it[0]" in ran.output
    old, new = (
        junit("a.xml", [""] * 30),
        junit("b.xml", ['<error message="No db"/>'] * 12 + [""] * 18),
    )
    ran = project.symgate("compare", old, new)
    assert (ran.code, "No db" in ran.output) == (75, True)


def test_imported_runs_become_a_baseline_a_table_and_a_history(project):
    ran = project.symgate("import", csv("first.csv", scores(rows=100)))
    assert f"Imported first as run {ran.folder.name}: 100 rows, a mean score of 100%" in ran.output
    assert project.symgate("baseline", "accept", "--as=main").code == ran.code == 0
    Path("main").mkdir()  # The baseline's name goes first.
    for night in range(8):
        name = csv("out/night.csv", scores(lambda n, night=night: night < 4 or n >= 30, rows=100))
        os.utime(name, (1_800_000_000 + night * 86_400,) * 2)
        assert project.symgate("compare", "main", "out").code == (night >= 4)
    assert project.symgate("import", "out", "--baseline=main").code == 1
    history = json.loads(project.symgate("history", "--format=json").output)
    assert (len(history["nights"]), history["began"]["run"]) == (8, history["nights"][4]["run"])

    both = [
        *scores(rows=100, model=lambda n: "a"),
        *scores(lambda n: n > 50, rows=100, model=lambda n: "b"),
    ]
    ran = project.symgate("compare", "main", csv("two.csv", both), "--format=json")
    table = json.loads(ran.output)
    assert (ran.code, table["candidates"][0]["median_seconds"]) == (1, None)
    assert {entry["model"]: entry["verdict"] for entry in table["candidates"]} == {
        "a": "pass",
        "b": "fail",
    }


def test_a_files_text_stays_text(project):
    names = {"question": lambda n: HOSTILE, "reply": lambda n: HOSTILE, "model": lambda n: HOSTILE}
    old, new = (
        scores(score, group=lambda n: HOSTILE, **names) for score in (lambda n: 1, lambda n: 0)
    )
    run = symgate.compare(old, [row | {"reply": f"\ud800{HOSTILE}"} for row in new])
    project.symgate("report")
    assert (run.verdict, "<script" in (run.folder / "report.html").read_text()) == ("fail", False)


@pytest.mark.parametrize(
    ("name", "text", "flags", "words"),
    [
        ("b.csv", "id,score\nX,1\n", [], "have no row in common"),
        ("b.csv", "id,score\nR1,1\n", [], "More than half of results differs"),
        ("b.csv", "id,score\nR1,4\n", [], "score of R1 is '4', and a score must be .* 0 to 1"),
        ("b.csv", "id,f1,bleu\nR1,1,1\n", [], "has no metric 'score'.*It has: f1; bleu"),
        ("b.csv", "id,score\nR1,1\n", ["--metric=f1"], "has no metric 'f1'.*It has: score"),
        ("b.csv", "name,score\nR1,1\n", [], "no column 'id'. A file of results needs"),
        ("b.csv", "id\nR1\n", [], "has no metric.*It has: none"),
        ("b.csv", "id,score\n,1\n", [], "row 2: it has no id"),
        ("b.csv", "id,score\n", [], "has no results"),
        ("b.csv", "id,score,score\nR1,0,1\n", [], "two columns are called 'score'"),
        ("b.jsonl", '{"id": 1, "score": 0, "Score": 1}', [], "two columns have the same name"),
        ("b.jsonl", '{"id": 1, "score": 1}\n{', [], "line 2 is not JSON"),
        ("b.jsonl", '{"id": 1, "score": [1]}', [], "a score must be"),
        ("b.xml", "<testsuite><testcase", [], "not well-formed XML"),
        ("b.pdf", "", [], "holds no results that can be read"),
    ],
)
def test_bad_input_is_refused_with_the_fix(project, name, text, flags, words):
    Path(name).write_text(text)
    project.symgate("import", csv("a.csv", scores()))
    ran = project.symgate("compare", "latest", name, *flags)
    assert (ran.code, len(project.runs)) == (4, 1)
    assert re.search(words, ran.output), ran.output


def test_several_models_cannot_set_one_bar(project):
    both = [*scores(model=lambda n: "a"), *scores(model=lambda n: "b")]
    with pytest.raises(symgate.SetupError, match="only one can set the bar"):
        symgate.compare(both, scores())
