"""A team's own task, client and tests, through real runs."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from model_fixtures.errors import SetupError
from symgate.plan.own_tasks import all_tasks
from tests.loopback import Status

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parent.parent / "examples"
MODEL = ("--model", "openai:gpt-4o", "--model-option", "backoff=0.001")
NAME = "binary_to_decimal"


def reads_bits(most):
    def hook(ask):
        number = int(ask.user.removeprefix("Binary: "), 2)
        return f"The answer is {number + (number.bit_length() > most)}."

    return hook


@pytest.fixture
def team(project, server):
    project.configure(f"tasks = ['{EXAMPLES / 'own_task.py'}']\n[levels]\n{NAME} = [8, 16]")
    server.hook = reads_bits(99)
    return project


def test_an_own_task_gets_its_marker_cases_baseline_gate_and_summary(team, server):
    gate = (*MODEL, "-m", NAME, "--samples", "15", "--strict-markers", "-v")
    first = team.pytest(*gate)
    assert first.statuses == {(NAME, 8): "passed", (NAME, 16): "passed"}
    assert f"test_{NAME}[16] PASSED" in first.output
    assert "You will be given a number in base 2." in server.log[0].system
    assert team.symgate("baseline", "accept").code == 0

    server.hook = reads_bits(8)
    worse = team.pytest(*gate, "-n", "1")
    assert worse.statuses == {(NAME, 8): "passed", (NAME, 16): "failed", (NAME, None): "failed"}
    assert (worse.code, worse.case(NAME, 16)["lost"]) == (1, 15)
    assert f"{NAME}[16] fell from 100% to 0%" in worse.output


def test_an_own_task_shrinks_has_another_form_and_a_breaking_point(team, server):
    server.hook = reads_bits(10)
    opt_in = ("-m", f"(falsify or consistency) and {NAME}", "--samples", "2", "-n", "1")
    ran = team.pytest(*MODEL, *opt_in)
    assert [test["status"] for test in ran.summary["other_tests"]] == ["passed", "passed", "failed"]
    assert "\nBinary: 10000000000\n" in ran.output
    found = team.symgate("frontier", *MODEL, "-m", NAME, "--budget", "40").summary
    assert found["breaking_points"][NAME]["level"] == pytest.approx(10.5, rel=0.1)


def task_file(generate="Problem(str(dice.integer(0, 99)), 1)", **fields):
    fields = {"name": "'ours'", "instruction": "'Say 1.'", "levels": "(2, 4)"} | fields
    arguments = ", ".join(f"{name}={value}" for name, value in fields.items())
    return (
        "import random\nfrom decimal import Decimal\nfrom symgate import Problem, Task\n"
        f"TASK = Task(generate=lambda dice, level: {generate}, {arguments})"
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "not a Python file"),
        ("def (", "failed to load: SyntaxError"),
        ("raise SystemExit(0)", "failed to load: SystemExit"),
        ("TASK = 1", "defines no task"),
        (task_file(name="'multiplication'"), "is taken"),
        (task_file(name="'latency'"), "is taken"),
        (task_file(name="'Our task'"), "lower-case letters"),
        (task_file(name="None"), "lower-case letters"),
        (task_file(instruction="None"), "instruction must be"),
        (task_file(levels="(4)"), "levels must be whole numbers"),
        (task_file(levels="(0, 1)"), "levels must be whole numbers"),
        (task_file(profile_levels="{'quik': (1,)}"), "Did you mean 'quick'?"),
        (task_file(profile_levels="(1, 2)"), "profile_levels must be"),
        (task_file(min_level="0"), "min_level and max_level"),
        (task_file(machine="'contextfree'"), "Did you mean 'context_free'?"),
        (task_file("1 / 0"), "raised ZeroDivisionError"),
        (task_file("Problem('?', 1 // (4 - level))"), "generate(dice, 4) raised"),
        (task_file("('?', 1)"), "must return symgate.Problem"),
        (task_file("Problem('?', 0.5)"), "must be an int or a Decimal"),
        (task_file("Problem('?', Decimal('NaN'))"), "must be an int or a Decimal"),
        (task_file("Problem('?', 1 if level == 2 else 0.5)"), "must be an int or a Decimal"),
        (task_file("Problem(str(random.random()), 1)"), "Draw from `dice` only"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_task_file_gets_one_clear_error(tmp_path, source, cause):
    if source is not None:
        (tmp_path / "ours.py").write_text(source)
    with pytest.raises(SetupError, match=f"ours.py.*{re.escape(cause)}"):
        all_tasks([tmp_path / "ours.py"])


def test_a_bad_task_file_is_a_usage_error(project):
    project.configure("tasks = ['ours.py']")
    (project.path / "ours.py").write_text(task_file(levels="4"))
    ran = project.pytest("--model", "automaton")
    assert (ran.code, ran.folder) == (4, None)
    assert "task 'ours': levels must be whole numbers" in ran.output


def test_a_search_that_reaches_a_level_the_generator_cannot_make_says_so(project):
    project.configure("tasks = ['ours.py']")
    (project.path / "ours.py").write_text(task_file("Problem(str(level), 1 // (level - 1))"))
    searched = project.symgate("frontier", "--model", "automaton", "-m", "ours")
    falsified = project.pytest("--model", "automaton", "-m", "falsify and ours")
    for ran in (searched, falsified):
        assert ran.code == 4
        assert "The generator of ours[1] raised ZeroDivisionError" in ran.output
    assert searched.summary["verdict"] == "error"


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("print(eval(open(0).read().rpartition(':')[2]))", 0),
        ("print(0)", 1),
        ("raise SystemExit('no GPU')", 75),
    ],
)
def test_the_example_client_runs_the_gate(project, program, code):
    command = shlex.join([sys.executable, "-S", "-c", program])
    ran = project.pytest(
        *("-m", "multiplication", "--levels", "4", "--samples", "2", "--model", "mine"),
        f"--model-option=client={EXAMPLES / 'own_client.py'}:CommandClient",
        *(f"--model-option=command={command}", "--model-option=attempts=1"),
    )
    assert (ran.code, ran.case("multiplication", 4)["asked"]) == (code, 2)
    assert ("no GPU" in ran.output.partition("= symgate =")[2]) == (code == 75)


OWN_TEST = """
from symgate import extract_answer

def test_sum(model, record_property):
    first, again = model.ask_all(["Sequence: 11, 12"] * 2)
    other = model.ask("Sequence: 11, 12", repeat=1)
    assert first == again != other
    assert extract_answer(first.text) == 23
    record_property("note", "it adds")
"""


def test_an_own_test_shares_the_runs_store_and_exit_codes(project, server):
    project.pytester.makepyfile(test_ours=OWN_TEST)
    assert "1 skipped" in project.pytest("test_ours.py").output

    ran = project.pytest(*MODEL, "test_ours.py")
    assert (ran.code, len(server.log)) == (0, 2)
    assert ran.summary["other_tests"] == [
        {"name": "test_sum", "status": "passed", "note": "it adds"}
    ]
    assert (project.pytest("test_ours.py", "--replay").code, len(server.log)) == (0, 2)

    server.hook = lambda ask: "It is 24."
    assert project.pytest(*MODEL, "test_ours.py").code == 1
    server.hook = lambda ask: Status(500)
    down = project.pytest(*MODEL, "test_ours.py")
    assert (down.code, down.summary["reason"]) == (75, "outage")
