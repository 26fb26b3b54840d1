"""The sheets of an Excel workbook, with each cell as the text that it shows."""

import re
import warnings
from datetime import datetime, time
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any, Self
from zipfile import ZipFile

from model_fixtures.errors import SetupError
from symgate.files import read_bytes, short
from symgate.text import one_line

_COLOUR_OR_PADDING = re.compile(r"\[[^]]*]|[_*].")
_AROUND_AN_AMOUNT = '$€£¥₹"\\ '
_AMOUNT = re.compile(r"(?i:general)|@|[#,]*(0*)(?:\.(0*)#*)?(?:E[-+]0+)?(?:(?:\\? )?(%))?")
_MOST_CELLS, _MOST_UNPACKED = 5_000_000, 100_000_000


class Unreadable(str):
    """Such a cell is refused only where its column is used."""

    cause: str

    def because(self, cause: str) -> Self:
        self.cause = cause
        return self


def sheets(file: Path, most_bytes: int, only: str | None) -> dict[str, list[list[str]]]:
    """Return the visible sheets, or else the one named `only`."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise SetupError(
            f"Reading {short(file)} needs openpyxl. Install symgate with its extra `xlsx`, as in "
            "pip install 'symgate[xlsx]', or save the sheet as CSV."
        ) from None
    data = BytesIO(read_bytes(file, "data set", most_bytes))
    try:
        if sum(part.file_size for part in ZipFile(data).infolist()) > _MOST_UNPACKED:
            raise ValueError(f"it unpacks to over {_MOST_UNPACKED // 10**6} MB")
        with warnings.catch_warnings(action="ignore"):  # Of styles and the like.
            book = load_workbook(data, data_only=True)  # `read_only` would hide merged cells.
        return {
            sheet.title: _rows(sheet)
            for sheet in book.worksheets
            if (sheet.title == only if only else sheet.sheet_state == "visible")
        }
    except Exception as error:  # What a damaged archive or its XML may raise is not documented.
        raise SetupError(
            f"{short(file)} cannot be read as a workbook ({one_line(str(error))}). Save it as "
            ".xlsx with no password, or save the sheet as CSV."
        ) from None


def _rows(sheet: Any) -> list[list[str]]:
    # `iter_rows` would make every cell up to the last that has a style, often millions.
    filled = {at: text for at, cell in sheet._cells.items() if (text := _shown(cell))}
    used = {row for row, _ in filled}
    height, width = max(used, default=0), max((column for _, column in filled), default=0)
    if height * width > _MOST_CELLS:
        raise ValueError(f"the sheet {sheet.title} has over {_MOST_CELLS:,} cells")
    # Only downwards: a heading that is merged across a row is not its question and its answer.
    for merged in sheet.merged_cells.ranges:
        for row in used.intersection(range(merged.min_row, merged.max_row + 1)):
            filled[row, merged.min_col] = filled.get((merged.min_row, merged.min_col), "")
    return [[filled.get((r + 1, c + 1), "") for c in range(width)] for r in range(height)]


def _shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    match cell.value:
        case None:
            return ""
        case str(text) if cell.data_type == "e":
            return Unreadable(text).because(f"is {text}. Mend its formula.")
        case str(text):
            return unescape(text).replace("\r\n", "\n")
        case bool(value):
            return str(value).lower()
        case int(number) | float(number):
            return _number(Decimal(f"{number:.15g}" if number % 1 else int(number)), cell)
        case datetime() as moment if moment.time() == time():
            return moment.date().isoformat()
    return str(cell.value)


def _number(number: Decimal, cell: Any) -> str:
    """Keep the zeros and the percent sign of the format, drop any currency, and never round."""
    first = _COLOUR_OR_PADDING.sub("", cell.number_format).partition(";")[0]
    if not (form := _AMOUNT.fullmatch(first.strip(_AROUND_AN_AMOUNT))):
        return Unreadable(number).because(
            f"holds {number:f}, which the format {one_line(cell.number_format, 60)} shows as "
            "something else. Format the column as text and type what it should say, or save the "
            "sheet as CSV."
        )
    digits, places, percent = form.groups("")
    whole, _, fraction = f"{number.scaleb(2) if percent else number:f}".partition(".")
    fraction = fraction.ljust(len(places), "0")
    width = len(digits) + 1 if number < 0 else len(digits)  # `zfill` counts the minus sign.
    whole = whole.zfill(width)
    return f"{whole}.{fraction}{percent}" if fraction else f"{whole}{percent}"
