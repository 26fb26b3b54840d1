"""A team's own grading function, tasks with text answers, and --system-file."""

import asyncio
import builtins
import json
import threading

import pytest

from model_fixtures.calling import Raised, call_safely
from symgate.engine import own_grader
from tests.pasting import paste
from tests.tickets import FLAGS, SETTINGS, model, recorded, row, write

OWN = SETTINGS + 'grader = "graders.py:check"\n'
STARTS = "return reply.lower().startswith(answer)"
TASK = """
from symgate import Problem, Task

def generate(dice, level):
    word = "".join(dice.choice("abcdef") for _ in range(level))
    return Problem(word, word[::-1])

async def same(reply, answer):
    return reply == answer

TASK = Task(name="mirror", generate=generate, levels=(5,), {fields})
"""


def grader(project, body, head="def check(reply, answer):"):
    (project.path / "graders.py").write_text(f"import asyncio, pytest, sys\n{head}\n    {body}\n")


@pytest.mark.parametrize("flags", ["", "-n2", "--batch"])
@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("def check(reply, answer):", STARTS),
        ("async def check(reply, answer, question):", f"await asyncio.sleep(0.01); {STARTS}"),
    ],
)
def test_a_function_grades_without_the_reasoning(project, server, head, body, flags):
    write(project, map(row, range(30)), settings=OWN)
    grader(project, body, head)
    server.hook = lambda ask: f"<think>bug</think>{model(lambda number: number < 9)(ask)}"
    ran = project.pytest(*FLAGS, *flags.split())
    assert (ran.code, ran.case("tickets", "billing")["correct"]) == (1, 21), ran.output
    assert ", got no idea" in ran.output


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("raise KeyError(answer)", "raised KeyError: "),
        ("sys.exit(0)", "raised SystemExit"),
        ("pass", "returned None, and must return True or False"),
        ("return 'no'", "returned 'no'"),
        ("return 1.5", "returned 1.5"),
    ],
)
def test_a_grader_that_fails_is_an_error_and_costs_no_reply(project, server, body, cause):
    recorded(project, server)
    project.configure(OWN)
    grader(project, body)
    ran = project.pytest(*FLAGS, "--early-stop")
    assert (ran.code, ran.summary["reason"], cause in ran.output) == (75, "grader", True)
    assert sum(case["wrong"] + case["correct"] for case in ran.summary["cases"]) == 0
    grader(project, STARTS)
    assert paste(project, ran.output, "what is missing: ").code == 0
    assert max(ask.attempt for ask in server.log) == 2  # The first was for the baseline.


def test_a_grader_that_hangs_is_an_error(project, server, monkeypatch):
    monkeypatch.setattr(own_grader, "_SECONDS", 0.01)
    write(project, [row(1)], settings=OWN)
    grader(project, "await asyncio.Event().wait()", "async def check(reply, answer):")
    ran = project.pytest(*FLAGS)
    assert (ran.code, "gave no answer in 0.01 s for T1" in ran.output) == (75, True)


def test_so_is_an_async_one_that_blocks(project, server, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(own_grader, "_SECONDS", 0.01)
    monkeypatch.setattr(builtins, "released", released, raising=False)
    write(project, [row(1), row(2)], settings=OWN)
    grader(project, "return released.wait(30)", "async def check(reply, answer):")
    ran = project.pytest(*FLAGS)
    released.set()
    assert (ran.code, ran.summary["overall"]["errors"]) == (75, 2)
    assert "gave no answer in 0.01 s" in ran.output


def test_a_changed_grader_is_a_difference_and_the_signs_still_count(project, server):
    recorded(project, server)
    project.configure(OWN)
    grader(project, STARTS)
    ran = project.pytest(*FLAGS)
    assert ran.summary["differences"][0].startswith(
        "the grader of tickets text -> graders.py:check"
    )
    assert ran.summary["signs"][0]["status"] == "passed"
    project.symgate("baseline", "accept")
    assert project.pytest(*FLAGS).summary["differences"] == []
    grader(project, "return False")
    ran = project.pytest("--replay", "--baseline=gpt-4o")
    assert (ran.code, len(ran.summary["differences"])) == (1, 1)
    assert "A grader has changed" in project.symgate("report", "--format=markdown").output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def chek(reply, answer): ...", "no function 'check'. Did you mean 'chek'"),
        ("def check(): ...", "must take (reply, answer)"),
        ("import nothing_like_it", "failed to load"),
    ],
)
def test_a_grader_that_cannot_be_called_is_refused_at_once(project, server, source, message):
    write(project, [row(1)], settings=OWN)
    (project.path / "graders.py").write_text(source)
    ran = project.pytest(*FLAGS)
    assert (ran.code, server.log, message in ran.output) == (4, [], True)


