"""`symgate merge`: shards joined into one run."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from symgate._files import short
from symgate.cli._shared import locate_run, show_verdict


def merge(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN...", help="The shards' folders or ids.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Default: a new reports/runs/ID."),
    ] = None,
) -> int:
    """Join shards into one run, with the suite-wide verdict."""
    from symgate.runs._merge import merge_runs
    from symgate.settings._read import find_root

    shards = [locate_run(run) for run in runs]
    folder, info, summary = merge_runs(shards, find_root(Path.cwd()), output and output.absolute())
    return show_verdict(summary, info, folder, f"pytest {shlex.quote(f'--resume={short(folder)}')}")
