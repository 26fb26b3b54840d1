"""`symgate nightly`: one night of the gate, with its reports whatever becomes of the run."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from model_fixtures.errors import SetupError
from symgate.engine.signals import on_signals
from symgate.files import trying_to
from symgate.gate.ending import Reason
from symgate.plan.settings import flag_name
from symgate.report.console import say
from symgate.report.job_summary import JobSummary
from symgate.report.summarise import open_runs
from symgate.store.run import read_summary
from symgate.store.summary import (
    EXIT_CODES,
    INTERRUPTION,
    NO_VERDICT,
    USAGE_ERROR,
    Summary,
)
from symgate.workflows.history import look_back
from symgate.workflows.report import write_allure, write_report

_NOTHING_COMPARED = (
    "The baseline has nothing that this night asked, so the night could not have been red. The "
    "warnings in its report say how to record what is missing."
)


class NightOptions(NamedTuple):
    flags: Mapping[str, object]
    """These are the baseline and the caps, which a night must have."""
    rest: Sequence[str]
    """These words go to `symgate run` as they are."""
    shard: str | None
    merge: Sequence[Path] | None
    wait: int
    nights: Path | None
    history: Path | None
    no_allure: bool
    output: Path | None


class Subcommands:
    """Each runs in a process of its own, so that the night outlives one that is killed."""

    def __init__(self) -> None:
        self.stopped, self.complaint = False, ""
        self._child: subprocess.Popen[str] | None = None

    def __call__(self, *arguments: object) -> int:
        command = [sys.executable, "-m", "symgate", *map(str, arguments)]
        self._child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace")
        errors = self._child.communicate()[1]
        print(errors, end="", file=sys.stderr, flush=True)
        self.complaint = errors.strip()[-2000:]
        return self._child.returncode

    def stop(self, number: int, _: object) -> None:
        """Pass a signal on, so that the run is left in order."""
        knows = self.stopped or (number == signal.SIGINT and os.isatty(0))  # Ctrl-C reaches both.
        self.stopped = True
        if self._child is not None and not knows:
            self._child.terminate()


def run_night(read_options: Callable[[], NightOptions]) -> int:
    """The options are read here, so that a fault in them reaches the job's summary too."""
    page, symgate = JobSummary(), Subcommands()
    with on_signals(symgate.stop), closing(page):
        try:
            night = read_options()
            folder = _make_folder(night.output)
            page.add(folder / "summary.md")
            _check(night)
            page.conclude("crash", "The night did not finish: it was killed, or ran out of time.")
            code = (_merge if night.merge else _gate)(symgate, night, folder)
        except SetupError as error:
            page.conclude("bad input", str(error))
            return USAGE_ERROR
        summary = _summary(folder)
        code, reason, message = _conclude(code, summary, symgate)
        if code == 0 and summary and summary.conclusion == "measured" and not night.shard:
            code, reason, message = USAGE_ERROR, "bad input", _NOTHING_COMPARED
        page.conclude(reason, message)
        if summary:
            _write_pages(page, night, folder)
        say(f"nightly: the reports are in {folder}")
    return code


def _check(night: NightOptions) -> None:
    if night.merge:
        if night.rest or night.shard or night.flags:
            raise SetupError("--merge judges the shards as they were run. Give them their flags.")
    elif str(night.flags.get("baseline", "")).strip().lower() in ("", "none"):
        raise SetupError(
            "A night needs --baseline NAME, or a newly pinned model would be compared with "
            "nothing. To record one: symgate baseline record --model MODEL --as NAME"
        )
    elif not night.flags.keys() & {"max_cost", "max_requests"}:
        raise SetupError("A night needs a cap. Give --max-cost USD or --max-requests N.")
    elif night.shard is not None and not night.shard.strip():
        raise SetupError("--shard is empty. Name a task; is a variable unset?")
    flags = {word.partition("=")[0] for word in night.rest}
    if name := min(flags & {"--run-dir", "--resume", "--replay"}, default=None):
        raise SetupError(f"A night asks afresh, in the folder that -o names. Leave out {name}.")


def _make_folder(named: Path | None) -> Path:
    folder = named or Path("reports", "nightly", f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    with trying_to(f"write to {folder}", "Give another -o."):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):  # An earlier night's report must not pass for tonight's.
            raise SetupError(f"{folder} is not empty. Give -o a new folder, or leave it out.")
        (folder / ".gitignore").write_text("*\n")
    return folder


def _summary(folder: Path) -> Summary | None:
    with suppress(SetupError):
        return read_summary(folder / "run")
    return None


def _gate(symgate: Subcommands, night: NightOptions, folder: Path) -> int:
    command = ["run", "--early-stop", f"--junitxml={folder / 'junit.xml'}", *night.rest]
    command += [f"{flag_name(name)}={value}" for name, value in night.flags.items()]
    if night.shard:
        command += ["-m", night.shard, "--no-early-stop"]
    code = symgate(*command, f"--run-dir={folder / 'run'}")
    if code == NO_VERDICT and (summary := _summary(folder)) and summary.reason is Reason.OUTAGE:
        say(f"nightly: an outage; resuming once, in {night.wait} s")
        end = time.monotonic() + night.wait
        while time.monotonic() < end and not symgate.stopped:
            time.sleep(0.1)
        code = INTERRUPTION if symgate.stopped else symgate(*command, f"--resume={folder / 'run'}")
    return code


def _merge(symgate: Subcommands, night: NightOptions, folder: Path) -> int:
    """A shard that left no run is not passed on: the merge then says which tasks it lacks."""
    shards = night.merge or ()
    found = {shard / "run": summary for shard in shards if (summary := _summary(shard))}
    if not found:
        symgate.complaint = f"No shard left a run in {', '.join(map(str, shards))}."
        return NO_VERDICT
    if not all(summary.baseline for summary in found.values()):
        raise SetupError("A shard was run with no baseline. Run each one with --shard.")
    return symgate("merge", *found, f"--output={folder / 'run'}", f"--junitxml={folder}/junit.xml")


def _conclude(code: int, summary: Summary | None, symgate: Subcommands) -> tuple[int, str, str]:
    """Give the exit code, and why there is no verdict or else an empty reason and the verdict."""
    if summary and code == EXIT_CODES[summary.verdict]:
        if code == NO_VERDICT:
            return code, str(summary.reason), str(summary.message)
        return code, "", summary.verdict
    if code == INTERRUPTION or symgate.stopped:
        return INTERRUPTION, "interrupted", "The night was stopped before it had a verdict."
    if code == USAGE_ERROR:
        return code, "bad input", symgate.complaint
    if code < 0:
        return NO_VERDICT, "crash", f"The run was killed by signal {-code}. Was memory short?"
    # Python also exits with 1 on a traceback, and pytest with 0 when it only collects.
    return NO_VERDICT, "crash", symgate.complaint or f"symgate exited with {code} and no verdict."


def _write_pages(page: JobSummary, night: NightOptions, folder: Path) -> None:
    """One that cannot be made is named, and changes no exit code."""
    run = folder / "run"
    with page.noting("The report"), open_runs([run]) as (stored,):
        page.report(stored)
    with page.noting("report.html"):
        write_report([str(run)], "html", folder / "report.html")
    if not night.shard:
        with page.noting("history.html"):
            look_back(page, folder, night.nights)
    if not (night.no_allure or night.shard):
        with page.noting("allure.html"):
            write_allure(str(run), folder / "allure.html", night.history)
