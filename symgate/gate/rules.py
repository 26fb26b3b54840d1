"""What a run was to ask, and how it is judged."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from symgate.gate.broken_rows import FEWEST_REPEATS
from symgate.gate.observations import Items
from symgate.gate.pieces import Grouping
from symgate.gate.problem_sets import Problems, Sample
from symgate.gate.scopes import Levels, Scope
from symgate.gate.signs import Sign
from symgate.tasks.task import Case

DEFAULT_THRESHOLD = 0.8

ThresholdValue = float | Literal["none"]


@dataclass(frozen=True)
class Changes:
    """The team has changed these since the baseline. That is allowed: it may be under test."""

    model: bool = False
    """The model's id, its label or one of its settings differs."""
    code: bool = False
    prompts: Collection[str] = ()
    graders: Collection[str] = ()
    """Prompts and graders go by the name of their task or data set."""
    grader_version: bool = False


@dataclass(frozen=True)
class Rules:
    items: Items
    """A selected case that cannot be asked has none."""
    scopes: Sequence[Scope]
    """With none, the items are asked only for the signs of change."""
    levels: Levels
    groups: Levels = field(default_factory=dict)
    """Every task has its levels here, and every data set its groups, selected or not."""
    repeats: Mapping[str, int] = field(default_factory=dict)
    """Only data sets with several replies a row are here."""
    max_broken: Mapping[str, int] = field(default_factory=dict)
    """The broken rows of any other data set are only listed."""
    batch: bool = False
    asks_again: bool = True
    """Another tool's results have all the repeats that they ever will."""
    has_finished: bool = False
    """Another tool has run to its end, so a repeat that a row lacks was never to be asked."""
    absent: Problems = field(default_factory=dict)
    """`assess` finds those repeats."""
    alpha: float = 0.01
    tolerance: float = 0.0
    early_stop: bool = False
    thresholds: Mapping[Case, ThresholdValue] = field(default_factory=dict)
    """Only the thresholds that the user set are here."""
    signs: Sequence[Sign] = ()
    fails_on_change: bool = False
    same_model: bool = False
    """The user says that this is the baseline's model, whatever its name and settings."""
    changes: Changes = field(default_factory=Changes)
    is_greedy: bool = False
    """The baseline's model always took its likeliest token."""
    searchable: Collection[str] = ()
    """The levels of these tasks can be fitted to a model."""
    candidates: int = 1
    """So many runs are being set against the baseline at once."""
    objection: Callable[[str], str | None] = lambda served: None
    """An objection says why replies that are served under some name are not those of the model."""

    @cached_property
    def sizes(self) -> Sample:
        return {case: len(own) * self.repeats.get(case.task, 1) for case, own in self.items.items()}

    @cached_property
    def grouping(self) -> Grouping:
        rows = {case: len(own) for case, own in self.items.items() if case.task in self.repeats}
        return replace(Grouping.of(self.items, rows), absent=self.absent)

    def holds_to_signs(self, task: str) -> bool:
        """Say whether this task's replies should be like the baseline's."""
        is_another = self.changes.model or self.changes.code
        return task not in self.changes.prompts and (self.same_model or not is_another)

    def alpha_of(self, scope: Scope) -> float:
        """Return a test's share, which ignores the selection, so that selecting changes no verdict.

        Data sets have half of alpha to themselves. Their shares then hold whether or not any task
        is asked or recorded. Either side gives half to its cases and half to its pools. A data set
        with a test of its rows first gives half to that.
        """
        if scope.task in self.groups:
            share, groups = self.alpha / 2 / len(self.groups), len(self.groups[str(scope.task)])
            if self.repeats.get(str(scope.task), 1) >= FEWEST_REPEATS:
                share /= 2
            if scope.of_rows or groups == 1:  # One group's case and pool are one test.
                return share
            return share / 2 if scope.pooled else share / 2 / groups
        share = self.alpha / 2 if self.groups else self.alpha
        if scope.task is None:
            return share / 4
        if scope.pooled:
            return share / 4 / len(self.levels)
        return share / 2 / sum(map(len, self.levels.values()))
