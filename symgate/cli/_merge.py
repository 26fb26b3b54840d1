"""`symgate merge`: shards joined into one run."""

from pathlib import Path
from typing import Annotated

import typer

from symgate._files import path_flag, write_text
from symgate.cli._shared import locate_run, show_verdict


def merge(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN...", help="The shards' folders or ids.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Default: a new reports/runs/ID."),
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Judge these shards alone, though tasks are missing.")
    ] = False,
    junitxml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
) -> int:
    """Join shards into one run, with the suite-wide verdict."""
    from symgate.report._junit import junit_xml
    from symgate.runs._merge import merge_runs
    from symgate.settings._read import find_root

    shards = [locate_run(run) for run in runs]
    root, named = find_root(Path.cwd()), output and output.absolute()
    folder, info, summary = merge_runs(shards, root, named, partial=partial)
    resume = f"symgate run {path_flag('resume', folder)}"
    code = show_verdict(summary, info, folder, resume)
    if junitxml:
        write_text(junitxml, junit_xml(summary))
    return code
