"""The fields of `summary.json`."""

from datetime import datetime
from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from symgate.files import write_text
from symgate.gate.baseline import model_title
from symgate.gate.blame import Blame
from symgate.gate.crossing import Crossing
from symgate.gate.ending import OtherTest, Reason, RunVerdict
from symgate.gate.evidence import Cause
from symgate.gate.rates import Rates
from symgate.gate.row_counts import RowCounts
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.gate.stored import Stored, is_none
from symgate.gate.verdict import Status
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Level

SUMMARY_NAME = "summary.json"
INTERRUPTION, INTERNAL_ERROR, USAGE_ERROR, NO_VERDICT = 2, 3, 4, 75
EXIT_CODES = {"pass": 0, "fail": 1, "error": NO_VERDICT}


class Result(Rates):
    """The `verdict` fixture gives this for one test of the gate."""

    task: str | None
    level: Level | None
    of_rows: bool = Field(False, exclude_if=not_)
    """This is a data set's test for broken rows."""
    status: Status
    cause: Cause | None
    explained_by: Outcome | None
    """This outcome, which is never a wrong answer, accounts for most of a failure."""
    note: str
    threshold: float | None
    p_value: float | None = None
    """The p-value is over the problems that the verdict rests on."""
    alpha: float | None = None
    detectable_drop: float | None = None
    first_miss: int | None = None
    """The first problem that counts against a case has this number."""
    first_miss_row: str | None = Field(None, exclude_if=is_none)
    same_as: str | None = Field(None, exclude_if=is_none)
    """The test of this name has the same verdict on the same problems. They are one finding."""

    @property
    def scope(self) -> Scope:
        return Scope(self.task, self.level, self.of_rows)

    @property
    def holds(self) -> bool:
        return self.status is Status.PASSED

    @property
    def bar(self) -> float:
        """A failed test fell short of this pass rate, or of this mean score in the baseline."""
        return (self.threshold if self.cause is Cause.THRESHOLD else self.baseline_score) or 0

    @property
    def reached(self) -> float | None:
        """A threshold is for the pass rate of all rows, and a comparison for the paired scores."""
        return self.pass_rate if self.cause is Cause.THRESHOLD else self.compared.score

    @property
    def shortfall(self) -> float:
        """The pass rate lies so far under the bar that counts for this test."""
        if self.cause is Cause.THRESHOLD or self.drop is None:
            return (self.threshold or 0) - (self.pass_rate or 0)
        return self.drop

    def __repr__(self) -> str:
        return f"<{self.scope}: {self.status}>"


class Drop(Stored):
    task: str
    level: Level
    drop: float
    interval: tuple[float, float]
    lost: int
    gained: int
    paired: int


class BrokenRow(Stored):
    dataset: str
    row: str


class Inconclusive(Stored):
    """A data set, or the whole suite, has passed and yet seems to have lost something."""

    task: str | None
    brief: str
    """The brief says how much, as part of a sentence."""
    note: str
    """The note lists what was lost, and says what would settle it."""


class Part(Stored):
    """A grader gave this name to a part of its scores, whose means these are."""

    task: str
    name: str
    score: float | None
    baseline_score: float | None


class Gain(Stored):
    """The gain is the pass rate less the baseline's, over all that was compared."""

    gain: float
    interval: tuple[float, float]


class ModelChange(Stored):
    """This sign has moved although the model and its settings are the baseline's."""

    sign: Sign
    note: str
    before: float | str | None
    after: float | str | None


class SignResult(ModelChange):
    """The `sign_verdict` fixture gives this for one sign, whatever was found."""

    status: Status
    moved: bool
    """A sign can move and be no finding, as where another model was asked for."""
    brief: str
    """The brief says what was found, as part of a sentence."""

    @property
    def holds(self) -> bool:
        return self.status is Status.PASSED

    def __repr__(self) -> str:
        return f"<{self.sign}: {self.status}>"


class Beside(Stored):
    """This figure is shown beside the baseline's, and decides nothing."""

    name: Literal["seconds", "cost_usd", "fingerprint"]
    before: float | str
    after: float | str


class JudgeUsage(Stored):
    replies: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class UsageSummary(Stored):
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    unconfirmed_usd: float
    """Attempts without a reply may have cost this much besides."""
    judge: JudgeUsage | None = Field(None, exclude_if=is_none)
    """This part of the figures above went to judges."""


class Summary(Stored):
    format: Literal[1]
    run: str
    started: datetime
    finished: datetime | None
    verdict: RunVerdict
    reason: Reason | None
    message: str | None
    """The message says what kept some tests from a verdict."""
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
    """The model and settings differ from the baseline's in these ways."""
    usage: UsageSummary
    overall: Rates
    cases: list[Result]
    pooled: list[Result]
    other_tests: list[OtherTest]
    largest_drops: list[Drop]
    breaking_points: dict[str, Crossing]
    warnings: list[str]
    changes: list[ModelChange] = Field(default_factory=list)
    signs: list[SignResult] = Field(default_factory=list)
    beside_baseline: list[Beside] = Field(default_factory=list)
    signs_note: str | None = None
    """The note says why signs were not measured, or that a change turned early stopping off."""
    datasets: list[RowCounts] = Field(default_factory=list)
    system_file: str | None = None
    better: Gain | None = None
    """Only a run that passes, and is clearly better than the baseline, has a gain."""
    blame: Blame | None = None
    row_tests: list[Result] = Field(default_factory=list)
    broken_rows: list[BrokenRow] = Field(default_factory=list)
    inconclusive: list[Inconclusive] = Field(default_factory=list)
    parts: list[Part] = Field(default_factory=list)
    imported_from: str | None = Field(None, exclude_if=is_none)

    @property
    def title(self) -> str:
        return model_title(self.model, self.label, self.simulated)

    @property
    def tests(self) -> list[Result]:
        return [*self.cases, *self.pooled, *self.row_tests]

    @property
    def findings(self) -> list[Result]:
        """These tests failed, each on other problems. Broken rows lead, then the worst cases."""
        failed = {t.scope.test_name: t for t in self.tests if t.status is Status.FAILED}
        once = (test for test in failed.values() if test.same_as not in failed)
        return sorted(once, key=lambda test: (not test.of_rows, test.scope.pooled, -test.shortfall))

    @property
    def fallen(self) -> list[Result]:
        """These findings are about a rate."""
        return [test for test in self.findings if not test.of_rows]

    @property
    def conclusion(self) -> str:
        """Give the verdict, but `measured` for a pass in which no test could fail."""
        statuses = [test.status for test in self.tests] + [test.status for test in self.other_tests]
        statuses += [sign.status for sign in self.signs]
        could_fail = "passed" in statuses or self.changes
        return "measured" if self.verdict == "pass" and not could_fail else self.verdict


def write_summary(folder: Path, summary: Summary) -> None:
    write_text(folder / SUMMARY_NAME, summary.model_dump_json(indent=2) + "\n")
