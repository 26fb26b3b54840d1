"""`symgate init --pr`, and its workflow's own steps, run as GitHub's runner would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from symgate.report.markdown import MOST_BYTES
from symgate.starter.files import PULL_REQUEST_WORKFLOW, pull_request_files, write_new
from tests import tickets
from tests.conftest import REPOSITORY
from tests.loopback import Status

WORKFLOW = yaml.safe_load((REPOSITORY / "ci" / "pull-request.yml").read_text())
STEPS = WORKFLOW["jobs"]["gate"]["steps"]
BOT, MARKER = "github-actions[bot]", "<!-- symgate -->"
SETTINGS = """\
model = "ours"
baseline = "main"
[models.ours]
id = "openai:gpt-4o"
attempts = 1
[datasets.tickets]
file = "tickets.csv"
system_file = "prompt.txt"
repeats = 3
"""
# Keeps a pull request's comments in a file, gives them in pages, and refuses what GitHub refuses.
GH = """
import argparse, json, os, sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["api"])
parser.add_argument("path")
parser.add_argument("--method", default="GET")
parser.add_argument("-F")
parser.add_argument("--paginate", action="store_true")
parser.add_argument("--silent", action="store_true")
given, file = parser.parse_args(), Path(__file__).with_name("comments.json")
comments, issues = json.loads(file.read_text()), "repos/team/app/issues"
assert os.environ["GH_TOKEN"]
if given.method != "PATCH":
    assert given.path == f"{issues}/7/comments"
if given.method == "GET":
    for start in range(0, max(1, len(comments) * given.paginate), 30):
        print(json.dumps(comments[start : start + 30]))
    sys.exit()
if os.environ["GH_TOKEN"] == "read-only":
    sys.exit("gh: Resource not accessible by integration (HTTP 403)")
body = Path(given.F.removeprefix("body=@")).read_text("utf-8")
if len(body) > 65536:
    sys.exit("gh: Body is too long (maximum is 65536 characters) (HTTP 422)")
if given.method == "POST":
    comments.append({"id": len(comments), "user": {"login": "github-actions[bot]"}, "body": body})
else:
    comments[int(given.path.removeprefix(f"{issues}/comments/"))]["body"] = body
