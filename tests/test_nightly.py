"""The nightly script as a workflow calls it: a process of its own, against the loopback server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from symgate.workflows import nightly as workflow
from tests.conftest import REPOSITORY
from tests.loopback import Hang, Status, Wrong

pytestmark = pytest.mark.slow

SCRIPT = REPOSITORY / "ci" / "nightly.py"
NIGHTS = "reports/runs/nights.jsonl"
SETTINGS = """
samples = 60
levels = [4]
[models.prod]
id = "openai:gpt-4o-mini"
attempts = 1
"""
NIGHT = ["--model=prod", "--baseline=prod", "--max-cost=1", "--wait=0", "-m", "multiplication"]
# Stands in for Allure's generator, which needs Node: a page, and a line more of history.
GENERATOR = """#!/bin/sh
mkdir site
echo "<head>$(wc -l < allure-history.jsonl | tr -d ' ') earlier" > site/index.html
echo '{"uuid": "new", "timestamp": 0}' >> allure-history.jsonl
"""


@dataclass
class Night:
    folder: Path
    process: subprocess.Popen | None = None

    def ended(self):
        self.output = self.process.communicate(timeout=300)[0]
        self.code = self.process.returncode
        return self

    @property
    def page(self):
        return self.folder.with_suffix(".md").read_text()

    @property
    def summary(self):
        return json.loads((self.folder / "run" / "summary.json").read_text())

    def junit(self, tag):
        return ElementTree.parse(self.folder / "junit.xml").findall(f".//{tag}")


def start(project, name, *flags):
    folder = project.path / name
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(folder.with_suffix(".md"))}
    process = subprocess.Popen(
        [sys.executable, SCRIPT, *flags, "-o", name],
        env=os.environ | github,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return Night(folder, process)


def night(project, name, *flags):
    return start(project, name, *flags).ended()


@pytest.fixture
def quick_night(project, monkeypatch):
    """The night and its commands all in this process, which spares seconds of imports."""

    class InProcess(workflow.Subcommands):
        def __call__(self, command, *arguments):
            run = project.pytest if command == "run" else partial(project.symgate, command)
            ran = run(*map(str, arguments))
            self.complaint = ran.output
            return ran.code

    def call(name, *flags):
        done = Night(project.path / name)
        monkeypatch.setattr(workflow, "Subcommands", InProcess)
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(done.folder.with_suffix(".md")))
        done.code = project.symgate("nightly", *flags, "-o", name).code
        return done

    return call


@pytest.fixture
def team(project, server):
    """A project with a baseline, and with the generator's stand-in."""
    project.configure(SETTINGS)
    project.pytest("--model", "prod", "-m", "multiplication")
    assert project.symgate("baseline", "accept", "--as", "prod").code == 0
    server.log.clear()
    generator = project.path / "node_modules" / ".bin" / "allure"
    generator.parent.mkdir(parents=True)
    generator.write_text(GENERATOR)
    generator.chmod(0o755)
    return project


def test_three_nights(team, server):
    green = night(team, "green", *NIGHT)
    assert (green.code, green.summary["early_stop"]) == (0, True), green.output
    assert "PASS" in green.page
    assert len(server.log) < 60

    server.hook = lambda ask: Wrong()
    red = night(team, "red", *NIGHT)
    assert red.code == 1
    assert "FAIL" in red.page
    assert "multiplication[4]" in red.page
    assert red.junit("failure")

    server.hook = lambda ask: Status(503)
    dark = night(team, "dark", *NIGHT)
    assert (dark.code, dark.summary["reason"]) == (75, "outage")
    assert dark.output.count("test session starts") == 2
    assert "::error::No verdict (outage)" in dark.output
    assert "NO VERDICT (outage)" in dark.page.splitlines()[0]
    assert dark.junit("error")
    assert not dark.junit("failure")

    for earlier, each in enumerate([green, red, dark]):
        assert each.page == (each.folder / "summary.md").read_text()
        assert "could not be made" not in each.page
        assert "multiplication" in (each.folder / "report.html").read_text()
        assert f">{earlier} earlier" in (each.folder / "allure.html").read_text()
        assert f"{earlier + 1} night" in (each.folder / "history.html").read_text()
    assert "1 night is incomplete (outage)" in dark.page
    carried = (team.path / NIGHTS).read_text()
    assert (carried.count("\n"), carried) == (3, (dark.folder / "nights.jsonl").read_text())


