"""What pytest's reports add to the gate's verdicts: other tests, crashes and interruptions."""

import sys
from collections.abc import Generator, Sequence

import pytest

from symgate.gate.ending import INTERRUPTED, Ending, Halt, OtherStatus, OtherTest, Reason
from symgate.gate.scopes import Scope
from symgate.plugin._fixtures import ReportExtra
from symgate.plugin._items import name_in
from symgate.text import clipped, printable

_CRASH = "Its worker crashed, so this test has no verdict."
_LONGEST_NOTE = 4000


class PytestResults:
    def __init__(self) -> None:
        self.interrupted = False
        self._others: dict[str, OtherTest] = {}
        self._crashed: list[str] = []
        self._broken: Halt | None = None

    def ending(self, scopes: Sequence[Scope]) -> Ending:
        crashed = {s: f"{s}: {_CRASH}" for s in scopes if s.test_name in self._crashed}
        names = {scope.test_name for scope in crashed}
        others = [test for test in self._others.values() if test.name not in names]
        return Ending(None, INTERRUPTED if self.interrupted else self._broken, crashed, others)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        report.when, report.longrepr = "setup", _CRASH
        self._crashed.append(name_in(crashitem))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        is_plain = excinfo.type in (KeyboardInterrupt, pytest.exit.Exception)
        if is_plain or "keyboard" in str(excinfo.value):  # xdist ends -x with a subclass.
            self.interrupted = True

    # Inside the terminal's wrapper, so that the summary is still printed.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        try:
            yield
        except OSError as error:
            message = f"\nERROR: pytest could not write its JUnit XML or cache: {error}"
            print(message, file=sys.stderr)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._broken = Halt(Reason.CRASH, printable(f"pytest failed: {excinfo.exconly():.300}"))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        extra: ReportExtra | None = getattr(report, "symgate", None)
        if (extra and extra["in_summary"]) or (report.passed and report.when != "call"):
            return
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            text = crash.message if crash else str(report.longrepr)
            self._note(report, "failed" if report.when == "call" else "error", text)
        elif hasattr(report, "wasxfail") and report.skipped:
            self._note(report, "xfailed", report.wasxfail)
        elif report.skipped:
            self._note(report, "skipped", str(report.longrepr[2]))  # type: ignore[index]
        else:
            self._note(report, "passed", str(dict(report.user_properties).get("note", "")))

    def _note(self, report: pytest.TestReport, status: OtherStatus, text: str) -> None:
        known = self._others.get(report.nodeid)
        if known is None or known.status != "failed":
            self._others[report.nodeid] = OtherTest(
                name=name_in(report.nodeid),
                status=status,
                note=printable(clipped(text, _LONGEST_NOTE)),
                reason=getattr(report, "symgate", {}).get("reason") if status == "error" else None,
            )
