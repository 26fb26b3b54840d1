"""`symgate baseline`, with its `accept`, `show` and `list`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from model_fixtures.errors import SetupError
from model_fixtures.paths import expanded
from symgate.api.recording import gated, write_baseline
from symgate.cli._record import record
from symgate.cli._shared import GateConfig, locate_run, output_option, say, say_table
from symgate.files import short
from symgate.gate.baseline import LETTERS
from symgate.plan.baselines import (
    check_destination,
    default_name,
    file_for,
    missing,
    name_of,
    read_baseline,
)
from symgate.plan.commands import refit_command
from symgate.plan.config import names_a_file, read_project
from symgate.plan.settings import LATEST
from symgate.report.recorded import difference_lines, served_as
from symgate.report.saturation import baseline_saturation, own_saturation
from symgate.store.accept import changes, doubts
from symgate.store.run import Recording, StoredRun
from symgate.text import percent

app = Typer(help="Record the bar that later runs must meet.", no_args_is_help=True)
app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)(record)


@app.command()
def accept(
    run: Annotated[str, Argument(metavar="[RUN]", help="A run's folder or id.")] = LATEST,
    name: Annotated[str | None, Option("--as", help="A name; by default, the model's.")] = None,
    output: Annotated[Path | None, output_option("FILE", "Write this file.")] = None,
    replace: Annotated[bool, Option("--replace", help="Drop cases that the run lacks.")] = False,
    mixed: Annotated[bool, Option("--allow-mixed", help="Take several served models.")] = False,
    gate_config: GateConfig = None,
) -> None:
    """Write a complete run that you already have as a baseline, or merge its cases into one."""
    check_destination(name, output)
    with StoredRun.open(locate_run(run)) as stored:
        plan = stored.plan
        if gate_config is None and (used := plan.flags.gate_config) and used.is_file():
            gate_config = used
        called = None if output else name or default_name(plan.model)
        file = output or file_for(_folder(gate_config), str(called), plan.profile)
        to = Recording(file=file.absolute(), name=called, replace_file=replace, allow_mixed=mixed)
        old, fresh, new = write_baseline(stored, to)
    say(f"Accepted run {fresh.runs[0]} of {fresh.model.title} as {short(to.file)}")
    say(*difference_lines(old, fresh, new), *(f"  {line}" for line in changes(old, new)))
    for warning in (*doubts(fresh), *own_saturation(gated(plan, to, new))):
        say(f"Warning: {warning}")
    flag = name and f"--baseline {name}"
    if output:
        path = short(output.absolute())
        flag = f"--baseline={path if names_a_file(path) else f'./{path}'}"
    say(f"Commit that file. {f'Gate against it with {flag}' if flag else _BY_DEFAULT}")


_TO_RECORD = "To record one, name your model in: symgate baseline record --model MODEL"
_BY_DEFAULT = "Runs of this model are now compared with it; other models take --baseline NAME."


@app.command()
def show(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Its name or file.")] = None,
    profile: Annotated[str | None, Option(help="Where the name has several.")] = None,
    gate_config: GateConfig = None,
) -> None:
    """Print a baseline's model, settings and outcomes."""
    for file in find_baselines(name, profile, gate_config):
        baseline = read_baseline(file)
        settings = ", ".join(f"{key}={value}" for key, value in baseline.model.settings.items())
        say(short(file))
        say(f"  model     {baseline.model.title} ({baseline.model.id})")
        say(f"  served as {served_as(baseline)}")
        say(f"  settings  {settings}")
        say(f"  problems  {baseline.profile} profile, seed {baseline.seed}")
        if baseline.suite:
            fitted = f"; fitted: {', '.join(baseline.suite.fitted)}" * bool(baseline.suite.fitted)
            say(f"  levels    and samples go to the runs that use it{fitted}")
        say(f"  graded by version {baseline.grader_version}, from run {', '.join(baseline.runs)}\n")
        width = max(len(str(entry.case)) for entry in baseline.cases)
        say(f"  {'case':<{width}} pass rate" + "".join(f"{outcome:>10}" for outcome in LETTERS))
        for entry in baseline.cases:
            counts = "".join(f"{entry.outcomes.count(letter):>10}" for letter in LETTERS.values())
            rate = percent(entry.correct / len(entry.outcomes))
            say(f"  {entry.case!s:<{width}}{rate:>10}{counts}")
        place = (
            f"--output={short(file)}" if name and names_a_file(name) else f"--as={name_of(file)}"
        )
        for warning in baseline_saturation(baseline, refit_command(baseline, place)):
            say(f"Warning: {warning}")
        say("")


@app.command("list")
def list_(gate_config: GateConfig = None) -> None:
    """List the project's baselines."""
    folder, faults = _folder(gate_config), []
    rows = [("name", "profile", "model", "cases", "pass rate")]
    for file in sorted(folder.glob("*.json")):
        try:
            found = read_baseline(file)
        except SetupError as error:
            faults.append(str(error))
            continue
        rate = sum(e.correct for e in found.cases) / sum(len(e.outcomes) for e in found.cases)
        cases = str(len(found.cases))
        rows.append((name_of(file), found.profile, found.model.title, cases, percent(rate)))
    if rows[1:]:
        say_table(rows)
    elif not faults:
        say(f"There is no baseline in {short(folder)}. {_TO_RECORD}")
    if faults:
        raise SetupError("\n".join(faults))


def find_baselines(name: str | None, profile: str | None, gate_config: Path | None) -> list[Path]:
    """The files that a name or path stands for; with no name, all of them."""
    if name and names_a_file(name):
        return [expanded(name).absolute()]
    folder = _folder(gate_config)
    files = [
        file
        for file in sorted(folder.glob("*.json"))
        if name in (None, name_of(file))
        and (profile is None or file == file_for(folder, name_of(file), profile))
    ]
    if not files:
        name, profile = name or "NAME", profile or "paper"
        raise missing(file_for(folder, name, profile), name, profile)
    return files


def _folder(gate_config: Path | None) -> Path:
    return read_project(Path.cwd(), gate_config).settings.baselines