@pytest.mark.parametrize(
    ("fields", "system"),
    [
        ('system="Mirror it."', "Mirror it."),
        ('instruction="Mirror it."', "Mirror it."),
        ("grader=same", ""),
        ('grader="ours.py:same", system="Mirror."', "Mirror."),
        ('grader="regex"', ""),
    ],
)
def test_a_task_takes_a_system_prompt_a_grader_and_text_answers(project, server, fields, system):
    (project.path / "ours.py").write_text(TASK.format(fields=fields))
    project.configure("tasks = 'ours.py'")
    server.hook = lambda ask: ask.user[::-1]
    flags = ("--model=gpt-4o", "--samples=10", "--budget=9", "-k", "mirror")
    assert project.pytest(*flags).code == 0
    assert project.pytest(*flags, "-m", "falsify or consistency").code == 0
    assert {ask.system for ask in server.log} == {system}
    server.hook = lambda ask: ask.user + "?"
    assert project.pytest(*flags).code == 1


def test_a_generated_answer_that_its_grader_cannot_take_is_refused(project, server):
    (project.path / "ours.py").write_text(TASK.format(fields='grader="json"'))
    project.configure("tasks = 'ours.py'")
    ran = project.pytest("--model=gpt-4o")
    assert (ran.code, server.log, "is not JSON" in ran.output) == (4, [], True)


def test_a_system_file_goes_before_the_built_in_prompts_and_is_recorded(project, server):
    write(project, [row(1)])
    prompt = project.path / "prod.txt"
    prompt.write_bytes("You are Zoë.\r\n".encode("utf-16"))
    flags = ("--model=gpt-4o", "--levels=4", "-m", "multiplication or tool_call or tickets")
    flags += ("--samples=20", "--system-file=prod.txt")
    ran = project.pytest(*flags)
    sent = {ask.system[:30] for ask in server.log}
    assert sent == {"You are Zoë.\n\nYou are a number", "You are Zoë.\n\nYou will be give", ""}
    assert ran.summary["system_file"] == "prod.txt"
    project.symgate("baseline", "accept")
    kept = json.loads((project.path / "ci/baselines/gpt-4o.json").read_text())["system_prompts"]
    assert kept["multiplication"].startswith("You are Zoë.")
    prompt.write_text("You are Max.")
    assert "with a change: the system prompt" in project.pytest(f"--resume={ran.folder}").output
    changed = project.pytest(*flags, "--prompt=direct").summary["differences"]
    assert changed == ["prompt paper -> direct", "the system prompt of multiplication, tool_call"]


ESCAPES = {
    "pytest.fail('no')": "Failed: no",
    "pytest.skip('no')": "Skipped: no",
    "pytest.exit('no')": "Exit: no",
    "sys.exit(0)": "SystemExit: 0",
    "raise asyncio.CancelledError": "CancelledError",
    "raise GeneratorExit": "GeneratorExit",
    "raise BaseExceptionGroup('no', [SystemExit()])": "BaseExceptionGroup: no",
}


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("body", [*ESCAPES, "raise KeyboardInterrupt"])
def test_whatever_a_function_raises_comes_out_as_an_ordinary_error(kind, body):
    names = {}
    exec(f"import asyncio, pytest, sys\n{kind} function(): {body}", names)
    with pytest.raises(Raised, match=ESCAPES.get(body, "KeyboardInterrupt")):
        asyncio.run(call_safely(names["function"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        "pytest.fail('no')",
        "raise asyncio.CancelledError",
        "asyncio.current_task().cancel(); await asyncio.sleep(1)",
        "await asyncio.gather(leave())\nasync def leave(): sys.exit(0)",
    ],
)
def test_a_grader_or_client_that_escapes_ends_the_run_with_an_error(project, server, body):
    write(project, [row(1)], settings=OWN)
    grader(project, body, "async def check(reply, answer):")
    ran = project.pytest(*FLAGS)
    assert (ran.code, ran.summary["reason"], " raised " in ran.output) == (75, "grader", True)
    with (project.path / "graders.py").open("a") as file:
        file.write("class Ours:\n    ask = check\n    def close(self): pytest.fail('no')\n")
    ran = project.pytest("--model=own:ours", "--model-option=client=graders.py:Ours", *FLAGS[1:])
    assert (ran.code, "Ours raised " in ran.output) == (75, True), ran.output
    assert ran.summary["finished"]


@pytest.mark.slow
@pytest.mark.parametrize(("body", "cause"), ESCAPES.items())
def test_own_code_that_escapes_before_the_run_is_bad_input(project, body, cause):
    client = ("--model=own:ours", "--model-option=client=ours.py:Ours", "-m", "multiplication")
    task = TASK.format(fields="").replace(
        "    word =", f"    if level == LEVEL: {body}\n    word ="
    )
    sources = [
        (body, "tasks = 'ours.py'", ["--model=automaton"]),
        (f"LEVEL = 5\n{task}", "tasks = 'ours.py'", ["--model=automaton"]),
        (
            f"LEVEL = 6\n{task}",
            "tasks = 'ours.py'",
            ["--model=automaton", "--levels=6", "-kmirror"],
        ),
        (body, OWN.replace("graders", "ours"), ["--model=automaton"]),
        (body, "", client),
        (f"class Ours:\n    def __init__(self): {body}\n    ask = print", "", client),
    ]
    for source, settings, flags in sources:
        (project.path / "ours.py").write_text(f"import asyncio, pytest, sys\n{source}")
        write(project, [row(1)], settings=settings)
        ran = project.pytest(*flags)
        assert (ran.code, cause in ran.output) == (4, True), ran.output
