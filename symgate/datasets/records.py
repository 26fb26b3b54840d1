"""The records of a file: what each row has under the question, the answer and the rest."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from model_fixtures.errors import SetupError, nearest
from symgate.datasets._objects import READERS
from symgate.datasets._workbook import Unreadable, sheets
from symgate.files import read_text, short
from symgate.text import counted, one_line

MOST_BYTES = 50_000_000
ROLES = ("question", "answer", "id", "group", "cluster")
_ROWS_ABOVE_HEADER = 30
_SEPARATORS = "\t;,"
"""Those that are rarest in a column's name come first."""
_FAILED_FORMULA = re.compile(r"#(?:N/[ABD]|NV|[¡¿]?[A-ZÀ-Ü][A-ZÀ-Ü/0]{2,9}[!?])|Err:5\d\d")
"""Spreadsheets export a failed formula so, in their several languages."""
_TAB_AFTER_TEXT = re.compile(r"\S *\t")


class Record(NamedTuple):
    place: str
    """A place such as `row 7` is counted as a spreadsheet counts."""
    values: Mapping[str, object]
    """The keys are roles. Only tables have nothing but text, and no `messages`."""
    cells: Mapping[str, object]
    """All of the row's cells are here, under the file's own names."""


@dataclass(frozen=True)
class Source:
    file: Path
    named: Mapping[str, str]
    """The settings name these columns, by role."""
    sheet: str | None = None
    header: Sequence[str] | None = None
    """The settings give this to a file that has none."""
    needed: Sequence[str] = ("question", "answer")
    """The file must have these: each is a role, or a column that a template names."""
    advice: str | None = None
    """A file that no settings describe gets this where it lacks a column."""

    def name_of(self, role: str) -> str:
        return self.named.get(role, role)

    def fault(self, place: str, cause: str) -> SetupError:
        return SetupError(f"{short(self.file)}, {place}: {cause}")

    def further_cells(self, cells: Mapping[str, object]) -> list[str]:
        """List the cells that are filled and have no role, each with its column's name."""
        others = ((_key(name), value) for name, value in cells.items() if value not in ("", None))
        return sorted(json.dumps(cell, sort_keys=True) for cell in others if not self.role(cell[0]))

    def role(self, column: str) -> str | None:
        """Files had columns named `cluster` before that meant anything, so it must be named."""
        roles = (role for role in ROLES if role != "cluster" or role in self.named)
        return next((role for role in roles if _key(self.name_of(role)) == _key(column)), None)

    def lacking(self, names: Iterable[str]) -> list[str]:
        found = set(map(_key, names))
        needed = dict.fromkeys([*self.needed, *self.named])
        return [role for role in needed if _key(self.name_of(role)) not in found]

    def missing(self, role: str, names: Sequence[str], place: str) -> SetupError:
        names = [one_line(name, 40) for name in names[:30] if name.strip()]
        cause = f"there is no column {self.name_of(role)!r}"
        if self.advice:
            return self.fault(place, f"{cause}. {self.advice}")
        if role not in ROLES:
            cause += f", which a template uses. {nearest(role, names)} Write a name that has a "
            return self.fault(place, cause + 'space as {{ row["Its name"] }}.')
        return self.fault(
            place,
            f"{cause}. {nearest(self.name_of(role), names)} To name the right one, give the data "
            f'set columns = {{ {role} = "NAME" }}.',
        )


def records(source: Source) -> Iterator[Record]:
    suffix = source.file.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _from_workbook(source)
    if suffix in READERS:
        return (_from_object(source, *found) for found in READERS[suffix](source.file, MOST_BYTES))
    if suffix in (".csv", ".tsv", ".txt"):
        return _from_text(source)
    raise SetupError(
        f"{short(source.file)} is not a kind of file that a data set can be. Save it as .csv, "
        ".tsv, .json, .jsonl, .parquet or .xlsx."
    )


def _from_text(source: Source) -> Iterator[Record]:
    text = read_text(source.file, "data set", MOST_BYTES)
    delimiter = (
        _separator_of_rows(source, text) if source.header else _separator_of_header(source, text)
    )
    return _under_header(source, _parsed(source, text, delimiter))


def _separator_of_header(source: Source, text: str) -> str:
    """Only the header decides: a title above it and the prose below it would both mislead."""
    headers: list[tuple[str, list[str]]] = [(",", [])]
    for line, delimiter in product(islice(StringIO(text), _ROWS_ABOVE_HEADER), _SEPARATORS):
        with suppress(csv.Error):
            headers.append((delimiter, next(csv.reader([line], delimiter=delimiter))))
    return min(headers, key=lambda found: _header_rank(source, found[1]))[0]


def _separator_of_rows(source: Source, text: str) -> str:
    """With no header, take the one that gives most of the first rows as many cells as are named."""
    columns, fitting = len(source.header or ()), {}
    for delimiter in _SEPARATORS:
        with suppress(csv.Error):
            rows = filter(None, csv.reader(StringIO(text), delimiter=delimiter))
            fitting[delimiter] = fmean([len(row) == columns for row in islice(rows, 100)] or [1])
    if max(fitting.values(), default=0) <= 0.5:
        raise SetupError(
            f"`header` names {counted(columns, 'column')}, and most rows of {short(source.file)} "
            "have another number of cells. Name every column, also one that is empty."
        )
    return max(fitting, key=fitting.__getitem__)


