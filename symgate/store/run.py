"""The stored run: the one reader of a run, and the one source of the command that resumes it."""

import json
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field, JsonValue, ValidationError

from model_fixtures.client import LIMIT_FIELDS
from model_fixtures.errors import SetupError
from symgate.files import read_text, short
from symgate.gate.assessment import Assessment, assess
from symgate.gate.ending import Ending, Halt, Reason
from symgate.gate.kept import grader_shift, regraded
from symgate.gate.observations import Observations
from symgate.gate.rules import Rules
from symgate.gate.scopes import Scope
from symgate.gate.sign_sample import closest_of_each_part
from symgate.gate.stored import Stored
from symgate.gate.tests import comparison_of
from symgate.plan.plan import Plan
from symgate.plan.rules import rules_of
from symgate.store._caps import raised_caps
from symgate.store.database import STORE_NAME, AskedProblem, Store, unreadable
from symgate.store.folders import new_id
from symgate.store.summary import SUMMARY_NAME, Result, Summary
from symgate.store.training import Training
from symgate.tasks.task import Case
from symgate.text import one_line


class Recording(Stored):
    """`symgate baseline record` needs this much to finish, however often it is stopped."""

    file: Path
    name: str | None
    """There is no name where the user gave the file itself."""
    replace_file: bool = False
    allow_mixed: bool = False
    plan: Plan | None = None
    """A search keeps the run that is to follow, on the levels as they were before."""
    folder: Path | None = None
    """That run goes here, once the folder is known."""
    fitted: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    """The notes say what the search found."""


class RunRecord(Stored):
    """The record holds what is known of a run beyond its plan."""

    id: str = Field(default_factory=new_id)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    copied_from: list[str] = Field(default_factory=list)
    """These runs paid for the replies of a replay or a merge."""
    merged: bool = False
    command: tuple[str, ...] = ("symgate", "run")
    arguments: tuple[str, ...] = ()
    """A resume must repeat these, such as paths and workers, since the plan does not hold them."""
    estimate_usd: tuple[float, float] | None = None
    """The estimate has the whole plan's typical cost, and the most that one request may cost."""
    setup_warnings: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    """Planning the run found the first, and asking it these. Judging it would find neither."""
    dropped: list[Scope] = Field(default_factory=list)
    """These tests were selected, and another plugin then left them out."""
    refused: dict[str, str] = Field(default_factory=dict)
    """Each task whose schema or tools the server does not take has its refusal here."""
    sent: dict[str, JsonValue] = Field(default_factory=dict)
    parameters: float | None = None
    retires: str | None = None
    training: Training | None = None
    recording: Recording | None = None

    @property
    def token_limit(self) -> int | None:
        """The client sent this one, and may have changed it to suit the model."""
        return next((n for n in map(self.sent.get, LIMIT_FIELDS) if isinstance(n, int)), None)


