"""From a file's records to checked rows, in their groups."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from unicodedata import normalize

from model_fixtures import Prompt
from model_fixtures.errors import SetupError
from symgate.datasets.records import Record, Source, records
from symgate.files import short
from symgate.grading.graders import GRADERS, OwnGrader, ambiguous_number
from symgate.grading.outcome import Answer
from symgate.tasks.item import Item, digest
from symgate.tasks.posed import PosedProblem, piece_of
from symgate.tasks.suite import DataSet
from symgate.text import one_line, printable, storable

MOST_ROWS, MOST_GROUPS, LONGEST_GROUP = 50_000, 100, 60
_UNGROUPED, _WHOLE_SET = "ungrouped", "all"
_SYSTEM_ROLES = ("system", "developer")
_Turns = tuple[tuple[str, str], ...]


def read_dataset(
    name: str, source: Source, system: str, grader: str | OwnGrader, seed: int, pass_at: float = 1
) -> DataSet:
    """Raise SetupError for the first fault, with its row."""
    found = list(_grouped_rows(source, system, grader))
    pieces = _joined_pieces([(row.item.piece, cluster) for _, cluster, row in found])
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
        groups[names[group.casefold()]].append(replace(row, item=item, pass_at=pass_at))
    if len(groups) > MOST_GROUPS:
        raise SetupError(
            f"{short(source.file)} has {len(groups):,} groups, and a data set can have "
            f"{MOST_GROUPS}. Each is a test and needs many rows, so join some, or group by "
            "another column."
        )
    in_order = {group: tuple(groups[group]) for group in sorted(groups, key=str.casefold)}
    return DataSet(system, grader, in_order, is_clustered="cluster" in source.named)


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


def _grouped_rows(
    source: Source, system: str, grader: str | OwnGrader
) -> Iterator[tuple[str, str, PosedProblem]]:
    """Yield each row after its group and its cluster."""
    places: dict[str, str] = {}
    roles: set[str] = set()
    numbers: dict[str, str] = {}
    for record in records(source):
        if len(places) == MOST_ROWS:
            cause = f"a data set can have {MOST_ROWS:,} rows. Keep a sample, or split the file."
            raise source.fault(record.place, cause)
        try:
            group, row = _group(record), _row(record, source, system, grader)
        except ValueError as error:
            raise source.fault(record.place, str(error)) from None
        if (earlier := places.setdefault(row.item.key, record.place)) != record.place:
            raise source.fault(
                record.place,
                f"the id {one_line(row_id)!r} is also that of {earlier}. Give each row its own."
                if (row_id := _label(record, "id"))
                else f"it has the same question as {earlier}, and rows with no id are told apart "
                "by their question. Remove one, or add a column `id`.",
            )
        roles |= record.values.keys()
        if grader == "number":
            numbers |= {n: record.place for n in _written_numbers(record) if n not in numbers}
        yield group, " ".join(normalize("NFC", _label(record, "cluster")).casefold().split()), row
    if ambiguous := ambiguous_number(numbers):
        raise source.fault(*ambiguous)
    # In JSON Lines, any one row may go without an id or a group.
    if places and (absent := source.named.keys() - roles - {"question"}):
        column = source.name_of(min(absent))
        raise SetupError(f"No row of {short(source.file)} has {column!r}. Correct `columns`.")


def _row(record: Record, source: Source, system: str, grader: str | OwnGrader) -> PosedProblem:
    values = record.values
    own_system, history, question = _conversation(values.get("messages"), values.get("question"))
    if not question:
        raise ValueError("the question is empty. Fill it in, or remove the row.")
    given = values.get("answer")
    # To the graders of JSON and to a team's own, a list is one value. Otherwise it lists answers.
    is_value = grader in ("json", "json_fields") or isinstance(grader, OwnGrader)
    cells = given if isinstance(given, list) and not is_value else [given]
    answer = " | ".join(map(_text, cells))
    listed: list[Answer] = [answer]
    if isinstance(grader, str):
        parts = cells if isinstance(given, list) else GRADERS[grader].split(answer)
        context = "\n".join([system, own_system, question])
        listed = [_checked(part, grader, context) for part in map(_text, parts) if part]
    if not (answer and listed):
        raise ValueError("the answer is empty. Fill it in, or remove the row.")
    asked, row_id = [own_system, history, question], _label(record, "id")
    prompt = Prompt(question, "\n\n".join(filter(None, [system, own_system])), history=history)
    whole_row = record.cells if isinstance(grader, OwnGrader) and "row" in grader.wants else {}
    # An edit to any cell that the grader is given may change the grade.
    content = [asked, answer, *source.further_cells(whole_row)]
    item = Item(digest(row_id or asked, 10), digest(content, 4), piece_of(prompt))
    return PosedProblem(item, prompt, answer, listed, grader, row_id or record.place, whole_row)


def _written_numbers(record: Record) -> list[str]:
    """Return the answers that are given as text. A JSON number can be read in only one way."""
    given = record.values.get("answer")
    cells = given if isinstance(given, list) else [given]
    return [part.strip() for cell in cells if isinstance(cell, str) for part in cell.split("|")]


def _checked(answer: str, grader: str, question: str) -> Answer:
    try:
        return GRADERS[grader].checked(answer, question)
    except ValueError as error:
        raise ValueError(f"the answer `{one_line(answer, 80)}` {error}") from None


def _group(record: Record) -> str:
    """The name goes into a test's id, in which pytest reads `::` as a separator."""
    group = printable(" ".join(_label(record, "group").split())).replace("::", ":")
    if len(group) > LONGEST_GROUP:
        cause = f"its group has {len(group):,} characters, and a name can have {LONGEST_GROUP}"
        raise ValueError(f"{cause}. Shorten it, or group by another column.")
    return normalize("NFC", group)


def _conversation(messages: object, question: object) -> tuple[str, _Turns, str]:
    """Return the row's own system prompt, the earlier turns, and the question."""
    if not messages and not isinstance(question, list):
        return "", (), _text(question)
    if not isinstance(listed := messages or question, list):
        raise ValueError('`messages` must be a list, such as [{"role": "user", "content": "Hi"}].')
    turns = [_turn(message) for message in listed]
    if messages and question and question != messages:
        turns.append(("user", _text(question)))
    if not turns or turns[-1][0] != "user":
        raise ValueError("the last message must be the user's. Put the reply under `answer`.")
    system = "\n\n".join(text for role, text in turns if role in _SYSTEM_ROLES)
    return system, tuple(t for t in turns[:-1] if t[0] not in _SYSTEM_ROLES), turns[-1][1]


def _turn(message: object) -> tuple[str, str]:
    match message:
        case {"role": str(role), "content": [*parts]} if parts and all(map(_is_text, parts)):
            return _turn({"role": role, "content": "\n".join(part["text"] for part in parts)})
        case {"role": str(role), "content": str(text)} if text.strip():
            if role.lower() in (*_SYSTEM_ROLES, "user", "assistant"):
                return role.lower(), storable(text)
    raise ValueError(
        "each message needs the `role` system, user or assistant, and text as its `content`. "
        "Images and tool calls cannot be sent."
    )


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _label(record: Record, role: str) -> str:
    return "" if (value := record.values.get(role)) == [] else _text(value)


def _text(value: object) -> str:
    if value is None:
        return ""
    return storable(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    ).strip()
