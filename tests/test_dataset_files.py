"""Data sets as people really save them, and those that must be refused."""

import datetime
import json
import sys
import time

import openpyxl
import pytest
from openpyxl.worksheet.cell_range import CellRange

from model_fixtures.errors import SetupError
from symgate.datasets import _workbook, rows
from symgate.datasets.recipe import RowRecipe
from symgate.datasets.records import Source
from symgate.datasets.rows import read_dataset

CLEAN = 'id,group,question,answer\n007,Café,"One, two; three\n""four""",5\n2,Café,It\u2019s €1,b\n'
EXPECTED = [("007", 'One, two; three\n"four"', "5"), ("2", "It\u2019s €1", "b")]


def read(file, grader="text", sheet=None, seed=0, **columns):
    return read_dataset("ours", Source(file, columns, sheet), RowRecipe(grader=grader), seed)


def saved(tmp_path, content, name="ours.csv"):
    file = tmp_path / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def items(dataset):
    return {group: [row.item for row in rows] for group, rows in dataset.groups.items()}


def contents(dataset):
    return sorted((r.row, r.prompt.user, r.answer) for g in dataset.groups.values() for r in g)


def separated(by):
    return CLEAN.replace(",", by).replace(f"One{by}", "One,")


@pytest.mark.parametrize(
    "content",
    [
        separated(";"),
        separated("\t"),
        CLEAN.encode("utf-8-sig"),
        separated("\t").replace("\n", "\r\n").encode("utf-16"),
        separated(";").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("id,group,question,answer", ' ID ,"Group",QUESTION, Answer'),
        "Tickets, March; by hand\n\n" + separated(";"),
        "sep=;\n;;;\n" + separated(";") + ";;;\n\n",
        CLEAN.replace("\n2,", "\n\n , ,,\n2,").rstrip(),
        separated(";").replace("answer\n", "answer;Notes, if any\n"),
        CLEAN.replace("answer\n", "answer,notes; misc\n"),
        CLEAN.replace("answer\n", 'answer,a;b;c;d;e\tf,"g"\n'),
        separated("\t").replace("answer\n", 'answer\tOf "a", "b"; or none\n'),
        CLEAN.replace("\n2,", "\nid,group,question,answer\n2,"),
        CLEAN.replace("answer\n", "answer,\n")
        .replace(",5\n", ",5,#N/A\n")
        .replace(",b\n", ",b,\n"),
    ],
)
def test_a_file_as_it_is_really_saved_reads_like_a_clean_one(tmp_path, content):
    found, clean = read(saved(tmp_path, content)), read(saved(tmp_path, CLEAN))
    assert (contents(found), items(found)) == (EXPECTED, items(clean))
    assert list(found.groups) == ["Café"]


def workbook(tmp_path, *cells, sheets=("Data",)):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title in sheets:
        sheet = book.create_sheet(title)
        for line in (["Our questions"], [], ["Question", "Answer"]):
            sheet.append(line)
        for number, (value, form) in enumerate(cells):
            sheet.append([f"{title} {number}", value])
            sheet.cell(sheet.max_row, 2).number_format = form
    book.save(tmp_path / "ours.xlsx")
    return tmp_path / "ours.xlsx"


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (42.0, "General", "42"),
        ("007", "@", "007"),
        (7, "000", "007"),
        (7, "000;@", "007"),
        (-7, "[Blue]000_);[Red]-000", "-007"),
        (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1234.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1234.50 €"),
        (5, "0;(0)", "5"),
        (0, "0.0;(0)", "0.0"),
        (-5, "0;\\-0.00", "-5.00"),
        (0, "0.00;-0.00;0", "0"),
        (-5, "0;@", "-5"),
        (0.15, "0.0\\ %", "15.0%"),
        (12345, "0E+00", "12345"),
        (12345, "0.00E+00", "12345"),
        (0, "General", "0"),
        (0.1 + 0.2, "General", "0.3"),
        (12.5, "0.00", "12.50"),
        (10 / 3, "0.00", "3.33"),
        (2.675, "0.00", "2.68"),
        (2.5, "#,##0", "3"),
        (-0.001, "0.00", "0.00"),
        (1.5049, "0.0##", "1.505"),
        (2 / 3, "0%", "67%"),
        (19.989, '"$"#,##0.00', "$19.99"),
        (-5, "[$£-809]#,##0.00", "-£5.00"),
        (5, "[$CHF-807]\\ 0.00", "5.00"),
        (datetime.timedelta(hours=37, minutes=30), "[h]:mm", "37:30"),
        (datetime.timedelta(hours=37, minutes=30), "[hh]:mm:ss", "37:30:00"),
        (datetime.time(9, 30), "h:mm", "9:30"),
        (datetime.time(9, 30, 5), "hh:mm:ss", "09:30:05"),
        (datetime.time(0, 5), "[$-409]h:mm\\ AM/PM;@", "12:05 AM"),
        (datetime.datetime(2026, 3, 1, 21, 30), "h:mm AM/PM", "9:30 PM"),
        (datetime.datetime(2026, 3, 1, 9, 30), "m/d/yy h:mm", "2026-03-01 9:30"),
        (datetime.datetime(2026, 3, 1, 9, 30), "yyyy\\-mm\\-dd", "2026-03-01"),
        (datetime.datetime(2026, 3, 1), "YYYY-MM-DD HH:MM:SS", "2026-03-01"),
        (0.15, "0%", "15%"),
        (1e-7, "General", "0.0000001"),
        (False, "General", "false"),
        (datetime.datetime(2026, 3, 1), "dd/mm/yyyy", "2026-03-01"),
        ("a_x000D_\nb", "General", "a\nb"),
    ],
)
def test_a_workbook_keeps_what_its_cells_show(tmp_path, value, form, shown):
    assert contents(read(workbook(tmp_path, (value, form)))) == [("row 4", "Data 0", shown)]


