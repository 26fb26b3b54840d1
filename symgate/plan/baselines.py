"""Where baselines live, and reading them."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from model_fixtures.errors import SetupError, nearest
from model_fixtures.names import ALIASES
from model_fixtures.paths import expanded
from model_fixtures.served import is_same_model
from symgate.files import read_text, short
from symgate.gate.baseline import BASELINE_FORMAT, Baseline, ModelInfo
from symgate.gate.kept import KeptReply, version_of
from symgate.plan.commands import RECORD
from symgate.plan.config import names_a_file, read_settings
from symgate.plan.settings import Flags, Settings
from symgate.tasks.catalogue import PROFILES
from symgate.text import one_line

_MOST_BYTES = 50_000_000
_MOST_BYTES_OF_REPLIES = 500_000_000
_MOST_WARNINGS = 3


def find_baseline(
    settings: Settings, model: ModelInfo, *, any_profile: bool
) -> tuple[str | None, Baseline | None]:
    """Return the one that the settings name, or else the model's own, with its name."""
    asked = settings.baseline
    if asked and asked.lower() == "none":
        return None, None
    if asked and names_a_file(asked):
        files, profile = {name_of(Path(asked)): Path(asked)}, None
    else:
        names, profile = [asked] if asked else _own_names(model), settings.profile
        files = {name: file_of(settings, name, any_profile=any_profile) for name in names}
    for name, file in files.items():
        if file.exists() or file.is_symlink():
            baseline = read_baseline(file)
            if asked or name == default_name(model) or baseline.model.id == model.id:
                return name, baseline
        elif asked:
            raise missing(file, name, profile)
    return None, None


def find_baselines(name: str | None, profile: str | None, flags: Flags) -> list[Path]:
    """Find the files that a name or path stands for, or all of them if there is no name."""
    if name and names_a_file(name):
        return [expanded(name).absolute()]
    folder = read_settings(flags, Path.cwd()).baselines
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


def unused_baselines(settings: Settings, model: ModelInfo) -> list[str]:
    """Warn a run that names no baseline and has found none."""
    if settings.baseline:
        return []
    if "baselines" in settings.model_fields_set and not settings.baselines.is_dir():
        return [f"The settings keep baselines in {short(settings.baselines)}, which is missing."]
    warnings = []
    for file in sorted(settings.baselines.glob("*.json")):
        with suppress(SetupError):
            old = read_baseline(file)
            if name_of(file) in _own_names(model) or is_same_model(
                old.model.bare_id, model.bare_id
            ):
                flags = [f"--baseline={name_of(file)}"]
                if old.profile != settings.profile:
                    flags.append(f"--profile={old.profile}")
                warnings.append(
                    f"{short(file)} is a baseline of {old.model.title}, and was not used. "
                    f"To compare with it, add {shlex.join(flags)}"
                )
    return warnings[:_MOST_WARNINGS]


def _own_names(model: ModelInfo) -> list[str]:
    """The baseline may have been accepted under any spelling of the model's name."""
    aliases = (alias for alias, target in ALIASES.items() if target == model.id)
    spellings = (model.name, model.bare_id, model.id, *aliases)
    return [default_name(model.replace(name=name)) for name in spellings]


def default_name(model: ModelInfo) -> str:
    name = f"{model.name}@{model.label}" if model.label else model.name
    return re.sub(r"[^\w.@+-]+", "-", name).strip("-.")[-150:]


def file_for(folder: Path, name: str, profile: str) -> Path:
    return folder / (f"{name}.json" if profile == "paper" else f"{name}.{profile}.json")


def file_of(settings: Settings, name: str, *, any_profile: bool) -> Path:
    """Take that of the settings' profile, or else the one that brings its own profile."""
    usual = file_for(settings.baselines, name, settings.profile)
    if not any_profile or usual.exists() or usual.is_symlink():
        return usual
    found = []
    for file in filter(Path.is_file, (file_for(settings.baselines, name, p) for p in PROFILES)):
        with suppress(SetupError):
            if read_baseline(file).suite is not None:
                found.append(file)
    return found[0] if len(found) == 1 else usual


def name_of(file: Path) -> str:
    stem, _, last = file.stem.rpartition(".")
    return stem if last in PROFILES else file.stem


def missing(file: Path, name: str, profile: str | None) -> SetupError:
    """`profile` is None where the user named the file itself."""
    beside = sorted(file.parent.glob("*.json"))
    if namesakes := [other.name for other in beside if profile and name_of(other) == name]:
        hint = f" That name has {', '.join(namesakes)}: check --profile."
    else:
        hint = f" {nearest(name, set(map(name_of, beside)))}" if beside and profile else ""
    words = [*RECORD, *(("--as", name) if profile else ("-o", short(file)))]
    if profile and profile != "paper":
        words += ["--profile", profile]
    return SetupError(
        f"There is no baseline {short(file)}.{hint} To record it, put the model that sets the "
        f"bar in place of MODEL: {shlex.join(words)} --model MODEL"
    )


def replies_file(baseline: Path) -> Path:
    return baseline.with_name(f"{baseline.name.removesuffix('.json')}.replies.jsonl")


def _with_replies(baseline: Baseline, file: Path) -> Baseline:
    """Replies that are missing or damaged are left out, and a run that needs them says so."""
    found: dict[str, list[KeptReply]] = {}
    with suppress(SetupError, ValidationError):
        text = read_text(file, "file of replies", _MOST_BYTES_OF_REPLIES) if baseline.kept else ""
        for line in filter(str.strip, text.split("\n")):
            reply = KeptReply.model_validate_json(line)
            found.setdefault(reply.dataset, []).append(reply)
    whole = {name: own for name, own in found.items() if baseline.kept.get(name) == version_of(own)}
    return baseline.replace(replies=whole)


def read_baseline(file: Path) -> Baseline:
    text = read_text(file, "baseline", _MOST_BYTES)
    try:
        document = json.loads(text)
        version = document.get("format") if isinstance(document, dict) else None
        if isinstance(version, int) and version > BASELINE_FORMAT:
            raise SetupError(
                f"The baseline {short(file)} has format {version}, newer than the "
                f"{BASELINE_FORMAT} that this symgate reads. Upgrade symgate."
            )
        return _with_replies(Baseline.model_validate(document), replies_file(file))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = ".".join(map(str, error["loc"])) or "as a whole"
        cause = f"{place}: {error['msg'].removeprefix('Value error, ')}"
    except MemoryError:
        cause = "it does not fit in memory"
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if "\n<<<<<<<" in f"\n{text}" else f"not JSON: {error}"
    raise SetupError(
        f"The baseline {short(file)} is damaged ({one_line(cause, 200)}). Restore it from git, "
        "or record it again by `symgate baseline record` with --replace."
    )
