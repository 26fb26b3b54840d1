"""What a run is. With its outcomes, this is all that it takes to judge it again."""

from datetime import datetime

from pydantic import Field, JsonValue

from model_fixtures._errors import SetupError
from symgate.gate._baseline import Baseline, ModelInfo, Stored
from symgate.gate._tests import GateTest, Rules, Scope, Threshold, build_tests, whole
from symgate.tasks._suite import FINGERPRINT_WIDTH
from symgate.tasks._task import Case


class TaskInfo(Stored):
    levels: list[int]
    """All that the suite has, selected or not."""
    unit: str
    machine: str | None
    system_prompt: str


class CaseInfo(Stored):
    task: str
    level: int
    fingerprint: str
    threshold: Threshold | None
    """None unless the user set one."""

    @property
    def case(self) -> Case:
        return Case(self.task, self.level)

    @property
    def size(self) -> int:
        return len(self.fingerprint) // FINGERPRINT_WIDTH


class Training(Stored):
    """What `symgate finetune train` left beside a model."""

    base: str
    trained: dict[str, list[int]]


class RunInfo(Stored):
    id: str
    started: datetime
    command: str = "pytest"
    """`pytest`, or the symgate command that made the run."""
    copied_from: list[str] = Field(default_factory=list)
    """The runs that paid for the replies of a replay or a merge."""
    model: ModelInfo
    profile: str
    seed: int
    samples: int
    grader_version: int
    tasks: dict[str, TaskInfo]
    cases: list[CaseInfo]
    """The selected ones."""
    scopes: list[Scope]
    """The selected tests. Pooled ones are listed even where there is no baseline."""
    test_names: list[str] = Field(default_factory=list)
    """What a resume or a replay selects by default."""
    flags: dict[str, JsonValue] = Field(default_factory=dict)
    withheld: list[str] = Field(default_factory=list)
    """Flags that held a secret and were not stored."""
    alpha: float
    tolerance: float
    early_stop: bool
    baseline_name: str | None
    baseline: Baseline | None
    sent: dict[str, JsonValue] = Field(default_factory=dict)
    parameters: float | None = None
    retires: str | None = None
    training: Training | None = None

    @property
    def searches(self) -> bool:
        """Whether it looked for breaking points, and so chose its own levels and sizes."""
        return self.command == "frontier"

    @property
    def sizes(self) -> dict[Case, int]:
        return {entry.case: entry.size for entry in self.cases}

    @property
    def levels(self) -> dict[str, list[int]]:
        return {name: task.levels for name, task in self.tasks.items()}

    @property
    def system_prompts(self) -> dict[str, str]:
        return {entry.task: self.tasks[entry.task].system_prompt for entry in self.cases}

    def tests(self) -> list[GateTest]:
        """Raises SetupError where the baseline cannot give a verdict on this run."""
        thresholds = {e.case: e.threshold for e in self.cases if e.threshold is not None}
        tests = build_tests(
            whole(self.scopes, self.levels),
            self.levels,
            self.sizes,
            None if self.baseline is None else self._solved(self.baseline),
            Rules(self.alpha, self.tolerance, self.early_stop, thresholds),
        )
        if self.baseline and tests and not any(test.can_fail for test in tests):
            raise SetupError(
                f"No selected test could fail against baseline {self.baseline_name}: it solved "
                "too few of these problems for even a total loss to count. Select more or easier "
                "cases, raise --samples, lower --tolerance, or set a --threshold."
            )
        return tests

    def _solved(self, baseline: Baseline) -> dict[Case, int]:
        recorded = baseline.by_case
        if self.cases and (fault := self._mismatch(baseline)):
            raise SetupError(
                f"Baseline {self.baseline_name} {fault} (run its model with --baseline none, then "
                "`symgate baseline accept`)."
            )
        return {entry.case: recorded[entry.case].solved for entry in self.cases}

    def _mismatch(self, baseline: Baseline) -> str | None:
        if baseline.grader_version != self.grader_version:
            return (
                f"comes from grader version {baseline.grader_version} and this run from "
                f"{self.grader_version}, so their outcomes do not compare. Grade the older run "
                "again with --replay=RUN --baseline none and accept that, or record it anew"
            )
        if baseline.seed != self.seed:
            return (
                f"has the problems of seed {baseline.seed}, not {self.seed}. "
                f"Use --seed {baseline.seed}, or record it for this seed"
            )
        recorded = baseline.by_case
        if lacking := [str(entry.case) for entry in self.cases if entry.case not in recorded]:
            more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
            has = ", ".join(dict.fromkeys(entry.task for entry in baseline.cases))
            return (
                f"lacks {', '.join(lacking[:3])}{more}; it has levels of {has}, from the "
                f"{baseline.profile} profile. Select those with -m, --profile and --levels, "
                "or record the rest"
            )
        for entry in self.cases:
            old = recorded[entry.case]
            if len(old.outcomes) < entry.size:
                return (
                    f"has {len(old.outcomes)} samples of {entry.case}, not {entry.size}. "
                    f"Use --samples {len(old.outcomes)}, or record it with more"
                )
            if not old.fingerprint.startswith(entry.fingerprint):
                return f"has other problems for {entry.case}: its generator changed. Record it anew"
        return None
