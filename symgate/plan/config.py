"""Finds and reads the configuration, and lays flags over it."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from model_fixtures.errors import SetupError, nearest
from model_fixtures.paths import expanded
from symgate.files import read_text
from symgate.plan.settings import Columns, DataSetTable, Flags, Settings, flag_name

_MOST_BYTES = 1_000_000
_NOT_SHOWN = ("model_url", "model_option", "models")
_ONLY_FLAGS = {"gate_config", "resume", "replay"}
_Values = TypeVar("_Values", bound=Flags)


@dataclass(frozen=True)
class Project:
    root: Path
    """This folder holds the configuration, if there is one, and the runs."""
    file: Path | None
    settings: Settings


def find_root(start: Path) -> Path:
    """Find the nearest folder with a configuration or a repository, or else take `start`."""
    for folder in (start, *start.parents):
        if _configurations(folder) or (folder / ".git").exists():
            return folder
    return start


def read_project(start: Path, file: Path | None = None) -> Project:
    root = find_root(start)
    if file is None:
        found = _configurations(root)
        if len(found) > 1:
            raise SetupError(
                f"Both {found[0]} and [tool.symgate] in {found[1].name} hold settings. Keep one."
            )
        file = found[0] if found else None
    else:
        file = start / file
    table = _table(file) if file else {}
    if name := min(table.keys() & _ONLY_FLAGS, default=None):
        raise SetupError(f"{file}: {name} is not a setting. Give it as {flag_name(name)}.")
    settings = _validated(Settings, table, lambda path: f"{file}: {'.'.join(path)}")
    base = file.parent if file else root
    baselines = (base if "baselines" in table else root) / expanded(settings.baselines)
    settings = _anchored(settings, base).in_folder(base).replace(baselines=baselines)
    settings.model_fields_set.intersection_update(table)  # Defaults stay known for defaults.
    return Project(root, file, settings)


def read_flags(
    values: Mapping[str, object], start: Path, spell: Callable[[str], str] = flag_name
) -> Flags:
    """Check them, and make their paths absolute. None stands for one that was not given."""
    given = {name: value for name, value in values.items() if value is not None}
    flags = _validated(Flags, given, lambda path: spell(path[0]))
    if flags.resume is not None and flags.replay is not None:
        raise SetupError("--resume asks what is missing and --replay asks nothing. Choose one.")
    return _anchored(flags, start)


def read_settings(flags: Flags, start: Path) -> Settings:
    """Lay the flags over the configuration that they name, or else over the project's own."""
    settings = read_project(start, flags.gate_config).settings
    if flags.threshold is not None:
        models = {n: m.replace(threshold=None, thresholds={}) for n, m in settings.models.items()}
        settings = settings.replace(thresholds={}, models=models)
    return settings.overlaid(flags)


def names_a_file(baseline: str) -> bool:
    return baseline.lower().endswith(".json") or Path(baseline).name != baseline


def _anchored(values: _Values, folder: Path) -> _Values:
    if values.baseline and names_a_file(values.baseline):
        values = values.replace(baseline=str(folder / expanded(values.baseline)))
    paths = {name: folder / expanded(path) for name, path in values if isinstance(path, Path)}
    return values.replace(**paths)


def _configurations(folder: Path) -> list[Path]:
    found = [own] if (own := folder / "symgate.toml").is_file() else []
    shared = folder / "pyproject.toml"
    # Most pyproject.toml files are not about us, and are none of our business if broken.
    if shared.is_file() and "symgate" in _read(shared) and _section(_parse(shared)) is not None:
        found.append(shared)
    return found


def _read(file: Path) -> str:
    return read_text(file, "configuration", _MOST_BYTES)


def _parse(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read(file))
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"{file} is not valid TOML: {error}. Mend that line; text needs straight quotes, "
            "and decimals a point."
        ) from None


def _section(document: dict[str, Any]) -> object:
    tools = document.get("tool")
    return tools.get("symgate") if isinstance(tools, dict) else None


def _table(file: Path) -> dict[str, object]:
    document = _parse(file)
    table = _section(document)
    if table is None:
        if file.name == "pyproject.toml":
            raise SetupError(f"{file} has no [tool.symgate] table. Add one, or name another file.")
        table = document
    elif file.name != "pyproject.toml" and (beside := document.keys() - {"tool"}):
        raise SetupError(f"{file}: {min(beside)} is outside [tool.symgate]. Move it inside.")
    if not isinstance(table, dict):
        raise SetupError(f"{file}: tool.symgate must be a table, written [tool.symgate].")
    keys = [key.replace("-", "_") for key in table]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise SetupError(f"{file}: {twice[0]} is set twice, with - and with _. Keep one.")
    return dict(zip(keys, table.values(), strict=True))


def _validated(
    kind: type[_Values], values: Mapping[str, object], spell: Callable[[list[str]], str]
) -> _Values:
    try:
        return kind.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    path = [str(part) for part in error["loc"]]
    if error["type"] == "extra_forbidden":
        table = kind if len(path) == 1 else Columns if path[2:-1] else DataSetTable
        hint = nearest(path[-1], table.model_fields)
        raise SetupError(f"{spell(path)} is not a setting. {hint}")
    if error["type"] == "missing":
        raise SetupError(f"{spell(path)} is missing. Add it to that table.")
    if error["type"] == "model_type":
        raise SetupError(f"{spell(path)} must be a table. Write [{'.'.join(path)}] above its keys.")
    if isinstance(error["input"], str) and not error["input"].strip():
        raise SetupError(
            f"{spell(path)} is empty. Give it a value; is an environment variable unset?"
        )
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    given = "" if path[0] in _NOT_SHOWN and "threshold" not in str(path) else error["input"]
    shown = f" is {given!r:.60}, but" if given != "" else ""
    raise SetupError(f"{spell(path)}{shown} {cause[0].lower()}{cause[1:]}.")
