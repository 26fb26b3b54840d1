"""The plugin by which `symgate run` keeps apart from the project's own pytest set-up.

PYTEST_DONT_REWRITE
"""

import argparse
import gc
from collections.abc import Generator
from typing import Any

import pytest

from symgate.tasks.catalogue import SUITE_FOLDER

_ABOUT_PYTEST = ("rootdir:", "configfile:", "cachedir:", "benchmark:")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    # Given no path, pytest would load the conftests of this folder and of its test folders.
    given = early_config.known_args_namespace
    given.file_or_dir = given.file_or_dir or [str(early_config.rootpath / SUITE_FOLDER)]
    try:
        yield
    except argparse.ArgumentError as error:
        raise pytest.UsageError(
            f"A conftest beside these tests defines one of symgate's flags ({error}). "
            f"Move the tests that need a model to {SUITE_FOLDER}/, which `symgate init` makes."
        ) from None


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Name the suite's files as in a checkout, wherever it is installed."""
    config: Any = session.config
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None and not config.invocation_params.dir.is_relative_to(config.rootpath):
        reporter.startpath = config.rootpath
        config.cwd_relative_nodeid = lambda nodeid: nodeid


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop() -> None:
    """All that is loaded by now, the SDK above all, lasts as long as this process does. The
    collector would go through it again and again, for a tenth of a run's processor time."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_report_header() -> Generator[None, list[str | list[str]], list[str | list[str]]]:
    """Leave out the lines about paths that the user did not choose."""
    parts = yield
    listed = ([part] if isinstance(part, str) else part for part in parts)
    return [[line for line in lines if not line.startswith(_ABOUT_PYTEST)] for lines in listed]
