"""The plan of a run. With the observations, it is all that it takes to judge the run."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any

from pydantic import Field, field_serializer

from symgate.gate.baseline import Baseline, ModelInfo
from symgate.gate.broken_rows import FEWEST_REPEATS
from symgate.gate.kept import KeptReply
from symgate.gate.observations import Items, Observations
from symgate.gate.row_counts import RowCounts, row_counts, with_todays_keys
from symgate.gate.rules import ThresholdValue
from symgate.gate.scopes import Scope, all_scopes
from symgate.gate.signs import Sign
from symgate.gate.stored import Stored
from symgate.plan.settings import Flags, Settings
from symgate.tasks.catalogue import SERVING_TASKS, TASKS
from symgate.tasks.item import Item, items_in
from symgate.tasks.task import Case, Level

# The others may hold a secret, or a path that means nothing on another machine.
_STORED_SETTINGS = {
    *("profile", "prompt", "samples", "budget", "seed", "alpha", "tolerance", "early_stop"),
    *("max_cost", "max_requests", "batch", "on_change", "same_model"),
}
IMPORTED = "imported:"
"""The id of a model in another tool's results begins so, and is no more if they name none."""


class Purpose(StrEnum):
    GATE = "gate"
    SEARCH = "search"
    """A search for breaking points chooses its own levels and sizes as it goes."""


class TaskPlan(Stored):
    """A data set is planned as a task whose levels are its groups."""

    levels: list[Level]
    """The suite has these, selected or not."""
    unit: str
    machine: str | None
    system_prompt: str
    tests_serving: bool = False
    grader: str = "number"
    has_style: bool = True
    """--prompt shapes its system prompt."""
    rows: dict[str, str] | None = None
    """A data set lists all its file's items by group, selected or not."""
    repeats: int = 1
    pass_at: float = 1.0
    max_broken: int | None = None
    is_clustered: bool = False
    unused_columns: list[str] = Field(default_factory=list)
    versions: dict[str, str] = Field(default_factory=dict)
    """Its template, tools and schema each have a hash here, if it has them."""
    extract: str | None = None
    is_judged: bool = False
    keeps_replies: bool = False


class CasePlan(Stored):
    task: str
    level: Level
    problems: str
    threshold: ThresholdValue | None
    """Only a threshold that the user set is kept."""

    @property
    def case(self) -> Case:
        return Case(self.task, self.level)

    @property
    def items(self) -> Sequence[Item]:
        return items_in(self.problems)


class Imported(Stored):
    """Another tool made the run, so nothing more can be asked."""

    source: str
    unfinished: str | None = None
    """This says how its log shows that the run did not finish."""


