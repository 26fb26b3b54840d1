"""Help and collection stay quick, because they load nothing heavy."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HEAVY = {"openai", "anthropic", "aiohttp", "httpx2", "genai_prices", "torch", "transformers"}
HEAVY |= {"numpy", "scipy", "matplotlib", "plotly"}
SCRIPT = """
import runpy, sys

try:
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
finally:
    print(*sys.modules)
"""


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("symgate --help", "baseline"),
        ("symgate run --help", "--max-cost USD"),
        ("pytest --collect-only", "test_theirs"),
        ("pytest --collect-only --model claude-haiku-4-5", "test_multiplication[8]"),
        ("pytest --collect-only --model smollm2-360m", "test_multiplication[8]"),
    ],
)
def test_nothing_heavy_is_loaded(project, command, shown):
    project.pytester.makepyfile(test_own="def test_theirs(): pass")
    done = project.pytester.run(sys.executable, "-c", SCRIPT, *command.split())
    loaded = set(done.outlines[-1].split())
    assert done.ret == 0
    assert shown in done.stdout.str()
    assert "symgate" in loaded
    assert not loaded & HEAVY


def test_collecting_the_projects_own_tests_loads_no_sdk_or_torch(project):
    tests = Path(__file__).parent
    done = project.pytester.run(sys.executable, "-c", SCRIPT, "pytest", "--collect-only", tests)
    assert done.ret == 0
    assert not set(done.outlines[-1].split()) & (
        HEAVY - {"aiohttp", "genai_prices", "httpx2", "numpy", "scipy"}
    )