@dataclass(eq=False)
class StoredRun:
    """Once it is closed, all can still be read that needs nothing new from the store."""

    folder: Path
    store: Store
    plan: Plan
    record: RunRecord

    @classmethod
    def create(cls, folder: Path, plan: Plan, record: RunRecord) -> Self:
        store = Store.create(folder, plan.model_dump_json(), record.model_dump_json())
        return cls(folder, store, plan, record)

    @classmethod
    def open(cls, folder: Path, *, writes: bool = False, thorough: bool = True) -> Self:
        store = Store.open(folder, writes=writes, thorough=thorough)
        try:
            plan, record = store.description()
            read = Plan.model_validate_json(plan), RunRecord.model_validate_json(record)
        except (ValidationError, store.sql.Error) as error:
            store.close()
            raise unreadable(folder / STORE_NAME, error) from None
        return cls(folder, store, *read)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def save(self) -> None:
        self.store.save_description(self.plan.model_dump_json(), self.record.model_dump_json())
        self.store.commit()

    def resume_command(self, *, in_full: bool = False, replay: bool = False) -> str:
        """The command is ready to paste, but for secrets. `in_full` turns early stopping off."""
        record, plan = self.record, self.plan
        words = [*record.command, f"--{'replay' if replay else 'resume'}={short(self.folder)}"]
        if replay:
            return shlex.join(words)
        words += record.arguments
        if in_full or plan.settings.early_stop:
            words.append("--no-early-stop" if in_full else "--early-stop")
        if plan.flags.concurrency:
            words.append(f"--concurrency={plan.flags.concurrency}")
        with suppress(SetupError):
            asks_all = in_full or not plan.settings.early_stop
            then = record.recording.plan if record.recording else None
            reruns = sum(self.reruns.values())
            caps = raised_caps(
                plan, self.summary, record.estimate_usd, then, reruns, asks_all=asks_all
            )
            words += [f"{flag}={cap:.12g}" for flag, cap in caps.items()]
        return shlex.join(words) + "".join(f" {flag}=..." for flag in plan.withheld)

    @property
    def reruns(self) -> dict[Case, int]:
        """A recording asks these again at its end, unless repeats show how much a rerun shares."""
        if self.record.recording is None or self.plan.is_search:
            return {}
        closest = closest_of_each_part(self.rules.items, self.plan.datasets)
        return {case: n for case, n in closest.items() if case.task not in self.plan.repeats}

    @cached_property
    def summary(self) -> Summary:
        return read_summary(self.folder)

    @property
    def has_every_verdict(self) -> bool:
        with suppress(SetupError):
            return self.summary.message is None
        return False

    @property
    def ending(self) -> Ending:
        """Whoever judges the run again needs this. The store alone gives the gate's verdict."""
        if source := self.plan.imported:
            halt = Halt(Reason.CRASH, source.unfinished) if source.unfinished else None
            return Ending(broken=halt, warnings=self.record.warnings)
        with suppress(SetupError):
            summary = self.summary
            halt = Halt(summary.reason, summary.message or "") if summary.reason else None
            return Ending(halt, other_tests=summary.other_tests, warnings=self.record.warnings)
        return Ending()

    @cached_property
    def title(self) -> str:
        """The name is shortened apart from its suffix, so that "simulated" is never cut."""
        model = self.plan.model
        name = one_line(model.replace(simulated=False).title, 120)
        return model.replace(name=name, label=None).title

    @property
    def left_out(self) -> dict[str, str]:
        refused = {t: why for t, why in self.record.refused.items() if self.plan.may_leave_out(t)}
        return refused | self.plan.left_out

    @property
    def rules(self) -> Rules:
        return rules_of(self.plan, self.left_out)

    def assess(self, ending: Ending | None = None) -> Assessment:
        """Assess all that the store holds by now."""
        rules = self.rules
        # A replay may have fewer repeats in its settings than the run that it copies.
        found = (
            o for o in self.store.observations() if o.case.task in rules.repeats or not o.repeat
        )
        observations = Observations.joined(rules.items, found)
        return assess(rules, self.baseline_as_graded(), observations, ending)

    def baseline_as_graded(self) -> Observations | None:
        """Where the baseline kept its replies, they count as this run has graded them."""
        recorded = self.plan.recorded
        if recorded is None or not self.plan.regraded:
            return recorded
        grades = self.store.new_grades({kept.version for kept in self.plan.kept_replies.values()})
        items = {c: own for c, own in self.plan.items.items() if c.task in self.plan.regraded}
        return regraded(recorded, grades, items, self.plan.repeats)

    @property
    def grader_shifts(self) -> dict[str, float]:
        """Find the data sets in which the baseline's replies now score clearly otherwise."""
        rules, recorded, now = self.assessment.rules, self.plan.recorded, self.assessment.baseline
        if not (recorded and now and self.plan.regraded):
            return {}
        recorded, shifts = recorded.in_order_of(rules.items, rules.repeats), {}
        for name in self.plan.regraded:
            sizes = {case: size for case, size in rules.sizes.items() if case.task == name}
            comparison = comparison_of(sizes, rules, recorded, rules.alpha)
            if comparison and (shift := grader_shift(comparison, now)):
                shifts[name] = shift
        return shifts

    @cached_property
    def assessment(self) -> Assessment:
        return self.assess()

    @cached_property
    def tasks(self) -> dict[str, list[Result]]:
        """Each task has its cases by level, and each data set by group."""
        tasks: dict[str, list[Result]] = {}
        for case in self.summary.cases:
            tasks.setdefault(case.task or "", []).append(case)
        return {task: sorted(own, key=lambda c: c.scope.case) for task, own in tasks.items()}

    @cached_property
    def curves(self) -> dict[str, list[Result]]:
        """Only generated tasks have levels, and so a curve."""
        return {task: own for task, own in self.tasks.items() if task in self.plan.task_levels}

    def asked(self, case: Case, numbers: Iterable[int]) -> Iterator[AskedProblem]:
        """Read these problems of a case. One that was not asked is passed over."""
        rows = len(self.plan.items.get(case, ())) if case.task in self.plan.repeats else 0
        for asked in self.store.rows(case, numbers, rows):
            if case.task not in self.plan.regraded:
                yield asked
                continue
            key, kept = (
                self.plan.items[case][asked.number % len(self.plan.items[case])].key,
                self.plan.kept_replies,
            )
            before = kept.get((case.task, key, asked.repeat)) or kept.get((case.task, key, 0))
            yield replace(asked, before=before.text if before else None)

    def trained_levels(self, task: str) -> list[int]:
        return self.record.training.trained.get(task, []) if self.record.training else []


def read_summary(folder: Path) -> Summary:
    file = folder / SUMMARY_NAME
    fix = f"Make it again from the stored replies with --replay={short(folder)}"
    if not file.is_file():
        raise SetupError(f"{short(file)} is missing. {fix}")
    try:
        fields = json.loads(read_text(file, "summary", 50_000_000))
        if "overall" not in fields:  # The first release did not write it.
            with StoredRun.open(folder, thorough=False) as run:
                fields["overall"] = run.assessment.overall
        return Summary.model_validate(fields)
    except (ValueError, TypeError, RecursionError):
        raise SetupError(f"{short(file)} is damaged, or from a newer symgate. {fix}") from None
