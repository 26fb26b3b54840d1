"""A run that is about to start: its plan, its folder, and the earlier run that it goes on from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from model_fixtures.errors import SetupError
from model_fixtures.spec import ModelSpec
from symgate.files import short
from symgate.gate.baseline import Baseline
from symgate.gate.signs import Sign
from symgate.gate.tests import Scope
from symgate.plan.compare import Aspect, checked, differences, watch_of
from symgate.plan.config import find_root, read_flags
from symgate.plan.make import make_plan, with_tests
from symgate.plan.plan import Plan, Purpose
from symgate.plan.settings import LATEST, Flags
from symgate.store.database import Usage, reply_key
from symgate.store.folders import find_run, holds_run, occupied, runs_folder
from symgate.store.run import Recording, RunRecord, StoredRun
from symgate.tasks.dataset import marks_in
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case

_SAME_REPLIES = Aspect.MODEL | Aspect.SEED | Aspect.PROFILE | Aspect.PROBLEMS


@dataclass(frozen=True)
class Launch:
    plan: Plan
    suite: Suite
    spec: ModelSpec | None
    """How to reach the model. A replay needs no way."""
    record: RunRecord
    root: Path
    folder: Path
    earlier: StoredRun | None
    """The run that is resumed or replayed. A replay is a copy, unless --run-dir names this."""
    spent: Usage | None = None
    """By the search that came before, which counts towards this run's caps."""

    @property
    def in_place(self) -> bool:
        return self.earlier is not None and self.earlier.record.id == self.record.id

    def with_recording(self, recording: Recording) -> "Launch":
        return replace(self, record=self.record.replace(recording=recording))

    def selecting(
        self,
        scopes: Sequence[Scope],
        signs: Sequence[Sign],
        test_names: Iterable[str] = (),
        dropped: Sequence[Scope] = (),
    ) -> "Launch":
        """`test_names` has those of pytest's other tests."""
        # A run's record must not turn green by leaving out the tests that were not.
        lacking: list[object] = [scope for scope in self.plan.scopes if scope not in scopes]
        if watch_of(self.plan):
            lacking += [sign.test_name for sign in self.plan.signs if sign not in signs]
            lacking += ["only the signs of change"] * bool(self.plan.only_watches and scopes)
        if self.in_place and lacking:
            raise SetupError(
                f"Run {self.record.id} has {lacking[0]}, and is finished only as a whole. "
                "Leave out -m and -k, or judge a part of it as a new run with --replay."
            )
        own = (test.test_name for test in scopes or signs)
        plan = self.plan.replace(signs=list(signs))
        plan = with_tests(plan, self.suite, scopes, [*test_names, *own])
        if plan.flags.system_file and plan.cases and not (plan.sends_system_file or self.earlier):
            raise SetupError(
                "--system-file goes to the built-in tasks only, and none of those is selected. For "
                "a data set, put system_file under its [datasets.NAME] in the settings; for a task "
                "of your own, give the Task a `system`."
            )
        dropped = [s for s in dict.fromkeys([*plan.dropped, *dropped]) if s not in scopes]
        return replace(self, plan=checked(plan.replace(dropped=dropped)))


