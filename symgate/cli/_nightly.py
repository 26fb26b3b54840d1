"""`symgate nightly`: one night of the gate, with its reports whatever becomes of the run."""

import argparse
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import typer

from model_fixtures.errors import SetupError
from symgate.cli._history import look_back
from symgate.cli._report import report
from symgate.cli._shared import INTERRUPTION, NO_VERDICT, USAGE_ERROR, FlagParser, on_signals, say
from symgate.plan.settings import Flags, add_flags, flag_name, given_flags
from symgate.report.job_summary import JobSummary
from symgate.report.summarise import open_runs
from symgate.store.ending import Reason
from symgate.store.summary import EXIT_CODES, Summary, read_summary

_ABOUT = """One night of the gate: ask, resume an outage once, and write the reports.

  symgate nightly --model prod --baseline prod --max-cost 5 [flags of `symgate run`]
  symgate nightly --model prod --baseline prod --max-cost 1 --shard TASK -o shards/1
  symgate nightly --merge shards/*

It needs --baseline, and --max-cost or --max-requests.
Exit codes: 0 holds, 1 got worse, 2 interrupted, 4 bad input, 75 no verdict."""
_NOTHING_COMPARED = (
    "The baseline has nothing that this night asked, so the night could not have been red. The "
    "warnings in its report say how to record what is missing."
)


class Subcommands:
    """Runs each in a process of its own, so that the night outlives one that is killed."""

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
        """Passes a signal on, so that the run is left in order."""
        knows = self.stopped or (number == signal.SIGINT and os.isatty(0))  # Ctrl-C reaches both.
        self.stopped = True
        if self._child is not None and not knows:
            self._child.terminate()


def nightly(context: typer.Context) -> int:
    """Run one night of the gate in CI, and write its reports whatever the verdict."""
    page, symgate = JobSummary(), Subcommands()
    with on_signals(symgate.stop), closing(page):
        try:
            night, rest = _parser().parse_known_args(context.args)
            night.rest = rest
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


def _parser() -> FlagParser:
    parser = FlagParser("nightly", _ABOUT)
    add = parser.add_argument
    add("--shard", metavar="MARKERS", help="ask these tasks in full, for a later --merge")
    add("--merge", nargs="+", type=Path, metavar="DIR", help="join these shards; asks nothing")
    add("--wait", type=int, default=300, metavar="SECONDS", help="before a resume (default 300)")
    add("--nights", type=Path, metavar="FILE", help="the history's file (default: in reports/runs)")
    add("--history", type=Path, metavar="FILE", help="Allure's trends (default: in reports/runs)")
    add("--no-allure", action="store_true", help="leave out the Allure page, which needs Node")
    add("-o", "--output", type=Path, metavar="DIR", help="default: reports/nightly/TIME")
    add_flags(add, leaving_out=Flags.model_fields.keys() - {"baseline", "max_cost", "max_requests"})
    return parser


def _check(night: argparse.Namespace) -> None:
    given = {name: value for name, value in given_flags(night).items() if value}
    if night.merge:
        if night.rest or night.shard or given:
            raise SetupError("--merge judges the shards as they were run. Give them their flags.")
    elif str(given.get("baseline", "")).strip().lower() in ("", "none"):
        raise SetupError(
            "A night needs --baseline NAME, or a newly pinned model would be compared with "
            "nothing. To record one: symgate baseline record --model MODEL --as NAME"
        )
    elif not given.keys() & {"max_cost", "max_requests"}:
        raise SetupError("A night needs a cap. Give --max-cost USD or --max-requests N.")
    elif night.shard is not None and not night.shard.strip():
        raise SetupError("--shard is empty. Name a task; is a variable unset?")
    for name in {w.partition("=")[0] for w in night.rest} & {"--run-dir", "--resume", "--replay"}:
        raise SetupError(f"A night asks afresh, in the folder that -o names. Leave out {name}.")


def _make_folder(named: Path | None) -> Path:
    folder = named or Path("reports", "nightly", f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):  # An earlier night's report must not pass for tonight's.
            raise SetupError(f"{folder} is not empty. Give -o a new folder, or leave it out.")
        (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}. Give another -o.") from None
    return folder


def _summary(folder: Path) -> Summary | None:
    with suppress(SetupError):
        return read_summary(folder / "run")
    return None


def _gate(symgate: Subcommands, night: argparse.Namespace, folder: Path) -> int:
    command = ["run", "--early-stop", f"--junitxml={folder / 'junit.xml'}", *night.rest]
    command += [f"{flag_name(name)}={value}" for name, value in given_flags(night).items() if value]
    command += ["-m", night.shard, "--no-early-stop"] if night.shard else []
    code = symgate(*command, f"--run-dir={folder / 'run'}")
    if code == NO_VERDICT and (summary := _summary(folder)) and summary.reason is Reason.OUTAGE:
        say(f"nightly: an outage; resuming once, in {night.wait} s")
        end = time.monotonic() + night.wait
        while time.monotonic() < end and not symgate.stopped:
            time.sleep(0.1)
        code = INTERRUPTION if symgate.stopped else symgate(*command, f"--resume={folder / 'run'}")
    return code


def _merge(symgate: Subcommands, night: argparse.Namespace, folder: Path) -> int:
    """A shard that left no run is not passed on: the merge then says which tasks it lacks."""
    found = {shard / "run": summary for shard in night.merge if (summary := _summary(shard))}
    if not found:
        symgate.complaint = f"No shard left a run in {', '.join(map(str, night.merge))}."
        return NO_VERDICT
    if not all(summary.baseline for summary in found.values()):
        raise SetupError("A shard was run with no baseline. Run each one with --shard.")
    return symgate("merge", *found, f"--output={folder / 'run'}", f"--junitxml={folder}/junit.xml")


def _conclude(code: int, summary: Summary | None, symgate: Subcommands) -> tuple[int, str, str]:
    """The exit code; and why there is no verdict, or else an empty reason and the verdict."""
    if summary and code == EXIT_CODES[summary.verdict]:
        lacks = code == NO_VERDICT
        return code, str(summary.reason) * lacks, str(summary.message) if lacks else summary.verdict
    if code == INTERRUPTION or symgate.stopped:
        return INTERRUPTION, "interrupted", "The night was stopped before it had a verdict."
    if code == USAGE_ERROR:
        return code, "bad input", symgate.complaint
    if code < 0:
        return NO_VERDICT, "crash", f"The run was killed by signal {-code}. Was memory short?"
    # Python also exits with 1 on a traceback, and pytest with 0 when it only collects.
    return NO_VERDICT, "crash", symgate.complaint or f"symgate exited with {code} and no verdict."


def _write_pages(page: JobSummary, night: argparse.Namespace, folder: Path) -> None:
    """One that cannot be made is named, and changes no exit code."""
    run = folder / "run"
    with page.noting("The report"), open_runs([run]) as (stored,):
        page.report(stored)
    with page.noting("report.html"):
        report([str(run)], output=folder / "report.html")
    if not night.shard:
        with page.noting("history.html"):
            look_back(page, folder, night.nights)
    if not (night.no_allure or night.shard):
        with page.noting("allure.html"):
            report([str(run)], output=folder / "allure.html", allure=True, history=night.history)
