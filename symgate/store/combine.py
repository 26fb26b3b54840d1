"""A new baseline, and the file that it goes into."""

import os
from itertools import permutations, starmap
from pathlib import Path

from model_fixtures.errors import SetupError
from model_fixtures.served import is_certainly_same_model
from symgate.files import short
from symgate.gate.baseline import Baseline, BaselineCase, RecordedSuite
from symgate.plan.baselines import read_baseline
from symgate.plan.carried import samples_for, samples_of
from symgate.plan.differences import Aspect, differences
from symgate.store.to_baseline import in_order
from symgate.text import counted, one_line

_OR_ELSE = "choose another name with --as, or add --replace."


def existing(file: Path, *, replace: bool) -> Baseline | None:
    """Read the baseline that the file holds. Raise SetupError if no other could take its place."""
    folder = next(place for place in file.resolve().parents if place.exists())
    is_special = file.exists() and not file.is_file()
    if file.is_dir() or not (is_special or (folder.is_dir() and os.access(folder, os.W_OK))):
        raise SetupError(
            f"Cannot write the baseline to {short(file)}. It must be a file, in a folder that may "
            "be written to: check the path, or name another with -o."
        )
    try:
        return read_baseline(file) if file.is_file() and file.stat().st_size else None
    except SetupError:
        if replace:
            return None
        raise


def check_one_model(fresh: Baseline) -> None:
    if not all(starmap(is_certainly_same_model, permutations(fresh.served_models, 2))):
        served = one_line(", ".join(fresh.served_models), 300)
        raise SetupError(
            f"More than one model answered in this run ({served}), so it measures none of them. "
            "Pin the model and run it again, or add --allow-mixed."
        )


def combined(file: Path, old: Baseline | None, fresh: Baseline, samples: int | None) -> Baseline:
    """Raise SetupError where that would lose something. `samples` is the fresh run's setting."""
    if old is None:
        return fresh
    refitted = fresh.suite.fitted if fresh.suite else []
    cases = [e for e in old.cases if e.task not in refitted or e.case in fresh.by_case]
    _check_nothing_is_lost(short(file), rest := old.replace(cases=cases), fresh)
    new = _merged(rest, fresh)
    if not (old.suite or (fresh.suite and fresh.levels)):
        return new if not _only_in(rest, fresh) else new.replace(suite=None)
    if any(not entry.rows for entry in _only_in(rest, fresh)):
        # One number of samples serves all the tasks that a baseline brings to a run.
        for task in fresh.levels:
            theirs = samples_for(task, samples_of(old), old.profile)
            if (ours := samples_for(task, samples, fresh.profile)) != theirs:
                raise SetupError(
                    f"{short(file)} keeps other cases, which go with {counted(theirs, 'sample')} "
                    f"of {task} and not {ours}. Run with --samples {theirs}, {_OR_ELSE}"
                )
        new, samples = new.replace(profile=old.profile), samples_of(old)
    same = [task for task, levels in old.levels.items() if new.levels.get(task) == levels]
    still = old.suite.fitted if old.suite and old.model == new.model else []
    fitted = sorted({*refitted, *(task for task in still if task in same)})
    return new.replace(suite=RecordedSuite(samples=samples, fitted=fitted))


def _check_nothing_is_lost(name: str, old: Baseline, fresh: Baseline) -> None:
    lost = _only_in(old, fresh)
    # A task that is replaced whole may differ. One of an older grader gates as usual, and stays.
    prompts = {entry.task: old.system_prompts.get(entry.task, "") for entry in lost}
    staying = old.replace(system_prompts=prompts, grader_version=fresh.grader_version)
    if (conflicts := what_differs(staying, fresh)) and lost:
        raise SetupError(
            f"{name} cannot be merged with this run ({'; '.join(conflicts)}), and "
            f"replacing it would lose {counted(len(lost), 'case')}, such as {lost[0].case}. "
            f"Run those too, {_OR_ELSE}"
        )
    for entry in lost:
        if why := fresh.left_out.get(entry.task):
            raise SetupError(
                f"{name} has {entry.task}, which this run could not ask. {why} Mend that "
                "and run it again, or add --replace to give the task up."
            )
    for case, entry in fresh.by_case.items():
        before = old.by_case.get(case) if entry.is_sampled or not entry.rows else None
        if before and not conflicts and len(before.outcomes) > len(entry.outcomes):
            raise SetupError(
                f"{name} has {len(before.outcomes)} samples of {case} and this run only "
                f"{len(entry.outcomes)}. Run with --samples {len(before.outcomes)}, {_OR_ELSE}"
            )


def what_differs(old: Baseline, new: Baseline) -> list[str]:
    aspects = Aspect.REPLIES | Aspect.SEED | Aspect.GRADER_VERSION | Aspect.GRADERS
    return differences(old, new, aspects)


def _only_in(old: Baseline, new: Baseline) -> list[BaselineCase]:
    """List the cases that only the old one has. A data set is replaced whole."""
    fresh, is_set = new.by_case, {entry.task: bool(entry.rows) for entry in new.cases}
    return [
        entry
        for entry in old.cases
        if entry.case not in fresh
        and not (entry.task in is_set and (entry.rows or is_set[entry.task]))
    ]


def _merged(old: Baseline, new: Baseline) -> Baseline:
    if not (kept := _only_in(old, new)):
        return new
    asked = {entry.task for entry in new.cases}
    by_task = {
        name: {t: own for t, own in getattr(old, name).items() if t not in asked}
        | getattr(new, name)
        for name in ("left_out", "graders", "versions", "kept", "replies")
    }
    return new.replace(
        **by_task,
        grader_version=min(old.grader_version, new.grader_version),
        fingerprints=sorted({*old.fingerprints, *new.fingerprints}),
        served_models=sorted({*old.served_models, *new.served_models}),
        runs=list(dict.fromkeys([*old.runs, *new.runs])),
        system_prompts=dict(sorted((old.system_prompts | new.system_prompts).items())),
        cases=in_order([*kept, *new.cases]),
    )