def _parsed(source: Source, text: str, delimiter: str) -> Iterator[list[str]]:
    done = 0
    try:
        for done, row in enumerate(csv.reader(StringIO(text), delimiter=delimiter, strict=True), 1):
            # Many programs write tabs with no quoting, so a later inch mark can close a quotation.
            if delimiter == "\t" and any("\n" in c and _TAB_AFTER_TEXT.search(c) for c in row):
                raise source.fault(
                    f"row {done}",
                    "a cell opens with a quote and takes in the rows below it. Put double quotes "
                    "around the cell, and double those inside it. If the cell is meant to hold a "
                    "table, save the file as CSV.",
                )
            yield list(map(_mark_failed_formula, row))
    except csv.Error as error:
        raise source.fault(
            f"row {done + 1}",
            f"it cannot be read ({one_line(str(error))}). A cell that opens with a quote must "
            "close with one, with any inside it doubled. Cells of over "
            f"{csv.field_size_limit():,} characters need a .jsonl file.",
        ) from None


def _mark_failed_formula(cell: str) -> str:
    if not _FAILED_FORMULA.fullmatch(text := cell.strip()):
        return cell
    return Unreadable(cell).because(
        f"is {text}, which a failed formula leaves. Mend it, or use a .jsonl file if it is meant."
    )


def _from_workbook(source: Source) -> Iterator[Record]:
    found = sheets(source.file, MOST_BYTES, source.sheet)
    if not found:
        raise SetupError(f"{short(source.file)} has no sheet {source.sheet!r}. Correct `sheet`.")
    tops = {name: rows[:_ROWS_ABOVE_HEADER] for name, rows in found.items()}
    fitting = [name for name, top in tops.items() if not all(map(source.lacking, top))]
    if len(fitting) > 1:
        raise SetupError(
            f"{short(source.file)} has the columns on several sheets: "
            f'{one_line(", ".join(fitting), 200)}. Give the data set sheet = "NAME".'
        )
    sheet = fitting[0] if fitting else next(iter(found))
    return _under_header(source, iter(found[sheet]))


def _under_header(source: Source, rows: Iterator[list[str]]) -> Iterator[Record]:
    numbered, above = enumerate(rows, 1), []
    if source.header:
        numbered = enumerate(chain([list(source.header)], rows))
    for number, header in islice(numbered, 1 if source.header else _ROWS_ABOVE_HEADER):
        if not source.lacking(header) and any(header):
            break
        above.append((number, header))
    else:
        number, header = min(above, key=lambda row: _header_rank(source, row[1]), default=(1, []))
        raise _no_header(source, header, f"row {number}" if number else "`header`")
    places = _column_indexes(source, header, f"row {number}")
    names = {role: header[at] for role, at in places.items()}
    for number, cells in numbered:
        values = {role: cells[at] for role, at in places.items() if at < len(cells)}
        # The header comes again where its cells are merged down, or where files were joined.
        if not "".join(cells).strip() or cells == header or (names and values == names):
            continue
        if len(cells) > len(header):  # Even an empty one: it may be the last column's, pushed out.
            raise source.fault(
                f"row {number}",
                f"it has {len(cells)} cells, and the header {len(header)}. Put double quotes "
                "around a cell that holds the separator. If every row ends with a spare "
                "separator, end the header with one too.",
            )
        for role, value in values.items():
            if isinstance(value, Unreadable):
                raise source.fault(f"row {number}", f"the {role} {value.cause}")
        named = zip_longest(header, cells, fillvalue="")
        yield Record(f"row {number}", values, {n.strip(): c for n, c in named if n.strip()})


def _no_header(source: Source, likeliest: Sequence[str], place: str) -> SetupError:
    lacking = source.lacking(likeliest)
    error = source.missing(next(iter(lacking), "question"), likeliest, place)
    if source.header or source.advice or len(lacking) < len(source.lacking([])):
        return error
    return SetupError(
        f"{error} If the file has no header, name its columns in the settings, as in "
        'header = ["question", "answer"].'
    )


def _header_rank(source: Source, cells: Sequence[str]) -> tuple[int, int]:
    """Rank a row. The header ranks lowest, also where it lacks a column."""
    return len(source.lacking(cells)), -min(2, sum(bool(cell.strip()) for cell in cells))


def _column_indexes(source: Source, header: Sequence[str], place: str) -> dict[str, int]:
    keys, places = list(map(_key, header)), {}
    taken = set(map(_key, source.named.values()))
    roles = [role for role in ROLES if role != "cluster" or role in source.named]
    used = header if source.advice else map(source.name_of, (*roles, *source.needed))
    for key in filter(None, map(_key, used)):
        if keys.count(key) > 1:
            raise source.fault(place, f"two columns are called {key!r}. Rename one.")
    for role in roles:
        key = _key(source.name_of(role))
        if key in keys and (role in source.named or key not in taken):
            places[role] = keys.index(key)
    return places


def _from_object(source: Source, place: str, row: Mapping[str, object]) -> Record:
    names, cells = list(row), list(row.values())
    values = {role: cells[at] for role, at in _column_indexes(source, names, place).items()}
    for name in names:
        if _key(name) == "messages":
            values["messages"] = row[name]
    given = {*values, "question"} if "messages" in values else values.keys()
    for role in reversed(source.needed):
        if role in ROLES and role not in given:
            raise source.missing(role, names, place)
    return Record(place, values, row)


def _key(name: str) -> str:
    return " ".join(name.casefold().split())