@pytest.mark.parametrize(
    "form",
    ['"T-"000', "00000\\-0000", "000\\ 000", "000\\.000", "# ?/?", '"Yes";;"No"', "0\\%", "#,###,"],
)
def test_a_number_that_its_format_shows_as_other_text_is_refused(tmp_path, form):
    with pytest.raises(SetupError, match=r"row 4: the answer holds 7, .*Format the column as text"):
        read(workbook(tmp_path, (7, form)))


@pytest.mark.parametrize(
    ("value", "form"),
    [
        (-5, "0;(0)"),
        (-5, "0;[Red]0"),
        (-5, "0;"),
        (0, '0;-0;"none"'),
        (0, "0;-0;;@"),
        (5, '[>9]0;"few"'),
    ],
)
def test_so_is_one_that_its_own_part_of_the_format_does(tmp_path, value, form):
    with pytest.raises(SetupError, match=rf"the answer holds {value}, .*Format the column as text"):
        read(workbook(tmp_path, (value, form)))


@pytest.mark.parametrize("form", ["dddd", "mmm-yy", "d mmmm yyyy", "yyyy", "mm/yyyy", "mm:ss"])
def test_a_date_that_its_format_shows_in_words_or_in_part_is_refused(tmp_path, form):
    with pytest.raises(SetupError, match=r"row 4: the answer holds 2026-03-04.*column as text"):
        read(workbook(tmp_path, (datetime.datetime(2026, 3, 4), form)))


def merged(tmp_path, lines, *ranges):
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    for cells in ranges:
        # Unlike `merge_cells`, this makes no cells, and keeps what they hide as LibreOffice does.
        book.active.merged_cells.ranges.add(CellRange(cells))
    book.save(tmp_path / "ours.xlsx")
    return tmp_path / "ours.xlsx"


def test_a_cell_that_is_merged_down_belongs_to_each_of_its_rows(tmp_path):
    lines = [
        ["Our questions"],
        ["group", "question", "answer", "Checked"],
        [None, None, None, "by", "on"],
        ["tax", "a", "yes"],
        [None, "b"],
        [],
        [None, "c", "no"],
        [None, "d", "no"],
    ]
    header = ["A1:XFD1", "A2:A3", "B2:B3", "C2:C3", "D2:E2"]
    found = read(merged(tmp_path, lines, *header, "A4:A7", "C4:C5", "B8:B9"))
    assert {
        g: sorted((r.prompt.user, r.answer) for r in own) for g, own in found.groups.items()
    } == {
        "tax": [("a", "yes"), ("b", "yes"), ("c", "no")],
        "ungrouped": [("d", "no")],
    }


def test_whole_columns_that_are_merged_are_read_at_once(tmp_path):
    file, start = (
        merged(tmp_path, [["question", "answer"], ["a", "b"]], "D1:XFD1048576"),
        time.process_time(),
    )
    assert contents(read(file)) == [("row 2", "a", "b")]
    assert time.process_time() - start < 1


def test_a_heading_that_is_merged_across_is_not_read_as_a_question(tmp_path):
    with pytest.raises(SetupError, match="row 2: the answer is empty"):
        read(
            merged(tmp_path, [["question", "answer"], ["Part one", "hidden"], ["a", "b"]], "A2:B2")
        )


