"""`symgate compare`: the gate's verdict, or the table of candidates, from stored results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from model_fixtures.errors import SetupError
from symgate.cli._baseline import find_baselines
from symgate.cli._shared import GateConfig, locate_run, locate_runs, output_option, show_verdict
from symgate.cli._shortlist import FORMAT_HELP, OUTPUT_HELP, TableFormat, check_output, show_table
from symgate.files import write_text
from symgate.gate.baseline import Baseline
from symgate.plan.baselines import name_of, read_baseline
from symgate.plan.compare import checked
from symgate.plan.config import find_root, read_flags
from symgate.plan.settings import LATEST, Flags
from symgate.report.summarise import open_runs, summarise
from symgate.store.accept import baseline_from
from symgate.store.folders import holds_run, list_runs
from symgate.store.run import StoredRun


def compare(
    old: Annotated[str, Argument(metavar="RUN_OR_BASELINE", help="What sets the bar.")],
    runs: Annotated[list[str], Argument(metavar="RUN", help="Ids, folders or `latest`.")],
    alpha: Annotated[str | None, Option(metavar="CHANCE", help="Default: the run's.")] = None,
    tolerance: Annotated[str | None, Option(metavar="DROP", help="Default: the run's.")] = None,
    on_change: Annotated[
        str | None, Option(metavar="warn|fail", help="Default: the run's.")
    ] = None,
    form: Annotated[
        TableFormat | None,
        Option("--format", metavar="FORMAT", help=f"A table: {FORMAT_HELP}."),
    ] = None,
    output: Annotated[
        Path | None,
        output_option("FILE", f"For one run, write its summary JSON. For several, {OUTPUT_HELP}."),
    ] = None,
    gate_config: GateConfig = None,
) -> int:
    """Judge runs against a baseline or another run. Asks nothing, and changes neither.

    One run gets the gate's verdict. Several runs, or one with --format, get a table that says which
    are better and what they cost.
    """
    given = read_flags({"alpha": alpha, "tolerance": tolerance, "on_change": on_change}, Path.cwd())
    is_table = len(runs) > 1 or form is not None
    check_output(output, is_table=is_table)
    if is_table:
        with open_runs(locate_runs(runs)) as opened:
            bar = _bar(old, opened[0].plan.profile, gate_config)
            for stored in opened:
                try:
                    _judge(stored, *bar, given)
                except SetupError as error:
                    raise SetupError(f"For {stored.title}: {error}") from None
            return show_table(opened, form, output)
    with StoredRun.open(locate_run(runs[0])) as stored:
        _judge(stored, *_bar(old, stored.plan.profile, gate_config), given)
    if output is not None:
        write_text(output, stored.summary.model_dump_json(indent=2) + "\n")
    return show_verdict(stored, in_full=True)


def _judge(run: StoredRun, name: str, bar: Baseline, given: Flags) -> None:
    """In memory only."""
    if not run.plan.cases:
        raise SetupError(f"Run {run.record.id} has none of the gate's cases. Name another.")
    plan = run.plan.replace(baseline_name=name, baseline=bar)
    run.plan = checked(plan.replace(settings=plan.settings.overlaid(given)))
    run.summary = summarise(run, run.ending)


def _bar(old: str, profile: str, gate_config: Path | None) -> tuple[str, Baseline]:
    is_id = old == LATEST or old in list_runs(find_root(Path.cwd()))
    if is_id or holds_run(Path(old)):
        with StoredRun.open(locate_run(old)) as run:
            baseline = baseline_from(run)
        return f"run {baseline.runs[0]}", baseline
    (file,) = find_baselines(old, profile, gate_config)
    return name_of(file), read_baseline(file)
