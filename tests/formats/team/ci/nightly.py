"""One night of the gate: ask, resume an outage once, publish the reports, and keep the exit code.

    python ci/nightly.py --model prod --baseline prod --max-cost 5 [flags of `symgate run`]
    python ci/nightly.py --model prod --baseline prod --max-cost 1 --shard TASK -o shards/1
    python ci/nightly.py --merge shards/*

Exit codes: 0 holds, 1 got worse, 2 interrupted, 4 bad input, 75 no verdict.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

PASSED, FAILED, INTERRUPTED, BAD_INPUT, NO_VERDICT = 0, 1, 2, 4, 75
VERDICTS = {PASSED: "pass", FAILED: "fail", NO_VERDICT: "error"}
UNFINISHED = "The night did not finish: it was killed, or ran out of time."


class BadInput(Exception):
    pass


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See --help.")  # argparse would exit with 2.


class Symgate:
    """Runs its commands, and passes on a request to stop, so that the run is left in order."""

    def __init__(self) -> None:
        self.stopped, self.complaint = False, ""
        self._child: subprocess.Popen[str] | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)

    def __call__(self, *arguments: object) -> int:
        command = [sys.executable, "-m", "symgate", *map(str, arguments)]
        self._child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace")
        errors = self._child.communicate()[1]
        print(errors, end="", file=sys.stderr, flush=True)
        self.complaint = errors.strip()[-2000:]
        return self._child.returncode

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self.stopped:
            time.sleep(0.1)

    def _stop(self, number: int, _: object) -> None:
        told = self.stopped or (number == signal.SIGINT and os.isatty(0))  # Ctrl-C reaches both.
        self.stopped = True
        if self._child is not None and not told:
            self._child.terminate()


class JobSummary:
    """summary.md, and GitHub's job summary. Each text takes the place of the one before."""

    def __init__(self) -> None:
        name = os.environ.get("GITHUB_STEP_SUMMARY")
        self._before: dict[Path, bytes] = {}
        if name:
            self.add(Path(name))

    def add(self, file: Path) -> None:
        self._before[file] = file.read_bytes() if file.is_file() else b""

    def write(self, text: str) -> None:
        for file, before in self._before.items():
            try:
                file.write_bytes(before + text.encode(errors="replace"))
            except OSError as error:
                print(f"nightly: cannot write {file}: {error.strerror}", file=sys.stderr)


def read_flags() -> tuple[argparse.Namespace, list[str]]:
    parser = Parser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("--baseline", default="", metavar="NAME", help="required: a baseline's name or file")
    add("--max-cost", metavar="USD", help="required, unless --max-requests is given")
    add("--max-requests", metavar="N", help="a cap for a model with no price")
    add("--shard", metavar="MARKERS", help="ask these tasks in full, for a later --merge")
    add("--merge", nargs="+", type=Path, metavar="DIR", help="join these shards; asks nothing")
    add("--wait", type=int, default=300, metavar="SECONDS", help="before a resume (default 300)")
    add("--history", metavar="FILE", help="Allure's trends (default: in reports/runs)")
    add("--no-allure", action="store_true", help="leave out the Allure page, which needs Node")
    add("-o", "--output", type=Path, metavar="DIR", help="default: reports/nightly/TIME")
    return parser.parse_known_args()


def check(flags: argparse.Namespace, rest: list[str]) -> None:
    if flags.merge:
        if rest or flags.shard or flags.baseline or flags.max_cost or flags.max_requests:
            raise BadInput("--merge judges the shards as they were run. Give their flags to them.")
    elif flags.baseline.strip().lower() in ("", "none"):
        raise BadInput(
            "A night needs --baseline NAME, or a newly pinned model would be compared with "
            "nothing. To record one: symgate run --model MODEL; symgate baseline accept --as NAME"
        )
    elif not (flags.max_cost or flags.max_requests):
        raise BadInput("A night needs a cap. Give --max-cost USD or --max-requests N.")
    elif flags.shard is not None and not flags.shard.strip():
        raise BadInput("--shard is empty. Name a task; is a variable unset?")
    for flag in rest:
        if (name := flag.partition("=")[0]) in ("--run-dir", "--resume", "--replay"):
            raise BadInput(f"A night asks afresh, in the folder that -o names. Leave out {name}.")


def make_folder(named: Path | None) -> Path:
    folder = named or Path("reports", "nightly", f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):  # An earlier night's report must not pass for tonight's.
            raise BadInput(f"{folder} is not empty. Give -o a new folder, or leave it out.")
        (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}. Give another -o.") from None
    return folder


def read_summary(run: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((run / "summary.json").read_text(encoding="utf-8")))
    except (OSError, ValueError):
        return {}


