"""Owns the run, in the xdist controller or in the only process."""

import os
import pickle
import shutil
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from model_fixtures import Prompt
from model_fixtures.errors import SetupError
from model_fixtures.paths import expanded
from symgate.api.live_run import LiveRun
from symgate.engine.launch import prepare
from symgate.engine.transport import Response
from symgate.files import outlive_closed_pipe
from symgate.gate.ending import STOPPED, Halt
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.plan.settings import given_flags
from symgate.plugin import _invocation
from symgate.plugin._allure import complete_allure
from symgate.plugin._link import LinkServer, Selection
from symgate.plugin._results import PytestResults
from symgate.plugin._signals import Signals
from symgate.plugin._worker import serve_tests
from symgate.report.opening import header_lines
from symgate.report.progress_line import ProgressLine
from symgate.report.terminal import summary_text, xfail_line
from symgate.store.folders import ALLURE_RESULTS, writing_run
from symgate.store.outputs import JUNIT, check_spares
from symgate.store.summary import EXIT_CODES, Result, SignResult
from symgate.text import one_line


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        outlive_closed_pipe(sys.stdout)
        config.pluginmanager.register(Signals(config), "symgate-signals")
        self._config = config
        option = config.option
        if junit := getattr(option, "xmlpath", None):
            check_spares(expanded(os.path.expandvars(junit)), kind=JUNIT)  # As pytest reads it.
        self._asks = not (option.collectonly or option.setupplan or option.showfixtures)
        self._workers = _invocation.worker_count(config) if self._asks else 0
        self._launch = launch = prepare(
            given_flags(option),
            config.invocation_params.dir,
            *_invocation.command_and_arguments(config, self._workers),
            named=_invocation.choice_of(config).names,
        )
        self._selection = Selection()
        self._results = PytestResults()
        self._failures = 0
        self._live: LiveRun | None = None
        self._progress: ProgressLine | None = None
        self._server: LinkServer | None = None
        self._screen = ExitStack()
        self._own_allure = self._asks and not getattr(option, "allure_report_dir", True)
        if self._own_allure:
            option.allure_report_dir = str(self._make_folders(launch.folder / ALLURE_RESULTS))
            option.clean_alluredir = False
        config.pluginmanager.register(self._results, "symgate-results")
        serve_tests(config, launch.plan, launch.record.id, launch.spec, launch.suite, self)

    # What tests call, here or through a worker's link.

    def select(self, selection: Selection) -> None:
        self._selection = selection

    def result(self, test: Scope | Sign) -> tuple[Result | SignResult, Halt | None]:
        assert self._live is not None
        for case in self._selection.unrun:
            if isinstance(test, Scope) and test.includes(case.case):
                self._live.result(case)
        return self._live.result(test)

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Response]:
        assert self._live is not None
        return self._live.ask(prompts, repeat)

    # Hooks, in the order in which they come.

    def pytest_report_header(self) -> list[str]:
        return header_lines(self._launch, _invocation.choice_of(self._config).names)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._server is None:
            self._server = LinkServer(self)
            self._config.add_cleanup(self._server.close)
        launch, allure = self._launch, getattr(self._config.option, "allure_report_dir", None)
        node.workerinput[_invocation.WORKER_INPUT] = pickle.dumps(
            (launch.plan, launch.record.id, launch.spec, self._server.link, allure)
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        if not self._workers:
            self._start()
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._live is None:
            self._start()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        with self._progress.stepping_aside() if self._progress else nullcontext():
            yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        # xdist lets workers go on with the tests that they hold, and here those cost money.
        if report.failed:
            self._failures += 1
            if self._live and self._failures == self._config.option.maxfail:
                self._live.stop(STOPPED)
        yield from self.pytest_runtest_logstart()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._live is None:
            return
        with suppress(OSError):
            self._screen.close()
        ending = self._results.ending(self._selection.scopes)
        run = self._live.finish(replace(ending, warnings=list(self._left_out(self._live))))
        session.exitstatus = EXIT_CODES[run.summary.verdict]
        if self._results.interrupted:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        complete_allure(self._config, run)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        if self._live is None:
            return (yield)
        # Whatever halted the run is said once below, not once for each test that it left.
        stats = terminalreporter.stats
        errors = stats.get("error", [])
        covered = "halted" if self._live.has_asked or self._launch.plan.replays else "reason"
        if errors:
            stats["error"] = [e for e in errors if not getattr(e, "symgate", {}).get(covered)]
        yield
        if errors:
            stats["error"] = errors
        writer = self._config.get_terminal_writer()
        if line := xfail_line(self._live.run.summary):
            terminalreporter.write_line(line)
        terminalreporter.section("symgate")
        text = summary_text(self._live.run, width=writer.fullwidth, colour=writer.hasmarkup)
        terminalreporter.write(text)
        return None

    def _start(self) -> None:
        selection, option = self._selection, self._config.option
        with _invocation.usage_errors():
            if selection.fault:
                raise SetupError(selection.fault)
            # With no tests and no fault, a worker is about to report a path that does not exist.
            if not self._asks or not selection.test_names:
                return
            launch = self._launch.selecting(
                selection.scopes, selection.signs, selection.test_names, selection.dropped
            )
            self._live = LiveRun(launch, workers=max(1, self._workers))
        if self._own_allure and launch.in_place:
            shutil.rmtree(option.allure_report_dir, ignore_errors=True)
            Path(option.allure_report_dir).mkdir(exist_ok=True)
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(self._live.cost_line())
            reporter.flush()
            writer, out = self._config.get_terminal_writer(), sys.stdout
            with suppress(OSError, ValueError):  # While a test waits, pytest captures sys.stdout.
                out = os.fdopen(os.dup(out.fileno()), "w", errors="replace")
                self._screen.callback(out.close)
            self._progress = ProgressLine(
                self._live.progress, out, lambda: writer.width_of_current_line > 0
            )
            self._screen.callback(self._progress.close)
        stops_at_failure = option.maxfail or getattr(option, "stepwise", False)
        self._live.start(looks_ahead=not stops_at_failure, most_failures=option.maxfail)

    def _make_folders(self, folder: Path) -> Path:
        """Allure wants its folder now. It goes again if bad input keeps the run from starting."""
        new = [place for place in (folder, *folder.parents) if not place.exists()]

        def remove() -> None:
            if self._live is None and not (folder.parent / "run.lock").exists():
                with suppress(OSError):
                    for place in new:
                        place.rmdir()

        with writing_run(folder.parent):
            folder.mkdir(parents=True, exist_ok=True)
        self._config.add_cleanup(remove)
        return folder

    def _left_out(self, live: LiveRun) -> Iterator[str]:
        """Say what the user may believe was tested, and was not."""
        compared = self._launch.plan.baseline is not None
        if absent := [scope for scope in self._selection.absent if compared or not scope.pooled]:
            yield (
                f"The suite's files have no test for {one_line(', '.join(map(str, absent)), 300)}, "
                "so that was not judged, nor any pool that includes it. To restore a missing "
                "file: symgate init"
            )
        if self._launch.in_place or not _invocation.choice_of(self._config).narrows:
            yield from live.left_out(self._selection.test_names)
