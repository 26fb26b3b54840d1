"""The sheets of an Excel workbook, with each cell as the text that it shows."""

import re
import warnings
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any, Self
from zipfile import ZipFile

from model_fixtures.errors import SetupError
from symgate.files import read_bytes, short
from symgate.text import one_line

_COLOUR_OR_PADDING = re.compile(r"\[\$([$€£¥])(?:-[^]]*)?]|\[[^]]*]|[_*].")
"""A currency's sign may stand in such brackets too."""
_AMOUNT = re.compile(
    r"([$€£¥] ?)?(?:(?i:general)|@|[#,]*(0*)(?<!,)(?:\.(0*)(#*))?(E[-+]0+)?(?: ?(%))?)( ?[$€£¥])?"
)
_QUOTED_SIGN = re.compile(r'"([$€£¥₹ ]*)"|\\([$€£¥₹ ])')
_CONDITION = re.compile(r"\[[<>=]")
_MINUS = re.compile(r'\A *(\\?-|"-")')
_LOCALE = re.compile(r'\[\$[^]]*]|[\\"]')
_MOMENT = re.compile(
    r"(?P<date>(?:(?:dd?|mm?|yy|yyyy)(?![dmy])[-/.]? ?){3})?"
    r"(?:(?P<elapsed>\[)?(?P<hours>hh?)]?:mm(?P<seconds>:ss)?(?P<half> am/pm)?)?"
)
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
            return {
                sheet.title: _rows(sheet)
                for sheet in load_workbook(data, read_only=True).worksheets
                if (sheet.title == only if only else sheet.sheet_state == "visible")
            }
    except Exception as error:  # What a damaged archive or its XML may raise is not documented.
        raise SetupError(
            f"{short(file)} cannot be read as a workbook ({one_line(str(error))}). Save it as "
            ".xlsx with no password, or save the sheet as CSV."
        ) from None


def _rows(sheet: Any) -> list[list[str]]:
    filled, merges = _parsed(sheet)
    used = {row for row, _ in filled}
    height, width = max(used, default=0), max((column for _, column in filled), default=0)
    if height * width > _MOST_CELLS:
        raise ValueError(f"the sheet {sheet.title} has over {_MOST_CELLS:,} cells")
    for left, top, right, bottom in merges:
        text = filled.get((top, left), "")
        rows, columns = range(top, min(bottom, height) + 1), range(left, min(right, width) + 1)
        for row, column in product(rows, columns):
            # Only downwards: a heading that is merged across a row is not a question and an answer.
            filled[row, column] = text if column == left and row in used else ""
    return [[filled.get((r + 1, c + 1), "") for c in range(width)] for r in range(height)]


def _parsed(sheet: Any) -> tuple[dict[tuple[int, int], str], list[tuple[int, int, int, int]]]:
    """Return the text by row and column, and the bounds of the merged ranges.

    openpyxl's public readers make every cell that is merged, or lies before a styled one, which is
    often millions.
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    dates = book.epoch, book._date_formats, book._timedelta_formats
    with sheet._get_source() as source:
        parser: Any = WorkSheetParser(source, sheet._shared_strings, True, *dates)
        cells = (ReadOnlyCell(sheet, **cell) for _, row in parser.parse() for cell in row)
        filled = {(cell.row, cell.column): text for cell in cells if (text := _shown(cell))}
    merges = parser.merged_cells.mergeCell if parser.merged_cells else []
    return filled, [merged.bounds for merged in merges]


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
    return _moment(cell.value, cell)


def _number(number: Decimal, cell: Any) -> str:
    """Thousands are not set apart, since the mark for that depends on the reader's place."""
    section = _QUOTED_SIGN.sub(r"\1\2", _section_for(number, cell.number_format)).strip("₹ ")
    if not (section and (form := _AMOUNT.fullmatch(section))):
        return _shown_otherwise(f"{number:f}", cell)
    before, digits, zeros, hashes, exponent, percent, after = form.groups("")
    number = number.scaleb(2) if percent else number
    if exponent:  # The number is written out in full, so the format's decimals mean nothing.
        zeros = ""
    elif form[2] is not None:  # The format is neither General nor text.
        with localcontext(rounding=ROUND_HALF_UP):
            number = Decimal(f"{number:.{len(zeros + hashes)}f}")
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    fraction = fraction.rstrip("0").ljust(len(zeros), "0")
    amount = f"{whole.zfill(len(digits))}.{fraction}".removesuffix(".")
    return f"{'-' if number < 0 else ''}{before}{amount}{percent}{after}"


def _section_for(number: Decimal, number_format: str) -> str:
    """Return the part of a format that shows the number, without its minus.

    It is empty where a condition picks the part, or where a negative number shows no minus.
    """
    if _CONDITION.search(number_format):
        return ""
    first, *others = _COLOUR_OR_PADDING.sub(r"\1", number_format or "General").split(";")
    others = [section for section in others if "@" not in section]
    if number < 0 and others:
        rest, minuses = _MINUS.subn("", others[0], count=1)
        return rest if minuses else ""
    return others[1] if number == 0 and len(others) > 1 else first


def _moment(value: date | time | timedelta, cell: Any) -> str:
    """A date in figures is written as 2026-03-01, since its order depends on the reader's place."""
    from openpyxl.utils.datetime import to_excel

    form = _MOMENT.fullmatch(_LOCALE.sub("", cell.number_format).partition(";")[0].lower())
    seconds = round(to_excel(value) * 86_400)  # type: ignore[no-untyped-call]
    if not form or seconds < 0 or (form["date"] and not isinstance(value, date)):
        return _shown_otherwise(str(value), cell)
    day = f"{value:%Y-%m-%d}" if form["date"] else ""
    if not form["hours"] or (day and seconds % 86_400 == 0):
        return day
    hours = seconds // 3600 if form["elapsed"] else seconds // 3600 % 24
    clock = f"{(hours % 12 or 12) if form['half'] else hours:0{len(form['hours'])}}"
    clock += f":{seconds // 60 % 60:02}"
    if form["seconds"]:
        clock += f":{seconds % 60:02}"
    if form["half"]:
        clock += " AM" if hours < 12 else " PM"
    return f"{day} {clock}".lstrip()


def _shown_otherwise(value: str, cell: Any) -> str:
    return Unreadable(value).because(
        f"holds {value}, which the format {one_line(cell.number_format, 60)} shows as something "
        "else. Format the column as text and type what it should say, or save the sheet as CSV."
    )
