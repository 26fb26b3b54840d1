"""Keeps secrets and control characters out of pytest's logs, captured output and tracebacks."""

import logging
import re
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

import pytest

from symgate.text import printable

_COLOUR = re.compile(r"(\x1b\[[\d;]*m)")


class Redaction:
    def __init__(self, config: pytest.Config, redact: Callable[[str], str]) -> None:
        self._redact = redact
        # The SDKs log whole URLs and requests, and pytest's --log-level switches that on.
        self._make_record = logging.getLogRecordFactory()
        logging.setLogRecordFactory(self._record)
        config.add_cleanup(lambda: logging.setLogRecordFactory(self._make_record))

    def _clean(self, text: str) -> str:
        """Colours stay, since pytest puts its own in assertions and logs."""
        parts = _COLOUR.split(self._redact(text))
        parts[::2] = map(printable, parts[::2])
        return "".join(parts)

    def _record(self, *arguments: Any, **options: Any) -> logging.LogRecord:
        record = self._make_record(*arguments, **options)
        with suppress(Exception):  # A malformed record is for `logging` to report.
            if (hidden := self._clean(text := record.getMessage())) != text:
                record.msg, record.args = hidden, ()
            if record.exc_info:
                record.exc_text = self._clean(logging.Formatter().formatException(record.exc_info))
        return record

    # Innermost, so that Allure too sees only what is left.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo:
            error = call.excinfo.value
            error.args = tuple(self._clean(a) if isinstance(a, str) else a for a in error.args)
        report = yield
        report.sections = [(title, self._clean(text)) for title, text in report.sections]
        if report.failed and (hidden := self._clean(text := report.longreprtext)) != text:
            report.longrepr = hidden
        return report
