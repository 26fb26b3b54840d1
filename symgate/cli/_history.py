"""`symgate history`: the nights against a baseline by date, and when a lasting change began."""

import shutil
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from model_fixtures.errors import SetupError
from model_fixtures.names import ALIASES
from symgate.cli._shared import output_option, say, say_table
from symgate.files import short, write_text
from symgate.gate.history import Series, series_of
from symgate.gate.night import Night
from symgate.plan.baselines import name_of
from symgate.plan.config import find_root, names_a_file
from symgate.report.history_json import history_json
from symgate.report.history_page import history_page
from symgate.report.history_table import lines_under_table, night_rows
from symgate.report.history_words import series_span, series_title
from symgate.report.job_summary import JobSummary
from symgate.store.folders import is_part_of_run, list_runs, runs_folder
from symgate.store.nights import night_of, stored_nights
from symgate.store.nights_file import (
    NIGHTS_NAME,
    NightsFile,
    add_nights,
    nights_text,
    own_nights_file,
    read_nights,
)
from symgate.store.run import StoredRun
from symgate.text import counted, printable

_NONE_YET = (
    "There is no run against a baseline to look back on. Record a baseline with `symgate baseline "
    "record --model MODEL --as NAME`. Each later `symgate run --model MODEL --baseline NAME` is "
    "then a night of the history."
)


class HistoryFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"


def history(
    baseline: Annotated[str | None, Option(metavar="NAME", help="Only against this one.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Only of this model.")] = None,
    form: Annotated[
        HistoryFormat | None, Option("--format", help="Default: text, or as -o ends.")
    ] = None,
    output: Annotated[Path | None, output_option("FILE", "Write the page or JSON here.")] = None,
    nights: Annotated[
        Path | None, Option(metavar="FILE", help="Read only this nights.jsonl, such as CI's.")
    ] = None,
    save: Annotated[bool, Option("--save", help="Add the stored runs to that file.")] = False,
) -> None:
    """Show the runs against a baseline by date, and when a lasting change began.

    It reads the project's stored runs, and reports/runs/nights.jsonl, to which `symgate nightly`
    adds each night. It asks nothing, and exits with 0 whatever it finds.
    """
    root = find_root(Path.cwd())
    form = _format(form, output)
    if output and (is_part_of_run(output) or _is_any(output, nights, own_nights_file(root))):
        raise SetupError(f"What {short(output)} holds would be lost. Give -o another path.")
    found = _gathered(root, nights, save=save)
    for warning in found.warnings:
        print(printable(f"Warning: {warning}"), file=sys.stderr)
    chosen = _chosen(series_of(found.nights), baseline, model)
    if form is HistoryFormat.JSON:
        _deliver(history_json(chosen, found.warnings), output)
    elif not chosen:
        say(_NONE_YET)
    elif form is HistoryFormat.HTML:
        _deliver(history_page(chosen, found.warnings), output or runs_folder(root) / "history.html")
    else:
        say(f"{series_title(chosen[0])}: {series_span(chosen[0])}", "")
        say_table(night_rows(chosen[0]))
        say("", *lines_under_table(chosen, min(100, max(40, shutil.get_terminal_size().columns))))


def look_back(page: JobSummary, folder: Path, named: Path | None) -> None:
    """For `symgate nightly`: adds the run in its folder to the file, and writes the page."""
    with StoredRun.open(folder / "run", thorough=False) as run:
        if (tonight := night_of(run)) is None:
            return
    file = named or own_nights_file(find_root(Path.cwd()))
    found = add_nights(file, [tonight], is_own=named is None)
    write_text(folder / NIGHTS_NAME, nights_text(found))
    chosen = _chosen(series_of(found.nights), tonight.baseline, tonight.model)
    write_text(folder / "history.html", history_page(chosen, found.warnings))
    page.look_back(chosen[0], found.warnings)


def _format(form: HistoryFormat | None, output: Path | None) -> HistoryFormat:
    if output is None:
        return form or HistoryFormat.TEXT
    if form is HistoryFormat.TEXT or not (form or output.suffix in (".html", ".json")):
        raise SetupError("-o writes a page or JSON. Give --format html or --format json with it.")
    return form or HistoryFormat(output.suffix[1:])


def _is_any(file: Path, *others: Path | None) -> bool:
    return any(other and other.resolve() == file.resolve() for other in others)


def _gathered(root: Path, named: Path | None, *, save: bool) -> NightsFile:
    if named and not save:
        return read_nights(named)
    file, found = named or own_nights_file(root), NightsFile()
    try:
        found = read_nights(file) if file.exists() else found
    except SetupError as error:  # The stored runs can still be shown.
        found.warnings.append(str(error))
    known = {night.run: night for night in found.nights}
    stored, warnings = stored_nights(list_runs(root).values(), known)
    if save:
        found = add_nights(file, stored, is_own=named is None)
        print(f"{short(file)} now has {counted(len(found.nights), 'night')}.", file=sys.stderr)
    return NightsFile([*found.nights, *stored], warnings=[*found.warnings, *warnings])


def _chosen(all_series: Sequence[Series], baseline: str | None, model: str | None) -> list[Series]:
    baseline = name_of(Path(baseline)) if baseline and names_a_file(baseline) else baseline
    chosen = [
        series
        for series in all_series
        if baseline in (None, series.latest.baseline)
        and (model is None or any(_is_of(night, model) for night in series.nights))
    ]
    if all_series and not chosen:
        known = [*dict.fromkeys(map(series_title, all_series))]
        raise SetupError(
            f"No night has that --model and --baseline. There are nights of {'; '.join(known[:8])}."
        )
    return chosen


def _is_of(night: Night, model: str) -> bool:
    names = night.model, night.model_id, night.model_id.partition(":")[2]
    labelled = [f"{name}@{night.label}" for name in names if night.label]
    return bool({model, ALIASES.get(model)} & {*names, *labelled})


def _deliver(text: str, file: Path | None) -> None:
    if file is None:
        sys.stdout.write(text)
        return
    write_text(file, text)
    if file.is_file() and not file.is_relative_to("/dev"):
        say(f"Wrote {short(file)}")
