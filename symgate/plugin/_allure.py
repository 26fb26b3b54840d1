"""The plugin's side of Allure: marks each result as this run's, and completes them at the end."""

import sqlite3
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import allure
import allure_commons
import pytest

from model_fixtures.errors import SetupError
from symgate.files import trying_to
from symgate.plugin._items import name_in
from symgate.report.allure_results import complete_finished
from symgate.report.allure_tests import RUN_LABEL, TEST_LABEL
from symgate.store.run import StoredRun
from symgate.text import printable

_OUR_FIXTURES = ("verdict", "level", "sign_verdict", "sign", "_symgate_engine", "_symgate_scope")


class AllureLabels:
    def __init__(self, model: str, run_id: str) -> None:
        self._model, self._run_id = model, run_id

    def pytest_configure(self, config: pytest.Config) -> None:
        if not (folder := _results_folder(config)):
            return
        fix = "Free some space, or give another --alluredir."
        with trying_to(f"write Allure's results to {folder}", fix):
            folder.mkdir(parents=True, exist_ok=True)
        guard = _FileLoggerGuard()
        allure_commons.plugin_manager.register(guard)
        config.add_cleanup(lambda: allure_commons.plugin_manager.unregister(guard))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        allure.dynamic.parameter("model", self._model)
        for label, value in ((RUN_LABEL, self._run_id), (TEST_LABEL, name_in(item.nodeid))):
            allure.dynamic.label(label, value)  # type: ignore[no-untyped-call]


def complete_allure(config: pytest.Config, finished: StoredRun) -> None:
    """A failure here costs the extras, and changes no verdict."""
    if not (folder := _results_folder(config)):
        return
    try:
        complete_finished(folder, finished)
    except (OSError, sqlite3.Error, SetupError) as error:
        fix = "`symgate report --allure` makes the rest from the stored run."
        line = f"\nsymgate: Allure's results are incomplete ({error}). {fix}"
        if reporter := config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(printable(line))


def _results_folder(config: pytest.Config) -> Path | None:
    folder = getattr(config.option, "allure_report_dir", None)
    return config.invocation_params.dir / folder if folder else None


class _FileLoggerGuard:
    """pytest would take the errors of Allure's file logger for its own.

    A result that is lost here is written from the summary once the run ends.
    """

    @allure_commons.hookimpl(wrapper=True)
    def report_result(self) -> Generator[None, object, object]:
        with suppress(OSError, UnicodeEncodeError):
            return (yield)
        return []

    @allure_commons.hookimpl(wrapper=True)
    def report_container(self, container: Any) -> Generator[None, object, object]:
        # As steps, these would only repeat the test's message, under a traceback.
        container.befores = [s for s in container.befores if s.name not in _OUR_FIXTURES]
        container.afters = [
            s for s in container.afters if s.name.partition("::")[0] not in _OUR_FIXTURES
        ]
        return (yield from self.report_result())

    report_attached_file = report_attached_data = report_globals = report_result
