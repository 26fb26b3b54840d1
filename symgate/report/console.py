"""Lines and tables on the terminal."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill

from rich.table import Table as Grid
from rich.text import Text

from symgate.files import short, write_text
from symgate.report.tables import MARKS, Column, Table
from symgate.store.outputs import check_spares
from symgate.store.summary import Result
from symgate.text import printable

_STYLES = {"passed": "green", "failed": "bold red", "xfailed": "dim", "error": "yellow"}
_CELL_WIDTH, _WAS_WIDTH, _WIDTHS = 7, 5, (40, 100)


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def tell(text: str) -> None:
    """Use standard error, for a command whose standard output may be JSON."""
    print(printable(text), file=sys.stderr, flush=True)


def deliver(text: str, file: Path | None) -> None:
    if file is None:
        sys.stdout.write(text)
        return
    check_spares(file)
    write_text(file, text)
    if file.is_file() and not file.is_relative_to("/dev"):  # /dev/stdout may hold the report.
        say(f"Wrote {short(file)}")


def wrapped(text: str) -> str:
    if "symgate " in text:  # It may hold a command, which must stay fit to paste.
        return text
    width = min(max(shutil.get_terminal_size().columns, _WIDTHS[0]), _WIDTHS[1])
    indent = "  " if text.startswith("- ") else ""
    return fill(
        text, width, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def table_lines(table: Table) -> list[str]:
    return aligned(list(zip(*([own.title, *own.cells] for own in table.in_brief), strict=True)))


def down(table: Table, label_width: int) -> Grid:
    """Give each of the table's rows a line."""
    (names, *columns), grid = table.in_brief, Grid.grid()
    grid.add_column(min_width=label_width, overflow="fold")
    widths = [max(len(column.title) + 2, _CELL_WIDTH - 1) for column in columns]
    grid.add_row(
        Text(names.title), *map(str.rjust, (c.title for c in columns), widths), style="bold"
    )
    for row, name in enumerate(names.cells):
        cells = (
            marked(column.cells[row], table.tests[row], width)
            if column.is_judged
            else column.cells[row].rjust(width)
            for column, width in zip(columns, widths, strict=True)
        )
        grid.add_row(Text(f"  {name}"), *cells)
    return grid


def across(table: Table, label_width: int, width: int, *, is_brief: bool) -> Iterator[Text]:
    """Set the tests side by side. In brief, only the last one has its baseline's rate beside it."""
    by_title: dict[str, Column] = {column.title: column for column in table.columns[1:]}
    names, tests, before = table.columns[0], table.tests, by_title.get("baseline")
    room = width - label_width - (_WAS_WIDTH if is_brief else 0)
    for start in range(0, len(tests), step := max(1, room // _CELL_WIDTH)):
        band = slice(start, start + step)
        head = _line(names.title, label_width, names.cells[band])
        rates = Text("  pass rate".ljust(label_width))
        for cell, test in zip(by_title["pass rate"].cells[band], tests[band], strict=True):
            rates += marked(cell, test)
        if before and is_brief and band.stop >= len(tests):
            head += "was".rjust(_WAS_WIDTH)
            rates += before.cells[-1].rjust(_WAS_WIDTH)
        yield Text(head, "bold")
        if before and not is_brief:
            yield Text(_line("  baseline", label_width, before.cells[band]))
        yield rates


def marked(cell: str, test: Result, width: int = _CELL_WIDTH - 1) -> Text:
    return Text.assemble((f"{cell:>{width}}{MARKS[test.status]:1}", _STYLES[test.status]))


def _line(label: str, label_width: int, cells: Sequence[str]) -> str:
    return label.ljust(label_width) + "".join(f"{cell:>{_CELL_WIDTH - 1}} " for cell in cells)
