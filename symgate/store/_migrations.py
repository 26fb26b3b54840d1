"""From each released format of the store to the next. A step works on plain JSON, and so keeps
working whatever becomes of the classes that read it."""

import json
import sqlite3
from collections.abc import Callable


def _split_plan_from_record(sql: sqlite3.Connection) -> None:
    """Format 1 had one description, with the flags as they were typed."""
    (text,) = sql.execute("SELECT info FROM run").fetchone()
    old = json.loads(text)
    flags, searched = old["flags"], old["command"] == "frontier"

    def some(source: dict[str, object], names: str) -> dict[str, object]:
        return {name: source[name] for name in names.split() if name in source}

    plan = some(old, "withheld model samples grader_version tasks cases scopes test_names")
    plan |= some(old, "baseline_name baseline") | {"flags": flags}
    plan["purpose"] = "search" if searched else "gate"
    plan["settings"] = (
        some(old, "profile seed alpha tolerance early_stop")
        | some(old["model"]["settings"], "prompt")
        | some(flags, "samples budget max_cost max_requests batch")
    )
    record = some(old, "id started copied_from sent parameters retires training")
    record["merged"] = old["command"] == "merge"
    record["command"] = ["symgate", "frontier" if searched else "run"]
    sql.execute("DROP TABLE run")
    sql.execute("CREATE TABLE run (plan TEXT NOT NULL, record TEXT NOT NULL)")
    sql.execute("INSERT INTO run VALUES (?, ?)", [json.dumps(plan), json.dumps(record)])


def _to_format_2(sql: sqlite3.Connection) -> None:
    _split_plan_from_record(sql)
    for column in ("fingerprint DEFAULT ''", "tool_calls", "token_probabilities", "features"):
        sql.execute(f"ALTER TABLE replies ADD COLUMN {column}")
    sql.execute("ALTER TABLE problems ADD COLUMN row")
    sql.execute("ALTER TABLE batch_rows ADD COLUMN features")


_STEPS: list[Callable[[sqlite3.Connection], None]] = [_to_format_2]
STORE_FORMAT = len(_STEPS) + 1


def migrate(sql: sqlite3.Connection) -> None:
    """All steps or none."""
    with sql:
        sql.execute("BEGIN")
        (version,) = sql.execute("PRAGMA user_version").fetchone()
        for step in _STEPS[version - 1 :]:
            step(sql)
        sql.execute(f"PRAGMA user_version = {STORE_FORMAT}")
