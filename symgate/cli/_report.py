"""`symgate report`: stored runs as a page, as Markdown, or as a row for each reply."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from model_fixtures._errors import SetupError
from symgate._files import short, write_text
from symgate.cli._shared import locate_run, say

if TYPE_CHECKING:
    from symgate.report._stored import StoredRun


class Format(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    CSV = "csv"
    JSONL = "jsonl"


def report(
    runs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN...]", help="Runs' folders or ids; the latest by default."),
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", help="csv and jsonl have a row for each reply.")
    ] = Format.HTML,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="PATH",
            help="Default: a page goes in the run's folder, the rest to standard output.",
        ),
    ] = None,
    allure: Annotated[
        bool, typer.Option("--allure", help="Build Allure's page, with Allure's own generator.")
    ] = False,
    history: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Allure's trends. Default: reports/runs/allure-history.jsonl."
        ),
    ] = None,
) -> None:
    """Write a report of one run, or of several side by side."""
    from symgate.report._stored import open_runs

    if allure and (form is not Format.HTML or len(runs or ()) > 1):
        raise SetupError(
            "--allure builds one page of one run. Leave out --format and further runs; to see "
            "trends, build each run in turn."
        )
    if history and not allure:
        raise SetupError("--history holds Allure's trends. Add --allure, or leave it out.")
    located = [locate_run(run) for run in runs] if runs else [locate_run(None)]
    folders = list({folder.resolve(): folder for folder in located}.values())
    _check_target(output, history)
    with open_runs(folders) as stored:
        if allure:
            _build_allure(stored[0], output, history)
            return
        if form is Format.HTML:
            output = _page_path(output, folders[-1], "report.html")
        if output is None:
            sys.stdout.writelines(_render(stored, form))
        else:
            write_text(output, "".join(_render(stored, form)))
            _tell(output)


def _render(runs: Sequence["StoredRun"], form: Format) -> Iterable[str]:
    from symgate.report._markdown import markdown
    from symgate.report._page import page
    from symgate.report._rows import csv_lines, jsonl_lines

    if form in (Format.CSV, Format.JSONL):
        return csv_lines(runs) if form is Format.CSV else jsonl_lines(runs)
    return [page(runs) if form is Format.HTML else markdown(runs)]


def _build_allure(run: "StoredRun", output: Path | None, history: Path | None) -> None:
    from symgate.report._allure_site import HISTORY_NAME, build_site
    from symgate.runs._folders import runs_folder
    from symgate.settings._read import find_root

    root = find_root(Path.cwd())
    page = _page_path(output, run.folder, "allure.html")
    build_site(run, root, page, history or runs_folder(root) / HISTORY_NAME)
    _tell(page)


def _page_path(output: Path | None, folder: Path, name: str) -> Path:
    if output is None:
        return folder / name
    is_folder = output.is_dir() or not (output.suffix or output.exists())
    return output / "index.html" if is_folder else output


def _check_target(output: Path | None, history: Path | None) -> None:
    from symgate.runs._folders import holds_run
    from symgate.runs._store import STORE_NAME
    from symgate.runs._summary import SUMMARY_NAME

    if output is None:
        return
    target = output.resolve()
    of_a_run = target.name in (STORE_NAME, SUMMARY_NAME) and holds_run(target.parent)
    if of_a_run or (history and history.resolve() == target):
        what = "a part of a run" if of_a_run else "the history too"
        raise SetupError(f"{short(output)} is {what}, and would be lost. Give -o another path.")


def _tell(file: Path) -> None:
    # /dev/stdout may be a file that holds the report, or a pipe.
    if file.is_file() and not file.is_relative_to("/dev"):
        say(f"Wrote {short(file)}")
