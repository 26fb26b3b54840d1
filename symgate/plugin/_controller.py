"""Owns the run, in the xdist controller or in the only process."""

import pickle
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from model_fixtures import ModelError, Prompt, Reply
from model_fixtures._errors import SetupError
from symgate._text import counted
from symgate.gate._tests import Scope
from symgate.plugin._allure import complete_allure
from symgate.plugin._brief import Brief, Selection
from symgate.plugin._configure import WORKER_BRIEF, names_paths, usage_errors
from symgate.plugin._hiding import Hiding
from symgate.plugin._link import Server
from symgate.plugin._options import given_flags
from symgate.plugin._progress import ProgressLine
from symgate.plugin._record import Record
from symgate.plugin._resume import resume_command
from symgate.plugin._signals import Signals
from symgate.plugin._worker import serve_tests
from symgate.report._opening import cost_line, header_lines
from symgate.report._terminal import summary_text
from symgate.runs._folders import cannot_write
from symgate.runs._run import Run
from symgate.runs._summary import EXIT_CODES, Halt, Result, Summary
from symgate.settings._earlier import check_nothing_dropped
from symgate.settings._setup import Setup, prepare

CONTROLLER = "symgate-controller"


def lead_run(config: pytest.Config) -> None:
    config.pluginmanager.register(Signals(config), "symgate-signals")
    flags = given_flags(config)
    resume, replay = flags.pop("resume", None), flags.pop("replay", None)
    setup = prepare(flags, config.invocation_params.dir, resume, replay)
    config.pluginmanager.register(Hiding(config, setup.spec), "symgate-hiding")
    config.pluginmanager.register(Controller(config, setup), CONTROLLER)


