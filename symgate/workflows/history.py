"""`symgate history`: the nights against a baseline by date, and when a lasting change began."""

from collections.abc import Sequence
from pathlib import Path

from model_fixtures.errors import SetupError
from model_fixtures.names import ALIASES
from symgate.files import short, write_text
from symgate.gate.history import Series, series_of
from symgate.gate.night import Night
from symgate.plan.baselines import name_of
from symgate.plan.config import find_root, names_a_file
from symgate.report.console import deliver, say, table_lines, tell, wrapped
from symgate.report.history_json import history_json
from symgate.report.history_page import history_page
from symgate.report.history_table import SHOWN_NIGHTS, lines_under_table, night_table
from symgate.report.history_words import series_span, series_title
from symgate.report.job_summary import JobSummary
from symgate.store.folders import list_runs, runs_folder
from symgate.store.nights import night_of, stored_nights
from symgate.store.nights_file import (
    NIGHTS_NAME,
    NightsFile,
    add_nights,
    nights_text,
    own_nights_file,
    read_nights,
)
from symgate.store.outputs import check_spares
from symgate.store.run import StoredRun
from symgate.text import counted

_NONE_YET = (
    "There is no run against a baseline to look back on. Record a baseline with `symgate baseline "
    "record --model MODEL --as NAME`. Each later `symgate run --model MODEL --baseline NAME` is "
    "then a night of the history."
)


def show_history(
    baseline: str | None,
    model: str | None,
    form: str | None,
    output: Path | None,
    nights: Path | None,
    save: bool,
) -> None:
    root = find_root(Path.cwd())
    form = _format(form, output)
    check_spares(output, nights, own_nights_file(root))
    found = _gathered(root, nights, save=save)
    for warning in found.warnings:
        tell(f"Warning: {warning}")
    chosen = _chosen(series_of(found.nights), baseline, model)
    if form == "json":
        deliver(history_json(chosen, found.warnings), output)
    elif not chosen:
        say(_NONE_YET)
    elif form == "html":
        deliver(history_page(chosen, found.warnings), output or runs_folder(root) / "history.html")
    else:
        say(f"{series_title(chosen[0])}: {series_span(chosen[0])}", "")
        say(*table_lines(night_table(chosen[0], chosen[0].nights[-SHOWN_NIGHTS:])))
        say("", *map(wrapped, lines_under_table(chosen)))


def look_back(page: JobSummary, folder: Path, named: Path | None) -> None:
    """Add the run in a night's folder to the file of nights, and write the page."""
    with StoredRun.open(folder / "run", thorough=False) as run:
        if (tonight := night_of(run)) is None:
            return
    file = named or own_nights_file(find_root(Path.cwd()))
    found = add_nights(file, [tonight], is_own=named is None)
    write_text(folder / NIGHTS_NAME, nights_text(found))
    chosen = _chosen(series_of(found.nights), tonight.baseline, tonight.model)
    write_text(folder / "history.html", history_page(chosen, found.warnings))
    page.look_back(chosen[0], found.warnings)


def _format(form: str | None, output: Path | None) -> str:
    if output is None:
        return form or "text"
    if form == "text" or not (form or output.suffix in (".html", ".json")):
        raise SetupError("-o writes a page or JSON. Give --format html or --format json with it.")
    return form or output.suffix[1:]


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
        tell(f"{short(file)} now has {counted(len(found.nights), 'night')}.")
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
