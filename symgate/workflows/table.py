"""What `choose` and `compare` share: writing the table of candidates, and its exit code."""

from collections.abc import Sequence
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short, write_text
from symgate.report import shortlist_words
from symgate.report.console import table_lines, tell, wrapped
from symgate.report.markdown import shortlist_markdown
from symgate.report.page import page
from symgate.report.shortlist import Shortlist, shortlist
from symgate.store.outputs import check_spares
from symgate.store.run import StoredRun
from symgate.store.summary import EXIT_CODES, NO_VERDICT
from symgate.text import printable

TABLE_FORMATS = ("text", "markdown", "json", "html")
_BY_SUFFIX = {".txt": "text", ".md": "markdown", ".html": "html"}
FORMAT_HELP = "text (default), markdown, json, or html for a page with a plot"
OUTPUT_HELP = "write the table here: .md, .html or .txt, and otherwise JSON"


def check_output(file: Path | None) -> None:
    if file and file.is_dir():
        raise SetupError(f"{file} is a folder. Give -o the name of a file.")
    check_spares(file)


def show_table(runs: Sequence[StoredRun], form: str | None, output: Path | None) -> int:
    """Return 0 if there is a candidate to take, and none is still without a verdict."""
    if (table := shortlist(runs)) is None:
        raise SetupError(
            "The runs and the baseline have no problem in common, so there is no table. Name runs "
            "of the same tasks and levels, or judge each alone with `symgate compare BASE RUN`."
        )
    shown = "text" if output or not form else form
    print(_written(table, runs, shown), end="", flush=True)
    if output:
        form = form or _BY_SUFFIX.get(output.suffix, "json")
        write_text(output, _written(table, runs, form))
        tell(f"Wrote {short(output)}")
    verdicts = {found.verdict for found in table.candidates}
    return NO_VERDICT if "error" in verdicts else min(EXIT_CODES[each] for each in verdicts)


def _written(table: Shortlist, runs: Sequence[StoredRun], form: str) -> str:
    if form == "json":
        return table.model_dump_json(indent=2) + "\n"
    if form == "html":
        return page(runs, table)
    return shortlist_markdown(table, runs) if form == "markdown" else _text(table, runs)


def _text(table: Shortlist, runs: Sequence[StoredRun]) -> str:
    lines = [wrapped(shortlist_words.headline(table, runs)), ""]
    lines += table_lines(shortlist_words.candidate_table(table, runs))
    lines += ["", wrapped(shortlist_words.key(table)), ""]
    for note, command in shortlist_words.notes(table, runs):
        lines.append(f"{wrapped(note)}\n  {command}" if command else wrapped(note))
    return printable("\n".join(lines)).rstrip() + "\n"
