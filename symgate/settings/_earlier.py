"""What a resume or a replay takes over from its run, and what it may not change."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from model_fixtures._errors import SetupError
from model_fixtures._secrets import public_url, redactor
from model_fixtures._spec import ModelSpec
from symgate._files import path_flag
from symgate.gate._baseline import ModelInfo, changed
from symgate.gate._tests import Scope
from symgate.runs._info import RunInfo
from symgate.settings._schema import Settings
from symgate.tasks._suite import Suite, fingerprint
from symgate.tasks._task import system_prompt

_FOR_ONE_INVOCATION = ("run_dir", "baseline", "concurrency", "early_stop")


def storable_flags(
    flags: Mapping[str, JsonValue], spec: ModelSpec | None
) -> tuple[dict[str, JsonValue], list[str]]:
    """The flags that a resume takes over, and the names of those left out for holding a secret."""
    redact = redactor(spec) if spec else str
    kept = {name: value for name, value in flags.items() if name not in _FOR_ONE_INVOCATION}
    withheld = []
    if (url := str(kept.get("model_url", ""))) and not url == public_url(url) == redact(url):
        withheld.append("--model-url")
        del kept["model_url"]
    options: list[JsonValue] = []
    for pair in _options(kept):
        key, _, value = pair.partition("=")
        has_url = "://" in value and public_url(value) != value
        if key.split(".")[0].strip() == "headers" or has_url or redact(pair) != pair:
            withheld.append(f"--model-option {key}")
        else:
            options.append(pair)
    return kept | {"model_option": options}, withheld


def inherited(
    earlier: RunInfo, given: Mapping[str, JsonValue], *, resuming: bool
) -> dict[str, JsonValue]:
    """The run's own flags and suite, under those that are given now."""
    again = ["--model-url"] * ("model_url" in given)
    again += [f"--model-option {pair.partition('=')[0]}" for pair in _options(given)]
    if resuming and (lacking := [flag for flag in earlier.withheld if flag not in again]):
        raise SetupError(
            f"The run did not store {', '.join(lacking)}, which may hold a secret. Give it again."
        )
    flags = dict(earlier.flags)
    flags |= {"model": earlier.model.name, "prompt": earlier.model.settings["prompt"]}
    flags |= {"label": earlier.model.label, "seed": earlier.seed, "profile": earlier.profile}
    flags |= {"levels": cast(JsonValue, earlier.levels)}
    flags.setdefault("samples", earlier.samples)
    flags |= {"alpha": earlier.alpha, "tolerance": earlier.tolerance}
    if not resuming:
        flags["early_stop"] = earlier.early_stop
    if "model" in given and given["model"] != earlier.model.name:
        flags |= {"model_option": [], "model_url": None}
    options = {pair.partition("=")[0]: pair for pair in (*_options(flags), *_options(given))}
    merged = flags | dict(given) | {"model_option": cast(JsonValue, list(options.values()))}
    return {name: value for name, value in merged.items() if value is not None or name == "samples"}


def check_command(earlier: RunInfo, folder: Path, command: str, flag: str) -> None:
    """A search chooses its own levels and sizes, so the suite and it share no run."""
    searched = earlier.searches
    if searched != (command == "frontier"):
        kind, maker = ("a search", "symgate frontier") if searched else ("no search", "pytest")
        raise SetupError(
            f"Run {earlier.id} is {kind} for the breaking point. Name another run, or use: "
            f"{maker} {path_flag(flag, folder)}"
        )


def check_nothing_dropped(earlier: RunInfo, scopes: Sequence[Scope]) -> None:
    """A run's record must not turn green by leaving out the tests that were not."""
    if dropped := [scope for scope in earlier.scopes if scope not in scopes]:
        raise SetupError(
            f"Run {earlier.id} also has {dropped[0]}, and is finished only as a whole. Leave out "
            "-m and -k, or judge a part of it as a new run with --replay."
        )


def check_unchanged(
    earlier: RunInfo, model: ModelInfo, settings: Settings, suite: Suite, *, resuming: bool
) -> None:
    old: dict[str, object] = {"seed": earlier.seed, "profile": earlier.profile}
    new: dict[str, object] = {"seed": suite.seed, "profile": settings.profile}
    if resuming:
        old["samples"], new["samples"] = earlier.samples, suite.samples
        for task in earlier.system_prompts:
            old[f"levels of {task}"] = earlier.tasks[task].levels
            new[f"levels of {task}"] = list(suite.levels[task])
    differences = earlier.model.differences(model) + changed(old, new)
    if not differences:
        differences = [
            f"the system prompt of {task}"
            for task, text in earlier.system_prompts.items()
            if system_prompt(suite.tasks[task], suite.style) != text
        ] + [
            f"the problems of {entry.case}"
            for entry in earlier.cases
            if not all(map(str.__eq__, entry.fingerprint, fingerprint(suite.problems(entry.case))))
        ]
    if differences:
        raise SetupError(
            f"Cannot {'resume' if resuming else 'replay'} run {earlier.id} of "
            f"{earlier.model.title} with a change: {'; '.join(differences[:4])}. "
            "Undo the change, name another run, or start a new one."
        )


def _options(flags: Mapping[str, JsonValue]) -> list[str]:
    return cast(list[str], flags.get("model_option", []))
