"""`symgate compare`: the gate's verdict, from stored results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from model_fixtures.errors import SetupError
from symgate.cli._baseline import find_baselines
from symgate.cli._shared import GateConfig, locate_run, output_option, show_verdict
from symgate.files import write_text
from symgate.gate.baseline import Baseline
from symgate.plan.baselines import name_of, read_baseline
from symgate.plan.compare import checked
from symgate.plan.config import find_root, read_flags
from symgate.plan.settings import LATEST
from symgate.report.summarise import summarise
from symgate.store.accept import baseline_from
from symgate.store.folders import holds_run, is_part_of_run, list_runs
from symgate.store.run import StoredRun


def compare(
    old: Annotated[str, Argument(metavar="RUN_OR_BASELINE", help="What sets the bar.")],
    run: Annotated[str, Argument(metavar="RUN", help="The run to judge, or `latest`.")],
    alpha: Annotated[str | None, Option(metavar="CHANCE", help="Default: the run's.")] = None,
    tolerance: Annotated[str | None, Option(metavar="DROP", help="Default: the run's.")] = None,
    on_change: Annotated[
        str | None, Option(metavar="warn|fail", help="Default: the run's.")
    ] = None,
    output: Annotated[Path | None, output_option("FILE", "Write the summary JSON.")] = None,
    gate_config: GateConfig = None,
) -> int:
    """Judge a run against a baseline or another run. Asks nothing, and changes neither."""
    given = read_flags({"alpha": alpha, "tolerance": tolerance, "on_change": on_change}, Path.cwd())
    if output is not None and output.is_file() and not _is_summary(output):
        raise SetupError(f"{output} holds something else, and was left alone. Give another -o.")
    with StoredRun.open(locate_run(run)) as stored:
        if not (plan := stored.plan).cases:
            raise SetupError(f"Run {stored.record.id} has none of the gate's cases. Name another.")
        name, bar = _bar(old, plan.profile, gate_config)
        plan = plan.replace(baseline_name=name, baseline=bar)
        stored.plan = checked(plan.replace(settings=plan.settings.overlaid(given)))
        stored.summary = summarise(stored, stored.ending)
    if output is not None:
        write_text(output, stored.summary.model_dump_json(indent=2) + "\n")
    return show_verdict(stored, in_full=True)


def _is_summary(file: Path) -> bool:
    """Whether it may be replaced: an earlier comparison, and not the run's own record."""
    with file.open("rb") as stream:
        start = stream.read(500)
    return (not start or b'"verdict"' in start) and not is_part_of_run(file)


def _bar(old: str, profile: str, gate_config: Path | None) -> tuple[str, Baseline]:
    is_id = old == LATEST or old in list_runs(find_root(Path.cwd()))
    if is_id or holds_run(Path(old)):
        with StoredRun.open(locate_run(old)) as run:
            baseline = baseline_from(run)
        return f"run {baseline.runs[0]}", baseline
    (file,) = find_baselines(old, profile, gate_config)
    return name_of(file), read_baseline(file)
