"""The plan of a run. With the outcomes, it is all that it takes to judge the run."""

from enum import StrEnum
from typing import Any

from pydantic import Field, field_serializer

from symgate.gate.baseline import UNPAIRED, Baseline, ModelInfo
from symgate.gate.outcomes import ProblemSet
from symgate.gate.pairing import RowCounts, paired_with, row_counts
from symgate.gate.signs import Sign
from symgate.gate.stored import Stored
from symgate.gate.tests import (
    SMALL_SAMPLE,
    GateTest,
    Rules,
    Scope,
    ThresholdValue,
    build_tests,
    complete_scopes,
)
from symgate.plan.settings import Flags, Settings
from symgate.tasks.catalogue import SERVING_TASKS, TASKS
from symgate.tasks.suite import FINGERPRINT_WIDTH
from symgate.tasks.task import Case, Level

# The others may hold a secret, or a path that means nothing on another machine.
_STORED_SETTINGS = {
    *("profile", "prompt", "samples", "budget", "seed", "alpha", "tolerance", "early_stop"),
    *("max_cost", "max_requests", "batch", "on_change"),
}


class Purpose(StrEnum):
    GATE = "gate"
    SEARCH = "search"
    """For breaking points. It chooses its own levels and sizes as it goes."""


class TaskPlan(Stored):
    """Of a task or a data set."""

    levels: list[Level]
    """All that the suite has, selected or not."""
    unit: str
    machine: str | None
    system_prompt: str
    tests_serving: bool = False
    grader: str = "number"
    has_style: bool = True
    """Whether --prompt shapes its system prompt."""
    rows: dict[str, str] | None = None
    """Of a data set: by group, the marks of all the file's rows, selected or not."""
    shared: dict[str, dict[int, str]] = Field(default_factory=dict)
    """By group and number, the rows that another data set asks too, with a hash of the prompt."""


class CasePlan(Stored):
    task: str
    level: Level
    fingerprint: str
    threshold: ThresholdValue | None
    """None unless the user set one."""

    @property
    def case(self) -> Case:
        return Case(self.task, self.level)


