"""The `verdict` fixture, and the reports of tests that got no verdict."""

from collections.abc import Generator
from typing import TypedDict

import pytest

from model_fixtures import ErrorKind, ModelError
from symgate._text import printable
from symgate.gate._tests import Scope
from symgate.gate._verdict import Status
from symgate.plugin._brief import Engine
from symgate.plugin._collection import SCOPE
from symgate.runs._engine import INTERRUPTED, STOPPED, Halted
from symgate.runs._summary import Result

RESULT = pytest.StashKey[Result]()


class Extra(TypedDict):
    """Rides on a report as `symgate`, in the plain types that xdist can carry."""

    told: bool
    """The gate's summary already has this outcome."""
    halted: bool
    no_reply: bool


class NoVerdict(ModelError):
    """The test needs replies that did not come. That says nothing about the model."""


class Fixtures:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @pytest.fixture
    def _symgate_engine(self) -> Engine:
        return self._engine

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
        self, request: pytest.FixtureRequest, _symgate_engine: Engine, _symgate_scope: Scope
    ) -> Result:
        """Waits for the gate's verdict on this test: `holds`, and a `note` that says why."""
        result, halt = _symgate_engine.result(_symgate_scope)
        request.node.stash[RESULT] = result
        if result.status is Status.ERROR:
            if halt == INTERRUPTED:
                pytest.exit(INTERRUPTED.message, pytest.ExitCode.INTERRUPTED)
            raise Halted(halt) if halt else NoVerdict(ErrorKind.REJECTED, result.note)
        if result.status is Status.XFAILED:
            pytest.xfail(" ".join(result.note.splitlines()[:2]))
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        error = call.excinfo.value if call.excinfo else None
        result = item.stash.get(RESULT, None)
        ours = isinstance(error, ModelError) or (result is not None and call.when == "setup")
        if call.excinfo and ours and isinstance(error, ModelError | pytest.xfail.Exception):
            # No traceback is shown for these, and rendering pytest's frames takes long.
            call.excinfo.traceback = call.excinfo.traceback[-1:]
        report = yield
        told = result is not None and (not report.failed or not result.holds)
        halt = error.halt if isinstance(error, Halted) else None
        if halt == INTERRUPTED:
            item.session.shouldstop = INTERRUPTED.message
        if halt == STOPPED:
            path, line, _ = item.location
            report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, STOPPED.message)
            told = result is not None
        elif isinstance(error, ModelError) and report.failed:
            # pytest and JUnit take anything raised in the body for a failure, and this is none.
            report.when = "setup" if report.when == "call" else report.when
            prefix = "" if isinstance(error, NoVerdict) else "No verdict: "
            report.longrepr = prefix + printable(str(error))
        elif result is not None and told and report.failed and report.when == "call":
            report.longrepr = result.note
        extra = Extra(told=told, halted=halt is not None, no_reply=isinstance(error, ModelError))
        report.symgate = extra  # type: ignore[attr-defined]
        return report
