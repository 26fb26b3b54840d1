"""A run that is about to start: its plan, its folder, and the earlier run that it goes on from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from model_fixtures.errors import SetupError, nearest
from model_fixtures.function import parameters_of
from model_fixtures.spec import ModelSpec
from symgate.files import short
from symgate.gate.baseline import Baseline
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.plan.checks import checked
from symgate.plan.config import find_root, read_flags
from symgate.plan.differences import Aspect, differences
from symgate.plan.make import continued_plan, new_plan, with_tests
from symgate.plan.plan import Plan, Purpose
from symgate.plan.selection import Choice, select
from symgate.plan.settings import LATEST, Flags
from symgate.store.database import Usage, reply_key
from symgate.store.folders import holds_run, locate_run, occupied, runs_folder
from symgate.store.outputs import check_spares
from symgate.store.run import Recording, RunRecord, StoredRun
from symgate.store.summary import SUMMARY_NAME
from symgate.tasks.suite import Suite

_SAME_REPLIES = Aspect.REPLIES | Aspect.SEED | Aspect.PROFILE | Aspect.PROBLEMS


@dataclass(frozen=True)
class Launch:
    plan: Plan
    suite: Suite
    spec: ModelSpec | None
    """A replay needs no way to the model."""
    record: RunRecord
    root: Path
    folder: Path
    earlier: StoredRun | None
    """This run is resumed or replayed. A replay is a copy, unless --run-dir names this."""
    spent: Usage | None = None
    """The search that came before spent this, which counts towards this run's caps."""

    @property
    def in_place(self) -> bool:
        return self.earlier is not None and self.earlier.record.id == self.record.id

    @property
    def recording(self) -> Recording:
        assert self.record.recording is not None
        return self.record.recording

    def with_recording(self, recording: Recording) -> "Launch":
        return replace(self, record=self.record.replace(recording=recording))

    def choosing(self, choice: Choice) -> "Launch":
        """Select tests as pytest would."""
        return self.selecting(*select(self.plan, choice))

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
        lacking += [sign.test_name for sign in self.plan.judged_signs if sign not in signs]
        if self.plan.signs_only and scopes:
            lacking.append("only the signs of change")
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
        if self.spec and plan.is_function:
            _check_parameters(self.spec, plan, self.suite)
        dropped = [s for s in dict.fromkeys([*self.record.dropped, *dropped]) if s not in scopes]
        return replace(self, plan=checked(plan), record=self.record.replace(dropped=dropped))


def prepare(
    given: Flags | Mapping[str, object],
    start: Path,
    command: Sequence[str] = ("symgate", "run"),
    arguments: Sequence[str] = (),
    purpose: Purpose = Purpose.GATE,
    named: Collection[str] = (),
    like: tuple[str, Baseline] | None = None,
) -> Launch:
    """Nothing is written. `command` and `arguments` are what it would take to resume the run."""
    flags = given if isinstance(given, Flags) else read_flags(given, start)
    root, record = find_root(start), RunRecord(command=tuple(command), arguments=tuple(arguments))
    if earlier := _earlier_run(flags, root, purpose):
        launch = _continued(earlier, flags, start, record, named)
    else:
        plan, suite, spec, warnings = new_plan(flags, start, purpose, named, like)
        folder = plan.settings.run_dir or runs_folder(root) / record.id
        launch = Launch(
            plan, suite, spec, record.replace(setup_warnings=warnings), root, folder, None
        )
    if not holds_run(launch.folder):
        check_spares(launch.folder / SUMMARY_NAME)
    elif not launch.in_place:
        raise occupied(launch.folder)
    return launch


def _check_parameters(spec: ModelSpec, plan: Plan, suite: Suite) -> None:
    required = parameters_of(spec, only_required=True) or []
    for task in plan.selected:
        columns = suite.datasets[task].columns if task in suite.datasets else ()
        offered = {"question", "system", "row", *columns}
        if name := next((name for name in required if name not in offered), None):
            raise SetupError(
                f"The function of the model {spec.name} wants {name!r}, which is no column of "
                f"{task}. {nearest(name, offered)} Rename the parameter, or give it a default."
            )


