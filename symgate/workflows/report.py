"""`symgate report`: stored runs as a page, as Markdown, as figures, or as a row for each reply."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.plan.config import find_root
from symgate.report.allure_site import HISTORY_NAME, build_site
from symgate.report.console import deliver
from symgate.report.figures import figures
from symgate.report.markdown import markdown
from symgate.report.page import page
from symgate.report.rows import csv_lines, jsonl_lines
from symgate.report.summarise import open_runs
from symgate.store.folders import locate_run, locate_runs, runs_folder
from symgate.store.outputs import CHECKED_BY_ITS_READER, check_spares
from symgate.store.run import StoredRun

_BY_SUFFIX = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".svg": "svg",
    ".csv": "csv",
    ".jsonl": "jsonl",
}


def write_report(names: Sequence[str], form: str | None, output: Path | None) -> None:
    """With no format given, the output's suffix chooses one, and a page is the default."""
    suffix = output.suffix.lower() if output and not output.is_dir() else ""
    form = form or _BY_SUFFIX.get(suffix, "html")
    folders = locate_runs(names)
    with open_runs(folders) as runs:
        if form == "html":
            deliver(page(runs), _page_path(output, folders[-1], "report.html"))
        elif form == "svg":
            _write_figures(figures(runs), output or folders[-1] / "figures")
        elif output is None:
            sys.stdout.writelines(_lines(runs, form))
        else:
            deliver("".join(_lines(runs, form)), output)


def write_allure(name: str, output: Path | None, history: Path | None) -> None:
    root, folder = find_root(Path.cwd()), locate_run(name)
    history = history or runs_folder(root) / HISTORY_NAME
    output = _page_path(output, folder, "allure.html")
    check_spares(output, history)
    check_spares(history, kind=CHECKED_BY_ITS_READER)
    with open_runs([folder]) as (run,):
        built = build_site(run, root, history)
    deliver(built, output)


def _write_figures(by_task: Mapping[str, str], output: Path) -> None:
    names_file = output.suffix == ".svg" and not output.is_dir()
    if len(by_task) > 1 if names_file else output.exists() and not output.is_dir():
        raise SetupError(
            f"Each task gets a file, such as {next(iter(by_task))}.svg. Give -o a folder for them, "
            f"not {short(output)}."
        )
    for task, figure in by_task.items():
        deliver(figure, output if names_file else output / f"{task}.svg")


def _lines(runs: Sequence[StoredRun], form: str) -> Iterable[str]:
    if form == "markdown":
        return [markdown(runs)]
    return csv_lines(runs) if form == "csv" else jsonl_lines(runs)


def _page_path(output: Path | None, folder: Path, name: str) -> Path:
    if output is None:
        return folder / name
    is_folder = output.is_dir() or not (output.suffix or output.exists())
    return output / "index.html" if is_folder else output
