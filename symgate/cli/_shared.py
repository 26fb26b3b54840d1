"""Arguments that several commands take, and the way they print a verdict."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from symgate.runs._info import RunInfo
    from symgate.runs._summary import Summary

RunArgument = Annotated[
    str | None, typer.Argument(metavar="[RUN]", help="A run's folder or id; the latest by default.")
]
GateConfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings, in place of symgate.toml.")
]


def locate_run(run: str | None) -> Path:
    from symgate.runs._folders import find_run
    from symgate.settings._read import find_root

    return find_run(find_root(Path.cwd()), run)


def say(text: str) -> None:
    from symgate._text import printable

    print(printable(text))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def show_verdict(summary: "Summary", info: "RunInfo", folder: Path, resume: str) -> int:
    """Print what pytest would, and return its exit code."""
    from symgate.report._terminal import summary_text
    from symgate.runs._summary import EXIT_CODES

    for test in (*summary.cases, *summary.pooled):
        if test.status == "failed":
            say(f"{test.note}\n")
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = shutil.get_terminal_size().columns
    print(summary_text(summary, info, folder, resume=resume, width=width, colour=colour), end="")
    return EXIT_CODES[summary.verdict]