def _continued(
    earlier: StoredRun, flags: Flags, start: Path, new: RunRecord, named: Collection[str]
) -> Launch:
    root, record = find_root(start), earlier.record
    plan, suite, spec, warnings = continued_plan(earlier.plan, flags, start, named)
    _check_unchanged(earlier, plan, suite)
    record = record.replace(command=new.command, arguments=new.arguments)
    if flags.baseline is not None:
        record = record.replace(setup_warnings=warnings)
    if plan.replays:
        folder = flags.run_dir or runs_folder(root) / new.id
        # A replay has no key to look for, but the earlier run's prompts have it hidden.
        tasks = {
            name: task.replace(system_prompt=earlier.plan.tasks.get(name, task).system_prompt)
            for name, task in plan.tasks.items()
        }
        plan = plan.replace(tasks=tasks)
    else:
        # A resume takes on the tests that were dropped, and tries what the server refused.
        names = [*plan.test_names, *(scope.test_name for scope in record.dropped)]
        folder, plan, record = (
            earlier.folder,
            plan.replace(test_names=names),
            record.replace(refused={}),
        )
    if earlier.folder.resolve() != folder.resolve():
        paid_by = record.copied_from or [record.id]
        record = record.replace(id=new.id, started=new.started, copied_from=paid_by)
    elif plan.scopes != earlier.plan.scopes:
        raise SetupError("That baseline lacks some of the run's tasks. Leave out --run-dir.")
    if spec and spec.max_tokens_is_default:  # The run may have learnt that its model reasons.
        spec = replace(spec, max_tokens=max(spec.max_tokens, record.token_limit or 0))
    return Launch(plan, suite, spec, record, root, folder, earlier)


def _earlier_run(flags: Flags, root: Path, purpose: Purpose) -> StoredRun | None:
    resumes, named = flags.resume is not None, flags.run_dir
    if (name := flags.resume if resumes else flags.replay) is None:
        return None
    if name in (True, LATEST) and named and (resumes or holds_run(named)):
        name = str(named)
    folder = locate_run(LATEST if name is True else name, root)
    if resumes and named and named.resolve() != folder.resolve():
        raise SetupError(f"A resume continues in {short(folder)}. Leave out --run-dir.")
    with StoredRun.open(folder) as run:
        if source := run.plan.imported:
            raise SetupError(
                f"Run {run.record.id} was imported from {source.source}, so symgate cannot ask or "
                "grade it again. Import newer results, or judge these with `symgate compare`."
            )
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
    with StoredRun.open(earlier.folder, thorough=False) as run:
        if not run.store.has_replies():  # A client that never gave one may be mended.
            aspects &= ~Aspect.CLIENT_CODE
        found = differences(_with_corrections(run, plan, suite), plan, aspects)
    if found:
        raise SetupError(
            f"Cannot {'replay' if plan.replays else 'resume'} run {earlier.record.id} of "
            f"{earlier.plan.model.title} with a change: {'; '.join(found[:4])}. "
            "Undo the change, name another run, or start a new one."
        )


def _with_corrections(earlier: StoredRun, plan: Plan, suite: Suite) -> Plan:
    """Give the earlier plan today's rows of any data set in which every stored reply still holds.

    Replies are graded anew, so an answer may be corrected. A question that was asked may not.
    """
    keys = [
        {
            name: {g: [item.key for item in own] for g, own in groups.items()}
            for name, groups in sets
        }
        for sets in (earlier.plan.datasets.items(), plan.datasets.items())
    ]
    corrected = {name for name in keys[0] if keys[0][name] == keys[1].get(name)}
    for case, number, key in earlier.store.reply_keys():
        if case.task in corrected:
            row = suite.datasets[case.task].groups[str(case.level)][number]
            if key != reply_key(row.prompt, 0):
                corrected.remove(case.task)
    rows = {
        name: earlier.plan.tasks[name].replace(rows=plan.tasks[name].rows) for name in corrected
    }
    return earlier.plan.replace(tasks=earlier.plan.tasks | rows)
