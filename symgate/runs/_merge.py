"""Joins the shards of one suite into one run."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from model_fixtures._errors import SetupError
from symgate._files import path_flag, short
from symgate.gate._baseline import changed
from symgate.gate._tests import Scope, whole
from symgate.report._allure_results import complete_merged
from symgate.runs._folders import cannot_write, claim, holds_run, new_id, runs_folder
from symgate.runs._info import CaseInfo, RunInfo
from symgate.runs._store import Store
from symgate.runs._summarise import Ending, summarise
from symgate.runs._summary import Halt, OtherTest, Reason, Summary, read_summary, write_summary
from symgate.settings._setup import prepare
from symgate.tasks._task import Case

_ADD = "Add their shards, or judge these alone with --partial."


def merge_runs(
    shards: Sequence[Path], root: Path, folder: Path | None, *, partial: bool = False
) -> tuple[Path, RunInfo, Summary]:
    with ExitStack() as cleanup:
        stores = [cleanup.enter_context(Store.open(shard)) for shard in shards]
        infos = [store.info() for store in stores]
        _check(shards, infos)
        missing = [] if partial else _missing(shards[0], infos, root)
        info = _joined(infos, missing)
        _check_baseline(info, missing)
        folder = folder or runs_folder(root) / info.id
        if holds_run(folder):
            raise SetupError(f"{short(folder)} already holds a run. Give -o another folder.")
        cleanup.callback(claim(root, folder, info.id).release)
        merged = cleanup.enter_context(Store.create(folder, info))
        for shard, store in zip(shards, stores, strict=True):
            merged.absorb(store)
            if (results := shard / "allure-results").is_dir():
                try:
                    shutil.copytree(results, folder / results.name, dirs_exist_ok=True)
                except OSError as error:
                    raise cannot_write(folder, error) from None
        merged.commit()
        summary = summarise(info, merged, _ending(shards, info, missing))
        write_summary(folder, summary)
    complete_merged(folder, summary)
    return folder, info, summary


def _shared(info: RunInfo) -> dict[str, object]:
    """What all shards of a suite have in common."""
    facts = ("profile", "seed", "samples", "grader_version", "alpha", "tolerance")
    return {
        **{name: getattr(info, name) for name in facts},
        "threshold": info.flags.get("threshold"),
        "baseline": info.baseline and f"{info.baseline_name} ({', '.join(info.baseline.runs)})",
        **{f"levels of {name}": task.levels for name, task in info.tasks.items()},
        **{f"system prompt of {name}": task.system_prompt for name, task in info.tasks.items()},
    }


def _check(shards: Sequence[Path], infos: Sequence[RunInfo]) -> None:
    first, owners = infos[0], dict[Case, Path]()
    for shard, info in zip(shards, infos, strict=True):
        if info.searches:
            raise SetupError(
                f"{short(shard)} is a search for the breaking point, and no shard. Leave it out."
            )
        if info.early_stop:
            raise SetupError(
                f"{short(shard)} did not ask its full sample, which the suite-wide test needs. "
                f"Complete it with: symgate run {path_flag('resume', shard)} --no-early-stop"
            )
        differences = first.model.differences(info.model) + changed(_shared(first), _shared(info))
        if not differences and info.baseline != first.baseline:
            differences = ["the baseline's contents"]
        if differences:
            raise SetupError(
                f"{short(shards[0])} and {short(shard)} are not shards of one suite: "
                f"{'; '.join(differences[:4])}. Run every shard with the same flags but for -m."
            )
        for case in info.sizes:
            if case in owners:
                raise SetupError(
                    f"{short(owners[case])} and {short(shard)} both ask {case}. "
                    "Shards must not overlap: leave one of them out."
                )
            owners[case] = shard


def _missing(shard: Path, infos: Sequence[RunInfo], root: Path) -> list[CaseInfo]:
    """The cases that no shard has. They stay in the run, unasked, so that nothing passes it."""
    present = {case for info in infos for case in info.sizes}
    suite = [Case(task, level) for task, levels in infos[0].levels.items() for level in levels]
    scopes = [Scope(*case) for case in suite if case not in present]
    try:
        return prepare({}, root, replay=str(shard)).describe(scopes).cases if scopes else []
    except SetupError as error:
        raise SetupError(f"{_lack(scopes)} {_ADD} ({error})") from None


def _check_baseline(info: RunInfo, missing: Sequence[CaseInfo]) -> None:
    if info.baseline and any(entry.case not in info.baseline.by_case for entry in missing):
        raise SetupError(f"{_lack(missing)} {_ADD}")
    info.tests()  # Whatever else it refuses, it does before a folder is made.


def _lack(missing: Sequence[Scope] | Sequence[CaseInfo]) -> str:
    return f"The shards lack cases of {', '.join(dict.fromkeys(str(m.task) for m in missing))}."


def _joined(infos: Sequence[RunInfo], missing: Sequence[CaseInfo]) -> RunInfo:
    first = infos[0]
    order = list(first.tasks)
    cases = sorted(
        [*missing, *(entry for info in infos for entry in info.cases)],
        key=lambda entry: (order.index(entry.task), entry.level),
    )
    scopes = whole(
        [*(Scope(*entry.case) for entry in cases), *map(Scope, order), Scope()], first.levels
    )
    names = [name for info in infos for name in info.test_names]
    return first.model_copy(
        update={
            "id": new_id(),
            "started": min(info.started for info in infos),
            "command": "merge",
            "copied_from": [info.id for info in infos],
            "cases": cases,
            "scopes": scopes,
            "test_names": list(dict.fromkeys([*names, *(scope.test_name for scope in scopes)])),
        }
    )


def _ending(shards: Sequence[Path], info: RunInfo, missing: Sequence[CaseInfo]) -> Ending:
    others: list[OtherTest] = []
    warnings: list[str] = []
    halts = [Halt(Reason.CRASH, f"{_lack(missing)} {_ADD}")] if missing else []
    for shard in shards:
        with suppress(SetupError):  # The store alone gives the gate's verdict.
            summary = read_summary(shard)
            others += summary.other_tests
            warnings += summary.warnings
            if summary.reason:
                halts.append(Halt(summary.reason, f"Shard {short(shard)}: {summary.message}"))
    if Scope() not in info.scopes:
        lacking = [Scope(task) for task in info.tasks if Scope(task) not in info.scopes]
        warnings.append(f"{_lack(lacking)} There is no suite-wide test.")
    halt = Halt(halts[0].reason, " ".join(halt.message for halt in halts)) if halts else None
    return Ending(broken=halt, other_tests=others, warnings=warnings)