def test_a_workbook_is_measured_by_its_filled_cells(tmp_path, monkeypatch):
    book = openpyxl.load_workbook(file := workbook(tmp_path, (1, "General")))
    book["Data"]["XFD1048576"].number_format = "0.0"
    book["Data"]["C4"], book["Data"]["C4"].number_format = 7, '"In no used column: "0'
    book.save(file)
    assert contents(read(file)) == [("row 4", "Data 0", "1")]
    monkeypatch.setattr(_workbook, "_MOST_CELLS", 11)
    with pytest.raises(SetupError, match="Data has over 11 cells"):
        read(file)
    monkeypatch.setattr(_workbook, "_MOST_UNPACKED", file.stat().st_size)
    with pytest.raises(SetupError, match="it unpacks to over"):
        read(file)


def test_a_workbook_with_two_fitting_sheets_needs_one_named(tmp_path):
    file = workbook(tmp_path, (1, "General"), sheets=("Old", "New"))
    with pytest.raises(SetupError, match=r"several sheets: Old, New.*sheet = "):
        read(file)
    assert contents(read(file, sheet="New")) == [("row 4", "New 0", "1")]


def test_a_workbook_is_refused_for_a_failed_formula_damage_or_a_missing_extra(
    tmp_path, monkeypatch
):
    with pytest.raises(SetupError, match="row 4: the answer is #N/A"):
        read(workbook(tmp_path, ("#N/A", "General")))
    with pytest.raises(SetupError, match="cannot be read as a workbook"):
        read(saved(tmp_path, CLEAN, "ours.xlsx"))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(SetupError, match=r"symgate\[xlsx\]"):
        read(tmp_path / "ours.xlsx")


def test_json_lines_hold_conversations_lists_and_numbers(tmp_path):
    turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Yes?"), ("user", "2 + 2?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    lines = [{"ID": 0, "Messages": messages, "answer": [4, "four"]}, {"question": "q", "answer": 0}]
    file = saved(tmp_path, "\r\n\r\n".join(map(json.dumps, lines)), "ours.jsonl")
    talk, plain = sorted(read(file).groups["all"], key=lambda row: row.row)
    assert (talk.row, talk.prompt.system, talk.prompt.history) == (
        "0",
        "Be brief.",
        tuple(turns[1:3]),
    )
    assert (talk.prompt.user, talk.accepted, plain.accepted) == ("2 + 2?", ["4", "four"], ["0"])