def prepare(
    given: Flags | Mapping[str, object],
    start: Path,
    command: Sequence[str] = ("symgate", "run"),
    arguments: Sequence[str] = (),
    purpose: Purpose = Purpose.GATE,
    named: Collection[str] = (),
    like: tuple[str, Baseline] | None = None,
) -> Launch:
    """Writes nothing. `command` and `arguments` are what it would take to resume the run."""
    flags = given if isinstance(given, Flags) else read_flags(given, start)
    root, record = find_root(start), RunRecord(command=tuple(command), arguments=tuple(arguments))
    earlier = _earlier_run(flags, root, purpose)
    before = earlier.plan if earlier else None
    plan, suite, spec = make_plan(flags, start, purpose, before, named, like)
    chosen = flags.run_dir if earlier else plan.settings.run_dir
    folder = earlier.folder if earlier and not plan.replays else chosen
    folder = folder or runs_folder(root) / record.id
    if earlier:
        _check_unchanged(earlier, plan, suite)
        own = record.model_dump(include={"command", "arguments"})
        if earlier.folder.resolve() != folder.resolve():
            paid_by = earlier.record.copied_from or [earlier.record.id]
            own |= {"id": record.id, "started": record.started, "copied_from": paid_by}
        record = earlier.record.replace(**own)
        if spec and spec.max_tokens_is_default:  # The run may have learnt that its model reasons.
            spec = replace(spec, max_tokens=max(spec.max_tokens, record.token_limit or 0))
    launch = Launch(plan, suite, spec, record, root, folder, earlier)
    if holds_run(folder) and not launch.in_place:
        raise occupied(folder)
    return launch


def _earlier_run(flags: Flags, root: Path, purpose: Purpose) -> StoredRun | None:
    resumes, named = flags.resume is not None, flags.run_dir
    if (name := flags.resume if resumes else flags.replay) is None:
        return None
    if name in (True, LATEST) and named and (resumes or holds_run(named)):
        name = str(named)
    folder = find_run(root, LATEST if name is True else name)
    if resumes and named and named.resolve() != folder.resolve():
        raise SetupError(f"A resume continues in {short(folder)}. Leave out --run-dir.")
    with StoredRun.open(folder) as run:
        if run.plan.purpose is not purpose:
            raise SetupError(
                f"Run {run.record.id} is {'a' if purpose is Purpose.GATE else 'no'} search for the "
                f"breaking point. Name another, or use: {run.resume_command(replay=not resumes)}"
            )
        asks_more = run.plan.is_search or flags.given().get("early_stop") is False
        if resumes and name is True and not asks_more and run.has_every_verdict:
            # Tonight's run may have died before it made a folder, and this be last night's.
            raise SetupError(
                f"The latest run, {run.record.id}, has its verdict already, so there is nothing to "
                f"resume. Start a new run, or name this one: {run.resume_command()}"
            )
        return run


def _check_unchanged(earlier: StoredRun, plan: Plan, suite: Suite) -> None:
    aspects = _SAME_REPLIES if plan.replays else _SAME_REPLIES | Aspect.SIZE
    if plan.is_search and earlier.record.recording:  # It skips the problems that a plan lists.
        aspects &= ~Aspect.PROBLEMS
    if found := differences(_with_corrections(earlier, plan, suite), plan, aspects):
        raise SetupError(
            f"Cannot {'replay' if plan.replays else 'resume'} run {earlier.record.id} of "
            f"{earlier.plan.model.title} with a change: {'; '.join(found[:4])}. "
            "Undo the change, name another run, or start a new one."
        )


def _with_corrections(earlier: StoredRun, plan: Plan, suite: Suite) -> Plan:
    """The earlier plan, with today's rows of any data set in which every stored reply still holds.

    Replies are graded anew, so an answer may be corrected. A question that was asked may not.
    """

    def keys(groups: Mapping[str, str]) -> dict[str, list[str]]:
        return {group: [mark.key for mark in marks_in(marks)] for group, marks in groups.items()}

    tasks = dict(earlier.plan.tasks)
    for name, before in earlier.plan.datasets.items():
        if (rows := plan.datasets.get(name, before)) == before or keys(rows) != keys(before):
            continue
        with StoredRun.open(earlier.folder) as run:
            asked = {case: run.store.reply_keys(case) for case in (Case(name, g) for g in rows)}
        dataset = suite.datasets[name]
        if all(
            key == reply_key(dataset.prompt(dataset.groups[str(case.level)][number]), 0)
            for case, stored in asked.items()
            for number, key in stored.items()
        ):
            tasks[name] = tasks[name].replace(rows=rows)
    return earlier.plan.replace(tasks=tasks)
