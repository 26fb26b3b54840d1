"""Arguments that several commands take, and the way they print."""

import argparse
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Exit, Option

from model_fixtures.errors import SetupError
from symgate.plan.config import find_root
from symgate.plan.settings import Flags
from symgate.report.terminal import summary_text
from symgate.store.folders import find_run
from symgate.store.run import StoredRun
from symgate.store.summary import EXIT_CODES
from symgate.text import printable

INTERRUPTION, INTERNAL_ERROR, USAGE_ERROR, NO_VERDICT = 2, 3, 4, EXIT_CODES["error"]

GateConfig = Annotated[Path | None, Option(help=Flags.model_fields["gate_config"].description)]


def output_option(metavar: str, text: str) -> Any:
    return Option("-o", "--output", metavar=metavar, help=text)


class FlagParser(argparse.ArgumentParser):
    """For the commands that take a run's flags, which are declared for argparse and pytest."""

    def __init__(self, command: str, description: str) -> None:
        super().__init__(
            f"symgate {command}",
            usage="%(prog)s [FLAGS]",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message}. See {self.prog} --help.")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise Exit(status)


@contextmanager
def on_signals(handler: Any) -> Iterator[None]:
    with ExitStack() as cleanup:
        with suppress(ValueError):  # Only the main thread has signals.
            for number in (signal.SIGINT, signal.SIGTERM):
                cleanup.callback(signal.signal, number, signal.signal(number, handler))
        yield


def locate_run(run: str) -> Path:
    return find_run(find_root(Path.cwd()), run)


def locate_runs(runs: Sequence[str]) -> list[Path]:
    """Each once, however it is named."""
    return list({folder.resolve(): folder for folder in map(locate_run, runs)}.values())


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def tell(text: str) -> None:
    """For a command whose standard output may be JSON."""
    print(printable(text), file=sys.stderr, flush=True)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    say(*table_lines(rows))


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def show_verdict(run: StoredRun, *, in_full: bool = False) -> int:
    """Print what pytest would, and return its exit code."""
    for test in run.summary.tests:
        if test.status == "failed":
            say(f"{test.note}\n")
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = shutil.get_terminal_size().columns
    print(summary_text(run, width=width, colour=colour, in_full=in_full), end="")
    return EXIT_CODES[run.summary.verdict]
