"""What `choose` and `compare` share: writing the table of candidates, and its exit code."""

import shutil
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from textwrap import wrap

from model_fixtures.errors import SetupError
from symgate.cli._shared import NO_VERDICT, table_lines, tell
from symgate.files import short, write_text
from symgate.report import shortlist_words
from symgate.report.markdown import shortlist_markdown
from symgate.report.page import page
from symgate.report.shortlist import Shortlist, shortlist
from symgate.store.folders import is_part_of_run
from symgate.store.run import StoredRun
from symgate.store.summary import EXIT_CODES
from symgate.text import printable


class TableFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    HTML = "html"


_BY_SUFFIX = {".txt": TableFormat.TEXT, ".md": TableFormat.MARKDOWN, ".html": TableFormat.HTML}
FORMAT_HELP = "text (default), markdown, json, or html for a page with a plot"
OUTPUT_HELP = "write the table here: .md, .html or .txt, and otherwise JSON"
_WIDEST = 100


def check_output(file: Path | None, *, is_table: bool = True) -> None:
    """A file may be replaced if it is an earlier comparison, and not a baseline or a run's own."""
    if file and file.is_dir():
        raise SetupError(f"{file} is a folder. Give -o the name of a file.")
    if not (file and file.is_file()) or (is_table and file.suffix in _BY_SUFFIX):
        return
    with file.open("rb") as stream:
        start = stream.read(500)
    is_comparison = b'"verdict"' in start or b'"candidates"' in start
    if is_part_of_run(file) or (start and not is_comparison):
        raise SetupError(f"{file} holds something else, and was left alone. Give another -o.")


def show_table(runs: Sequence[StoredRun], form: TableFormat | None, output: Path | None) -> int:
    """Returns 0 if there is a candidate to take, and none is still without a verdict."""
    if (table := shortlist(runs)) is None:
        raise SetupError(
            "The runs and the baseline have no problem in common, so there is no table. Name runs "
            "of the same tasks and levels, or judge each alone with `symgate compare BASE RUN`."
        )
    shown = TableFormat.TEXT if output or not form else form
    print(_written(table, runs, shown), end="", flush=True)
    if output:
        form = form or _BY_SUFFIX.get(output.suffix, TableFormat.JSON)
        write_text(output, _written(table, runs, form))
        tell(f"Wrote {short(output)}")
    verdicts = {found.verdict for found in table.candidates}
    return NO_VERDICT if "error" in verdicts else min(EXIT_CODES[each] for each in verdicts)


def _written(table: Shortlist, runs: Sequence[StoredRun], form: TableFormat) -> str:
    if form is TableFormat.JSON:
        return table.model_dump_json(indent=2) + "\n"
    if form is TableFormat.HTML:
        return page(runs, table)
    return shortlist_markdown(table, runs) if form is TableFormat.MARKDOWN else _text(table, runs)


def _text(table: Shortlist, runs: Sequence[StoredRun]) -> str:
    width = min(_WIDEST, shutil.get_terminal_size().columns)

    def wrapped(text: str) -> list[str]:
        if "symgate " in text:  # It may hold a command, which must stay fit to paste.
            return [text]
        return wrap(text, width, break_long_words=False, break_on_hyphens=False)

    lines = [*wrapped(shortlist_words.headline(table, runs)), ""]
    lines += table_lines([shortlist_words.HEAD, *shortlist_words.rows(table, runs)])
    lines += ["", *wrapped(shortlist_words.key(table))]
    for place, note in enumerate(shortlist_words.notes(table, runs)):
        lines += [""] * (not place) + wrapped(note.text)
        lines += [f"  {note.command}"] * bool(note.command)
    return printable("\n".join(lines)) + "\n"
