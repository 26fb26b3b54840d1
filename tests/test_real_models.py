"""SmolLM2-135M, for real. Only tests that download it may skip: offline, and outside CI."""

import os
import sysconfig
from pathlib import Path

import pytest

from tests.real_model import MODEL, free_port, replies, serving
from tests.real_model import downloaded as downloaded

pytestmark = pytest.mark.slow

SHORT = ("-m", "multiplication", "--levels=2", "--samples=3", "--max-tokens=24")


@pytest.fixture
def cached(downloaded, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(downloaded.parents[2]))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def served(cached, tmp_path):
    port = free_port()
    command = [Path(sysconfig.get_path("scripts"), "transformers"), "serve", MODEL]
    command += ["--device=cpu", "--dtype=float32", "--host=127.0.0.1", f"--port={port}"]
    with serving(command, os.environ, tmp_path / "serve.log", f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


def test_in_process(project, cached):
    ran = project.pytest("--model=smollm2-135m", *SHORT, "--threshold=none", process=True)
    found = replies(ran, "multiplication", 2, 3)
    assert len({reply.text for reply in found}) == 3
    assert all(reply.served_model.startswith(MODEL) for reply in found)
    assert all(0 < reply.output_tokens <= 24 for reply in found)
    assert ran.summary["sent"]["dtype"]
    assert not ran.summary["simulated"]


def test_through_transformers_serve(project, served):
    ran = project.pytest(
        f"--model=openai:{MODEL}", f"--model-url={served}", *SHORT, "--threshold=none"
    )
    found = replies(ran, "multiplication", 2, 3)
    assert len({reply.text for reply in found}) == 3
    assert all(0 < reply.output_tokens <= 24 for reply in found)
    assert ran.summary["sent"]["temperature"] == 0
