"""No command writes over a user's file, and each writes over its own earlier output."""

import shlex
import shutil

import pytest

from model_fixtures.errors import SetupError
from symgate.store.outputs import BASELINE, EXAMPLES, JUNIT, LEVELS, REPORT, check_spares
from tests.tickets import FLAGS, SETTINGS, recorded, row, write

THEIRS = {
    "prompt.txt": "Sort the ticket.\n",
    "prompt.md": "## ⚠️ Your task\n\nSort the ticket.\n",
    "rows.jsonl": '{"messages":[{"role":"user","content":"Hi"}],"answer":"verdict"}\n',
    "rows.csv": "run,question,answer\n1,a,b\n",
    "package.json": '{\n  "verdict": "ours",\n  "candidates": []\n}\n',
    "levels.toml": "[levels]\nmultiplication = [2]\n\n[models.prod]\nid = 'gpt-4o'\n",
    "graders.py": "def check(reply, answer): ...\n",
    "__init__.py": "",
    "index.html": "<!doctype html>\n<title>Why we use symgate</title>\n",
    "logo.svg": '<svg xmlns="http://www.w3.org/2000/svg">\n<title>Logo</title></svg>\n',
    "rows.xlsx": "PK\x03\x04\x00",
}
SUMS = "-m sum_of_sequence --model=automaton"
REPORTS = [
    *(f"report --format={form} -o" for form in ("html", "markdown", "csv", "jsonl")),
    *(f"history --format={form} -o" for form in ("html", "json")),
    "compare gpt-4o latest -o",
    *(f"compare gpt-4o latest --format={form} -o" for form in ("text", "markdown", "json", "html")),
    "choose gpt-4o --baseline=gpt-4o -m tickets -o",
]
COMMANDS = [
    *REPORTS,
    "baseline accept --replace -o",
    "baseline record --model=gpt-4o -m tickets --replace -o",
    "merge latest --partial --junitxml",
    f"frontier {SUMS} --model-option slip=0.1 -o",
]


@pytest.mark.parametrize("kind", [REPORT, BASELINE, EXAMPLES, JUNIT, LEVELS], ids=range(5))
def test_no_kind_of_output_is_mistaken_for_a_users_file(tmp_path, kind):
    for name, text in THEIRS.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(SetupError, match=f"{name} holds would be lost"):
            check_spares(tmp_path / name, kind=kind)
    (tmp_path / "empty").touch()
    for free in ("empty", "new.html", "/dev/null"):
        check_spares(tmp_path / free, kind=kind)


@pytest.fixture
def gated(project, server):
    recorded(project, server)
    (project.path / "prompt.md").write_text(THEIRS["prompt.md"])
    run = project.pytest(*FLAGS)
    server.log.clear()
    return run


def contents(project):
    return {file: file.read_bytes() for file in project.path.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_every_command_spares_the_users_files_however_they_are_spelt(project, server, gated):
    (project.path / "link.html").symlink_to("tickets.csv")
    (project.path / "there").symlink_to(gated.folder)
    targets = ["tickets.csv", "ci/../prompt.md", "symgate.toml", "conftest.py", "link.html"]
    targets += [gated.folder / "run.sqlite", "there/summary.json", "there/run.lock"]
    before = contents(project)
    for command in [*COMMANDS, "report --allure -o", "history --save --nights"]:
        baseline = [] if command.startswith("baseline") else ["ci/baselines/gpt-4o.json"]
        for target in (*targets, *baseline):
            ran = project.symgate(*shlex.split(command), target)
            assert ran.code == 4, (command, target, ran.output)
    for target in targets:
        assert project.pytest(*FLAGS, f"--junitxml={target}").code == 4
    assert server.log == []
    assert before.items() <= contents(project).items()


@pytest.mark.slow
def test_every_command_writes_over_its_own_earlier_output(project, gated):
    for number, command in enumerate(COMMANDS):
        words = [*shlex.split(command.replace("latest", str(gated.folder))), f"out{number}.x"]
        words += [gated.folder] if command.startswith("baseline accept") else []
        for _ in range(2):
            ran = project.symgate(*words)
            assert ran.code == 0, (command, ran.output)
            assert (project.path / f"out{number}.x").read_text()
    for _ in range(2):
        assert project.pytest(*FLAGS, "--junitxml=junit.xml").code == 0
        assert project.symgate("report", *project.runs[:2], "--format=markdown", "-o=2").code == 0


@pytest.mark.slow
def test_a_folder_keeps_the_users_files_that_have_an_outputs_name(project):
    project.pytest(*SUMS.split(), "--samples=2")
    commands = {
        "index.html": "report",
        "sum_of_sequence.svg": "report --format=svg",
        "summary.json": "merge latest",
        "train.jsonl": "finetune export --force --train=1 --validation=1 --reserve=1",
    }
    for name, command in commands.items():
        (file := project.path / "ours" / name).parent.mkdir()
        file.write_text(THEIRS["rows.jsonl"])
        assert project.symgate(*command.split(), "-o", "ours").code == 4
        if name == "summary.json":
            assert project.pytest(*SUMS.split(), "--run-dir=ours").code == 4
        assert file.read_text() == THEIRS["rows.jsonl"]
        shutil.rmtree(file.parent)
    for _ in range(2):
        assert project.symgate("report", "--format=svg", "-o", "figures").code == 0


def test_what_the_settings_name_is_spared_though_it_looks_like_an_output(project):
    project.configure("[levels]\nmultiplication = [2]\n")
    with pytest.raises(SetupError):
        check_spares(project.path / "symgate.toml", kind=LEVELS)
    write(project, [row(1)], head=("run", "model", "label", "simulated", "x"), settings=SETTINGS)
    with pytest.raises(SetupError):
        check_spares(project.path / "tickets.csv")


@pytest.mark.slow
def test_replace_still_mends_a_damaged_baseline(project, gated):
    file = project.path / "ci/baselines/gpt-4o.json"
    for place, damaged in (
        (f"-o={file}", f"<<<<<<< HEAD\n{file.read_text()}"),
        ("--as=gpt-4o", "?"),
    ):
        file.write_text(damaged)
        assert project.symgate("baseline", "accept", place, "--replace").code == 0
