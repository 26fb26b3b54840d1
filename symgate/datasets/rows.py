"""From a file's records to checked rows, in their groups."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from unicodedata import normalize

from model_fixtures.errors import SetupError
from symgate.datasets._conversation import as_text
from symgate.datasets.recipe import RowRecipe
from symgate.datasets.records import Record, Source, records
from symgate.files import short
from symgate.grading.graders import ambiguous_number
from symgate.tasks.item import digest
from symgate.tasks.posed import PosedProblem
from symgate.tasks.suite import DataSet
from symgate.text import one_line, printable

MOST_ROWS, MOST_GROUPS, LONGEST_GROUP = 50_000, 100, 60
_UNGROUPED, _WHOLE_SET = "ungrouped", "all"


class _Row(NamedTuple):
    group: str
    cluster: str
    problem: PosedProblem


def read_dataset(name: str, source: Source, recipe: RowRecipe, seed: int) -> DataSet:
    """Raise SetupError for the first fault, with its row."""
    source, columns = replace(source, needed=recipe.needed), dict[str, object]()
    found = list(_rows(source, recipe, columns))
    pieces = _joined_pieces([(row.problem.item.piece, row.cluster) for row in found])
    if not found:
        raise SetupError(f"{short(source.file)} has no rows. Add some, or take {name} out.")
    groups: defaultdict[str, list[PosedProblem]] = defaultdict(list)
    spellings = Counter(group for group, _, _ in found)
    # Where a group is spelt in several cases, the commonest spelling names it.
    names = {
        group.casefold(): group for group in sorted(spellings, key=lambda g: (spellings[g], g))
    }
    names[""] = names.get(_UNGROUPED, _UNGROUPED) if any(names) else _WHOLE_SET
    # In this shuffle, neither the order of the file nor its other rows move a row before another.
    for group, _, row in sorted(found, key=lambda entry: digest([seed, entry[2].item.key], 16)):
        item = replace(row.item, piece=pieces[row.item.piece])
        groups[names[group.casefold()]].append(replace(row, item=item))
    if len(groups) > MOST_GROUPS:
        raise SetupError(
            f"{short(source.file)} has {len(groups):,} groups, and a data set can have "
            f"{MOST_GROUPS}. Each is a test and needs many rows, so join some, or group by "
            "another column."
        )
    in_order = {group: tuple(groups[group]) for group in sorted(groups, key=str.casefold)}
    unused = [column for column in columns if not recipe.uses(column, source)]
    return DataSet(
        recipe.frame, recipe.grader, in_order, "cluster" in source.named, [*columns], unused
    )


def _joined_pieces(rows: list[tuple[str, str]]) -> dict[str, str]:
    """Take each row's piece and cluster, and give one piece to all that these link together."""
    linked: dict[str, set[str]] = {piece: {piece} for piece, _ in rows}
    first_of: dict[str, str] = {}
    for piece, cluster in rows:
        other = first_of.setdefault(cluster, piece) if cluster else piece
        small, large = sorted((linked[piece], linked[other]), key=len)
        if small is not large:
            large |= small
            linked |= dict.fromkeys(small, large)
    names = {id(own): min(own) for own in {id(own): own for own in linked.values()}.values()}
    return {piece: names[id(own)] for piece, own in linked.items()}


def _rows(source: Source, recipe: RowRecipe, columns: dict[str, object]) -> Iterator[_Row]:
    """`columns` gains the name of each column that some row has."""
    places: dict[str, str] = {}
    numbers: dict[str, str] = {}
    for record in records(source):
        if len(places) == MOST_ROWS:
            cause = f"a data set can have {MOST_ROWS:,} rows. Keep a sample, or split the file."
            raise source.fault(record.place, cause)
        columns |= record.cells
        try:
            group, problem = _group(record), _with_key(recipe.posed(record, source), record, places)
        except ValueError as error:
            raise source.fault(record.place, str(error)) from None
        places[problem.item.key] = record.place
        if recipe.grader == "number":
            given = problem.answer if recipe.answer_template else record.values.get("answer")
            numbers |= {n: record.place for n in _written_numbers(given) if n not in numbers}
        cluster = " ".join(normalize("NFC", _label(record, "cluster")).casefold().split())
        yield _Row(group, cluster, problem)
    if ambiguous := ambiguous_number(numbers):
        raise source.fault(*ambiguous)
    # In JSON Lines, any one row may go without an id, a group or a variable that has a default.
    absent = set(source.lacking(columns)) - {"question"} if places else set()
    if absent & source.named.keys():
        column = source.name_of(min(absent & source.named.keys()))
        raise SetupError(f"No row of {short(source.file)} has {column!r}. Correct `columns`.")
    if absent:
        raise source.missing(min(absent), [*columns], "in every row")


def _with_key(problem: PosedProblem, record: Record, places: dict[str, str]) -> PosedProblem:
    """A row goes by its id, or else by its question. A later copy of that also has its content."""
    item, row_id = problem.item, _label(record, "id")
    if row_id and (earlier := places.get(digest(row_id, 10))):
        raise ValueError(
            f"the id {one_line(row_id)!r} is also that of {earlier}. Give each row its own."
        )
    key = digest(row_id, 10) if row_id else item.key
    while key in places:
        key = digest([key, item.content], 10)
    return replace(problem, item=replace(item, key=key), row=row_id or record.place)


def _written_numbers(given: object) -> list[str]:
    """Return the answers that are given as text. A JSON number can be read in only one way."""
    cells = given if isinstance(given, list) else [given]
    return [part.strip() for cell in cells if isinstance(cell, str) for part in cell.split("|")]


def _group(record: Record) -> str:
    """The name goes into a test's id, in which pytest reads `::` as a separator."""
    group = printable(" ".join(_label(record, "group").split())).replace("::", ":")
    if len(group) > LONGEST_GROUP:
        cause = f"its group has {len(group):,} characters, and a name can have {LONGEST_GROUP}"
        raise ValueError(f"{cause}. Shorten it, or group by another column.")
    return normalize("NFC", group)


def _label(record: Record, role: str) -> str:
    return "" if (value := record.values.get(role)) == [] else as_text(value)
