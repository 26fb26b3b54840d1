"""Finds and reads the configuration, and lays flags over it."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from model_fixtures._errors import SetupError, nearest
from model_fixtures._paths import expanded
from symgate._files import read_text
from symgate.settings._schema import Settings

_MOST_BYTES = 1_000_000
_NOT_SHOWN = ("model_url", "model_option", "models")


@dataclass(frozen=True)
class Project:
    root: Path
    """Holds the configuration, if there is one, and the runs."""
    file: Path | None
    settings: Settings

    @property
    def base(self) -> Path:
        """Where paths in the configuration start."""
        return self.file.parent if self.file else self.root


def find_root(start: Path) -> Path:
    """The nearest folder with a configuration, or else the repository's top, or else `start`."""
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
    settings = _validated(table, lambda path: f"{file}: {'.'.join(path)}")
    base = file.parent if file else root
    paths = {
        "baselines": (base if "baselines" in table else root) / expanded(settings.baselines),
        "tasks": [base / expanded(path) for path in settings.tasks],
        "run_dir": settings.run_dir and base / expanded(settings.run_dir),
        "baseline": _anchored(settings.baseline, base),
    }
    return Project(root, file, settings.model_copy(update=paths))


def with_flags(settings: Settings, flags: Mapping[str, object], start: Path) -> Settings:
    given = _validated(flags, lambda path: flag_name(path[0]))
    changes: dict[str, Any] = {name: getattr(given, name) for name in flags}
    changes["model_option"] = settings.model_option | given.model_option
    if given.baseline:
        changes["baseline"] = _anchored(given.baseline, start)
    if given.run_dir:
        changes["run_dir"] = start / expanded(given.run_dir)
    if given.threshold is not None:
        changes["thresholds"] = {}
        changes["models"] = {
            name: table.model_copy(update={"threshold": None, "thresholds": {}})
            for name, table in settings.models.items()
        }
    return settings.model_copy(update=changes)


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def names_a_file(baseline: str) -> bool:
    return baseline.lower().endswith(".json") or Path(baseline).name != baseline


def _anchored(baseline: str | None, folder: Path) -> str | None:
    if baseline and names_a_file(baseline):
        return str(folder / expanded(baseline))
    return baseline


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


def _validated(values: Mapping[str, object], spell: Callable[[list[str]], str]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    path = [str(part) for part in error["loc"]]
    if error["type"] == "extra_forbidden":
        hint = nearest(path[-1], Settings.model_fields)
        raise SetupError(f"{spell(path)} is not a setting. {hint}")
    if error["type"] == "string_too_short":
        raise SetupError(
            f"{spell(path)} is empty. Give it a value; is an environment variable unset?"
        )
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    given = "" if path[0] in _NOT_SHOWN and "threshold" not in str(path) else error["input"]
    shown = f" is {given!r:.60}, but" if given != "" else ""
    raise SetupError(f"{spell(path)}{shown} {cause[0].lower()}{cause[1:]}.")
