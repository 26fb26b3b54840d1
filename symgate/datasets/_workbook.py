"""The sheets of an Excel workbook, with each cell as the text that it shows."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

from model_fixtures.errors import SetupError
from symgate.files import read_bytes, short
from symgate.text import one_line

_PLAIN_FORMAT = re.compile(r"(0+)(?:\.(0+))?(%?)")
_MOST_CELLS = 5_000_000


class ErrorCell(str):
    """Such as #N/A: what is left of a formula that failed."""


def sheets(file: Path, most_bytes: int, only: str | None) -> dict[str, list[list[str]]]:
    """The visible ones, or the one of that name."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise SetupError(
            f"Reading {short(file)} needs openpyxl. Install symgate with its extra `xlsx`, as in "
            "pip install 'symgate[xlsx]', or save the sheet as CSV."
        ) from None
    data = BytesIO(read_bytes(file, "data set", most_bytes))
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # Of styles and the like, which are not read.
            closing(load_workbook(data, read_only=True, data_only=True)) as book,
        ):
            return {
                sheet.title: list(_rows(sheet))
                for sheet in book.worksheets
                if (sheet.title == only if only else sheet.sheet_state == "visible")
            }
    except Exception as error:  # What a damaged archive or its XML may raise is not documented.
        raise SetupError(
            f"{short(file)} cannot be read as a workbook ({one_line(str(error))}). Save it as "
            ".xlsx with no password, or save the sheet as CSV."
        ) from None


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a size that would leave rows out.
    cells = 0
    for row in sheet.iter_rows():
        if (cells := cells + max(1, len(row))) > _MOST_CELLS:
            raise ValueError(f"the sheet {sheet.title} has over {_MOST_CELLS:,} cells")
        yield [_shown(cell) for cell in row]


def _shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    match cell.value:
        case None:
            return ""
        case str(text):
            return (
                ErrorCell(text) if cell.data_type == "e" else unescape(text).replace("\r\n", "\n")
            )
        case bool(value):
            return str(value).lower()
        case int(number) | float(number):
            return _number(Decimal(f"{number:.15g}" if number % 1 else int(number)), cell)
        case datetime() as moment if moment.time() == time():
            return moment.date().isoformat()
        case date() | time():
            return str(cell.value)
    return str(cell.value)


def _number(number: Decimal, cell: Any) -> str:
    """With the zeros and the percent sign of its format, but never rounded."""
    form = _PLAIN_FORMAT.fullmatch(cell.number_format or "")
    digits, places, percent = form.groups("") if form else ("", "", "")
    whole, _, fraction = f"{number.scaleb(2) if percent else number:f}".partition(".")
    fraction = fraction.ljust(len(places), "0")
    return whole.zfill(len(digits) + (number < 0)) + f".{fraction}" * bool(fraction) + percent