def test_the_file_alone_carries_the_history_and_never_costs_a_verdict(team, server, quick_night):
    for number in range(4):
        server.hook = (lambda ask: Wrong()) if number > 1 else None
        done = quick_night(f"night{number}", *NIGHT, "--no-allure")
        shutil.rmtree(done.folder / "run")
    assert (done.code, "A lasting drop began on" in done.page) == (1, True)

    server.hook, file = None, team.path / NIGHTS
    file.write_bytes(file.read_bytes()[:-30])
    done = quick_night("cut", *NIGHT, "--no-allure")
    assert (done.code, file.read_text().count("\n")) == (0, 5)
    assert "cannot be read" in done.page

    done = quick_night("foreign", *NIGHT, "--no-allure", "--nights=symgate.toml")
    assert (done.code, (team.path / "symgate.toml").read_text()) == (0, SETTINGS)
    assert "history.html could not be made" in done.page


def test_an_outage_that_ends_is_resumed_and_nothing_is_bought_twice(team, server):
    second = server.requests + 2
    server.hook = lambda ask: Status(503) if ask.number == second else None
    done = night(team, "night", *NIGHT, "--no-allure")
    assert (done.code, done.output.count("test session starts")) == (0, 2), done.output
    answered = [ask.user for ask in server.log if ask.status == 200]
    assert len(answered) == len(set(answered)) == len(server.log) - 1
    assert not done.junit("error")
    assert "PASS" in done.page


def test_a_cap_is_reported_and_a_broken_page_changes_no_code(team, server, quick_night):
    (team.path / "node_modules/.bin/allure").write_text("#!/bin/sh\nexit 1\n")
    done = quick_night("night", *NIGHT, "--max-requests=2")
    assert (done.code, len(server.log)) == (75, 2)
    assert "(cap)" in done.page.splitlines()[0]
    assert "allure.html could not be made" in done.page


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ([], 4, "needs --baseline NAME"),
        (["--baseline="], 4, "needs --baseline NAME"),
        (["--baseline=prod", "--baseline", " None"], 4, "needs --baseline NAME"),
        (["--baseline=prod", "--max-requests="], 4, "needs a cap"),
        (["--baseline=prod", "--shard="], 4, "--shard is empty"),
        (["--baseline=prod", "--replay"], 4, "Leave out --replay"),
        (["--wait=soon"], 4, "--wait"),
        (["--baseline=absent"], 4, "absent"),
        (["--baseline=prod", "--version"], 75, "No verdict (crash)"),
    ],
)
def test_a_night_that_cannot_gate_says_why_and_is_not_green(project, flags, code, said):
    done = night(project, "night", "--model=automaton", "--max-requests=9", *flags)
    assert done.code == code
    assert done.page.startswith("## No verdict")
    assert said in done.page


def test_an_earlier_night_is_left_alone(project):
    project.pytester.mkdir("night").joinpath("summary.md").write_text("PASS")
    done = night(project, "night", *NIGHT)
    assert (done.code, (done.folder / "summary.md").read_text()) == (4, "PASS")
    assert "not empty" in done.page


@pytest.mark.parametrize(
    ("victim", "code", "said"),
    [("run", 75, "(crash)"), ("script", 2, "(interrupted)")],
)
def test_a_night_that_is_stopped_is_reported(team, server, victim, code, said):
    (team.path / "tests_symbolic" / "conftest.py").write_text(
        "import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid()))"
    )
    server.hook = lambda ask: Hang()
    running = start(team, "night", *NIGHT, "--no-allure")
    while not server.in_flight and running.process.poll() is None:
        time.sleep(0.02)
    assert running.page.startswith("## No verdict (crash)")  # In case the script is killed too.
    if victim == "run":
        os.kill(int((team.path / "pid").read_text()), signal.SIGKILL)
    else:
        running.process.terminate()
    done = running.ended()
    assert done.code == code, done.output
    assert said in done.page.splitlines()[0]
    assert (done.folder / "report.html").exists()