def gate(symgate: Symgate, flags: argparse.Namespace, rest: list[str], folder: Path) -> int:
    run = folder / "run"
    command = ["run", "--early-stop", f"--junitxml={folder / 'junit.xml'}", *rest]
    command += [f"--baseline={flags.baseline}", f"--run-dir={run}"]
    command += [f"--max-cost={flags.max_cost}"] if flags.max_cost else []
    command += [f"--max-requests={flags.max_requests}"] if flags.max_requests else []
    command += ["-m", flags.shard, "--no-early-stop"] if flags.shard else []
    code = symgate(*command)
    if code == NO_VERDICT and read_summary(run).get("reason") == "outage":
        print(f"nightly: an outage; resuming once, in {flags.wait} s", flush=True)
        symgate.wait(flags.wait)
        code = INTERRUPTED if symgate.stopped else symgate(*command, f"--resume={run}")
    return code


def merge(symgate: Symgate, shards: list[Path], folder: Path) -> int:
    """A shard that left no run is not passed on: the merge then says which tasks it lacks."""
    runs = [shard / "run" for shard in shards if read_summary(shard / "run")]
    if not runs:
        symgate.complaint = f"No shard left a run in {', '.join(map(str, shards))}."
        return NO_VERDICT
    if not all(read_summary(run).get("baseline") for run in runs):
        raise BadInput("A shard was run with no baseline. Run each one with --shard.")
    return symgate("merge", *runs, f"--output={folder / 'run'}", f"--junitxml={folder}/junit.xml")


def conclude(code: int, summary: dict[str, Any], symgate: Symgate) -> tuple[int, str, str]:
    """The exit code, and where there is no verdict, its reason and message."""
    if code in VERDICTS and VERDICTS[code] == summary.get("verdict"):
        if code != NO_VERDICT:
            return code, "", ""
        return code, summary["reason"], summary["message"]
    if code == INTERRUPTED or symgate.stopped:
        return INTERRUPTED, "interrupted", "The night was stopped before it had a verdict."
    if code == BAD_INPUT:
        return code, "bad input", symgate.complaint
    if code < 0:
        return NO_VERDICT, "crash", f"The run was killed by signal {-code}. Was memory short?"
    # Python also exits with 1 on a traceback, and pytest with 0 when it only collects.
    return NO_VERDICT, "crash", symgate.complaint or f"symgate exited with {code} and no verdict."


def no_verdict(reason: str, message: str) -> str:
    return f"## No verdict ({reason})\n\n{literal(message)}"


def literal(text: str) -> str:
    """A Markdown code block, which nothing in the text can end."""
    return textwrap.indent("\n".join(text.splitlines()), "    ") + "\n\n"


def announce(reason: str, message: str) -> None:
    line = f"No verdict ({reason}): {' '.join(message.split())}"
    on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    print(f"::error::{line.replace('%', '%25')}" if on_github else f"nightly: {line}", flush=True)


def write_pages(symgate: Symgate, flags: argparse.Namespace, folder: Path) -> Iterator[str]:
    """Gives a note for each page that cannot be made. That changes no exit code."""
    pages: dict[str, list[str]] = {"report.html": []}
    if not (flags.no_allure or flags.shard):
        pages["allure.html"] = ["--allure", *[f"--history={flags.history}"] * bool(flags.history)]
    for name, arguments in pages.items():
        if symgate("report", folder / "run", *arguments, f"--output={folder / name}"):
            yield f"\n{name} could not be made:\n\n{literal(symgate.complaint)}"


def markdown(symgate: Symgate, folder: Path) -> str | None:
    file = folder / "summary.md"
    failed = symgate("report", folder / "run", "--format=markdown", f"--output={file}")
    return None if failed else file.read_text(encoding="utf-8")


def main() -> int:
    page, symgate = JobSummary(), Symgate()
    try:
        flags, rest = read_flags()
        folder = make_folder(flags.output)
        page.add(folder / "summary.md")
        check(flags, rest)
        page.write(no_verdict("crash", UNFINISHED))  # What stands if this script is killed too.
        code = (
            merge(symgate, flags.merge, folder)
            if flags.merge
            else gate(symgate, flags, rest, folder)
        )
    except BadInput as error:
        page.write(no_verdict("bad input", str(error)))
        announce("bad input", str(error))
        return BAD_INPUT
    summary = read_summary(folder / "run")
    code, reason, message = conclude(code, summary, symgate)
    text = no_verdict(reason, message) if reason else f"## Verdict: {VERDICTS[code]}\n\n"
    page.write(text)
    if summary:
        # The report leads with the verdict or the reason itself, if the run lived to record it.
        told = not reason or (reason, message) == (summary["reason"], summary["message"])
        if report := markdown(symgate, folder):
            text = report if told else text + report
        page.write(text)
        page.write(text + "".join(write_pages(symgate, flags, folder)))
    print(f"nightly: the reports are in {folder}", flush=True)
    if reason:
        announce(reason, message)
    return code


if __name__ == "__main__":
    sys.exit(main())