file.write_text(json.dumps(comments))
"""
# Installs nothing, and prints what it was asked for.
PIP = 'echo "pip $*"; if [ "$2" = -r ]; then cat "$3"; fi; exit "${PIP_EXIT:-0}"'


@dataclass
class Job:
    passed: bool = True
    log: str = ""
    summary: str = ""
    ran: list = field(default_factory=list)
    outputs: dict = field(default_factory=dict)


class PullRequest:
    def __init__(self, project, folder):
        self.path, self.folder, self.bin = project.path, folder, folder / "bin"
        self.bin.mkdir()
        (self.bin / "gh.py").write_text(GH)
        for name, script in {
            "gh": f'exec "{sys.executable}" -I "{self.bin}/gh.py" "$@"',
            "pip": PIP,
            "python": f'exec "{sys.executable}" "$@"',
            "symgate": f'exec "{sys.executable}" -P -m symgate "$@"',
        }.items():
            (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.bin / name).chmod(0o755)
        self.comments = []
        self.git("init", "--initial-branch=main")

    @property
    def comments(self):
        return json.loads((self.bin / "comments.json").read_text())

    @comments.setter
    def comments(self, pairs):
        listed = [{"id": n, "user": {"login": by}, "body": b} for n, (by, b) in enumerate(pairs)]
        (self.bin / "comments.json").write_text(json.dumps(listed))

    @property
    def comment(self):
        (only,) = self.comments
        return only["body"]

    def git(self, *words):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.test"]
        env = {"PATH": os.environ["PATH"]}
        subprocess.run(["git", *who, *words], cwd=self.path, env=env, check=True)

    def commit(self, files):
        """A text of None deletes the file."""
        for name, text in files.items():
            (self.path / name).unlink(missing_ok=True)
            if text is not None:
                write_new(self.path / name, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=A change")

    def open(self, files):
        """These files are on the target branch."""
        self.commit(files)
        self.git("switch", "--quiet", "--create", "change")

    def push(self, files, *, fork=False, only=None, inside=".", **env):
        self.commit(files)
        self.git("switch", "--quiet", "--detach", "main")
        self.git("merge", "--quiet", "--no-ff", "--no-edit", "change")
        job = self._run(fork, only, inside, env)
        self.git("switch", "--quiet", "change")
        return job

    def _run(self, fork, only, inside, overrides):
        job, temp = Job(), self.folder / "temp"
        shutil.rmtree(temp, ignore_errors=True)
        temp.mkdir()
        context = {
            "github.token": "read-only" if fork else "token",
            "github.event.pull_request.number": "7",
            "github.event.pull_request.head.sha": "abc1234",
            "github.event.pull_request.head.repo.full_name != github.repository": json.dumps(fork),
            "env.FROM_FORK": json.dumps(fork),
            "runner.temp": str(temp),
            "secrets.SYMGATE_SOURCE || vars.SYMGATE_SOURCE": "symgate.whl",
        }

        def value(name):
            if name.startswith("steps."):
                return job.outputs.get(name, "")
            if name.endswith("_API_KEY"):
                return "" if fork else os.environ.get(name.removeprefix("secrets."), "")
            return context[name]

        def filled(text):
            return re.sub(r"\$\{\{ (.*?) }}", lambda found: value(found[1]), str(text))

        def is_due(step):
            if step.get("if") == "always()":
                return True
            terms = [term.split(" == ") for term in step.get("if", "").split(" && ") if term]
            return job.passed and all(f"'{value(name)}'" == wanted for name, wanted in terms)

        runner = {name: text for name, text in os.environ.items() if not name.endswith("_API_KEY")}
        runner |= {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(REPOSITORY),
            "RUNNER_TEMP": str(temp),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            "GITHUB_SERVER_URL": "https://github.example.test",
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_RUN_ID": "1",
        }
        (temp / "summary").touch()
        for step in STEPS:
            if "run" not in step or (only and step["name"] not in only) or not is_due(step):
                continue
            (temp / "output").write_text("")
            own = {name: filled(v) for name, v in (WORKFLOW["env"] | step.get("env", {})).items()}
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.path / filled(step.get("working-directory", inside)),
                env=runner | own | overrides,
                capture_output=True,
                text=True,
                timeout=300,
            )
            job.ran.append(step["name"])
            job.log += done.stdout + done.stderr
            job.passed &= done.returncode == 0
            for line in (temp / "output").read_text().splitlines():
                name, _, text = line.partition("=")
                job.outputs[f"steps.{step['id']}.outputs.{name}"] = text
        job.summary = (temp / "summary").read_text()
        return job


@pytest.fixture
def team(project):
    """An empty repository."""
    shutil.rmtree(project.path / "tests_symbolic")
    for name in ("conftest.py", "tox.ini"):
        (project.path / name).unlink()
    return project


@pytest.fixture
def pull(team, tmp_path):
    return PullRequest(team, tmp_path)


def record(team, *flags):
    ran = team.symgate("baseline", "record", "--as=main", "-m", "tickets", *flags)
    assert ran.code == 0, ran.output


@pytest.fixture
def gated(team, pull, server):
    """Its target branch has a baseline, and it has an earlier green comment."""
    tickets.write(team, map(tickets.row, range(20, 40)), settings=SETTINGS)
    write_new(team.path / "prompt.txt", "Sort the ticket.")
    server.hook = tickets.model()
    record(team)
    pull.open({".gitignore": "reports\n.pytest_cache\n"})
    pull.comments = [(BOT, f"{MARKER}\n## ✅ PASS")]
    server.log.clear()
    return pull


EDIT = {"prompt.txt": "Sort this ticket."}


def headline(comment):
    marker, line, *_ = comment.splitlines()
    assert marker == MARKER
    return line.removeprefix("## ")


@pytest.mark.slow
def test_a_first_comment_is_then_kept_up_to_date(gated, server):
    others = [("someone", f"{MARKER}\nA copy."), *[(BOT, f"Another job's. {MARKER}")] * 35]
    gated.comments = others
    before = gated.comments

    job = gated.push(EDIT)
    *kept, first = gated.comments
    assert (job.passed, kept) == (True, before), job.log
    assert headline(first["body"]) == "✅ PASS: No regression against baseline main."
    assert "| tickets | 20 | 100% | 100% | 0 lost, 0 gained |" in first["body"]
    assert "changes the baseline" not in first["body"]
    assert job.summary == first["body"]
    assert "pip install -- symgate.whl" in job.log
    assert all("Ticket" in ask.user for ask in server.log)

    server.hook = tickets.model(lambda number: number == 27)
    job = gated.push({"prompt.txt": "Sort it."})
    *kept, second = gated.comments
    assert (job.passed, kept, second["id"]) == (False, before, first["id"])
    assert headline(second["body"]).startswith("❌ FAIL: 1 row of tickets broke")
    first_screen = "\n".join(second["body"].splitlines()[:12])
    assert "| tickets | 20 | 100% | 95% | 1 lost, 0 gained |" in first_screen
    assert "| tickets T27 | Ticket number `27?` | refund | no idea |" in first_screen

    job = gated.push({"prompt.txt": "Sort the ticket."})
    assert (job.passed, "Gate" in job.ran) == (True, False)
    assert "NOT RUN" in headline(gated.comments[-1]["body"])


@pytest.mark.slow
def test_an_outage_is_neither_red_nor_green_and_does_not_pass(gated, server):
    server.hook = lambda ask: Status(503)
    assert not gated.push(EDIT).passed
    assert headline(gated.comment).startswith("⚠️ NO VERDICT (outage)")
    assert not re.search("✅|❌", gated.comment)


@pytest.mark.slow
def test_the_cap_holds(gated, server):
    assert not gated.push(EDIT, MAX_REQUESTS="5").passed
    assert headline(gated.comment).startswith("⚠️ NO VERDICT (cap)")
    assert len(server.log) <= 5


@pytest.mark.slow
def test_a_fork_runs_none_of_its_code_and_is_said_to_be_ungated(gated, server):
    before = gated.comments
    assert gated.push({"README.md": "Hello"}, fork=True).passed
    job = gated.push(EDIT | {"tomllib.py": "open('imported', 'w')"}, fork=True)
    assert (job.passed, job.ran) == (False, ["Look at the changes", "Comment"])
    assert headline(job.summary).startswith("⚠️ NOT GATED: This pull request comes from a fork")
    assert "::error::This pull request comes from a fork, so it was not gated." in job.log
    assert (gated.comments, server.log) == (before, [])
    assert not (gated.path / "imported").exists()


@pytest.mark.slow
def test_a_pull_request_that_lowers_its_own_bar_is_said_to(team, gated, server):
    server.hook = tickets.model(lambda number: number == 27)
    record(team, "--replace")
    assert gated.push({}).passed
    assert "PASS" in headline(gated.comment)
    assert "This pull request changes the baseline." in gated.comment.splitlines()[3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"prompt.txt": None}, "prompt.txt"),
        ({"symgate.toml": "model = "}, "is not valid TOML"),
        ({"ci/baselines/main.json": None}, "There is no baseline"),
    ],
)
def test_bad_input_replaces_a_green_comment(gated, server, files, message):
    assert not gated.push(files).passed
    assert headline(gated.comment).startswith("⚠️ NO VERDICT (bad input)")
    assert re.search(f"^    ERROR: .*{message}", gated.comment, re.MULTILINE)
    assert server.log == []


@pytest.mark.slow
def test_a_failed_install_replaces_a_green_comment(gated):
    assert not gated.push(EDIT, PIP_EXIT="1").passed
    assert headline(gated.comment).startswith("⚠️ NO VERDICT: The job failed")


@pytest.mark.slow
@pytest.mark.parametrize("threshold", ['"none"', "0.5"])
def test_a_run_that_compared_nothing_is_not_green(gated, threshold):
    bars = f'baseline = "none"\nthreshold = {threshold}\nsamples = 1\nlevels = [4]'
    assert not gated.push({"symgate.toml": SETTINGS.replace('baseline = "main"', bars)}).passed
    assert headline(gated.comment) == "⚠️ NO VERDICT: Nothing was compared with a baseline."
    assert "✅" not in gated.comment


@pytest.mark.slow
def test_a_report_too_long_for_github_is_shortened(team, pull, server):
    wide = "😀" * 300
    rows = [[f"T{n}", f"group {n // 20}", f"{n} {wide}", wide] for n in range(100)]
    tickets.write(team, rows, settings=SETTINGS + "max_broken = 15\n")
    write_new(team.path / "prompt.txt", "Sort the ticket.")
    server.hook = lambda ask: wide
    record(team)
    pull.open({".gitignore": "reports\n.pytest_cache\n"})
    server.hook = lambda ask: "😢" * 300
    assert not pull.push(EDIT | {"ci/baselines/main.replies.jsonl": ""}).passed
    assert headline(pull.comment).startswith("❌ FAIL")
    assert "Shortened to fit." in pull.comment
    assert "This pull request changes the baseline." in pull.comment
    assert pull.comment.partition("<details>")[0].count("| tickets T") == 5
    assert pull.comment.count("| tickets T") == 20
    assert len(pull.comment.encode()) < MOST_BYTES + 1000


FUNCTION = SETTINGS.replace('id = "openai:gpt-4o"', 'function = "app:answer"')
ELSEWHERE = SETTINGS.replace('"main"', '"bars/main.json"')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "changed", "relevant", "baseline"),
    [
        (SETTINGS, "web/page.js", False, False),
        (SETTINGS, "tickets.csv", True, False),
        (SETTINGS, PULL_REQUEST_WORKFLOW, True, False),
        (SETTINGS + 'rubric_file = "./Größe/a b.md"', "Größe/a b.md", True, False),
        (SETTINGS + 'grader = "graders.py:same"', "imported_by_it.py", True, False),
        (FUNCTION, "docs/refunds.md", True, False),
        (FUNCTION, ".github/workflows/lint.yml", False, False),
        (FUNCTION + 'template_file = ".github/user.j2"', ".github/user.j2", True, False),
        (SETTINGS, "ci/baselines/main.replies.jsonl", True, True),
        ('baselines = "bars"\n' + SETTINGS, "bars/main.json", True, True),
        (ELSEWHERE, "bars/main.replies.jsonl", True, True),
        (SETTINGS, "symgate.toml", True, True),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_which_changes_are_gated(pull, settings, changed, relevant, baseline):
    pull.open({"symgate.toml": settings})
    job = pull.push({changed: 'baseline = "other"'}, only=["Look at the changes"])
    assert [*map(json.loads, job.outputs.values())] == [relevant, baseline], job.log


@pytest.mark.slow
def test_settings_in_a_folder_s_pyproject_are_followed_through_a_link(pull):
    (pull.path / "bot").mkdir()
    (pull.path / "bot" / "prompt.txt").symlink_to("../shared/prompt.txt")
    settings = "[tool.symgate]\n" + SETTINGS.replace("[", "[tool.symgate.")
    pull.open({"bot/pyproject.toml": settings, "shared/prompt.txt": "Sort the ticket."})
    only = ["Look at the changes", "Comment"]
    job = pull.push({"tickets.csv": ""}, only=only, inside="bot")
    assert (job.passed, pull.comments) == (True, []), job.log
    assert "NOT RUN" in headline(job.summary)
    job = pull.push({"shared/prompt.txt": "Sort it."}, only=only, inside="bot")
    assert job.outputs["steps.changes.outputs.relevant"] == "true"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ({}, []),
        ({"requirements.txt": "flask\n"}, ["flask"]),
        ({"pyproject.toml": "[tool.ruff]\n"}, []),
        ({"pyproject.toml": '[project]\ndependencies = ["flask", "rich"]\n'}, ["flask", "rich"]),
        ({"pyproject.toml": '[build-system]\n[project]\ndependencies = ["flask"]\n'}, ["-e ."]),
    ],
)
def test_the_project_is_installed_in_its_own_way(pull, files, installed):
    pull.open(files | {"symgate.toml": SETTINGS})
    job = pull.push(EDIT, only=["Look at the changes", "Install the project"])
    assert (job.passed, len(job.ran)) == (True, 2), job.log
    assert [line for line in job.log.splitlines() if not line.startswith("pip ")] == installed


def test_no_expression_reaches_a_shell_and_only_the_comment_gets_the_token():
    assert WORKFLOW[True] == {"pull_request": None}  # YAML reads `on` as true.
    assert [step for step in STEPS if "${{" in step.get("run", "")] == []
    assert [step["name"] for step in STEPS if "github.token" in str(step)] == ["Comment"]
    for step in (step for step in STEPS if "secrets." in str(step.get("env"))):
        assert "env.FROM_FORK == 'false'" in step["if"]
    nightly = (REPOSITORY / "ci" / "nightly.yml").read_text()
    assert all(f"uses: {step['uses']}\n" in nightly for step in STEPS if "uses" in step)


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


def test_init_writes_one_workflow_and_settings(team):
    done = team.symgate("init", "--pr")
    assert (done.code, files_in(team.path)) == (0, {PULL_REQUEST_WORKFLOW, "symgate.toml"})
    settings = tomllib.loads((team.path / "symgate.toml").read_text())
    assert settings["models"][settings["model"]] == {"function": "app:answer"}
    assert f"symgate baseline record --as {settings['baseline']}\n" in done.output
    assert "GitHub reads workflows only" not in done.output


def test_init_overwrites_nothing_and_says_what_the_settings_lack(team):
    theirs = {
        "pyproject.toml": tickets.SETTINGS.replace("[", "[tool.symgate."),
        PULL_REQUEST_WORKFLOW: "theirs",
    }
    for name, text in theirs.items():
        write_new(team.path / name, text)
    done = team.symgate("init", "--pr")
    assert {name: Path(name).read_text() for name in files_in(team.path)} == theirs
    for words in ('model = "PROVIDER:ID"', 'baseline = "main"', "record --as main -m tickets"):
        assert words in done.output


def test_init_below_the_top_says_where_github_looks(team):
    assert "working-directory to bot." in team.symgate("init", "--pr", "-o", "bot").output


def test_init_has_no_shards_for_a_pull_request(team):
    assert (team.symgate("init", "--pr", "--sharded").code, files_in(team.path)) == (4, set())


def test_the_workflow_installs_the_source():
    source = "git+https://example.test/symgate@abc"
    text = pull_request_files(source)[PULL_REQUEST_WORKFLOW]
    assert f"vars.SYMGATE_SOURCE || '{source}' }}}}" in text


@pytest.mark.slow
def test_the_figures_of_every_data_set_come_before_anything_is_folded(project, server):
    settings = tickets.SETTINGS + '[datasets.plain]\nfile = "plain.csv"\n'
    tickets.write(project, map(tickets.row, range(60)), settings=settings)
    write_new(project.path / "plain.csv", "question,answer\nTicket number 1?,cancel\n")
    server.hook = tickets.model(lambda number: number == 3)

    def figures(*flags):
        project.pytest("--model=gpt-4o", "-m", "tickets or plain", *flags)
        return project.symgate("report", "--format=markdown").output.split("\n\n")[2]

    alone = figures()
    assert "| Data set | Rows | Pass rate |" in alone
    assert "| tickets: billing | 30 | 97% |" in alone
    assert "| plain | 1 | 100% |" in alone
    assert project.symgate("baseline", "accept").code == 0
    tickets.write(project, map(tickets.row, [*range(60), 90]), settings=settings)
    assert "| tickets | 60 of 61 | 98% | 98% | 0 lost, 0 gained |" in figures()
