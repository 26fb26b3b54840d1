"""Imitations of real incidents on a local server, each against a whole `nightly` run."""

from zlib import crc32

import pytest

from tests.loopback import Say, Wrong

pytestmark = pytest.mark.slow

SETTINGS = """
model = "gpt-4o"
profile = "nightly"
samples = 30
early_stop = true
model_option = { logprobs = true }

[levels]
sum_of_sequence = [5, 20]
modular_arithmetic = [5]
decimal_arithmetic = [2]
multiplication = [4, 8]
symbolic_counting = [10]
table_lookup = [100, 3000]
reverse_sequence = [10]
"""


def share(ask):
    return crc32(ask.user.encode()) / 2**32


def healthy(ask, text=None, **changes):
    return Say(text, **{"output_tokens": 120} | changes)


def wrong_if(condition):
    return lambda ask: healthy(ask, "0", calls=[]) if condition(ask) else healthy(ask)


def stray(ask):
    plain = not (ask.schema or ask.tools) and share(ask) < 0.06
    return healthy(ask, f"คำตอบ: {ask.answer}" if plain else None)


def cut(ask):
    return healthy(ask, "0", input_tokens=4096) if ask.input_tokens > 4096 else healthy(ask)


def blurred(ask):
    return healthy(ask, probabilities=[("The ", 0.45)])


INCIDENTS = {
    "none": (healthy, None, []),
    "lower effort": (lambda ask: healthy(ask, output_tokens=90), None, ["reply_length"]),
    "a stray script": (stray, None, ["stray_script"]),
    "misrouted": (wrong_if(lambda ask: share(ask) < 1 / 12), (None, None), []),
    "misrouted by name": (
        lambda ask: healthy(ask, served_model="gpt-4o-mini" if share(ask) < 0.05 else None),
        None,
        ["served_model"],
    ),
    "decay": (wrong_if(lambda ask: ask.input_tokens > 8000), ("table_lookup", 3000), []),
    "a cut prompt": (cut, ("table_lookup", 3000), ["prompt_tokens"]),
    "a template": (
        lambda ask: healthy(ask, input_tokens=ask.input_tokens + 1),
        None,
        ["prompt_tokens"],
    ),
    "a tool parser": (wrong_if(lambda ask: ask.tools and share(ask) < 0.83), ("tool_call", 5), []),
    "a schema": (
        lambda ask: healthy(ask, "It has some terms." if ask.schema else None),
        ("json_output", 5),
        [],
    ),
    "digits": (
        lambda ask: Wrong() if " * " in ask.user else healthy(ask),
        ("multiplication", 8),
        ["reply_length"],
    ),
    "other weights": (blurred, None, ["token_probabilities"]),
}


@pytest.fixture(scope="module")
def recordings():
    return {}


@pytest.mark.parametrize("name", INCIDENTS)
def test_an_incident_is_red_or_a_change(project, server, recordings, name):
    project.configure(SETTINGS)
    baseline = project.path / "baseline.json"
    if not recordings:
        server.hook = healthy
        project.pytest("--no-early-stop")
        project.symgate("baseline", "accept", "-o", baseline)
        recordings["healthy"] = baseline.read_text()
    baseline.write_text(recordings["healthy"])

    server.hook, red, changes = INCIDENTS[name]
    ran = project.pytest("--baseline=baseline.json")
    assert ran.code == (red is not None), ran.output
    assert red is None or ran.statuses[red] == "failed"
    assert [change["sign"] for change in ran.summary["changes"]] == changes