@pytest.mark.parametrize(
    ("content", "grader", "message"),
    [
        (
            "Our tickets\nquestion;answr\na;b\n",
            "text",
            "row 2: there is no column 'answer'.*'answr'",
        ),
        ("Ticket,Kind\na,b\n", "text", "row 1: there is no column 'question'.*Kind, Ticket"),
        ("question,answer,Answer\na,b,c\n", "text", "row 1: two columns are called 'answer'"),
        ('question,answer\n"a\nb",c\n\nd, \n', "text", "row 4: the answer is empty"),
        ("question,answer\na, | \n", "contains", "row 2: the answer is empty"),
        ("question,answer\n,b\n", "text", "row 2: the question is empty"),
        ("id,question,answer\n1,a,b\n1,c,d\n", "text", "row 3: the id '1' is also that of row 2"),
        ("question,answer\nHi, you,b\n", "text", "row 2: it has 3 cells, and the header 2"),
        ("question,answer,group\nHello, world,yes,\n", "text", "row 2: it has 4 cells.*quotes"),
        ('question\tanswer\n"a\tb\nc\td\n', "text", "row 2: it cannot be read"),
        ('question\tanswer\n"a\tb\nsay "c"\td\n', "text", "row 2: it cannot be read"),
        ('question\tanswer\n"a\tb\nc\td\n5"\te\n', "text", "row 2: a cell opens with a quote"),
        ('question\tanswer\tnote\na\tb\t"\nc\td\t"\n', "text", "row 2: a cell opens with a quote"),
        ("question,answer\na,#N/A\n", "text", "row 2: the answer is #N/A, .*formula"),
        ("question,answer\n #REF!,b\n", "text", "row 2: the question is #REF!"),
        ("question,answer,group\na,b,#NAME?\n", "text", "row 2: the group is #NAME"),
        ("question;answer\na;#WERT!\n", "text", "row 2: the answer is #WERT!"),
        ("question,answer\na,#DIV/0!\n", "contains", "row 2: the answer is #DIV/0!"),
        ('{"question": "a", "answer": NaN}', "text", "line 1: the answer is empty"),
        ('{"question": "a", "answer": NaN}', "json", "line 1: the answer is empty"),
        ('{"question": NaN, "answer": "b"}', "text", "line 1: the question is empty"),
        ('{"question": "a", "answer": []}', "text", "line 1: the answer is empty"),
        ('question,answer\n"a,b\nc,d\n', "text", "row 2: it cannot be read"),
        ("question,answer\na,(b\n", "regex", r"row 2: the answer `\(b` is not a regular expr"),
        ("question,answer\na,{b}\n", "json", "row 2: the answer `{b}` is not JSON"),
        ("question,answer\na,many\n", "number", "row 2: the answer `many` is not a number"),
        ("question;answer\na;1,234\n", "number", "two ways. Write 1234 or 1.234"),
        ("question,answer\nA) x B) y,C\n", "choice", "neither the letter nor the text"),
        (f"question,answer,group\na,b,{'g' * 61}\n", "text", "row 2: its group has 61 characters"),
        ("question,answer\n", "text", "has no rows"),
        ("", "text", "there is no column 'question'"),
        ('{"question": "a", "answer": "b"}\n[1]', "text", "line 2: it is not a JSON object"),
        ('{"question": "a"}', "text", "line 1: there is no column 'answer'"),
        ('{"messages": [{"role": "assistant", "content": "a"}], "answer": 1}', "text", "user's"),
        ('{"messages": [{"role": "tool", "content": "a"}], "answer": 1}', "text", "each message"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, content, grader, message):
    name = "ours.jsonl" if content.startswith("{") else "ours.csv"
    with pytest.raises(SetupError, match=message):
        read(saved(tmp_path, content, name), grader)


def test_text_that_only_resembles_a_fault_is_read(tmp_path):
    code = "if a:\n\tif b:\n\t\tc()"
    file = saved(tmp_path, f'question\tanswer\n"{code}"\t#FF0000\nWhy #N/A?\tN/A\n', "ours.tsv")
    assert contents(read(file)) == [("row 2", code, "#FF0000"), ("row 3", "Why #N/A?", "N/A")]
    file = saved(tmp_path, '{"question": "a", "answer": "#N/A"}', "ours.jsonl")
    assert contents(read(file)) == [("line 1", "a", "#N/A")]


@pytest.mark.parametrize("nothing", ["NaN", "null", "[]"])
def test_a_missing_id_or_group_in_json_lines_is_none(tmp_path, nothing):
    line = f'{{"id": {nothing}, "group": {nothing}, "question": "a", "answer": "b"}}'
    found = read(saved(tmp_path, line, "ours.jsonl"))
    assert (list(found.groups), contents(found)) == (["all"], [("line 1", "a", "b")])


@pytest.mark.parametrize("value", [[], {}, [[]], ["a", "b"], 0, False])
def test_the_json_grader_takes_a_list_as_one_value(tmp_path, value):
    file = saved(tmp_path, json.dumps({"question": "a", "answer": value}), "ours.jsonl")
    (row,) = read(file, "json").groups["all"]
    assert [json.loads(answer) for answer in row.accepted] == [value]


def test_a_column_that_the_settings_name_must_be_there(tmp_path):
    with pytest.raises(SetupError, match="no column 'Topic'"):
        read(saved(tmp_path, CLEAN), group="Topic")
    with pytest.raises(SetupError, match="has 'Topic'"):
        read(saved(tmp_path, '{"question": "a", "answer": "b"}', "ours.jsonl"), group="Topic")


def test_limits_are_refused(tmp_path, monkeypatch):
    file = saved(tmp_path, "question,answer,group\n" + "".join(f"{n},a,{n}\n" for n in range(101)))
    with pytest.raises(SetupError, match="101 groups, and a data set can have 100"):
        read(file)
    monkeypatch.setattr(rows, "MOST_ROWS", 100)
    with pytest.raises(SetupError, match="row 102: a data set can have 100 rows"):
        read(file)


def test_groups_ignore_case_and_may_be_left_empty(tmp_path):
    file = saved(tmp_path, "question,answer,group\n1,a,Tax\n2,a,tax \n3,a,Tax\n4,a,\n")
    assert {name: len(own) for name, own in read(file).groups.items()} == {"Tax": 3, "ungrouped": 1}


def test_the_order_of_asking_follows_the_seed_and_not_the_file(tmp_path):
    def order(numbers, seed=0):
        file = saved(tmp_path, "question,answer\n" + "".join(f"{n},a\n" for n in numbers))
        return [int(row.prompt.user) for row in read(file, seed=seed).groups["all"]]

    assert order(range(50)) == order(reversed(range(50))) != order(range(50), seed=1)
    assert [number for number in order(range(60)) if number < 50] == order(range(50))
    assert min(order(range(100))[:10]) < 50 < max(order(range(100))[:10])
