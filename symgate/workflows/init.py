"""`symgate init`: the nightly gate or the gate for pull requests, in a team's own repository."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from symgate.files import short
from symgate.plan.config import find_root, names_a_file, read_project
from symgate.plan.settings import Settings
from symgate.report.console import say
from symgate.starter.files import (
    PULL_REQUEST_WORKFLOW,
    SETTINGS,
    WORKFLOW,
    pull_request_files,
    starter_files,
    top_conftest,
    write_new,
)
from symgate.starter.source import install_source
from symgate.text import one_line

_TRIAL_SECONDS = 120
_EXAMPLE = "-m multiplication --model automaton"


def set_up(output: Path | None, *, sharded: bool) -> None:
    root = output.absolute() if output else find_root(Path.cwd())
    project, source = read_project(root), install_source()
    theirs = project.file if project.root == root else None
    files = starter_files(
        sharded=sharded, source=source, settings=theirs.name if theirs else SETTINGS
    )
    _write(files, root, theirs)
    say("", *_how_to_run(root))
    pin = f"Pin your model in {short(theirs or root / SETTINGS)}, as the id of [models.prod]."
    if theirs and "prod" not in project.settings.models:
        table = "tool.symgate.models.prod" if theirs.name == "pyproject.toml" else "models.prod"
        pin = f'Pin your model: add [{table}] with id = "PROVIDER:ID" to {short(theirs)}.'
    steps = (
        pin,
        "Record its baseline, on levels that suit it: symgate baseline record --model prod --fit",
        f"Check the spend cap in {WORKFLOW}, and add your provider's key as a repository secret.",
        _how_to_install(source),
        "Commit these files and the baseline.",
    )
    _say_steps("To gate a model every night:", steps)


def set_up_pull_requests(output: Path | None) -> None:
    root = output.absolute() if output else find_root(Path.cwd())
    project, source = read_project(root), install_source()
    theirs = project.file if project.root == root else None
    _write(pull_request_files(source), root, theirs)
    if theirs:
        steps = list(_missing_for_pull_requests(project.settings, short(theirs)))
    else:
        steps = [
            f"In {short(root / SETTINGS)}, name your function and your file of questions.",
            "Record the baseline: symgate baseline record --as main",
        ]
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    if top != root:
        steps.append(
            f"GitHub reads workflows only in {top / '.github' / 'workflows'}. Move this one "
            f"there, and set its first working-directory to {root.relative_to(top)}."
        )
    steps += [
        f"Check MAX_REQUESTS in {PULL_REQUEST_WORKFLOW}, and add your provider's key as a "
        "repository secret.",
        _how_to_install(source),
        "Commit these files and the baseline.",
    ]
    _say_steps("To gate every pull request:", steps)


def _missing_for_pull_requests(settings: Settings, file: str) -> Iterator[str]:
    """The workflow names no model and no baseline, so the settings must name both."""
    if not settings.model:
        model = next(iter(settings.models), "PROVIDER:ID")
        yield f'Name the model to gate, first among the settings in {file}: model = "{model}"'
    baseline = settings.baseline
    if not baseline or baseline.lower() == "none":
        baseline = "main"
        yield f'Name its baseline, first among the settings in {file}: baseline = "{baseline}"'
    words = ["-o", short(Path(baseline))] if names_a_file(baseline) else ["--as", baseline]
    if settings.datasets:
        words += ["-m", " or ".join(settings.datasets)]
    yield f"Record the baseline, unless you have it: symgate baseline record {shlex.join(words)}"


def _write(files: Mapping[str, str], root: Path, their_settings: Path | None) -> None:
    for name, text in files.items():
        if name == SETTINGS and their_settings:
            say(f"kept   {short(their_settings)}")
        else:
            say(f"{'wrote' if write_new(root / name, text) else 'kept':<6} {short(root / name)}")


def _how_to_install(source: str | None) -> str:
    if source:
        return f"The workflow installs {source}; if that is private, set the secret SYMGATE_SOURCE."
    return "Set the repository variable SYMGATE_SOURCE to symgate's git URL or wheel, for pip."


def _say_steps(title: str, steps: Iterable[str]) -> None:
    say(f"\n{title}")
    for number, step in enumerate(steps, 1):
        say(f"  {number}. {step}")


def _how_to_run(root: Path) -> Iterator[str]:
    """Only pytest knows what this project's settings and conftests allow, so it is asked."""
    fault = _trial(root)
    outside = fault and "unrecognized arguments" in fault and not _trial(root, "tests_symbolic")
    if outside and write_new(root / "conftest.py", top_conftest()):
        yield "Also wrote conftest.py in the top folder, as your `testpaths` leave the suite out."
        fault = _trial(root)
    if fault is None:
        yield f"Try it on a free, simulated model: pytest {_EXAMPLE}"
    elif outside:
        yield 'Add "tests_symbolic" to `testpaths` in your pytest settings: a bare `pytest` will'
        yield "still skip it. Until then, name the folder. Try it on a free, simulated model:"
        yield f"  pytest tests_symbolic {_EXAMPLE}"
    else:
        yield f"Plain pytest cannot run the suite here: {fault}"
        yield "Use `symgate run`, which leaves your pytest settings and conftests out. Try it on a"
        yield f"free, simulated model: symgate run {_EXAMPLE}"


def _trial(root: Path, *paths: str) -> str | None:
    """Say what keeps pytest from collecting the suite, if anything."""
    flags = ["--collect-only", "-q", "-m", "multiplication", "--model=automaton", "--baseline=none"]
    try:
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *paths, *flags],
            cwd=root,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it did not collect the tests in {_TRIAL_SECONDS} s."
    if done.returncode == 0:
        return None
    lines = (done.stderr.strip() or done.stdout.strip() or "it failed").splitlines()
    cause = next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])
    return one_line(cause.removeprefix("ERROR: "), 300)
