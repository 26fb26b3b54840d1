"""What the tests of faults share: the providers and worker counts, and runs as live processes."""

import json
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.project import Ran

MODELS = {"openai": "gpt-4o-mini", "anthropic": "claude-haiku-4-5", "gemini": "gemini-2.5-flash"}
BATCHING = ("openai", "anthropic")
PATIENCE = 180


def everywhere(provider, workers=0, among=MODELS):
    """One provider and worker count by default, and all the others with -m exhaustive."""
    return pytest.mark.parametrize(
        "setup",
        [
            pytest.param(
                Setup(name, count),
                id=f"{name}-n{count}",
                marks=[] if (name, count) == (provider, workers) else [pytest.mark.exhaustive],
            )
            for name in among
            for count in (0, 4)
        ],
    )


class Setup:
    def __init__(self, provider, workers):
        self.provider, self.model, self.workers = provider, MODELS[provider], workers

    def flags(self, text=""):
        start = f"--model {self.model} -n {self.workers} --concurrency 16 --junitxml=junit.xml"
        return shlex.split(f"{start} --model-option backoff=0.01 {text}")


def two_cases(samples):
    return f"-m multiplication --levels 8,12 --samples {samples}"


def level_of(ask):
    """Of a multiplication, and None for any other task."""
    found = re.fullmatch(r"Expression: (\d+) \* (\d+)", ask.user)
    return found and len(found[1] + found[2])


def junit(project):
    """By test, `passed`, `failure`, `error` or `skipped`."""
    kinds = ("failure", "error", "skipped")
    return {
        case.get("name"): next((child.tag for child in case if child.tag in kinds), "passed")
        for case in ElementTree.parse(project.path / "junit.xml").iter("testcase")
    }


def allure(ran):
    files = (ran.folder / "allure-results").glob("*-result.json")
    results = [json.loads(file.read_text()) for file in files]
    return Counter(result["status"] for result in results)


def stored(project):
    """The prompts that the latest run has replies to."""
    if not project.runs:
        return set()
    address = f"{(project.runs[-1] / 'run.sqlite').as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as store:
        return {user for (user,) in store.execute("SELECT user FROM replies")}


def printed_resume(ran):
    """The arguments of the command that the run printed."""
    (line,) = re.findall(r"To ask only what is missing: pytest (.*)", ran.output)
    return shlex.split(line)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Live:
    """pytest in a process group of its own, as in a terminal."""

    def __init__(self, project, process, output):
        self._project, self.process, self._output = project, process, output

    def send(self, number, *, group):
        (os.killpg if group else os.kill)(self.process.pid, number)

    def output(self):
        return os.pread(self._output.fileno(), 10**7, 0).decode()

    def workers(self):
        with suppress(psutil.Error):
            children = psutil.Process(self.process.pid).children()
            return [child for child in children if "-u" in child.cmdline()]

    def wait_for(self, condition):
        wait_for(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, self.ended().output

    def ended(self):
        """Once it has exited, and left no process behind."""
        self.process.wait(PATIENCE)
        wait_for(lambda: not self._strays())
        runs = self._project.runs
        return Ran(self.process.returncode, self.output(), runs[-1] if runs else None)

    def _strays(self):
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) == self.process.pid and process.status() != "zombie":
                    return True
        return False


@contextmanager
def live(project, *arguments):
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "pytest", *arguments],
            cwd=project.path,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A shell starts background jobs, and so perhaps these tests, with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            yield Live(project, process, output)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise


def files_holding(project, text):
    files = (file for file in Path(project.path).rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]
