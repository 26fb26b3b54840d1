"""symgate as a team gets it: installed from a wheel or from git, and run in an empty folder."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY

pytestmark = pytest.mark.slow

SUITE = ["-m", "multiplication", "--model", "automaton", "--samples", "3", "--levels", "2,4"]
ONE_TEST = "tests_symbolic/test_multiplication.py::test_multiplication[4]"
PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]


def call(*command, cwd, code=0):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "PYTHON", "GIT_"))}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    names = [*wheel["packages"], *wheel["force-include"], "pyproject.toml", "README.md"]
    for name in [*names, *(file.name for file in REPOSITORY.glob("LICENSE*"))]:
        (folder / name).parent.mkdir(exist_ok=True)
        if (REPOSITORY / name).is_dir():
            shutil.copytree(
                REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("*.pyc")
            )
        else:
            shutil.copy(REPOSITORY / name, folder / name)
    return folder


def install(what, folder):
    """A new environment that borrows this one's libraries, and not its symgate."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    call(*PIP, "install", *OFFLINE, "--no-compile", f"--target={packages}", what, cwd=folder)
    # A folder that a .pth file names does not have its own .pth files read, as an editable's is.
    (packages / "libraries.pth").write_text(str(distribution("pytest").locate_file("")))
    python = folder / "bin" / "python"
    where = call(python, "-c", "import symgate; print(symgate.__file__)", cwd=folder)
    assert Path(where.strip()).is_relative_to(packages)
    return python


def statuses(folder):
    *_, file = sorted(folder.glob("reports/runs/*/summary.json"))
    return [(case["level"], case["status"]) for case in json.loads(file.read_text())["cases"]]


def test_from_a_wheel(source, tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=source)
    python = install(next(tmp_path.glob("*.whl")), tmp_path / "env")
    (work := tmp_path / "work").mkdir()
    symgate = [python, "-m", "symgate"]

    shown = call(*symgate, "run", *SUITE, "--model-option", "slip=1", cwd=work, code=1)
    assert f"FAILED {ONE_TEST}" in shown
    assert [word for word in ("../", "_bundled", os.devnull) if word in shown] == []

    # Neither the controller nor a worker may load a conftest that has a flag of ours.
    (work / "conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--model')")
    call(*symgate, "run", *SUITE, "-n", "1", cwd=work)
    assert statuses(work) == [(2, "passed"), (4, "passed")]

    (work / "conftest.py").unlink()
    assert ": pytest -m multiplication" in call(*symgate, "init", "--sharded", cwd=work)
    assert (work / "ci/nightly.py").read_text() == (REPOSITORY / "ci/nightly.py").read_text()
    call(python, "-m", "pytest", *SUITE, "-n", "1", cwd=work)
    assert statuses(work) == [(2, "passed"), (4, "passed")]


def test_from_git(source, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        call(*git, *command, cwd=source)
    python = install(f"git+{source.as_uri()}", tmp_path / "env")
    (work := tmp_path / "work").mkdir()
    (script,) = tmp_path.glob("env/lib/*/site-packages/bin/symgate")
    call(python, script, "run", ONE_TEST, *SUITE, cwd=work)
    assert statuses(work) == [(4, "passed")]