def test_the_workflows_shards_make_the_suite_and_a_lost_one_is_no_verdict(project, quick_night):
    project.configure("model = 'automaton'\nsamples = 15\nlevels = [4]\nearly_stop = true")
    project.pytest("--no-early-stop")
    project.symgate("baseline", "accept", "--as", "prod")
    jobs = yaml.safe_load((REPOSITORY / "ci" / "nightly-sharded.yml").read_text())["jobs"]
    first, *others = jobs["shard"]["strategy"]["matrix"]["tasks"]
    shard = quick_night("s0", "--baseline=prod", "--max-requests=99", f"--shard={first}")
    assert (shard.code, shard.summary["early_stop"]) == (0, False)
    for number, tasks in enumerate(others, 1):
        project.pytest(
            "--baseline=prod", "--no-early-stop", "-m", tasks, f"--run-dir=s{number}/run"
        )
    shards = [f"s{number}" for number in range(1 + len(others))]

    whole = quick_night("whole", "--no-allure", "--merge", *shards)
    assert whole.code == 0
    assert "test_suite_pooled" in [test.get("name") for test in whole.junit("testcase")]
    (line,) = (project.path / NIGHTS).read_text().splitlines()
    assert json.loads(line)["run"] == whole.summary["run"]

    lacking = quick_night("lacking", "--no-allure", "--merge", "lost", *shards[1:])
    assert lacking.code == 75
    assert first in lacking.page
    assert quick_night("nothing", "--merge", "lost").code == 75


@pytest.mark.parametrize("name", ["nightly.yml", "nightly-sharded.yml"])
def test_no_expression_reaches_a_shell_and_reports_outlive_a_red_night(name):
    workflow = yaml.safe_load((REPOSITORY / "ci" / name).read_text())
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    assert workflow["permissions"] == {"actions": "read", "contents": "read"}
    assert [step for step in steps if "${{" in step.get("run", "")] == []
    keeping = [step for step in steps if re.search("upload|save", step.get("uses", ""))]
    assert keeping
    carrying = [s["uses"] for s in steps if s.get("with", {}).get("path") == NIGHTS]
    assert carrying == ["actions/cache/restore@v5", "actions/cache/save@v5"]
    assert all(step["if"].startswith("always()") for step in keeping)


@pytest.mark.parametrize("name", ["nightly.yml", "nightly-sharded.yml"])
@pytest.mark.parametrize(
    ("gh", "is_first"), [("echo true", True), ("echo false", False), ("echo true; false", False)]
)
def test_a_history_that_was_not_restored_is_saved_only_if_it_is_the_first(
    tmp_path, name, gh, is_first
):
    *_, job = yaml.safe_load((REPOSITORY / "ci" / name).read_text())["jobs"].values()
    by_id = {step.get("id"): step for step in job["steps"]}
    (output := tmp_path / "output").touch()
    script = f"gh() {{ {gh}; }}\n{by_id['first']['run']}"
    subprocess.run(["bash", "-ec", script], env={"GITHUB_OUTPUT": str(output)})
    saves = [step for step in job["steps"] if "cache/save" in step.get("uses", "")]
    for save, step, kind in zip(saves, ("history", "nights"), ("allure", "nights"), strict=True):
        assert (f"{kind}=true" in output.read_text().split()) == is_first
        assert by_id[step]["with"]["restore-keys"] == f"{kind}/{by_id['first']['env']['SERIES']}/"
        restored = f"steps.{step}.outputs.cache-matched-key != ''"
        assert save["if"].endswith(f"&& ({restored} || steps.first.outputs.{kind} == 'true')")