class Plan(Stored):
    purpose: Purpose
    settings: Settings
    """The configuration with the flags laid over it."""
    flags: Flags
    """Those that were given, which a resume lays over the configuration of its own day."""
    withheld: list[str]
    """The names of flags that held a secret, and so are not among them."""
    model: ModelInfo
    served_as: str | None = None
    """What the user says that the server calls the model."""
    samples: int
    most_rows: int | None = None
    """Of each group of a data set. Only --samples sets this, and the configuration does not."""
    system_file: str | None = None
    grader_version: int
    tasks: dict[str, TaskPlan]
    cases: list[CasePlan]
    """The selected ones."""
    scopes: list[Scope]
    """The selected tests of the gate. Pooled ones are listed even where there is no baseline."""
    test_names: list[str]
    """What a resume or a replay selects by default; for a search, its tasks."""
    signs: list[Sign] = Field(default_factory=lambda: list(Sign))
    """The selected ones, whether or not there is a baseline to measure them against."""
    unsendable: dict[str, str] = Field(default_factory=dict)
    """By task, why the client has no way to send its schema or tools."""
    refused: dict[str, str] = Field(default_factory=dict)
    """By task, the server's refusal of its schema or tools."""
    unrecorded: list[str] = Field(default_factory=list)
    """Tasks that are no part of the suite, since the baseline that set the suite lacks them."""
    wants_unrecorded: bool = False
    """Whether the selection may have meant those, as it does unless it names only other tasks."""
    dropped: list[Scope] = Field(default_factory=list)
    """Tests that were selected, and that another plugin then left out."""
    baseline_warnings: list[str] = Field(default_factory=list)
    """Of baselines that the user may believe are used, or of settings that one has set aside."""
    baseline_name: str | None
    baseline_file: str | None = None
    """Where it was given as a path, and not by name."""
    baseline: Baseline | None

    @field_serializer("settings")
    def _stored_settings(self, settings: Settings) -> dict[str, Any]:
        return settings.model_dump(mode="json", include=_STORED_SETTINGS)

    @field_serializer("flags")
    def _given_flags(self, flags: Flags) -> dict[str, Any]:
        return flags.model_dump(mode="json", exclude_unset=True)

    @property
    def is_search(self) -> bool:
        return self.purpose is Purpose.SEARCH

    @property
    def replays(self) -> bool:
        return self.settings.replay is not None

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def profile(self) -> str:
        return self.settings.profile

    @property
    def sizes(self) -> dict[Case, int]:
        """0 for a case that is left out."""
        left_out = self.left_out
        return {
            entry.case: 0 if entry.task in left_out else len(entry.fingerprint) // FINGERPRINT_WIDTH
            for entry in self.cases
        }

    @property
    def left_out(self) -> dict[str, str]:
        """Why these selected tasks are not asked.

        A refusal is no excuse where the user has set a bar: a threshold, or a baseline that has it.
        """
        barred = {entry.task for entry in self.cases if entry.threshold not in (None, "none", 0)}
        reasons = {task: why for task, why in self.refused.items() if task not in barred}
        if self.baseline is not None:
            lacks = (
                f"Baseline {self.baseline_name} was recorded without it; `symgate baseline record` "
                "with -m adds a task. The reason then was this."
            )
            reasons = {task: f"{lacks} {why}" for task, why in self.baseline.left_out.items()}
        selected = {entry.task for entry in self.cases}
        return {task: why for task, why in (reasons | self.unsendable).items() if task in selected}

    @property
    def only_watches(self) -> bool:
        """Whether its cases are just the small sample that the signs of change ask."""
        return bool(self.cases) and not self.scopes

    @property
    def levels(self) -> dict[str, list[Level]]:
        return {name: task.levels for name, task in self.tasks.items()}

    @property
    def searchable(self) -> list[str]:
        """The selected tasks whose levels can be fitted to a model."""
        selected = {entry.task: self.tasks[entry.task] for entry in self.cases}
        return [name for name, task in selected.items() if not (task.rows or task.tests_serving)]

    @property
    def system_prompts(self) -> dict[str, str]:
        return {entry.task: self.tasks[entry.task].system_prompt for entry in self.cases}

    @property
    def graders(self) -> dict[str, str]:
        named = {entry.task: self.tasks[entry.task] for entry in self.cases}
        return {name: t.grader for name, t in named.items() if t.rows or t.grader != "number"}

    @property
    def datasets(self) -> dict[str, dict[str, str]]:
        return {name: task.rows for name, task in self.tasks.items() if task.rows}

    @property
    def row_counts(self) -> list[RowCounts]:
        """Of the selected data sets."""
        selected, sets = {entry.task for entry in self.cases}, self.datasets
        return [row_counts(name, sets[name], self.baseline) for name in sets if name in selected]

    @property
    def paired_baseline(self) -> Baseline | None:
        """With the outcomes of each data set in the order of this plan's rows."""
        return self.baseline and paired_with(self.baseline, self.datasets)

    @property
    def repeats(self) -> dict[Case, ProblemSet]:
        """Rows that an earlier data set compares too. A pool of both counts the reply once."""
        found: dict[Case, ProblemSet] = {}
        seen: set[str] = set()
        baseline = any(task.shared for task in self.tasks.values()) and self.paired_baseline
        recorded = baseline.by_case if baseline else {}
        for case, size in self.sizes.items() if recorded else ():
            for number, prompt in self.tasks[case.task].shared.get(str(case.level), {}).items():
                if number < size and recorded[case].outcomes[number] != UNPAIRED:
                    found[case] = found.get(case, 0) | (prompt in seen) << number
                    seen.add(prompt)
        return found

    @property
    def sends_system_file(self) -> bool:
        """Data sets and a team's own tasks have system prompts of their own."""
        return any(entry.task in (*TASKS, *SERVING_TASKS) for entry in self.cases)

    def tests(self) -> list[GateTest]:
        settings, solved, unpaired = self.settings, None, None
        if baseline := self.paired_baseline:
            recorded, asked = baseline.by_case, [case for case, n in self.sizes.items() if n]
            solved = {case: recorded[case].solved for case in asked}
            unpaired = {case: recorded[case].unpaired for case in asked}
        thresholds = {e.case: e.threshold for e in self.cases if e.threshold is not None}
        rules = Rules(settings.alpha, settings.tolerance, settings.early_stop, thresholds)
        scopes = complete_scopes(self.scopes, self.levels)
        return build_tests(scopes, self.levels, self.sizes, solved, rules, unpaired, self.repeats)

    def work(self) -> list[GateTest]:
        """The tests, or else what stands in for them to have the small sample asked."""
        return [GateTest(SMALL_SAMPLE, self.sizes)] if self.only_watches else self.tests()
