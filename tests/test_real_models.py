"""SmolLM2-135M, for real. These alone may skip: offline, and outside CI."""

import os
import socket
import subprocess
import sysconfig
import time
import urllib.request
from pathlib import Path

import pytest

from symgate.store.run import StoredRun
from symgate.tasks.task import Case

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT = ("-m", "multiplication", "--levels=2", "--samples=3", "--max-tokens=24")


@pytest.fixture(scope="session")
def downloaded():
    """Where the model is kept. Found before `project` gives the test another home folder."""
    from huggingface_hub import constants, snapshot_download

    try:
        snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{MODEL} is not cached, and the hub cannot be reached: {error}")
    return constants.HF_HUB_CACHE


@pytest.fixture
def cached(downloaded, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", downloaded)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def served(cached, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sysconfig.get_path("scripts"), "transformers"), "serve", MODEL]
    command += ["--device=cpu", "--dtype=float32", "--host=127.0.0.1", f"--port={port}"]
    log = tmp_path / "serve.log"
    # One thread: on a busy machine, several spend their time waiting for each other.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=environment) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while not _healthy(port):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.3)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _healthy(port):
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
    except OSError:
        return False
    return True


def replies(ran):
    assert (ran.code, ran.case("multiplication", 2)["errors"]) == (0, 0), ran.output
    with StoredRun.open(ran.folder) as run:
        return [row.reply for row in run.store.rows(Case("multiplication", 2), range(3))]


def test_in_process(project, cached):
    ran = project.pytest("--model=smollm2-135m", *SHORT, "--threshold=none", process=True)
    found = replies(ran)
    assert len({reply.text for reply in found}) == 3
    assert all(reply.served_model.startswith(MODEL) for reply in found)
    assert all(0 < reply.output_tokens <= 24 for reply in found)
    assert ran.summary["sent"]["dtype"]
    assert not ran.summary["simulated"]


def test_through_transformers_serve(project, served):
    ran = project.pytest(
        f"--model=openai:{MODEL}", f"--model-url={served}", *SHORT, "--threshold=none"
    )
    found = replies(ran)
    assert len({reply.text for reply in found}) == 3
    assert all(0 < reply.output_tokens <= 24 for reply in found)
    assert ran.summary["sent"]["temperature"] == 0