class Controller:
    def __init__(self, config: pytest.Config, setup: Setup) -> None:
        self.setup, self.selection = setup, Selection((), ())
        self._config = config
        self._brief = Brief(
            setup.run_id,
            setup.settings,
            setup.model,
            compared=setup.baseline is not None,
            replaying=setup.spec is None,
            earlier_tests=setup.earlier.test_names if setup.earlier else (),
        )
        self._record, self._failures = Record(), 0
        self._run: Run | None = None
        self._progress: ProgressLine | None = None
        self._summary: Summary | None = None
        self._server: Server | None = None
        self._paths = list(config.args) if names_paths(config) else []
        option = config.option
        self._asks = not (option.collectonly or option.setupplan or option.showfixtures)
        self._workers = _worker_count(config) if self._asks else 0
        self._own_allure = self._asks and not getattr(option, "allure_report_dir", True)
        if self._own_allure:
            option.allure_report_dir = str(self._make_folders(setup.folder / "allure-results"))
            option.clean_alluredir = False
        config.pluginmanager.register(self._record, "symgate-record")
        serve_tests(config, self._brief, setup.suite, self)

    # What tests call, here or through a worker's link.

    def select(self, selection: Selection) -> None:
        self.selection = selection

    def result(self, scope: Scope) -> tuple[Result, Halt | None]:
        assert self._run is not None
        return self._run.engine.result(scope)

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Reply | ModelError]:
        assert self._run is not None
        return self._run.engine.ask(prompts, repeat)

    # Hooks, in the order in which they come.

    def pytest_report_header(self) -> list[str]:
        return header_lines(self.setup)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._server is None:
            self._server = Server(self)
            self._config.add_cleanup(self._server.close)
        allure = getattr(self._config.option, "allure_report_dir", None)
        node.workerinput[WORKER_BRIEF] = pickle.dumps(
            (self._brief, self.setup.spec, self._server.address, self._server.secret, allure)
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        if not self._workers:
            self._start()
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._run is None:
            self._start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # xdist lets workers go on with the tests that they hold, and here those cost money.
        self._failures += report.failed
        if (
            self._run is not None
            and self._failures == self._config.option.maxfail
            and report.failed
        ):
            self._run.engine.stop()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._run is None:
            return
        if self._progress is not None:
            self._progress.close()
        ending = self._record.ending(self.selection.scopes)
        self._summary = self._run.finish(replace(ending, warnings=list(self._left_out())))
        if self._record.interrupted:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        else:
            session.exitstatus = EXIT_CODES[self._summary.verdict]
        complete_allure(self._config, self.setup.folder, self._summary)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        if self._run is None or self._summary is None:
            return (yield)
        # Whatever halted the run is said once below, not once for each test that it left.
        stats = terminalreporter.stats
        errors = stats.get("error", [])
        said = "halted" if self._run.engine.replied or not self.setup.spec else "no_reply"
        if errors:
            stats["error"] = [e for e in errors if not getattr(e, "symgate", {}).get(said)]
        yield
        if errors:
            stats["error"] = errors
        writer = self._config.get_terminal_writer()
        terminalreporter.section("symgate")
        terminalreporter.write(
            summary_text(
                self._summary,
                self._run.info,
                self.setup.folder,
                resume=resume_command(
                    self._config, self._run, self._summary, self._paths, self._workers
                ),
                width=writer.fullwidth,
                colour=writer.hasmarkup,
            )
        )
        return None

    def _start(self) -> None:
        with usage_errors():
            if self.selection.fault:
                raise SetupError(self.selection.fault)
            # With no tests and no fault, a worker is about to report a path that does not exist.
            if not self._asks or not self.selection.test_names:
                return
            if self.setup.earlier and self.setup.in_place:
                check_nothing_dropped(self.setup.earlier, self.selection.scopes)
            option = self._config.option
            self._run = Run(
                self.setup,
                self.setup.describe(self.selection.scopes, self.selection.test_names),
                workers=max(1, self._workers),
                looks_ahead=not (option.maxfail or getattr(option, "stepwise", False)),
            )
        if self._own_allure and self.setup.in_place:
            shutil.rmtree(option.allure_report_dir, ignore_errors=True)
            Path(option.allure_report_dir).mkdir(exist_ok=True)
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter is not None:
            reporter.write_line(cost_line(self._run))
            reporter.flush()
            writer = self._config.get_terminal_writer()
            self._progress = ProgressLine(
                self._run.engine.progress, lambda: writer.width_of_current_line > 0
            )
            self._config.pluginmanager.register(self._progress, "symgate-progress")
        self._run.engine.start(option.maxfail)

    def _make_folders(self, folder: Path) -> Path:
        """Allure wants its folder now. It goes again if bad input keeps the run from starting."""
        new = [place for place in (folder, *folder.parents) if not place.exists()]

        def remove() -> None:
            if self._run is None and not (self.setup.folder / "run.lock").exists():
                with suppress(OSError):
                    for place in new:
                        place.rmdir()

        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise cannot_write(self.setup.folder, error) from None
        self._config.add_cleanup(remove)
        return folder

    def _left_out(self) -> Iterator[str]:
        """What the user may believe was tested, and was not."""
        option, cut = self._config.option, self.selection.cut_pools
        if cut and getattr(option, "lf", False) and self._brief.compared:
            yield f"--lf cannot run {', '.join(cut)}: a pool needs all its cases. Use -m TASK."
        if self.setup.in_place or not (self._paths or option.markexpr or option.keyword):
            names = set(self.selection.test_names)
            if lacking := [name for name in self._brief.earlier_tests if name not in names]:
                yield (
                    f"This leaves out {counted(len(lacking), 'test')} of the earlier run, such as "
                    f"{lacking[0]}. Give the paths that the run was given."
                )


def _worker_count(config: pytest.Config) -> int:
    if config.getoption("dist", "no") == "no":
        return 0
    count = 0
    for worker in config.getoption("tx", []):
        times, star, rest = worker.partition("*")
        many = bool(star) and times.isdecimal()
        keys = {part.partition("=")[0] for part in (rest if many else worker).split("//")}
        if keys & {"ssh", "vagrant_ssh", "socket", "via"}:
            raise SetupError(
                "Workers on other machines cannot share one run's limits and store. Use -n here, "
                "or run a shard on each machine (-m TASK) and join them with `symgate merge`."
            )
        count += int(times) if many else 1
    return count
