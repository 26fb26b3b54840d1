"""Judges stored runs, or other tools' results, against what sets the bar. It asks nothing."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from model_fixtures.errors import SetupError
from model_fixtures.paths import expanded
from symgate.api.importing import Results, import_results
from symgate.files import short
from symgate.gate.baseline import Baseline
from symgate.logs.formats import is_log
from symgate.plan.baselines import find_baselines, name_of, read_baseline
from symgate.plan.checks import checked
from symgate.plan.config import find_root, names_a_file
from symgate.plan.rules import against
from symgate.plan.settings import LATEST, Flags
from symgate.report.summarise import summarise
from symgate.store.folders import holds_run, list_runs, locate_run
from symgate.store.run import StoredRun
from symgate.store.to_baseline import baseline_from

COMPARING = ("alpha", "tolerance", "on_change", "same_model", "gate_config")
"""These flags bear on a comparison."""

Side = str | Results
"""Text names a run, a baseline, or a file or folder of results."""


class Bar(NamedTuple):
    name: str
    baseline: Baseline
    place: Path
    """This is the baseline's file, or the folder of its run."""


def to_compare(
    old: Side, new: Sequence[Side], metrics: Sequence[str], flags: Flags
) -> tuple[Bar, list[Path]]:
    """Give the bar and the runs' folders. Results are imported, the new ones beside that bar."""
    sides = [_results(side) or locate_run(str(side)) for side in new]
    profile = "paper"
    if isinstance(sides[0], Path):
        with StoredRun.open(sides[0], thorough=False) as run:
            profile = run.plan.profile
    bar, folders = _bar(old, profile, metrics, flags), []
    for side in sides:
        if isinstance(side, Path):
            folders.append(side)
        else:
            folders += import_results(side, metrics, flags, lambda model: bar[:2])
    return bar, list({folder.resolve(): folder for folder in folders}.values())


def judge_against(run: StoredRun, bar: Bar, flags: Flags) -> None:
    """The run changes in memory only."""
    if not run.plan.cases:
        raise SetupError(f"Run {run.record.id} has none of the gate's cases. Name another.")
    is_another, settings = bar.baseline != run.plan.baseline, run.plan.settings.overlaid(flags)
    is_as_stored = (bar.name, settings) == (run.plan.baseline_name, run.plan.settings)
    if run.plan.imported and is_as_stored and not is_another:
        return  # Importing it has given this very verdict.
    plan, warnings = against(run.plan, bar.name, bar.baseline)
    run.plan = checked(plan.replace(settings=settings))
    if is_another:
        run.record = run.record.replace(setup_warnings=warnings)
        _advise_resume(run, bar.place)
    run.summary = summarise(run, run.ending)


def _advise_resume(run: StoredRun, place: Path) -> None:
    """Only a resume that knows the baseline asks again for the rows that have begun to miss,
    and grades the replies that it has kept."""
    verdicts = run.assess(run.ending).verdicts.values()
    if run.plan.imported or not any(
        v.test.ungraded or (v.suspects and v.suspects.undecided) for v in verdicts
    ):
        return
    warnings = run.record.setup_warnings
    file = place / "baseline.json" if place.is_dir() else place
    if place.is_dir():
        accept = shlex.join(
            ["symgate", "baseline", "accept", short(place), f"--output={short(file)}"]
        )
        warnings = [*warnings, f"To ask rows again, a resume needs a baseline. First run: {accept}"]
    arguments = (*run.record.arguments, f"--baseline={short(file)}")
    run.record = run.record.replace(setup_warnings=warnings, arguments=arguments)


def _results(side: Side) -> Results | None:
    if isinstance(side, Results):
        return side
    with suppress(SetupError):
        locate_run(side)
        return None
    return Results.at(expanded(side)) if side and is_log(expanded(side)) else None


def _bar(old: Side, profile: str, metrics: Sequence[str], flags: Flags) -> Bar:
    if isinstance(old, str):
        if old == LATEST or old in list_runs(find_root(Path.cwd())) or holds_run(Path(old)):
            return _of_run(locate_run(old))
        with suppress(SetupError):  # A baseline's name goes before a folder of that name.
            if not names_a_file(old):
                old = str(find_baselines(old, profile, flags)[0].absolute())
    if results := _results(old):
        folders = import_results(results, metrics, flags, lambda model: (None, None))
        if len(folders) > 1:
            raise SetupError(
                f"{results.name} has several models or prompts, and only one can set the bar. They "
                f"are now the runs {', '.join(folder.name for folder in folders)}, which `symgate "
                "runs` describes. Name one of those in its place."
            )
        return _of_run(folders[0])._replace(name=results.name)
    (file,) = find_baselines(str(old), profile, flags)
    return Bar(name_of(file), read_baseline(file), file)


def _of_run(folder: Path) -> Bar:
    with StoredRun.open(folder) as run:
        baseline = baseline_from(run).replace(replies={}, kept={})  # Nothing can grade them.
    return Bar(f"run {baseline.runs[0]}", baseline, folder)
