"""`symgate compare` and `import`: verdicts from stored runs, or from other tools' results."""

from collections.abc import Sequence
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.api.comparing import judge_against, to_compare
from symgate.api.importing import NamedBaseline, Results, import_results
from symgate.files import write_text
from symgate.gate.baseline import ModelInfo
from symgate.plan.baselines import find_baseline
from symgate.plan.config import read_project, with_flags
from symgate.plan.settings import Flags
from symgate.report.console import say
from symgate.report.summarise import open_runs
from symgate.report.terminal import show_verdict
from symgate.report.words import headline
from symgate.store.run import StoredRun, read_summary
from symgate.store.summary import EXIT_CODES
from symgate.text import counted, rate_or_dash
from symgate.workflows.table import check_output, show_table


def compare_runs(
    old: str,
    names: Sequence[str],
    metrics: Sequence[str],
    flags: Flags,
    form: str | None,
    output: Path | None,
) -> int:
    check_output(output)
    bar, folders = to_compare(old, names, metrics, flags)
    if len(names) > 1 or len(folders) > 1 or form is not None:
        with open_runs(folders) as runs:
            for run in runs:
                try:
                    judge_against(run, bar, flags)
                except SetupError as error:
                    raise SetupError(f"For {run.title}: {error}") from None
            return show_table(runs, form, output)
    with StoredRun.open(folders[0]) as run:
        judge_against(run, bar, flags)
    if output is not None:
        write_text(output, run.summary.model_dump_json(indent=2) + "\n")
    return show_verdict(run, in_full=True)


def import_files(paths: Sequence[Path], metrics: Sequence[str], flags: Flags) -> int:
    """The settings' `baseline` is for the runs that symgate asks, so only the flag counts."""
    project = read_project(Path.cwd(), flags.gate_config).settings
    settings = with_flags(project.replace(baseline=None), flags)

    def bar_for(model: ModelInfo) -> NamedBaseline:
        name, found = find_baseline(settings, model, any_profile=True)
        is_meant = found and (flags.baseline or found.model.id == model.id)
        return (name, found) if is_meant else (None, None)

    verdicts = set()
    for path in paths:
        for folder in import_results(Results.at(path), metrics, flags, bar_for):
            summary = read_summary(folder)
            verdicts.add(summary.verdict if summary.baseline else "pass")
            rows, rates = sum(found.rows for found in summary.datasets), summary.overall
            say(
                f"Imported {summary.title} as run {summary.run}: {counted(rows, 'row')}, a mean "
                f"score of {rate_or_dash(rates.score)}, and {counted(rates.errors, 'error')}."
            )
            notes = [headline(summary)] if summary.baseline else [summary.message]
            for note in filter(None, [*notes, *summary.warnings]):
                say(f"  {note}")
    say("`symgate report RUN` makes a page of one, and `symgate baseline accept RUN` a baseline.")
    return EXIT_CODES[next(each for each in ("fail", "error", "pass") if each in verdicts)]
