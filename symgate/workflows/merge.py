"""`symgate merge`: shards joined into one run."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short, write_text
from symgate.gate.ending import Ending, Halt, Reason
from symgate.gate.scopes import Scope, complete_scopes
from symgate.gate.signs import Sign
from symgate.plan.checks import checked
from symgate.plan.config import find_root
from symgate.plan.differences import Aspect, differences
from symgate.plan.make import continued_plan, with_tests
from symgate.plan.plan import CasePlan, Plan
from symgate.plan.settings import Flags
from symgate.report.allure_results import complete_own_results
from symgate.report.junit import junit_xml
from symgate.report.summarise import summarise
from symgate.report.terminal import show_verdict
from symgate.store.folders import (
    ALLURE_RESULTS,
    claim,
    holds_run,
    locate_run,
    runs_folder,
    writing_run,
)
from symgate.store.outputs import JUNIT, check_spares
from symgate.store.run import RunRecord, StoredRun
from symgate.store.summary import SUMMARY_NAME, write_summary
from symgate.tasks.task import Case

_ADD = "Add their shards, or judge these alone with --partial."
_OF_THE_MODEL = {"sent", "parameters", "retires", "training", "estimate_usd"}


def merge_shards(
    names: Sequence[str], output: Path | None, junitxml: Path | None, *, partial: bool
) -> int:
    root, folder = find_root(Path.cwd()), output.absolute() if output else None
    check_spares(junitxml, kind=JUNIT)
    if folder and not holds_run(folder):
        check_spares(folder / SUMMARY_NAME)
    with ExitStack() as cleanup:
        shards = [cleanup.enter_context(StoredRun.open(locate_run(name))) for name in names]
        run = _merged(shards, root, folder, partial=partial)
    complete_own_results(run)
    code = show_verdict(run)
    if junitxml:
        write_text(junitxml, junit_xml(run.summary))
    return code


def _merged(
    shards: Sequence[StoredRun], root: Path, folder: Path | None, *, partial: bool
) -> StoredRun:
    _check(shards)
    missing = [] if partial else _missing(shards, root)
    plan = checked(_joined([shard.plan for shard in shards], missing))
    record = RunRecord(
        started=min(shard.record.started for shard in shards),
        copied_from=[shard.record.id for shard in shards],
        merged=True,
        warnings=[warning for shard in shards for warning in shard.record.warnings],
        setup_warnings=[warning for shard in shards for warning in shard.record.setup_warnings],
        refused={task: why for shard in shards for task, why in shard.record.refused.items()},
        **shards[0].record.model_dump(include=_OF_THE_MODEL),
    )
    folder = folder or runs_folder(root) / record.id
    if holds_run(folder):
        raise SetupError(f"{short(folder)} already holds a run. Give -o another folder.")
    with claim(root, folder, record.id), StoredRun.create(folder, plan, record) as run:
        for shard in shards:
            run.store.absorb(shard.store)
            if (results := shard.folder / ALLURE_RESULTS).is_dir():
                with writing_run(folder):
                    shutil.copytree(results, folder / ALLURE_RESULTS, dirs_exist_ok=True)
        run.store.commit()
        run.summary = summarise(run, _ending(shards, plan, missing))
        write_summary(folder, run.summary)
    return run


def _check(shards: Sequence[StoredRun]) -> None:
    owners: dict[Case, str] = {}
    for shard in shards:
        name = short(shard.folder)
        if shard.plan.is_search:
            raise SetupError(f"{name} is a search for the breaking point. Leave it out.")
        if shard.plan.signs_only:
            raise SetupError(f"{name} asked only a sample, for signs of change. Leave it out.")
        if shard.plan.settings.early_stop:
            raise SetupError(
                f"{name} did not ask its full sample, which the suite-wide test needs. "
                f"Complete it with: {shard.resume_command(in_full=True)}"
            )
        if found := differences(shards[0].plan, shard.plan, ~Aspect.GRADER_VERSION):
            raise SetupError(
                f"{short(shards[0].folder)} and {name} are not shards of one suite: "
                f"{'; '.join(found[:4])}. Run every shard with the same flags but for -m."
            )
        for case in shard.plan.sizes:
            if case in owners:
                raise SetupError(
                    f"{owners[case]} and {name} both ask {case}. "
                    "Shards must not overlap: leave one of them out."
                )
            owners[case] = name


def _missing(shards: Sequence[StoredRun], root: Path) -> list[CasePlan]:
    """The cases that no shard has stay in the run, unasked, so that nothing passes it."""
    first, present = shards[0].plan, {case for shard in shards for case in shard.plan.sizes}
    scopes = [s for s in first.all_scopes if not s.pooled and s.case not in present]
    if not scopes:
        return []
    old, generated = first.baseline, [s for s in scopes if s.task in first.task_levels]
    if old and any(s.case not in old.by_case and s.task not in old.left_out for s in generated):
        raise SetupError(f"{_lack(scopes)} {_ADD}")
    try:
        plan, suite, *_ = continued_plan(first, Flags(replay=shards[0].record.id), root)
        return with_tests(plan, suite, scopes, ()).cases
    except SetupError as error:
        raise SetupError(f"{_lack(scopes)} {_ADD} ({error})") from None


def _lack(missing: Sequence[Scope] | Sequence[CasePlan]) -> str:
    return f"The shards lack cases of {', '.join(dict.fromkeys(str(m.task) for m in missing))}."


def _joined(plans: Sequence[Plan], missing: Sequence[CasePlan]) -> Plan:
    # A shard has a task of the nightly profile if it named it, even in another profile.
    whole = plans[0].replace(tasks={name: t for plan in plans for name, t in plan.tasks.items()})
    levels = whole.levels
    cases = {entry.case: entry for entry in (*missing, *(e for plan in plans for e in plan.cases))}
    scopes = complete_scopes((s for s in whole.all_scopes if s.pooled or s.case in cases), levels)
    names = [*(name for plan in plans for name in plan.test_names), *(s.test_name for s in scopes)]
    return whole.replace(
        cases=[cases[scope.case] for scope in scopes if not scope.pooled],
        scopes=scopes,
        signs=[sign for sign in Sign if any(sign in plan.signs for plan in plans)],
        unsendable={task: why for plan in plans for task, why in plan.unsendable.items()},
        grader_version=min(plan.grader_version for plan in plans),
        test_names=list(dict.fromkeys(names)),
    )


def _ending(shards: Sequence[StoredRun], plan: Plan, missing: Sequence[CasePlan]) -> Ending:
    halts = [Halt(Reason.CRASH, f"{_lack(missing)} {_ADD}")] if missing else []
    for shard in shards:
        if halt := shard.ending.halt:
            halts.append(Halt(halt.reason, f"Shard {short(shard.folder)}: {halt.message}"))
    warnings = [warning for shard in shards for warning in shard.ending.warnings]
    if Scope() not in plan.scopes:
        lacking = [Scope(task) for task in plan.tasks if Scope(task) not in plan.scopes]
        warnings.append(f"{_lack(lacking)} There is no suite-wide test.")
    return Ending(
        broken=Halt(halts[0].reason, " ".join(halt.message for halt in halts)) if halts else None,
        other_tests=[test for shard in shards for test in shard.ending.other_tests],
        warnings=warnings,
    )
