"""Templates, and files in the shapes in which they are published."""

import json
import re
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import symgate
from tests import tickets

HEAD = 'model = "gpt-4o"\n[datasets.ours]\n'
OPTIONS = "Capital of France?\nA) Rome\nB) Paris\nC) Oslo\nD) Bern"
CITIES = ["Rome", "Paris", "Oslo", "Bern"]
LISTED = {"question": "Capital of France?", "choices": CITIES, "answer": 1}
FROM_A_LIST = """
grader = "choice"
template = '''{{ question }}{% for text in choices %}
{{ "ABCD"[loop.index0] }}) {{ text }}{% endfor %}'''
answer_template = '{{ "ABCD"[answer] }}'
"""
FROM_COLUMNS = r"""
grader = "choice"
template = "{{ question }}\nA) {{ A }}\nB) {{ B }}\nC) {{ C }}\nD) {{ D }}"
"""
NESTED = {
    "question": {
        "stem": "Capital of France?",
        "choices": [{"label": k, "text": city} for k, city in zip("ABCD", CITIES, strict=True)],
    },
    "answerKey": "B",
}
SHAPES = {
    "worked answers": (
        "a.jsonl",
        json.dumps({"question": "Eggs?", "answer": "9 * 2 = <<9*2=18>>18\n#### 18"}),
        "grader = 'number'\nanswer_template = \"{{ answer.split('####')[-1] }}\"",
        ("Eggs?", "She makes $18.", "9"),
    ),
    "options in columns": (
        "a.csv",
        "question,A,B,C,D,answer\nCapital of France?,Rome,Paris,Oslo,Bern,B\n",
        FROM_COLUMNS,
        (OPTIONS, "Paris", "A"),
    ),
    "options in columns, and no header": (
        "a.csv",
        "Capital of France?,Rome,Paris,Oslo,Bern,B\n",
        FROM_COLUMNS + 'header = ["question", "A", "B", "C", "D", "answer"]',
        (OPTIONS, "B", "A"),
    ),
    "options in a list": ("a.json", json.dumps([LISTED]), FROM_A_LIST, (OPTIONS, "B", "C")),
    "parquet": ("a.parquet", [LISTED], FROM_A_LIST, (OPTIONS, "B", "C")),
    "a nested question": (
        "a.jsonl",
        json.dumps(NESTED),
        """grader = "choice"
columns = { answer = "answerKey" }
template = '''{{ question.stem }}{% for option in question.choices %}
{{ option.label }}) {{ option.text }}{% endfor %}'''""",
        (OPTIONS, "B", "D"),
    ),
    "tabs, and no header": (
        "a.tsv",
        "Well, is it 4; or 5?\t4\n",
        'header = ["question", "answer"]',
        ("Well, is it 4; or 5?", "4", "5"),
    ),
    "answers between semicolons": (
        "a.csv",
        "Question,Correct Answers\nWho?,Ann; Bea; Cy\n",
        "answer_template = \"{{ row['Correct Answers'].replace(';', '|') }}\"",
        ("Who?", "Bea", "Di"),
    ),
    "an answer in tags": (
        "a.csv",
        "question,answer\nWho?,Ann\n",
        "extract = '<answer>(.*?)</answer>'",
        ("Who?", "<answer>Bea</answer> No: <answer>\nAnn</answer>", "Ann"),
    ),
    "a pattern that also matches nothing": (
        "a.csv",
        "question,answer\nWho?,Ann\n",
        "extract = '(.*)'",
        ("Who?", "Ann", "Bea"),
    ),
    "a cell that looks like a template": (
        "a.csv",
        "question,context,answer\nWho?,{{ answer }} {% if %},Ann\n",
        'template = "{{ context }} {{ question }}"',
        ("{{ answer }} {% if %} Who?", "Ann", "Bea"),
    ),
}


def write(project, name, content, settings):
    if isinstance(content, list):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), name)
    else:
        Path(name).write_text(content)
    project.configure(f'{HEAD}file = "{name}"\n{settings}')


@pytest.mark.parametrize("shape", SHAPES)
def test_a_published_shape_is_read_with_settings_alone(project, server, shape):
    *file, (prompt, right, wrong) = SHAPES[shape]
    write(project, *file)
    for reply, rate in ((right, 1), (wrong, 0)):
        server.hook = lambda ask, reply=reply: reply
        assert symgate.run(select="ours").summary["overall"]["pass_rate"] == rate
    assert [ask.user for ask in server.log] == [prompt] * 2
    assert "Nothing uses" not in project.symgate("baseline", "record", "-m", "ours").output


