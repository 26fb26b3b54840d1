"""What the tests of a real model share: its download, and a server in a process of its own."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from symgate.store.run import StoredRun
from symgate.tasks.task import Case

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def downloaded():
    """The model's folder. Found before `project` gives the test another home folder."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{MODEL} is not cached, and the hub cannot be reached: {error}")
    return Path(folder)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, environment, log, health_url):
    """Enters once the server answers. Leaving kills it and all that it started."""
    # One thread: on a busy machine, several spend their time waiting for each other.
    environment = environment | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=environment) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while not _answers(health_url):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.3)
            yield
        finally:
            # In a process group of their own, they would outlive tests that are killed as a group.
            family = [] if server.poll() is not None else _family(psutil.Process(server.pid))
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _family(process):
    return [process, *process.children(recursive=True)]


def _answers(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()
    except OSError:
        return False
    return True


def replies(ran, task, level, samples):
    """Those of one case, in a run that ended well."""
    assert (ran.code, ran.case(task, level)["errors"]) == (0, 0), ran.output
    with StoredRun.open(ran.folder) as run:
        return [row.reply for row in run.store.rows(Case(task, level), range(samples))]
