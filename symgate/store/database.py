"""A run's SQLite file: every prompt, reply and outcome, and what was spent."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import astuple, dataclass, field, replace
from decimal import Decimal
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Any, Self

from model_fixtures import Prompt, Reply, Stop
from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.gate.observations import Observation
from symgate.gate.readings import Reading, reading_of
from symgate.grading.judge import judgement_in
from symgate.grading.outcome import Outcome
from symgate.store._columns import REPLY, features_column, prompt_from, reply_columns, reply_from
from symgate.store._migrations import FORMAT_3_TABLES, STORE_FORMAT, migrate
from symgate.tasks.item import Item
from symgate.tasks.posed import PosedProblem, plain
from symgate.tasks.task import Case

STORE_NAME = "run.sqlite"

_SCHEMA = f"""
PRAGMA user_version = {STORE_FORMAT};
CREATE TABLE run (plan TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE usage (requests, input_tokens, output_tokens, cost_usd, held_usd);
INSERT INTO usage VALUES (0, 0, 0, NULL, 0);
CREATE TABLE replies (
    key TEXT PRIMARY KEY, system, user, repeat, received, cost_usd,
    text, stop, reasoning, detail, input_tokens, output_tokens, served_model, response_id, seconds,
    fingerprint, tool_calls, token_probabilities, features
);
CREATE TABLE batches (tag TEXT PRIMARY KEY, id, submitted);
CREATE TABLE batch_rows (key TEXT PRIMARY KEY, tag, system, user, repeat, held_usd, features);
{";".join(FORMAT_3_TABLES)};
"""
_OBSERVATION = "task, level, item, content, outcome, error, observations.repeat, score, parts"
_shared_case = cache(Case)


@dataclass
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    held_usd: float = 0.0
    """This is the worst case of attempts that are in flight, or whose bill never came."""


@dataclass(frozen=True)
class AskedProblem:
    case: Case
    number: int
    prompt: Prompt
    reply: Reply | None
    answer: str
    outcome: Outcome
    stated: str | None
    error: str | None
    cost_usd: float | None
    received: float | None
    row: str | None
    score: float | None
    parts: dict[str, float] = field(default_factory=dict)
    repeat: int = 0
    reason: str | None = None
    """A judge gave this reason for the score."""
    before: str | None = None
    """The baseline kept this reply to the row."""


def reply_key(prompt: Prompt, repeat: int) -> str:
    features = filter(None, [features_column(prompt)])
    asked = json.dumps([prompt.system, prompt.user, repeat, *features])
    return hashlib.sha256(asked.encode()).hexdigest()[:32]


class Store:
    """Writes take effect at `commit`. One thread at a time may use a store."""

    def __init__(self, connection: sqlite3.Connection, writes: bool) -> None:
        self.sql = connection
        self.role: str | None = None
        """A judge's replies have its name as their role, and those of the model have none."""
        self._writes = writes
        if writes:
            # A commit then survives kill -9 without waiting for the disk.
            self.sql.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")

    @classmethod
    def create(cls, folder: Path, plan: str, record: str) -> Self:
        draft = folder / f"{STORE_NAME}.new"
        draft.unlink(missing_ok=True)
        # Made aside, so that a store either is whole or is not there.
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"BEGIN; {_SCHEMA}")
            connection.execute("INSERT INTO run VALUES (?, ?)", [plan, record])
            connection.commit()
        draft.replace(folder / STORE_NAME)
        return cls.open(folder, writes=True)

    @classmethod
    def open(cls, folder: Path, *, writes: bool = False, thorough: bool = True) -> Self:
        file = folder / STORE_NAME
        address = f"{file.resolve().as_uri()}?mode={'rw' if writes else 'ro'}"
        connection = None
        try:
            connection = sqlite3.connect(address, uri=True, check_same_thread=False)
            if _checked_format(connection, file, thorough) < STORE_FORMAT:
                if not writes:  # Reading changes no file, so a passing copy is migrated.
                    with closing(connection) as original:
                        connection = sqlite3.connect("", check_same_thread=False)
                        original.backup(connection)
                migrate(connection)
            return cls(connection, writes)
        except BaseException as error:
            if connection is not None:
                connection.close()
            if isinstance(error, sqlite3.Error | ValueError | KeyError | TypeError):
                raise unreadable(file, error) from None
            raise

    def for_judge(self, name: str) -> "Store":
        """Give the same store, with the replies of this judge in place of the model's."""
        view = copy(self)
        view.role = name
        return view

    def own_key(self, key: str) -> str:
        return f"{self.role} {key}" if self.role else key

    def _replies(self, columns: str, condition: str = "true") -> list[Any]:
        query = f"SELECT {columns} FROM replies WHERE role IS ? AND {condition}"
        return self.sql.execute(query, [self.role]).fetchall()

    def close(self) -> None:
        if self._writes:
            # One file opens even on a read-only disk. If this fails, the log beside it stays valid.
            with suppress(sqlite3.Error):
                self.sql.rollback()
                self.sql.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self.sql.close()

    def commit(self) -> None:
        self.sql.commit()

    def description(self) -> tuple[str, str]:
        """Return the plan and the record, as JSON."""
        return self.sql.execute("SELECT plan, record FROM run").fetchone() or ("", "")

    def save_description(self, plan: str, record: str) -> None:
        self.sql.execute("UPDATE run SET plan = ?, record = ?", [plan, record])

    def usage(self) -> Usage:
        return Usage(*self.sql.execute("SELECT * FROM usage").fetchone())

    def save_usage(self, usage: Usage) -> None:
        self.sql.execute(
            "UPDATE usage SET requests = :requests, input_tokens = :input_tokens, "
            "output_tokens = :output_tokens, cost_usd = :cost_usd, held_usd = :held_usd",
            vars(usage),
        )

    def has_replies(self) -> bool:
        return bool(self._replies("1", "true LIMIT 1"))

    def reply(self, key: str) -> Reply | None:
        query = f"SELECT {REPLY} FROM replies WHERE key = ?"
        found = self.sql.execute(query, [self.own_key(key)]).fetchone()
        return None if found is None else reply_from(found)

    def save_reply(
        self, key: str, prompt: Prompt, repeat: int, reply: Reply, cost_usd: float | None
    ) -> None:
        asked = (self.own_key(key), prompt.system, prompt.user, repeat, time.time(), cost_usd)
        row = [*asked, *reply_columns(reply), features_column(prompt), self.role]
        self.sql.execute(f"REPLACE INTO replies VALUES ({'?, ' * 19}?)", row)

    def were_counted(self) -> set[bool]:
        """Say whether there are replies with a count of prompt tokens, and replies without."""
        counted = self._replies("DISTINCT input_tokens IS NOT NULL", "text != ''")
        return {bool(found) for (found,) in counted}

    def answered_like(self, prompt: Prompt) -> Prompt | None:
        """Find a prompt with the same schema and tools that has had an ordinary reply."""
        answered = self._replies("user, system, features", "features NOTNULL AND detail = ''")
        return next(filter(prompt.has_features_of, starmap(prompt_from, answered)), None)

    def count_retry(self, task: str, wording: str, message: str, attempts: int = 1) -> None:
        self.sql.execute(
            "INSERT INTO retries VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET attempts = attempts + excluded.attempts",
            [task, wording, message, attempts],
        )

    def retries(self) -> list[tuple[str, str, str, int]]:
        """Return the arguments of `count_retry`, summed by task and wording."""
        return self.sql.execute("SELECT * FROM retries").fetchall()

    def save_observation(
        self,
        found: Observation,
        row: int,
        key: str,
        problem: PosedProblem,
        stated: Decimal | str | None,
        judged_by: str | None = None,
        *,
        of_baseline: bool = False,
    ) -> None:
        """A new grade of a reply that the baseline kept has that reply's version as its key."""
        place = (*found.case, row, found.repeat, found.item.key, found.item.content, key)
        asked = (problem.prompt.user, plain(problem.answer), problem.row)
        grade = (found.outcome, found.score, json.dumps(found.parts) if found.parts else None)
        # Text that is stored already stays, since a replay has no key to hide in it.
        self.sql.execute(
            "REPLACE INTO observations VALUES (?1, ?2, ?3, ?4, ?17, ?5, ?6, ?7, "
            "coalesce((SELECT question FROM observations WHERE key = ?7), ?8), "
            "coalesce((SELECT answer FROM observations WHERE key = ?7 AND content = ?6), ?9), "
            "coalesce((SELECT row FROM observations WHERE key = ?7 AND item = ?5), ?10), "
            "?11, ?12, ?13, ?14, ?15, ?16)",
            [
                *place,
                *asked,
                *grade,
                None if stated is None else _spelt(stated),
                found.error,
                judged_by,
                of_baseline,
            ],
        )

    def observations(self) -> Iterator[Observation]:
        query = (
            f"SELECT {_OBSERVATION}, question, system, features, cost_usd, {REPLY} "
            "FROM observations LEFT JOIN replies USING (key) WHERE NOT of_baseline"
        )
        for found in self.sql.execute(query):
            prompt, cost, reply = found[9:12], found[12], found[13:]
            reading = None
            if reply[0] is not None:
                reading = reading_of(prompt_from(*prompt), reply_from(reply), cost)
            yield _observation_from(found[:9], reading)

    def new_grades(self, versions: Collection[str]) -> Iterator[Observation]:
        """Yield the grades that this run gave to the baseline's replies of these versions."""
        query = f"SELECT key, {_OBSERVATION} FROM observations WHERE of_baseline"
        for version, *found in self.sql.execute(query):
            if version in versions:
                yield _observation_from(found, None)

    def forget_new_grades(self) -> None:
        """They are given again, since the grader may have changed in the meantime."""
        self.sql.execute("DELETE FROM observations WHERE of_baseline")

    def forget_observation(self, case: Case, row: int, repeat: int) -> None:
        self.sql.execute(
            "DELETE FROM observations WHERE (task, level, number, repeat, of_baseline) = "
            "(?, ?, ?, ?, false)",
            [*case, row, repeat],
        )

    def sizes(self) -> dict[Case, int]:
        query = "SELECT task, level, max(number) + 1 FROM problems GROUP BY 1, 2"
        return {Case(task, level): size for task, level, size in self.sql.execute(query)}

    def reply_keys(self) -> Iterator[tuple[Case, int, str]]:
        for task, level, number, key in self.sql.execute(
            "SELECT task, level, number, key FROM problems WHERE repeat = 0"
        ):
            yield Case(task, level), number, key

    def repeats(self, case: Case) -> list[tuple[int, int]]:
        """Return the row and the repeat of each problem that is not its row's first."""
        query = "SELECT number, repeat FROM problems WHERE task = ? AND level = ? AND repeat > 0"
        return self.sql.execute(query, case).fetchall()

    def rows(self, case: Case, numbers: Iterable[int], rows: int = 0) -> Iterator[AskedProblem]:
        """A problem that was not asked is passed over. A case with repeats needs its `rows`."""
        query = (
            "SELECT question, system, features, answer, outcome, stated, error, cost_usd, "
            f"received, row, score, parts, (SELECT text FROM replies WHERE key = judged_by), "
            f"{REPLY} FROM problems LEFT JOIN replies USING (key) "
            "WHERE task = ? AND level = ? AND number = ? AND problems.repeat = ?"
        )
        for number in numbers:
            repeat, row = divmod(number, rows) if rows else (0, number)
            if found := self.sql.execute(query, [*case, row, repeat]).fetchone():
                prompt, outcome = prompt_from(*found[:3]), Outcome(found[4])
                reply = None if found[13] is None else reply_from(found[13:])
                asked = AskedProblem(case, number, prompt, reply, found[3], outcome, *found[5:11])
                judgement = judgement_in(found[12], reply.text) if found[12] and reply else None
                parts, reason = json.loads(found[11] or "{}"), judgement and judgement.reason
                yield replace(asked, parts=parts, repeat=repeat, reason=reason)

    def other_replies(self) -> Iterator[tuple[Prompt, Reply, float | None, float]]:
        """Yield the replies to the `model` fixture, each with its cost and time."""
        for user, system, features, cost, received, *rest in self.sql.execute(
            f"SELECT user, system, features, cost_usd, received, {REPLY} FROM replies "
            "WHERE role ISNULL AND key NOT IN (SELECT key FROM observations) ORDER BY received"
        ):
            yield prompt_from(user, system, features), reply_from(rest), cost, received

    def served_models(self) -> list[str]:
        return sorted(name for (name,) in self._replies("DISTINCT served_model") if name)

    def fingerprints(self) -> list[str]:
        return sorted(name for (name,) in self._replies("DISTINCT fingerprint") if name)

    def bills(self) -> Iterator[tuple[Prompt, int, int]]:
        """Yield each prompt with the tokens that were counted in and out."""
        for *prompt, read, written in self._replies(
            "user, system, features, input_tokens, output_tokens"
        ):
            yield prompt_from(*prompt), read or 0, written or 0

    def measurements(self) -> Iterator[tuple[Any, ...]]:
        """Yield each reply's task or None, the tokens in and out, the cost and the seconds."""
        return self.sql.execute(
            "SELECT iif(role ISNULL, task, 'the judge'), input_tokens, output_tokens, cost_usd, "
            "seconds FROM replies LEFT JOIN problems USING (key) GROUP BY key"
        )

    def judges_part(self) -> tuple[int, int, int, float | None]:
        """Count the replies of all judges, with their tokens in and out, and their cost."""
        columns = "count(*), total(input_tokens), total(output_tokens), round(sum(cost_usd), 9)"
        found = self.sql.execute(f"SELECT {columns} FROM replies WHERE role NOTNULL").fetchone()
        return found[0], int(found[1]), int(found[2]), found[3]

    def over_the_window(self) -> tuple[int, str | None]:
        """Count the problems that did not fit, and give what was said of the longest."""
        query = (
            "SELECT count(*), detail, max(length(user)) FROM problems JOIN replies USING (key) "
            "WHERE stop IN (?, ?) AND outcome = 'truncated'"
        )
        count, detail, _ = self.sql.execute(
            query, [Stop.CONTEXT_WINDOW, Stop.PROMPT_CUT]
        ).fetchone()
        return count, detail

    def misses_of_one_size(self) -> Iterator[tuple[Case, int, int]]:
        """Yield each mostly wrong case that has one token count, that count and the run's most."""
        for task, level, tokens, most in self.sql.execute(
            "SELECT task, level, max(input_tokens), "
            "(SELECT max(input_tokens) FROM replies WHERE role ISNULL) "
            "FROM problems JOIN replies USING (key) GROUP BY task, level "
            "HAVING min(input_tokens) = max(input_tokens) AND count(DISTINCT key) > 2 "
            "AND max(input_tokens) < min(length(user)) "
            "AND avg(outcome IN ('wrong', 'no_answer')) > 0.5"
        ):
            yield Case(task, level), tokens, most

    def response_ids(self) -> set[tuple[str, str]]:
        return set(self._replies("key, response_id", "response_id != ''"))

    def absorb(self, other: "Store") -> None:
        """Copy another run's replies and outcomes. No error takes the place of a reply."""
        self.sql.executemany(
            f"INSERT OR IGNORE INTO replies VALUES ({'?, ' * 19}?)",
            other.sql.execute("SELECT * FROM replies"),
        )
        self.sql.executemany(
            f"INSERT INTO observations VALUES ({'?, ' * 16}?) ON CONFLICT DO UPDATE SET "
            "(outcome, score, parts, stated, error, judged_by) = (excluded.outcome, "
            "excluded.score, excluded.parts, excluded.stated, excluded.error, excluded.judged_by) "
            "WHERE outcome = 'error'",
            other.sql.execute("SELECT * FROM observations"),
        )
        for retried in other.retries():
            self.count_retry(*retried)
        ours, theirs = self.usage(), other.usage()
        sums = (
            b if a is None else a + (b or 0)
            for a, b in zip(astuple(ours), astuple(theirs), strict=True)
        )
        self.save_usage(Usage(*sums))


