"""The `verdict` and `sign_verdict` fixtures, and the reports of tests that got no verdict."""

from collections.abc import Generator
from typing import TypedDict

import pytest

from model_fixtures import ErrorKind, ModelError
from symgate.engine.transport import Halted
from symgate.gate.ending import INTERRUPTED, STOPPED, Halt, Reason
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.gate.verdict import Status
from symgate.plugin._collection import SCOPE
from symgate.plugin._link import RunAccess
from symgate.store.summary import Result, SignResult
from symgate.text import printable

_Found = Result | SignResult
RESULT = pytest.StashKey[_Found]()


class ReportExtra(TypedDict):
    """A report carries these as its attribute `symgate`, in plain types for xdist's sake."""

    in_summary: bool
    """The gate's summary already has this outcome."""
    halted: bool
    reason: str | None
    """A test has a reason only where it lacks a reply from the model."""


class NoVerdict(ModelError):
    """The test needs replies that did not come. That says nothing about the model."""


class Fixtures:
    def __init__(self, run: RunAccess) -> None:
        self._run = run

    @pytest.fixture
    def _symgate_engine(self) -> RunAccess:
        return self._run

    @pytest.fixture
    def _symgate_scope(self, request: pytest.FixtureRequest) -> Scope:
        if SCOPE not in request.node.stash:
            raise pytest.UsageError(
                "`verdict` needs a task's marker and `level`, or the `pooled` marker"
            )
        scope: Scope = request.node.stash[SCOPE]
        return scope

    @pytest.fixture
    def verdict(
        self, request: pytest.FixtureRequest, _symgate_engine: RunAccess, _symgate_scope: Scope
    ) -> _Found:
        """Waits for the gate's verdict on this test: `holds`, and a `note` that says why."""
        return _reported(request, *_symgate_engine.result(_symgate_scope))

    @pytest.fixture
    def sign_verdict(
        self, request: pytest.FixtureRequest, _symgate_engine: RunAccess, sign: str
    ) -> _Found:
        """Waits for every test of the gate, and sets their replies against the baseline's."""
        return _reported(request, *_symgate_engine.result(Sign(sign)))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        error = call.excinfo.value if call.excinfo else None
        result = item.stash.get(RESULT, None)
        is_our_xfail = result and call.when == "setup" and isinstance(error, pytest.xfail.Exception)
        if call.excinfo and (is_our_xfail or isinstance(error, ModelError)):
            # No traceback is shown for these, and rendering pytest's frames takes long.
            call.excinfo.traceback = call.excinfo.traceback[-1:]
        report = yield
        if report.passed and report.when == "call" and result is not None and not result.holds:
            report.outcome = "failed"  # Its assert was lost, to an edit or to Python's -O.
        in_summary = result is not None and (not report.failed or not result.holds)
        halt = error.halt if isinstance(error, Halted) else None
        if halt == INTERRUPTED:
            item.session.shouldstop = INTERRUPTED.message
        if halt == STOPPED:
            path, line, _ = item.location
            report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, STOPPED.message)
            in_summary = result is not None
        elif isinstance(error, ModelError) and report.failed:
            # pytest and JUnit take anything raised in the body for a failure, and this is none.
            if report.when == "call":
                report.when = "setup"
            prefix = "" if isinstance(error, NoVerdict) else "No verdict: "
            report.longrepr = prefix + printable(str(error))
        elif result is not None and in_summary and report.failed and report.when == "call":
            report.longrepr = result.note
        reason = None
        if isinstance(error, ModelError):
            reason = str(halt.reason if halt and halt.reason else Reason.OUTAGE)
        extra = ReportExtra(in_summary=in_summary, halted=halt is not None, reason=reason)
        report.symgate = extra  # type: ignore[attr-defined]
        return report


def _reported(request: pytest.FixtureRequest, result: _Found, halt: Halt | None) -> _Found:
    request.node.stash[RESULT] = result
    if result.status is Status.ERROR:
        if halt == INTERRUPTED:
            pytest.exit(INTERRUPTED.message, pytest.ExitCode.INTERRUPTED)
        raise Halted(halt) if halt else NoVerdict(ErrorKind.REJECTED, result.note)
    if result.status is Status.XFAILED:
        pytest.xfail(result.note.replace("\n", " "))
    return result
