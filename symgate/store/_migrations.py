"""From each released format of the store to the next. A step works on plain JSON, and so keeps
working whatever becomes of the classes that read it."""

import base64
import hashlib
import json
import sqlite3
from collections.abc import Callable
from typing import Any

FORMAT_3_TABLES = (
    # A reply that a baseline kept is `of_baseline`. `judged_by` is the key of a judge's reply, and
    # `role` says that a request went to a judge and not to the model.
    """CREATE TABLE observations (
        task, level, number, repeat DEFAULT 0, of_baseline DEFAULT 0, item, content, key,
        question, answer, row, outcome, score, parts, stated, error, judged_by,
        PRIMARY KEY (task, level, number, repeat, of_baseline)
    )""",
    "CREATE INDEX observations_by_key ON observations (key)",
    "CREATE VIEW problems AS SELECT * FROM observations WHERE of_baseline = 0",
    "CREATE TABLE retries (task, wording, message, attempts, PRIMARY KEY (task, wording))",
    "ALTER TABLE replies ADD COLUMN role",
    "ALTER TABLE batch_rows ADD COLUMN role",
)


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


def _with_items(plan: dict[str, Any], pieces: dict[tuple[object, ...], str]) -> dict[str, Any]:
    """Format 2 knew a problem by its place, and a row also by the marks of its group."""

    def listed(task: str, level: object, marks: list[str]) -> str:
        return " ".join(
            f"{mark}:{pieces.get((task, level, n), '')}" for n, mark in enumerate(marks)
        )

    for name, task in plan["tasks"].items():
        for group, marks in (task.get("rows") or {}).items():
            task["rows"][group] = listed(name, group, marks.replace("=", ":").split())
    for case in plan["cases"]:
        task, level, text = case["task"], case["level"], case.pop("fingerprint")
        marks = [f"{level}.{n}:{text[2 * n : 2 * n + 2]}" for n in range(len(text) // 2)]
        rows = plan["tasks"][task].get("rows")
        case["problems"] = listed(task, level, marks)
        if rows:
            case["problems"] = " ".join(rows[level].split()[: len(marks)])
    return plan


def _to_format_3(sql: sqlite3.Connection) -> None:
    plan, record = map(json.loads, sql.execute("SELECT plan, record FROM run").fetchone())
    problems = sql.execute("SELECT * FROM problems").fetchall()
    # The key of a reply is a hash of its prompt, and so tells which problems are one piece.
    plan = _with_items(plan, {problem[:3]: problem[3][:12] for problem in problems})
    if (recording := record.get("recording")) and recording.get("plan"):
        _with_items(recording["plan"], {})
    record |= {name: plan.pop(name) for name in ("refused", "dropped") if name in plan}
    record["setup_warnings"] = plan.pop("baseline_warnings", [])
    sql.execute("UPDATE run SET plan = ?, record = ?", [json.dumps(plan), json.dumps(record)])
    sql.execute("DROP TABLE problems")
    for statement in FORMAT_3_TABLES:
        sql.execute(statement)
    rows = {
        (name, group, number): word.split(":")[:2]
        for name, task in plan["tasks"].items()
        for group, items in (task.get("rows") or {}).items()
        for number, word in enumerate(items.split())
    }
    for task, level, number, key, question, answer, *found in problems:
        hashed = base64.urlsafe_b64encode(hashlib.sha256(f"{question}={answer}".encode()).digest())
        item = rows.get((task, level, number), [f"{level}.{number}", hashed[:2].decode()])
        sql.execute(
            "INSERT INTO observations (task, level, number, item, content, key, question, answer, "
            f"outcome, stated, error, row) VALUES ({'?, ' * 11}?)",
            [task, level, number, *item, key, question, answer, *found],
        )


_STEPS: list[Callable[[sqlite3.Connection], None]] = [_to_format_2, _to_format_3]
STORE_FORMAT = len(_STEPS) + 1


def migrate(sql: sqlite3.Connection) -> None:
    """Take all the steps, or none."""
    with sql:
        sql.execute("BEGIN")
        (version,) = sql.execute("PRAGMA user_version").fetchone()
        for step in _STEPS[version - 1 :]:
            step(sql)
        sql.execute(f"PRAGMA user_version = {STORE_FORMAT}")
