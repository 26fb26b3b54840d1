import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from tests.loopback.asking import loopback_server as loopback_server
from tests.project import Project

collect_ignore = ["formats"]

REPOSITORY = Path(__file__).parent.parent
OPT_IN = ("exhaustive", "pages", "servers")
SLOW_TO_IMPORT = (
    "model_fixtures._providers.anthropic_batch",
    "model_fixtures._providers.openai_batch",
    "genai_prices.data",
    "symgate.plugin._controller",
    "symgate.report.allure_results",
)


def pytest_collection_modifyitems(config, items):
    """Tests that are slow, or need more than Python, run only when -m names their marker."""
    unnamed = [name for name in OPT_IN if name not in config.option.markexpr]
    left_out = [item for item in items if any(map(item.get_closest_marker, unnamed))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def _imported():
    """pytester forgets whatever a test imports, and these would take seconds each time."""
    for name in SLOW_TO_IMPORT:
        import_module(name)


@pytest.fixture
def project(_imported, pytester, monkeypatch):
    """A folder laid out like a checkout, in which the suite runs."""
    for name in [name for name in os.environ if name.startswith("PYTEST_") or name == "CI"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COLUMNS", "100")
    shutil.copy(REPOSITORY / "conftest.py", pytester.path)
    shutil.copytree(REPOSITORY / "tests_symbolic", pytester.path / "tests_symbolic")
    pytester.makeini("[pytest]")
    pytester.mkdir(".git")
    return Project(pytester)
