"""A team's function as the model, and the example application."""

import asyncio
import linecache
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import ModuleType

import pytest

import symgate
from tests.conftest import REPOSITORY
from tests.reports import Page

SETTINGS = """
model = "app"
[models.app]
function = "{function}"
[datasets.ours]
file = "a.csv"
system = "Be brief."
"""


@pytest.fixture(autouse=True)
def fresh_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("desk", "helpdesk")]:
        del sys.modules[name]


def write(project, code, function="app.py:answer", file="app.py"):
    rows = "".join(f"R{n},Question {n},shop {n},yes\n" for n in range(20))
    Path("a.csv").write_text(f"id,question,shop,answer\n{rows}")
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(code)
    project.configure(SETTINGS.format(function=function))


def test_an_async_function_that_blocks_times_out(project):
    released = threading.Event()

    async def answer(question):
        return released.wait(30) and "yes"

    write(project, "")
    run = symgate.run(model=answer, model_option={"timeout": 0.02, "backoff": 0})
    released.set()
    assert (run.summary["reason"], run.summary["overall"]["correct"]) == ("outage", 0)


def test_an_async_function_has_the_same_event_loop_in_every_run(project):
    loops = set()

    async def answer(question):
        loops.add(asyncio.get_running_loop())
        return "yes"

    write(project, "")
    assert [symgate.run(model=answer).summary["overall"]["correct"] for _ in "ab"] == [20, 20]
    assert len(loops) == 1


@pytest.mark.parametrize(
    "code",
    [
        "def answer(question): return 'yes' if question.startswith('Question ') else 'no'",
        "async def answer(shop, question, /): return shop[5:] == question[9:] and 'yes'",
        "def answer(row, *, system, depth=3): return system == 'Be brief.' and row['answer']",
        "from model_fixtures import Reply\ndef answer(question): return Reply('yes')",
    ],
)
def test_parameters_are_filled_by_name_and_only_data_sets_are_asked(project, code):
    write(project, code)
    summary = symgate.run().summary
    assert [(case["task"], case["pass_rate"]) for case in summary["cases"]] == [("ours", 1)]


@pytest.mark.parametrize(
    ("parameters", "unsent"),
    [("question, system", []), ("question", ["system prompt"]), ("system, row", ["template"])],
)
def test_a_prompt_that_the_function_never_gets_is_named(project, parameters, unsent):
    write(project, f"def answer({parameters}): return 'yes'")
    project.configure(SETTINGS.format(function="app.py:answer") + 'template = "Q: {{ question }}"')
    warnings = " ".join(symgate.run().summary["warnings"])
    assert re.findall("never gets the (.+?) of ours", warnings) == unsent


@pytest.mark.parametrize("folder", ["", "src/"])
def test_a_module_is_found_in_the_top_folder_or_in_src(project, folder):
    write(project, "def answer(question): return 'yes'", "desk.rag:answer", f"{folder}desk/rag.py")
    assert project.pytest("-m", "ours").summary["overall"]["pass_rate"] == 1


def test_a_run_of_data_sets_speaks_of_nothing_else(project):
    write(project, "def answer(question, system): return 'yes'")
    said = project.symgate("baseline", "record", "--as=main").output
    said += project.pytest("--baseline=main").output
    said += project.pytest("--model=automaton", "-m", "ours").output
    for command in (["report", "--format=markdown"], ["report", "-o", "page.html"]):
        said += project.symgate(*command).output
    plan = project.symgate("plan", "--baseline=main").output
    said += plan + Page(Path("page.html")).text
    assert re.findall("paper|profile|seed|Not measured", said) == []
    assert re.findall("(?m)^ours.?|^the suite|tokens", plan) == ["ours "]


def test_a_task_is_asked_if_it_is_named(project):
    write(project, "def answer(question): return 1")
    summary = symgate.run(select="multiplication", samples=1).summary
    assert {case["task"] for case in summary["cases"]} == {"multiplication"}


def test_a_function_with_no_data_set_is_told_what_to_do(project):
    with pytest.raises(symgate.SetupError, match="asked only data sets"):
        symgate.run(model=lambda question: "")


def test_a_function_from_python_may_return_a_json_value(project):
    Path("a.jsonl").write_text('{"question": "Total?", "answer": {"total": 3}}')
    project.configure('[datasets.ours]\nfile = "a.jsonl"\ngrader = "json"')
    run = symgate.run(model=lambda question: {"total": 3})
    assert run.summary["overall"]["pass_rate"] == 1
    assert symgate.run(replay=run.folder).summary["overall"]["pass_rate"] == 1


@pytest.mark.slow
def test_an_edit_to_code_that_the_function_imports_is_the_change_under_test(project):
    write(project, "import desk\ndef answer(question): return desk.WORD")
    Path("desk.py").write_text("WORD = 'yes'")
    project.symgate("baseline", "record")
    Path("desk.py").write_text("WORD = 'never'")
    summary = project.symgate("run").summary
    assert (summary["verdict"], summary["blame"]) == ("fail", "own_change")
    assert "the code of answer" in summary["differences"][0]


@pytest.mark.parametrize(
    ("body", "words"),
    [("{}['stock']", r"raised KeyError: 'stock' \(app.py, line 2\)"), ("None", "returned None")],
)
def test_a_function_that_fails_gives_errors_that_name_the_rows(project, body, words):
    write(
        project, f"def answer(shop):\n    return {body} if shop in ('shop 3', 'shop 5') else 'yes'"
    )
    ran = project.pytest("-m", "ours")
    assert (ran.code, ran.summary["overall"]["errors"]) == (75, 2)
    assert re.search(rf"{words}.*rows with errors are R[35], R[35]", ran.summary["message"])


