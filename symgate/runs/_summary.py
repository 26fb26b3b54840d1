"""The fields of `summary.json`."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, ValidationError

from model_fixtures._errors import SetupError
from symgate._files import read_text, short, write_text
from symgate.frontier._crossing import Crossing
from symgate.gate._baseline import Stored, model_title
from symgate.gate._tests import Scope
from symgate.gate._verdict import Status

SUMMARY_NAME = "summary.json"
EXIT_CODES = {"pass": 0, "fail": 1, "error": 75}


class Reason(StrEnum):
    """Why there is no verdict."""

    OUTAGE = "outage"
    AUTH = "auth"
    RETIRED = "retired"
    QUOTA = "quota"
    CAP = "cap"
    CRASH = "crash"
    """Also an interruption, or a disk that is full."""


@dataclass(frozen=True)
class Halt:
    """Why a run stopped asking."""

    reason: Reason | None
    """None where a failure ended the run, as -x asks: that is a verdict, and no fault."""
    message: str


class Cause(StrEnum):
    """What made a test fail."""

    REGRESSION = "regression"
    THRESHOLD = "threshold"


class Result(Stored):
    """One test of the gate. The `verdict` fixture gives this."""

    task: str | None
    level: int | None
    status: Status
    cause: Cause | None
    explained_by: Literal["truncated", "refused", "no_answer"] | None
    """The outcome, other than a wrong answer, that accounts for most of a failure."""
    note: str
    problems: int
    """The full sample."""
    partial: bool
    asked: int
    correct: int
    wrong: int
    no_answer: int
    truncated: int
    refused: int
    errors: int
    pass_rate: float | None
    interval: tuple[float, float] | None
    threshold: float | None
    baseline_rate: float | None = None
    lost: int | None = None
    gained: int | None = None
    p_value: float | None = None
    alpha: float | None = None
    drop: float | None = None
    drop_interval: tuple[float, float] | None = None
    detectable_drop: float | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.task, self.level)

    @property
    def replied(self) -> int:
        return self.asked - self.errors

    @property
    def holds(self) -> bool:
        return self.status is Status.PASSED

    def __repr__(self) -> str:
        return f"<{self.scope}: {self.status}>"


class OtherTest(Stored):
    """An opt-in test, or one of the user's own."""

    name: str
    status: Literal["passed", "failed", "xfailed", "skipped", "error"]
    note: str


class Drop(Stored):
    """A case against the baseline, over all of it that any test asked."""

    task: str
    level: int
    drop: float
    interval: tuple[float, float]
    lost: int
    gained: int
    paired: int


class Spent(Stored):
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    unconfirmed_usd: float
    """The most that attempts without a reply may have cost besides."""


class Summary(Stored):
    format: Literal[1]
    run: str
    started: datetime
    finished: datetime | None
    verdict: Literal["pass", "fail", "error"]
    reason: Reason | None
    message: str | None
    """What kept some tests from a verdict."""
    model: str
    model_id: str
    label: str | None
    simulated: bool
    served_models: list[str]
    settings: dict[str, JsonValue]
    sent: dict[str, JsonValue]
    profile: str
    seed: int
    samples: int
    early_stop: bool
    baseline: str | None
    differences: list[str]
    """From the baseline's model and settings."""
    usage: Spent
    cases: list[Result]
    pooled: list[Result]
    other_tests: list[OtherTest]
    largest_drops: list[Drop]
    breaking_points: dict[str, Crossing]
    warnings: list[str]

    @property
    def title(self) -> str:
        return model_title(self.model, self.label, self.simulated)


def write_summary(folder: Path, summary: Summary) -> None:
    write_text(folder / SUMMARY_NAME, summary.model_dump_json(indent=2) + "\n")


def read_summary(folder: Path) -> Summary:
    file = folder / SUMMARY_NAME
    fix = f"Make it again from the stored replies with --replay={short(folder)}"
    if not file.is_file():
        raise SetupError(f"{short(file)} is missing. {fix}")
    try:
        return Summary.model_validate_json(read_text(file, "summary", 50_000_000))
    except ValidationError:
        raise SetupError(f"{short(file)} is damaged, or from a newer symgate. {fix}") from None


def recorded_halt(folder: Path) -> Halt | None:
    """Why the run lacks replies, for whoever judges it again and finds that it does."""
    try:
        summary = read_summary(folder)
    except SetupError:
        return None
    return Halt(summary.reason, summary.message or "") if summary.reason else None
