"""Joins the shards of one suite into one run."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from model_fixtures._errors import SetupError
from symgate._files import short
from symgate.gate._baseline import changed
from symgate.gate._tests import Scope, whole
from symgate.runs._folders import cannot_write, claim, new_id, runs_folder
from symgate.runs._info import RunInfo
from symgate.runs._store import Store
from symgate.runs._summarise import Ending, summarise
from symgate.runs._summary import OtherTest, Summary, read_summary, recorded_halt, write_summary
from symgate.tasks._task import Case


def merge_runs(
    shards: Sequence[Path], root: Path, folder: Path | None
) -> tuple[Path, RunInfo, Summary]:
    with ExitStack() as cleanup:
        stores = [cleanup.enter_context(Store.open(shard)) for shard in shards]
        infos = [store.info() for store in stores]
        _check(shards, infos)
        info = _joined(infos)
        folder = folder or runs_folder(root) / info.id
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
        summary = summarise(info, merged, _ending(shards, info))
        write_summary(folder, summary)
    return folder, info, summary


def _shared(info: RunInfo) -> dict[str, object]:
    """What all shards of a suite have in common."""
    facts = ("profile", "seed", "samples", "grader_version", "alpha", "tolerance")
    return {
        **{name: getattr(info, name) for name in facts},
        "baseline": info.baseline and f"{info.baseline_name} ({', '.join(info.baseline.runs)})",
        **{f"levels of {name}": task.levels for name, task in info.tasks.items()},
        **{f"system prompt of {name}": task.system_prompt for name, task in info.tasks.items()},
    }


def _check(shards: Sequence[Path], infos: Sequence[RunInfo]) -> None:
    first, owners = infos[0], dict[Case, Path]()
    for shard, info in zip(shards, infos, strict=True):
        if info.early_stop or info.command == "frontier":
            raise SetupError(
                f"{short(shard)} did not ask its full sample, which the suite-wide test needs. "
                f"Complete it with: pytest --resume={short(shard)} --no-early-stop"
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


def _joined(infos: Sequence[RunInfo]) -> RunInfo:
    first = infos[0]
    order = list(first.tasks)
    cases = sorted(
        (entry for info in infos for entry in info.cases),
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


def _ending(shards: Sequence[Path], info: RunInfo) -> Ending:
    others: list[OtherTest] = []
    warnings: list[str] = []
    for shard in shards:
        with suppress(SetupError):  # The store alone gives the gate's verdict.
            summary = read_summary(shard)
            others += summary.other_tests
            warnings += summary.warnings
    if Scope() not in info.scopes:
        lacking = [task for task in info.tasks if Scope(task) not in info.scopes]
        warnings.append(
            f"The shards lack cases of {', '.join(lacking)}: there is no suite-wide test."
        )
    halt = next(filter(None, map(recorded_halt, shards)), None)
    return Ending(halt, other_tests=others, warnings=warnings)