def test_a_function_that_always_raises_is_named_with_its_secrets_hidden(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "made-up-123456")
    write(project, "import os\ndef answer(shop): raise OSError(os.environ['SHOP_API_KEY'])")
    Path("a.csv").write_text("question,shop,answer\n" + "".join(f"{n},{n},a\n" for n in range(99)))
    ran = project.pytest("-m", "ours")
    assert "raised OSError: [hidden]" in ran.summary["message"]
    assert "made-up-123456" not in ran.output + project.symgate("report", "--format=csv").output


@pytest.mark.parametrize(
    ("code", "function", "words"),
    [
        ("def answer(shops): ...", "app.py:answer", "wants 'shops'.*Did you mean 'shop'"),
        ("def answer(question): ...", "app.py:anser", "no function 'anser'.*'answer'"),
        ("import lacking", "app.py:answer", "could not be imported.*lacking"),
        ("def answer(:", "app.py:answer", "could not be imported.*line 1"),
        ("", "gone.rag:answer", "gone.*top folder and in src/"),
        ("", "gone.py:answer", "There is no file .*gone.py"),
        ("", "answer", "package.module:name"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused(project, code, function, words):
    write(project, code, function)
    ran = project.pytest("-m", "ours")
    assert (ran.code, ran.folder) == (4, None)
    assert re.search(words, ran.output), ran.output


@pytest.mark.slow
def test_the_example_goes_to_a_red_comment_as_its_page_says(project):
    page = (REPOSITORY / "docs/pull-requests.md").read_text()
    first, *commands = re.search(r"```sh\n(.*?)\n```", page, re.DOTALL)[1].splitlines()
    shutil.copytree(REPOSITORY / first.split()[1], project.path, dirs_exist_ok=True)
    ran = []
    for program, *words in (line.partition("#")[0].split() for line in commands):
        ran.append(Path(*words).unlink() if program == "rm" else project.symgate(*words))
    assert [each and each.code for each in ran] == [0, None, 1, 0]
    quoted = re.search(r"```markdown\n(.*?)\n```", page, re.DOTALL)[1].splitlines()
    assert set(quoted) - {"..."} <= set(ran[-1].output.splitlines())


@pytest.mark.parametrize("parameters", ["question", "question, shop", "row"])
def test_a_recording_learns_the_wording_of_a_function_whatever_it_takes(project, parameters):
    write(project, f"def answer({parameters}): return 'yes'")
    assert project.symgate("baseline", "record").code == 0
    signs = {sign["sign"]: sign for sign in project.pytest("-m", "ours").summary["signs"]}
    assert (signs["reply_wording"]["status"], signs["reply_wording"]["before"]) == ("passed", 1)


def test_a_resume_refuses_a_function_that_was_edited_in_a_notebook(project, monkeypatch):
    def run_cell(name, code):
        monkeypatch.setitem(linecache.cache, name, (len(code), None, [code], name))
        exec(compile(code, name, "exec"), vars(notebook))
        return notebook.answer

    notebook = ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    write(project, "")
    first = run_cell("<cell 1>", "def answer(question): return 'yes'\n")
    half = symgate.run(model=first, max_requests=5)
    edited = run_cell("<cell 2>", "def answer(question): return 'no'\n")
    with pytest.raises(symgate.SetupError, match="the code of answer"):
        symgate.run(model=edited, resume=half.folder, max_requests=99)
    assert symgate.run(model=first, resume=half.folder, max_requests=99).verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", ["lambda question: desk.answer(question)", "functools.partial(desk.answer)"]
)
def test_an_edit_to_what_a_script_imports_makes_another_version(project, function):
    def version(word):
        Path("desk.py").write_text(f"def answer(question): return {word!r}")
        done = subprocess.run([sys.executable, "gate.py"], capture_output=True, check=True)
        return done.stdout

    write(project, "")
    Path("gate.py").write_text(
        "import functools, desk, symgate\n"
        f"print(symgate.run(model={function}).summary['sent']['code_version'])"
    )
    assert version("yes") != version("never")


@pytest.mark.parametrize(
    ("edited", "is_new"), [("helpdesk/prompt.txt", True), ("notes.txt", False)]
)
def test_a_file_in_the_functions_package_is_part_of_its_version(project, edited, is_new):
    write(project, "def answer(question): return 'yes'", "helpdesk.rag:answer", "helpdesk/rag.py")
    before = symgate.run().summary["sent"]["code_version"]
    Path(edited).write_text("Be kind.")
    assert (symgate.run().summary["sent"]["code_version"] != before) == is_new


def test_runs_that_are_kept_inside_the_functions_package_are_no_edit(project, monkeypatch):
    monkeypatch.syspath_prepend(project.path)
    write(project, "def answer(question): return 'yes'", "helpdesk.rag:answer", "helpdesk/rag.py")
    for name in ("symgate.toml", "a.csv"):
        shutil.move(name, "helpdesk")
    monkeypatch.chdir("helpdesk")
    half = symgate.run(max_requests=5)
    assert symgate.run(resume=half.folder, max_requests=99).verdict == "pass"


def test_a_function_that_is_mended_before_a_resume_gets_the_columns_that_it_now_takes(project):
    write(project, "def answer(question): raise KeyError")
    assert project.pytest("-m", "ours").code == 75
    Path("app.py").write_text("def answer(question, shop=None): return 'yes' if shop else 'no'")
    assert project.pytest("--resume").summary["overall"]["pass_rate"] == 1