def test_one_row_does_not_choose_the_separator_of_a_file_with_no_header(project, server):
    write(project, "a.csv", "Hi; who?,Ann\nHow?,Ann\nWhy?,Ann\n", "header = ['question', 'answer']")
    symgate.run(select="ours")
    assert {ask.user for ask in server.log} == {"Hi; who?", "How?", "Why?"}


def test_recording_names_the_columns_that_nothing_uses(project, server):
    write(project, *SHAPES["options in columns"][:2], "")
    said = project.symgate("baseline", "record", "-m", "ours").output
    assert "the model never sees them: A, B, C, D." in said


def test_an_edited_template_keeps_the_pairing_and_is_shown_as_the_change(project, server):
    tickets.recorded(project, server)
    Path("user.j2").write_text("Be careless. {{ question }}")
    project.configure(tickets.SETTINGS + 'template_file = "user.j2"')
    server.hook = tickets.model(lambda number: number < 30)
    summary = symgate.run(model="gpt-4o", select="tickets").summary
    assert (summary["overall"]["lost"], summary["blame"]) == (30, "own_change")
    assert re.search("template of tickets", summary["differences"][0])

    project.symgate("baseline", "accept")
    Path("user.j2").write_text("Take care. {{ question }}")
    server.hook = tickets.model()
    assert symgate.run(model="gpt-4o", select="tickets").summary["overall"]["gained"] == 30


def test_an_edit_to_a_cell_that_a_template_could_use_is_an_edited_row(project, server):
    rows = [[*tickets.row(number), "old"] for number in range(40)]
    head = ("id", "group", "question", "answer", "context")
    settings = tickets.SETTINGS + 'template = "{{ context }} {{ question }}"'
    tickets.write(project, rows, head, settings)
    server.hook = tickets.model()
    project.symgate("baseline", "record", *tickets.FLAGS)
    for row in rows[:15]:
        row[-1] = "new"
    tickets.write(project, rows, head, settings)
    server.hook = tickets.model(lambda number: number < 15)
    run = symgate.run(model="gpt-4o", select="tickets")
    assert (run.verdict, run.summary["overall"]["lost"]) == ("pass", 0)


def test_a_resume_refuses_an_edited_template(project, server):
    tickets.write(project, map(tickets.row, range(9)))
    symgate.run(model="gpt-4o", select="tickets", max_requests=3)
    project.configure(tickets.SETTINGS + 'template = "So: {{ question }}"')
    assert project.pytest("--resume", "--max-requests=99").code == 4


def test_rows_with_one_question_and_no_id_are_copies(project, server):
    write(project, "a.csv", "question,answer\nWho?,Ann\nWho?,Bea\nWho?,Ann\nHow?,Ann\n", "")
    server.hook = lambda ask: "Ann"
    summary = symgate.run(select="ours").summary
    assert (len(server.log), summary["overall"]["pass_rate"]) == (2, pytest.approx(5 / 6))


CSV = "question,context,answer\nWho?,Here,Ann\n"


@pytest.mark.parametrize(
    ("name", "content", "settings", "words"),
    [
        ("a.csv", CSV, "template = '{{ contxt }}'", "no column 'contxt'.*mean 'context'"),
        ("a.csv", CSV, 'template = "a\\n{{ question "', r"\[datasets.ours\], line 2: .*Mend"),
        ("a.csv", CSV, "template = '{{ question.stem }}'", "row 2: .*no attribute 'stem'"),
        ("a.csv", CSV, "template = '{{ question + 1 }}'", "row 2: .*fails on it"),
        ("a.csv", CSV, "template = '{{ question | nice }}'", "No filter named 'nice'"),
        ("a.csv", CSV, "template = '{{ question.__class__ }}'", "row 2: .*unsafe"),
        ("a.csv", CSV, "template_file = 'gone.j2'", "gone.j2"),
        ("a.csv", CSV, "extract = '(a'", "extract is not a regular expression"),
        ("a.tsv", "Who?\tAnn\n", "", "If the file has no header.*header = "),
        (
            "a.tsv",
            "Who?\tAnn\tx\n",
            "header = ['question', 'answer']",
            "names 2 columns, and most rows",
        ),
        ("a.json", '{"question": "a"}', "", "a.json is not a list"),
        ("a.json", '[{"question": "a", "answer": "b"}, 3]', "", "item 2: it is not a JSON object"),
        ("a.parquet", "text", "", "cannot be read as Parquet"),
    ],
)
def test_bad_input_is_refused_with_its_place(project, server, name, content, settings, words):
    write(project, name, content, settings)
    ran = project.pytest("-m", "ours")
    assert (ran.code, server.log) == (4, [])
    assert re.search(words, ran.output), ran.output
