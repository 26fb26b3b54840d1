"""Keeps the model's secrets out of what pytest gathers: logs, output and tracebacks."""

import logging
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import pytest

from model_fixtures._secrets import redactor
from model_fixtures._spec import ModelSpec


class Hiding:
    def __init__(self, config: pytest.Config, spec: ModelSpec) -> None:
        self._redact = redactor(spec)
        # The SDKs log whole URLs and requests, and pytest's --log-level switches that on.
        self._make_record = logging.getLogRecordFactory()
        logging.setLogRecordFactory(self._record)
        config.add_cleanup(lambda: logging.setLogRecordFactory(self._make_record))

    def _record(self, *arguments: Any, **options: Any) -> logging.LogRecord:
        record = self._make_record(*arguments, **options)
        with suppress(Exception):  # A malformed record is for `logging` to report.
            if (hidden := self._redact(text := record.getMessage())) != text:
                record.msg, record.args = hidden, ()
            if record.exc_info:
                record.exc_text = self._redact(logging.Formatter().formatException(record.exc_info))
        return record

    # Innermost, so that Allure too sees only what is left.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo:
            error = call.excinfo.value
            error.args = tuple(self._redact(a) if isinstance(a, str) else a for a in error.args)
        report = yield
        report.sections = [(title, self._redact(text)) for title, text in report.sections]
        if report.failed and (hidden := self._redact(text := report.longreprtext)) != text:
            report.longrepr = hidden
        return report
