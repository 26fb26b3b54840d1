"""The sign `reply_wording`: false alarms in simulation, and faults put into a real Ollama.

The second part needs the servers that `make test-servers` installs.
"""

import pytest

import symgate
from symgate.cli import main
from tests.real_model import downloaded as downloaded
from tests.test_real_servers import NAME, running_ollama
from tests.test_real_servers import gguf as gguf
from tests.test_real_servers import home as home
from tests.wording_scenarios import WOBBLES, changed_nights

SETTINGS = "samples = 8\nlevels = [4]\nmax_tokens = 40\n"
SET_UPS = {
    # The server's settings, a line more for the model, requests at once, and whether it is a fault.
    "a restart": ({}, "", 1, False),
    "four requests at once": ({"OLLAMA_NUM_PARALLEL": "4"}, "", 4, False),
    "a 4-bit cache": ({"OLLAMA_FLASH_ATTENTION": "1", "OLLAMA_KV_CACHE_TYPE": "q4_0"}, "", 1, True),
    "a repeat penalty": ({}, "PARAMETER repeat_penalty 1.3", 1, True),
}


@pytest.mark.parametrize("wobble", WOBBLES, ids=str)
def test_a_model_that_wobbles_or_samples(measure, wobble):
    assert measure(changed_nights, wobble, 4000)["changed"] <= 0.01


@pytest.fixture(scope="module")
def recorded(gguf, home):
    (home / ".git").mkdir()
    (home / "symgate.toml").write_text(SETTINGS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        with running_ollama(home) as (server, call):
            call("cp", NAME, "original")
            flags = [f"--model={NAME}", f"--model-url=http://127.0.0.1:{server.port}/v1"]
            assert main(["baseline", "record", *flags, "--as=prod", "--concurrency=1"]) == 0
        yield


@pytest.mark.parametrize("name", SET_UPS)
def test_the_hourly_check_on_ollama(recorded, home, capsys, name):
    settings, line, at_once, is_fault = SET_UPS[name]
    (home / "Modelfile").write_text(f"FROM original\n{line}\n")
    with running_ollama(home, **settings) as (server, call):
        call("create", NAME)
        url = f"http://127.0.0.1:{server.port}/v1"
        run = symgate.run(
            model=NAME, model_url=url, baseline="prod", select="unchanged", concurrency=at_once
        )
    signs = {sign["sign"]: sign for sign in run.summary["signs"]}
    with capsys.disabled():
        print(f"\n{name}: {signs['reply_wording']['note']}", end=" ")
    assert signs["token_probabilities"]["after"] is None
    assert signs["reply_wording"]["moved"] is is_fault
    assert bool(run.summary["changes"]) is is_fault
