import os
import shutil
from pathlib import Path

import pytest

from tests.loopback.asking import loopback_server as loopback_server
from tests.project import Project

REPOSITORY = Path(__file__).parent.parent


def pytest_collection_modifyitems(config, items):
    if "exhaustive" not in config.option.markexpr:
        config.hook.pytest_deselected(
            items=[i for i in items if i.get_closest_marker("exhaustive")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


@pytest.fixture
def project(pytester, monkeypatch):
    """A folder laid out like a checkout, in which the suite runs."""
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COLUMNS", "100")
    shutil.copy(REPOSITORY / "conftest.py", pytester.path)
    shutil.copytree(REPOSITORY / "tests_symbolic", pytester.path / "tests_symbolic")
    pytester.makeini("[pytest]")
    pytester.mkdir(".git")
    return Project(pytester)
