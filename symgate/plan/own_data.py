"""What the configuration names of a team's own text: data sets and system prompts."""

from collections.abc import Collection
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.datasets.records import Source
from symgate.datasets.rows import read_dataset
from symgate.files import read_text, short
from symgate.gate.broken_rows import FEWEST_REPEATS
from symgate.plan.own_graders import load_grader
from symgate.plan.own_tasks import name_fault
from symgate.plan.settings import Settings
from symgate.tasks.catalogue import UNCHANGED
from symgate.tasks.suite import DataSet

_MOST_BYTES = 1_000_000
_MOST_REPLIES = 500_000


def all_datasets(settings: Settings, tasks: Collection[str]) -> dict[str, DataSet]:
    found = {}
    for name, table in settings.datasets.items():
        whose = f"[datasets.{name}]"
        by_row = (f"{n}_rows" for n, t in settings.datasets.items() if t.repeats >= FEWEST_REPEATS)
        if fault := name_fault(name, [*tasks, UNCHANGED, *by_row]):
            raise SetupError(f"{whose}: {fault}")
        if table.system is not None and table.system_file is not None:
            raise SetupError(f"{whose} has both system and system_file. Keep one.")
        if table.max_broken is not None and table.repeats < FEWEST_REPEATS:
            raise SetupError(
                f"{whose} has max_broken, but it takes {FEWEST_REPEATS} replies a row to tell that "
                "a row has broken. Add repeats = 5."
            )
        system = read_prompt(table.system_file) if table.system_file else table.system or ""
        grader = load_grader(table.grader, table.folder, whose)
        source = Source(table.file, table.columns.model_dump(exclude_none=True), table.sheet)
        found[name] = read_dataset(name, source, system, grader, settings.seed, table.pass_at)
        rows = sum(map(len, found[name].groups.values()))
        if rows * table.repeats > _MOST_REPLIES:
            raise SetupError(
                f"{whose}: {rows:,} rows with {table.repeats} repeats make over {_MOST_REPLIES:,} "
                "replies, which is the most that a data set can have. Lower `repeats`."
            )
    return found


def read_prompt(file: Path) -> str:
    if not (text := read_text(file, "system prompt", _MOST_BYTES)).strip():
        raise SetupError(f"The system prompt {short(file)} is empty. Fill it, or leave it out.")
    return text
