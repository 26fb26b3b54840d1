"""`symgate compare` and `import`: verdicts from stored runs, or from other tools' results."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.api.comparing import judge_against, to_compare
from symgate.api.importing import NamedBaseline, Results, import_results
from symgate.files import short, write_text
from symgate.gate.baseline import ModelInfo
from symgate.plan.baselines import find_baseline
from symgate.plan.config import read_settings
from symgate.plan.settings import Flags, flag_name
from symgate.report.console import say
from symgate.report.sentences import comparison_line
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
            code = show_table(runs, form, output)
        # The models of one file are no candidates to choose from, so none of them may fail.
        is_one_file = len(names) == 1 and any(run.summary.verdict == "fail" for run in runs)
        return EXIT_CODES["fail"] if is_one_file else code
    with StoredRun.open(folders[0]) as run:
        stored = run.plan.baseline, run.plan.settings
        judge_against(run, bar, flags)
    is_as_stored = stored == (run.plan.baseline, run.plan.settings)
    page = "" if is_as_stored else _page_command(old, run, metrics, flags)
    if output is not None:
        write_text(output, run.summary.model_dump_json(indent=2) + "\n")
    return show_verdict(run, in_full=True, page=page)


def _page_command(old: str, run: StoredRun, metrics: Sequence[str], flags: Flags) -> str:
    words = ["symgate", "compare", old, short(run.folder), "--format=html", "-o", "compared.html"]
    words += [f"--metric={metric}" for metric in metrics]
    for name, value in flags.given().items():
        words.append(flag_name(name) if value is True else f"{flag_name(name)}={value}")
    return shlex.join(words)


def import_files(paths: Sequence[Path], metrics: Sequence[str], flags: Flags) -> int:
    """The settings' `baseline` is for the runs that symgate asks, so only the flag counts."""
    settings = read_settings(flags, Path.cwd()).replace(baseline=flags.baseline)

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
            notes = (
                [comparison_line(summary), headline(summary)]
                if summary.baseline
                else [summary.message]
            )
            for note in filter(None, [*notes, *summary.warnings]):
                say(f"  {note}")
    say("`symgate report RUN` makes a page of one, and `symgate baseline accept RUN` a baseline.")
    return EXIT_CODES[next(each for each in ("fail", "error", "pass") if each in verdicts)]
