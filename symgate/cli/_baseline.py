"""`symgate baseline accept`, `show` and `list`."""

import re
from itertools import permutations, starmap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from model_fixtures.errors import SetupError
from model_fixtures.paths import expanded
from model_fixtures.served import is_surely
from symgate.cli._shared import GateConfig, locate_run, output_option, say, say_table
from symgate.files import short, write_text
from symgate.gate.baseline import LETTERS, Baseline
from symgate.plan.baselines import default_name, file_for, missing, name_of, read_baseline
from symgate.plan.config import names_a_file, read_project
from symgate.plan.settings import LATEST
from symgate.store.accept import (
    baseline_from,
    changes,
    conflicts,
    doubts,
    merged,
    only_in,
    what_differs,
)
from symgate.store.run import StoredRun
from symgate.text import counted, one_line, percent

app = Typer(help="Keep a run as the bar that later runs must meet.", no_args_is_help=True)


@app.command()
def accept(
    run: Annotated[str, Argument(metavar="[RUN]", help="A run's folder or id.")] = LATEST,
    name: Annotated[str | None, Option("--as", help="A name; by default, the model's.")] = None,
    output: Annotated[Path | None, output_option("FILE", "Write this file.")] = None,
    replace: Annotated[bool, Option("--replace", help="Drop cases that the run lacks.")] = False,
    mixed: Annotated[bool, Option("--allow-mixed", help="Take several served models.")] = False,
    gate_config: GateConfig = None,
) -> None:
    """Write a complete run as a baseline, or merge its cases into one."""
    if name is not None and output is not None:
        raise SetupError("--as and -o both say where the baseline goes. Give one of them.")
    if name is not None and not _is_name(name):
        raise SetupError(
            f"--as {name!r}: a name has letters, digits and . _ - @ only, is not `none`, and does "
            "not end in .json or a profile's name. For a path, use -o FILE."
        )
    with StoredRun.open(locate_run(run)) as stored:
        fresh, used = baseline_from(stored), stored.plan.flags.gate_config
    served = fresh.served_models
    if not mixed and not all(starmap(is_surely, permutations(served, 2))):
        raise SetupError(
            f"More than one model answered in this run ({one_line(_listed(served), 300)}), so it "
            "measures none of them. Pin the model and run it again, or add --allow-mixed."
        )
    if gate_config is None and used and used.is_file():
        gate_config = used
    file = output or file_for(
        _folder(gate_config), name or default_name(fresh.model), fresh.profile
    )
    old, new = _combined(file, fresh, replace)
    write_text(file, new.model_dump_json(indent=2) + "\n")
    say(f"Accepted run {fresh.runs[0]} of {fresh.model.title} as {short(file.absolute())}")
    if old and (differences := what_differs(old, new)):
        say(f"Changed: {'; '.join(differences)}")
    if old and old.served_models != fresh.served_models:
        say(f"Served as: {_listed(old.served_models)} -> {_listed(fresh.served_models)}")
    say(*(f"  {line}" for line in changes(old, new)))
    for warning in doubts(fresh):
        say(f"Warning: {warning}")
    flag = name and f"--baseline {name}"
    if output:
        path = short(output.absolute())
        flag = f"--baseline={path if names_a_file(path) else f'./{path}'}"
    say(f"Commit that file. {f'Gate against it with {flag}' if flag else _BY_DEFAULT}")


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
        say(f"  served as {_listed(baseline.served_models)}")
        say(f"  settings  {settings}")
        say(f"  problems  {baseline.profile} profile, seed {baseline.seed}")
        say(f"  graded by version {baseline.grader_version}, from run {', '.join(baseline.runs)}\n")
        width = max(len(str(entry.case)) for entry in baseline.cases)
        say(f"  {'case':<{width}} pass rate" + "".join(f"{outcome:>10}" for outcome in LETTERS))
        for entry in baseline.cases:
            counts = "".join(f"{entry.outcomes.count(letter):>10}" for letter in LETTERS.values())
            rate = percent(entry.correct / len(entry.outcomes))
            say(f"  {entry.case!s:<{width}}{rate:>10}{counts}")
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
        say(f"There is no baseline in {short(folder)}. Keep a run with: symgate baseline accept")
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


def _combined(file: Path, fresh: Baseline, replace: bool) -> tuple[Baseline | None, Baseline]:
    """The baseline as it is, and as it will be."""
    try:
        old = read_baseline(file) if file.is_file() and file.stat().st_size else None
    except SetupError:
        if replace:
            return None, fresh
        raise
    if old is None or replace:
        return old, fresh
    if (differences := conflicts(old, fresh)) and (lost := only_in(old, fresh)):
        raise SetupError(
            f"{short(file)} cannot be merged with this run ({'; '.join(differences)}), and "
            f"replacing it would lose {counted(len(lost), 'case')}, such as {lost[0].case}. "
            "Run those too, choose another name with --as, or add --replace."
        )
    for entry in only_in(old, fresh):
        if why := fresh.left_out.get(entry.task):
            raise SetupError(
                f"{short(file)} has {entry.task}, which this run could not ask. {why} Mend that "
                "and run it again, or add --replace to give the task up."
            )
    for case, entry in fresh.by_case.items() if not differences else ():
        before = old.by_case.get(case) if entry.is_sampled or not entry.rows else None
        if before and len(before.outcomes) > len(entry.outcomes):
            raise SetupError(
                f"{short(file)} has {len(before.outcomes)} samples of {case} and this run only "
                f"{len(entry.outcomes)}. Run with --samples {len(before.outcomes)}, choose another "
                "name with --as, or add --replace."
            )
    return old, merged(old, fresh)


def _is_name(name: str) -> bool:
    plain = re.fullmatch(r"\w[\w.@+-]*", name) and name_of(Path(f"{name}.json")) == name
    return bool(plain) and name.lower() != "none" and not name.lower().endswith(".json")


def _folder(gate_config: Path | None) -> Path:
    return read_project(Path.cwd(), gate_config).settings.baselines


def _listed(models: list[str]) -> str:
    return ", ".join(models) or "not reported"
