"""The flags. Their values are checked with the configuration's, in `symgate.settings`."""

from typing import Any

import pytest

_VALUES = {
    "model": ("NAME", "the model to test: an alias, a known id, or PROVIDER:ID"),
    "model-url": ("URL", "an OpenAI- or Anthropic-compatible server"),
    "label": ("NAME", "tells apart builds that share a model id"),
    "profile": ("NAME", "paper (default), quick or extended"),
    "prompt": ("STYLE", "paper (step by step; default) or direct"),
    "samples": ("N", "problems a case"),
    "levels": ("N,N", "levels to ask, in place of the profile's"),
    "budget": ("N", "requests a task for -m falsify (default 60)"),
    "seed": ("N", "chooses the problems (default 0)"),
    "max-tokens": ("N", "the longest reply"),
    "threshold": ("RATE", "the least pass rate of a case (0.8 with no baseline), or none"),
    "baseline": ("NAME", "a baseline's name or file, or none (default: the model's own, if any)"),
    "alpha": ("CHANCE", "the chance that an equally good model turns anything red (default 0.01)"),
    "tolerance": ("DROP", "a drop that never fails; 0.02 is two points (default 0)"),
    "concurrency": ("N", "requests in flight in the whole run (default 16 a worker)"),
    "max-cost": ("USD", "never spend more, retries and resumes included"),
    "max-requests": ("N", "never send more, retries and resumes included"),
    "run-dir": ("DIR", "where to keep the run (default reports/runs/ID); write --run-dir=DIR"),
    "gate-config": ("FILE", "settings, in place of symgate.toml; write --gate-config=FILE"),
}
_SWITCHES = {
    "early-stop": "pass a test once it can no longer plausibly fail",
    "batch": "use the provider's batch API: half the price, within a day",
}
_EARLIER = {
    "resume": "ask only what a run lacks (default: the latest run)",
    "replay": "judge a run's stored replies again, and ask nothing (default: the latest run)",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("symgate", "symgate, a regression gate for language models")
    for flag, (metavar, text) in _VALUES.items():
        group.addoption(f"--{flag}", dest=_dest(flag), metavar=metavar, help=text)
    group.addoption(
        "--model-option",
        dest=_dest("model-option"),
        action="append",
        metavar="KEY=VALUE",
        help="temperature, reasoning_effort, dtype and the like; may be repeated",
    )
    for flag, text in _SWITCHES.items():
        group.addoption(f"--{flag}", dest=_dest(flag), action="store_const", const=True, help=text)
    group.addoption(
        "--no-early-stop",
        dest=_dest("early-stop"),
        action="store_const",
        const=False,
        help="ask every problem, whatever the configuration says",
    )
    for flag, text in _EARLIER.items():
        group.addoption(
            f"--{flag}", dest=_dest(flag), nargs="?", const="latest", metavar="RUN", help=text
        )


def given_flags(config: pytest.Config) -> dict[str, Any]:
    """Those that were typed, by the name of their setting."""
    return {
        flag.replace("-", "_"): value
        for flag in (*_VALUES, "model-option", *_SWITCHES, *_EARLIER)
        if (value := config.getoption(_dest(flag))) is not None
    }


def _dest(flag: str) -> str:
    return "symgate_" + flag.replace("-", "_")
