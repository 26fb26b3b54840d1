"""What pytest's reports add to the gate's verdicts: other tests, crashes and interruptions."""

import re
import sys
from collections.abc import Generator, Sequence
from typing import Literal

import pytest

from symgate._text import clipped, printable
from symgate.gate._tests import Scope
from symgate.plugin._fixtures import Extra
from symgate.runs._engine import INTERRUPTED
from symgate.runs._summarise import Ending
from symgate.runs._summary import Halt, OtherTest, Reason

_CRASH = "Its worker crashed, so this test has no verdict."
_LONGEST_NOTE = 4000


class Record:
    def __init__(self) -> None:
        self.interrupted = False
        self._others: dict[str, OtherTest] = {}
        self._crashed: list[str] = []
        self._halt: Halt | None = None
        self._broken: Halt | None = None

    def ending(self, scopes: Sequence[Scope]) -> Ending:
        by_name = {scope.test_name: scope for scope in scopes}
        crashed = {
            by_name[name]: f"{by_name[name]}: {_CRASH}" for name in self._crashed if name in by_name
        }
        others = [
            test
            for test in self._others.values()
            if test.name not in self._crashed or test.name not in by_name
        ]
        return Ending(
            self._halt, INTERRUPTED if self.interrupted else self._broken, crashed, others
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        report.when, report.longrepr = "setup", _CRASH
        self._crashed.append(_name(crashitem))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # xdist ends -x with a subclass.
        if excinfo.type in (KeyboardInterrupt, pytest.exit.Exception) or "keyboard" in str(
            excinfo.value
        ):
            self.interrupted = True

    # Inside the terminal's wrapper, so that the summary is still printed.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        try:
            yield
        except OSError as error:
            lost = "JUnit XML or cache"
            print(f"\nERROR: pytest could not write its {lost}: {error}", file=sys.stderr)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._broken = Halt(Reason.CRASH, printable(f"pytest failed: {excinfo.exconly():.300}"))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        extra: Extra | None = getattr(report, "symgate", None)
        if (extra and extra["told"]) or (report.passed and report.when != "call"):
            return
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            text = crash.message if crash else str(report.longrepr)
            self._note(report.nodeid, "failed" if report.when == "call" else "error", text)
            if extra and extra["no_reply"] and not extra["halted"]:
                self._halt = self._halt or Halt(Reason.OUTAGE, f"{_name(report.nodeid)}: {text}")
        elif hasattr(report, "wasxfail") and report.skipped:
            self._note(report.nodeid, "xfailed", report.wasxfail)
        elif report.skipped:
            self._note(report.nodeid, "skipped", str(report.longrepr[2]))  # type: ignore[index]
        else:
            self._note(report.nodeid, "passed", str(dict(report.user_properties).get("note", "")))

    def _note(
        self,
        nodeid: str,
        status: Literal["passed", "failed", "xfailed", "skipped", "error"],
        text: str,
    ) -> None:
        if nodeid not in self._others or self._others[nodeid].status != "failed":
            note = printable(clipped(text, _LONGEST_NOTE))
            self._others[nodeid] = OtherTest(name=_name(nodeid), status=status, note=note)


def _name(nodeid: str) -> str:
    return printable(re.sub(r"^.*?::", "", nodeid))
