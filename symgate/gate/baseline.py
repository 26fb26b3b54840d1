"""A baseline: what one model made of each problem."""

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from symgate.gate.outcomes import ProblemSet
from symgate.gate.readings import RecordedReadings
from symgate.gate.stored import Stored
from symgate.grading.outcome import Outcome
from symgate.tasks.dataset import MARKS
from symgate.tasks.suite import FINGERPRINT_WIDTH
from symgate.tasks.task import Case, Level

BASELINE_FORMAT = 2

LETTERS = {
    Outcome.CORRECT: "c",
    Outcome.WRONG: "w",
    Outcome.NO_ANSWER: "n",
    Outcome.TRUNCATED: "t",
    Outcome.REFUSED: "r",
}
UNPAIRED = "-"
"""For a row of today's data set that has no outcome in the baseline. No file holds this."""


class ModelInfo(Stored):
    name: str
    """As asked for."""
    id: str
    label: str | None
    simulated: bool
    settings: dict[str, JsonValue]
    """Those that shape a reply, the prompt style among them."""

    @property
    def title(self) -> str:
        return model_title(self.name, self.label, self.simulated)

    @property
    def bare_id(self) -> str:
        """Without the provider."""
        return self.id.partition(":")[2]


class BaselineCase(Stored):
    task: str
    level: Level
    correct: int
    outcomes: str = Field(pattern=f"^[{''.join(LETTERS.values())}]+$")
    """A letter a problem."""
    fingerprint: str
    input_tokens: int | None = Field(ge=0)
    output_tokens: int | None = Field(ge=0)
    """Means, from which later runs estimate their cost."""
    readings: RecordedReadings | None = None
    """Format 1 has none."""
    rows: str | None = Field(None, pattern=MARKS, exclude_if=lambda rows: rows is None)
    """Of a data set's group: the mark of each row. The outcomes are those of the first ones."""

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if len(self.fingerprint) != len(self.outcomes) * FINGERPRINT_WIDTH:
            raise ValueError(f"{self.case} has not as many outcomes as problems")
        if self.readings and len(self.readings.by_problem) != len(self.outcomes):
            raise ValueError(f"{self.case} has not as many token counts as problems")
        if self.rows and len(self.rows.split()) < len(self.outcomes):
            raise ValueError(f"{self.case} has more outcomes than rows")
        if self.correct != self.outcomes.count(LETTERS[Outcome.CORRECT]):
            raise ValueError(f"the outcomes of {self.case} do not add up to its `correct`")
        return self

    @property
    def case(self) -> Case:
        return Case(self.task, self.level)

    @property
    def solved(self) -> ProblemSet:
        return self._having(LETTERS[Outcome.CORRECT])

    @property
    def unpaired(self) -> ProblemSet:
        return self._having(UNPAIRED)

    @property
    def is_sampled(self) -> bool:
        """Whether it is a group of which only some rows were asked."""
        return self.rows is not None and len(self.rows.split()) > len(self.outcomes)

    def _having(self, letter: str) -> ProblemSet:
        return int("".join("01"[found == letter] for found in reversed(self.outcomes)), 2)


class RecordedSuite(Stored):
    """Marks a baseline whose profile, seed, levels and samples go to the runs that use it."""

    samples: int | None = Field(ge=1, le=10_000)
    """None for the profile's own."""
    fitted: list[str] = Field(default_factory=list, fail_fast=True)
    """The tasks whose levels were searched for."""


class Baseline(Stored):
    format: Literal[1, 2]
    model: ModelInfo
    # Each stops at its first fault, since a list of millions of those would fill the memory.
    served_models: list[str] = Field(fail_fast=True)
    runs: list[str] = Field(fail_fast=True)
    """The ids of the runs that it was accepted from."""
    profile: str
    seed: int
    suite: RecordedSuite | None = Field(None, exclude_if=lambda suite: suite is None)
    grader_version: int
    system_prompts: dict[str, str]
    graders: dict[str, str] = Field(default_factory=dict)
    """By task or data set. One that is not listed has the grader of numbers, or is built in."""
    fingerprints: list[str] = Field(default_factory=list, fail_fast=True)
    """The server's own, of its build."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """The tasks whose schema or tools could not be used, each with the reason."""
    cases: list[BaselineCase] = Field(min_length=1, fail_fast=True)

    @model_validator(mode="after")
    def _no_case_twice(self) -> Self:
        if len(self.by_case) != len(self.cases):
            raise ValueError("it lists a case twice")
        return self

    @property
    def by_case(self) -> dict[Case, BaselineCase]:
        return {entry.case: entry for entry in self.cases}

    @property
    def levels(self) -> dict[str, list[int]]:
        """Of its tasks. Data sets have none."""
        levels: dict[str, list[int]] = {}
        for entry in self.cases:
            if isinstance(entry.level, int):
                levels.setdefault(entry.task, []).append(entry.level)
        return {task: sorted(own) for task, own in levels.items()}


def model_title(name: str, label: str | None, simulated: bool) -> str:
    return name + (f"@{label}" if label else "") + (" (simulated)" if simulated else "")