class Plan(Stored):
    purpose: Purpose
    settings: Settings
    """The flags have been laid over the configuration."""
    flags: Flags
    """A resume lays the given flags over the configuration of its own day."""
    withheld: list[str]
    """The flags with these names held a secret, and so are not stored."""
    model: ModelInfo
    imported: Imported | None = None
    served_as: str | None = None
    """The user says that the server calls the model this."""
    client_code: str | None = None
    function_takes: list[str] | None = None
    """The model is a function, and has parameters of these names."""
    samples: int
    most_rows: int | None = None
    """Only --samples limits each group of a data set, and no configuration does."""
    system_file: str | None = None
    grader_version: int
    tasks: dict[str, TaskPlan]
    unsendable: dict[str, str] = Field(default_factory=dict)
    """Each task whose schema or tools the client cannot send has the reason here."""

    # The selection. Pools and signs are listed even where no baseline serves them yet.
    cases: list[CasePlan] = Field(default_factory=list)
    scopes: list[Scope] = Field(default_factory=list)
    signs: list[Sign] = Field(default_factory=lambda: list(Sign))
    test_names: list[str] = Field(default_factory=list)
    """A resume or a replay selects these by default. A search lists its tasks here."""

    baseline: Baseline | None = None
    baseline_name: str | None = None
    baseline_file: str | None = None
    """A baseline that was given by name has no file here."""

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
    def is_function(self) -> bool:
        return self.function_takes is not None

    @property
    def replays(self) -> bool:
        return self.settings.replay is not None

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def profile(self) -> str:
        return self.settings.profile

    @cached_property
    def selected(self) -> dict[str, TaskPlan]:
        return {entry.task: self.tasks[entry.task] for entry in self.cases}

    @cached_property
    def items(self) -> Items:
        """A case that is left out has none."""
        left_out = self.left_out
        return {entry.case: () if entry.task in left_out else entry.items for entry in self.cases}

    @cached_property
    def sizes(self) -> dict[Case, int]:
        return {case: len(own) * self.repeats.get(case.task, 1) for case, own in self.items.items()}

    @cached_property
    def repeats(self) -> dict[str, int]:
        """Only data sets with several replies a row are here. The signs alone ask a row once."""
        tasks = {} if self.signs_only else self.tasks
        return {name: task.repeats for name, task in tasks.items() if task.repeats > 1}

    @property
    def all_scopes(self) -> list[Scope]:
        """List the suite's tests, selected or not."""
        by_row = [name for name, task in self.tasks.items() if task.repeats >= FEWEST_REPEATS]
        return all_scopes(self.levels, by_row)

    @property
    def left_out(self) -> dict[str, str]:
        """Say why some selected tasks are not asked."""
        lacks = (
            f"Baseline {self.baseline_name} was recorded without it; `symgate baseline record` "
            "with -m adds a task. The reason then was this."
        )
        before = self.baseline.left_out if self.baseline else {}
        reasons = {task: f"{lacks} {why}" for task, why in before.items()} | self.unsendable
        return {task: why for task, why in reasons.items() if task in self.selected}

    def may_leave_out(self, task: str) -> bool:
        """A server's refusal is no excuse where the user has set a threshold or a baseline."""
        bars = [entry.threshold for entry in self.cases if entry.task == task]
        return (
            bool(bars)
            and task not in self.datasets
            and self.baseline is None
            and {*bars} <= {None, "none", 0}
        )

    @cached_property
    def keyed_baseline(self) -> Baseline | None:
        """Another tool's rows are known by their ids alone, since their prompts may change."""
        baseline = self.baseline
        if baseline is None or self.imported:
            return baseline
        for name in self.datasets:
            baseline = with_todays_keys(baseline, name, self._rows_of(name))
        return baseline

    def _rows_of(self, dataset: str) -> list[Item]:
        return [item for group in self.datasets[dataset].values() for item in group]

    @cached_property
    def recorded(self) -> Observations | None:
        pass_at = {name: task.pass_at for name, task in self.tasks.items()}
        return self.keyed_baseline.marked_at(pass_at) if self.keyed_baseline else None

    @property
    def signs_only(self) -> bool:
        """Its cases are just the small sample that the signs of change ask."""
        return bool(self.cases) and not self.scopes

    @property
    def judged_signs(self) -> list[Sign]:
        return self.signs if self.baseline and self.baseline.has_readings(self.selected) else []

    @property
    def levels(self) -> dict[str, list[Level]]:
        return {name: task.levels for name, task in self.tasks.items()}

    @property
    def task_levels(self) -> dict[str, list[Level]]:
        """Only generated tasks are here."""
        return {name: task.levels for name, task in self.tasks.items() if not task.rows}

    @property
    def searchable(self) -> list[str]:
        """The levels of these selected tasks can be fitted to a model."""
        return [name for name, t in self.selected.items() if not (t.rows or t.tests_serving)]

    @property
    def system_prompts(self) -> dict[str, str]:
        return {name: task.system_prompt for name, task in self.selected.items()}

    @property
    def versions(self) -> dict[str, dict[str, str]]:
        return {name: task.versions for name, task in self.selected.items() if task.versions}

    @cached_property
    def regraded(self) -> list[str]:
        """The baseline's replies to these data sets are graded anew, beside the run's own."""
        kept = self.baseline.replies if self.baseline and self.scopes else {}
        return [name for name, task in self.selected.items() if task.keeps_replies and name in kept]

    @cached_property
    def kept_replies(self) -> dict[tuple[str, str, int], KeptReply]:
        """Give those replies by data set, item key and repeat."""
        kept = self.keyed_baseline.replies if self.keyed_baseline else {}
        return {(name, r.key, r.repeat): r for name in self.regraded for r in kept[name]}

    @property
    def graders(self) -> dict[str, str]:
        return {
            name: t.grader for name, t in self.selected.items() if t.rows or t.grader != "number"
        }

    @cached_property
    def datasets(self) -> dict[str, dict[str, Sequence[Item]]]:
        return {
            name: {group: items_in(rows) for group, rows in task.rows.items()}
            for name, task in self.tasks.items()
            if task.rows
        }

    @cached_property
    def row_counts(self) -> list[RowCounts]:
        return [
            row_counts(
                name,
                self._rows_of(name),
                self.keyed_baseline,
                is_clustered=self.tasks[name].is_clustered,
            )
            for name in self.datasets
            if name in self.selected
        ]

    @property
    def sends_system_file(self) -> bool:
        """Data sets and a team's own tasks have system prompts of their own."""
        return any(task in (*TASKS, *SERVING_TASKS) for task in self.selected)
