"""`symgate compare`: the gate's verdict, from stored results."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from model_fixtures._errors import SetupError
from symgate._files import path_flag
from symgate.cli._baseline import find_baselines
from symgate.cli._shared import GateConfig, locate_run, show_verdict

if TYPE_CHECKING:
    from symgate.gate._baseline import Baseline


def compare(
    old: Annotated[
        str, typer.Argument(metavar="RUN_OR_BASELINE", help="The bar: a run, or a baseline.")
    ],
    run: Annotated[str, typer.Argument(metavar="RUN", help="The run to judge, or `latest`.")],
    alpha: Annotated[str | None, typer.Option(metavar="CHANCE", help="Default: the run's.")] = None,
    tolerance: Annotated[
        str | None, typer.Option(metavar="DROP", help="Default: the run's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write the summary JSON.")
    ] = None,
    gate_config: GateConfig = None,
) -> int:
    """Judge a run against a baseline or another run. Asks nothing, and changes neither."""
    from symgate._files import write_text
    from symgate.runs._store import Store
    from symgate.runs._summarise import Ending, summarise
    from symgate.runs._summary import OtherTest, read_summary, recorded_halt
    from symgate.settings._read import with_flags
    from symgate.settings._schema import Settings

    flags = {"alpha": alpha, "tolerance": tolerance}
    given = {name: value for name, value in flags.items() if value is not None}
    checked = with_flags(Settings(), given, Path.cwd())
    folder = locate_run(run)
    if output is not None and output.is_file() and not _is_summary(output):
        raise SetupError(f"{output} holds something else, and was left alone. Give another -o.")
    others: list[OtherTest] = []
    with suppress(SetupError):  # The store alone gives the gate's verdict.
        others = read_summary(folder).other_tests
    with Store.open(folder) as store:
        info = store.info()
        name, baseline = _bar(old, info.profile, gate_config)
        changes = {setting: getattr(checked, setting) for setting in given}
        info = info.model_copy(update={"baseline_name": name, "baseline": baseline, **changes})
        if not info.cases:
            raise SetupError(f"Run {info.id} asked none of the gate's cases. Name another run.")
        summary = summarise(info, store, Ending(recorded_halt(folder), other_tests=others))
    if output is not None:
        write_text(output, summary.model_dump_json(indent=2) + "\n")
    resume = f"pytest {path_flag('resume', folder)} --no-early-stop"
    return show_verdict(summary, info, folder, resume)


def _is_summary(file: Path) -> bool:
    """Whether it may be replaced: an earlier comparison, and not the run's own record."""
    from symgate.runs._folders import holds_run
    from symgate.runs._summary import SUMMARY_NAME

    with file.open("rb") as stream:
        start = stream.read(500)
    return (not start or b'"verdict"' in start) and not (
        file.name == SUMMARY_NAME and holds_run(file.parent)
    )


def _bar(old: str, profile: str, gate_config: Path | None) -> tuple[str, "Baseline"]:
    from symgate.gate._baseline_files import name_of, read_baseline
    from symgate.runs._accept import baseline_from
    from symgate.runs._folders import LATEST, holds_run, list_runs
    from symgate.runs._store import Store
    from symgate.settings._read import find_root

    is_id = old == LATEST or old in list_runs(find_root(Path.cwd()))
    if is_id or holds_run(Path(old)):
        folder = locate_run(old)
        with Store.open(folder) as store:
            baseline = baseline_from(store, folder)
        return f"run {baseline.runs[0]}", baseline
    (file,) = find_baselines(old, profile, gate_config)
    return name_of(file), read_baseline(file)
