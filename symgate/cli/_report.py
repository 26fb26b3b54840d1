"""`symgate report`: stored runs as a page, as Markdown, as figures, or as a row for each reply."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from model_fixtures.errors import SetupError
from symgate.cli._shared import locate_runs, output_option, say
from symgate.files import short, write_text
from symgate.plan.config import find_root
from symgate.plan.settings import LATEST
from symgate.report.allure_site import HISTORY_NAME, build_site
from symgate.report.figures import figures
from symgate.report.markdown import markdown
from symgate.report.page import page
from symgate.report.rows import csv_lines, jsonl_lines
from symgate.report.summarise import open_runs
from symgate.store.folders import is_part_of_run, runs_folder
from symgate.store.run import StoredRun


class Format(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    SVG = "svg"
    CSV = "csv"
    JSONL = "jsonl"


def report(
    runs: Annotated[list[str] | None, Argument(metavar="[RUN...]", help="Folders or ids.")] = None,
    form: Annotated[
        Format, Option("--format", help="svg: a figure a task. csv, jsonl: a row a reply.")
    ] = Format.HTML,
    output: Annotated[Path | None, output_option("PATH", "Write the report here.")] = None,
    allure: Annotated[bool, Option("--allure", help="Build Allure's page.")] = False,
    history: Annotated[Path | None, Option(metavar="FILE", help="Holds Allure's trends.")] = None,
) -> None:
    """Write a report of the latest run, or of the runs named, side by side.

    A page or figures go in the run's folder, and the other formats to standard output. Allure's
    trends are kept in reports/runs/allure-history.jsonl.
    """
    if allure and (form is not Format.HTML or len(runs or ()) > 1):
        raise SetupError(
            "--allure builds one page of one run. Leave out --format and further runs; to see "
            "trends, build each run in turn."
        )
    if history and not allure:
        raise SetupError("--history holds Allure's trends. Add --allure, or leave it out.")
    folders = locate_runs(runs or [LATEST])
    if output and (is_part_of_run(output) or (history and history.resolve() == output.resolve())):
        raise SetupError(f"What {short(output)} holds would be lost. Give -o another path.")
    with open_runs(folders) as stored:
        if allure:
            root, output = find_root(Path.cwd()), _page_path(output, folders[0], "allure.html")
            build_site(stored[0], root, output, history or runs_folder(root) / HISTORY_NAME)
        elif form is Format.HTML:
            write_text(output := _page_path(output, folders[-1], "report.html"), page(stored))
        elif form is Format.SVG:
            _write_figures(figures(stored), output or folders[-1] / "figures")
            return
        elif output is None:
            sys.stdout.writelines(_lines(stored, form))
        else:
            write_text(output, "".join(_lines(stored, form)))
    # /dev/stdout may be a file that holds the report, or a pipe.
    if output and output.is_file() and not output.is_relative_to("/dev"):
        say(f"Wrote {short(output)}")


def _write_figures(by_task: Mapping[str, str], output: Path) -> None:
    names_file = output.suffix == ".svg" and not output.is_dir()
    if len(by_task) > 1 if names_file else output.exists() and not output.is_dir():
        raise SetupError(
            f"Each task gets a file, such as {next(iter(by_task))}.svg. Give -o a folder for them, "
            f"not {short(output)}."
        )
    for task, figure in by_task.items():
        write_text(file := output if names_file else output / f"{task}.svg", figure)
        say(f"Wrote {short(file)}")


def _lines(runs: Sequence[StoredRun], form: Format) -> Iterable[str]:
    if form is Format.MARKDOWN:
        return [markdown(runs)]
    return csv_lines(runs) if form is Format.CSV else jsonl_lines(runs)


def _page_path(output: Path | None, folder: Path, name: str) -> Path:
    if output is None:
        return folder / name
    is_folder = output.is_dir() or not (output.suffix or output.exists())
    return output / "index.html" if is_folder else output
