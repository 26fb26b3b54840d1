"""`symgate compare`: the gate's verdict, or the table of candidates, from stored results."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short, write_text
from symgate.gate.baseline import Baseline
from symgate.plan.baselines import name_of, read_baseline
from symgate.plan.checks import checked
from symgate.plan.config import find_root
from symgate.plan.rules import against
from symgate.plan.settings import LATEST, Flags
from symgate.report.summarise import open_runs, summarise
from symgate.report.terminal import show_verdict
from symgate.store.folders import holds_run, list_runs, locate_run, locate_runs
from symgate.store.run import StoredRun
from symgate.store.to_baseline import baseline_from
from symgate.workflows.baselines import find_baselines
from symgate.workflows.table import check_output, show_table


def compare_runs(
    old: str, names: Sequence[str], flags: Flags, form: str | None, output: Path | None
) -> int:
    check_output(output)
    if len(names) > 1 or form is not None:
        with open_runs(locate_runs(names)) as runs:
            bar = _bar(old, runs[0].plan.profile, flags)
            for run in runs:
                try:
                    _judge(run, *bar, flags)
                except SetupError as error:
                    raise SetupError(f"For {run.title}: {error}") from None
            return show_table(runs, form, output)
    with StoredRun.open(locate_run(names[0])) as run:
        _judge(run, *_bar(old, run.plan.profile, flags), flags)
    if output is not None:
        write_text(output, run.summary.model_dump_json(indent=2) + "\n")
    return show_verdict(run, in_full=True)


def _judge(run: StoredRun, name: str, bar: Baseline, place: Path, flags: Flags) -> None:
    """The run changes in memory only. `place` is the bar's file, or the folder of its run."""
    if not run.plan.cases:
        raise SetupError(f"Run {run.record.id} has none of the gate's cases. Name another.")
    plan, warnings = against(run.plan, name, bar)
    is_another = bar != run.plan.baseline
    run.plan = checked(plan.replace(settings=plan.settings.overlaid(flags)))
    if is_another:
        run.record = run.record.replace(setup_warnings=warnings)
        _advise_resume(run, place)
    run.summary = summarise(run, run.ending)


def _advise_resume(run: StoredRun, place: Path) -> None:
    """Only a resume that knows the baseline asks again for the rows that have begun to miss,
    and grades the replies that it has kept."""
    verdicts = run.assess(run.ending).verdicts.values()
    if not any(v.test.ungraded or (v.suspects and v.suspects.undecided) for v in verdicts):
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


def _bar(old: str, profile: str, flags: Flags) -> tuple[str, Baseline, Path]:
    is_id = old == LATEST or old in list_runs(find_root(Path.cwd()))
    if is_id or holds_run(Path(old)):
        with StoredRun.open(locate_run(old)) as run:
            baseline = baseline_from(run).replace(replies={}, kept={})  # Nothing can grade them.
        return f"run {baseline.runs[0]}", baseline, run.folder
    (file,) = find_baselines(old, profile, flags)
    return name_of(file), read_baseline(file), file