def _observation_from(values: Sequence[Any], reading: Reading | None) -> Observation:
    task, level, key, content, outcome, error, repeat, score, parts = values
    case, item, parts = _shared_case(task, level), Item(key, content), parts and json.loads(parts)
    return Observation(case, item, Outcome(outcome), reading, error, repeat, score, parts)


def _checked_format(connection: sqlite3.Connection, file: Path, thorough: bool) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > STORE_FORMAT:
        raise SetupError(
            f"{short(file)} has format {version}, newer than the {STORE_FORMAT} that this symgate "
            "reads. Upgrade symgate."
        )
    if thorough and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("it fails SQLite's integrity check")
    if version < 1:
        raise sqlite3.DatabaseError("it holds no run")
    return int(version)


def unreadable(file: Path, error: Exception) -> SetupError:
    if getattr(error, "sqlite_errorname", "").startswith(
        ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")
    ):
        return SetupError(f"Cannot open {short(file)}: {error}. Check free space and permissions.")
    cause = error if isinstance(error, sqlite3.Error) else "its description of the run is invalid"
    return SetupError(
        f"The store {short(file)} is damaged ({cause}), and was left as it is. Restore it from a "
        "copy, name another run, or start a new one."
    )


def _spelt(stated: Decimal | str) -> str:
    """Write it in full, unless an exponent stands for more digits than any answer has."""
    is_long = isinstance(stated, Decimal) and abs(stated.adjusted()) >= 5000
    return str(stated) if is_long else plain(stated)
