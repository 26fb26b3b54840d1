"""Every flag and setting, declared once: what it accepts, its default and its help."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr, StringConstraints

from model_fixtures.paths import expanded
from symgate.gate.rules import ThresholdValue
from symgate.gate.stored import Stored
from symgate.tasks.task import Case, PromptStyle

LATEST = "latest"
MOST_SAMPLES = 10_000
MEASURING = {"threshold": "none", "baseline": "none", "early_stop": False}
"""Whatever the configuration says of the gate, a recording asks everything and judges nothing."""


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _share(value: object) -> float:
    try:
        number = float(str(value).removesuffix("%"))
    except ValueError:
        raise ValueError("must be a number from 0 to 1, such as 0.8") from None
    if 0 <= number <= 1 and not str(value).endswith("%"):
        return number
    hint = f": for {number:g}%, write {number / 100:g}" if 0 <= number <= 100 else ""
    raise ValueError(f"must be a number from 0 to 1{hint}")


def _threshold(value: object) -> ThresholdValue:
    return "none" if str(value).lower() == "none" else _share(value)


def _levels(value: object) -> object:
    if isinstance(value, dict):
        return {task: _level_list(levels) for task, levels in value.items()}
    return _level_list(value)


def _level_list(value: object) -> list[int]:
    parts = value if isinstance(value, list | tuple | range) else str(value).split(",")
    try:
        levels = sorted({int(str(part)) for part in parts})
    except ValueError:
        levels = []
    if not levels or levels[0] < 1:
        raise ValueError("must be whole numbers from 1 up, such as 2,4,6")
    return levels


def _by_task(value: object) -> object:
    """`multiplication = 0.9` is short for `multiplication = { default = 0.9 }`."""
    if not isinstance(value, dict):
        raise ValueError("must be a table, such as [thresholds] with multiplication = 0.9")
    return {
        task: levels if isinstance(levels, dict) else {"default": levels}
        for task, levels in value.items()
    }


def _pairs(value: object) -> object:
    if not isinstance(value, list):
        return value
    if not all(isinstance(pair, str) and "=" in pair[1:] for pair in value):
        raise ValueError("must be KEY=VALUE, such as temperature=0")
    return {key.strip(): text for key, text in (pair.split("=", 1) for pair in value)}


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _filled(value: object) -> object:
    if not str(value).strip():
        raise ValueError("is empty")
    return value


def _run_name(value: object) -> object:
    return None if value is False else _path_as_text(value)


Whole = Annotated[int, BeforeValidator(_no_boolean)]
Number = Annotated[float, BeforeValidator(_no_boolean)]
Share = Annotated[float, BeforeValidator(_share)]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_path_as_text)
]
File = Annotated[Path, BeforeValidator(_filled)]
RunName = Annotated[str | Literal[True] | None, BeforeValidator(_run_name)]
"""It is True where the flag was given with no value."""
Count = Annotated[Whole, Field(ge=1, le=MOST_SAMPLES)]
Levels = Annotated[list[int] | dict[str, list[int]], BeforeValidator(_levels)]
Bar = Annotated[ThresholdValue, BeforeValidator(_threshold)]
Thresholds = Annotated[dict[str, dict[str, Bar]], BeforeValidator(_by_task)]


class ModelTable(Stored):
    """The other keys are the model's own, and are checked when it is resolved."""

    model_config = ConfigDict(extra="allow")

    threshold: Bar | None = None
    thresholds: Thresholds = Field(default_factory=dict)


class Columns(Stored):
    model_config = ConfigDict(extra="forbid")

    question: Text | None = None
    answer: Text | None = None
    id: Text | None = None
    group: Text | None = None
    cluster: Text | None = None


class DataSetTable(Stored):
    model_config = ConfigDict(extra="forbid")

    file: File
    sheet: Text | None = None
    system: str | None = None
    system_file: File | None = None
    header: Annotated[list[Text], Field(min_length=1)] | None = None
    template: Text | None = None
    template_file: File | None = None
    answer_template: Text | None = None
    tools_file: File | None = None
    schema_file: File | None = None
    extract: Annotated[str, Field(min_length=1)] | None = None
    grader: Text = "text"
    judge: Text | None = None
    rubric: Text | None = None
    rubric_file: File | None = None
    keep_replies: bool | None = None
    repeats: Annotated[Whole, Field(ge=1, le=100)] = 1
    pass_at: Annotated[Share, Field(gt=0)] | None = None
    max_broken: Annotated[Whole, Field(ge=0)] | None = None
    columns: Columns = Field(default_factory=Columns)

    @property
    def files(self) -> dict[str, Path]:
        return {name: value for name, value in self if isinstance(value, Path)}

    @property
    def is_judged(self) -> bool:
        return self.grader == "judge"

    @property
    def passing_score(self) -> float:
        """A judge's 4 out of 5 passes."""
        return self.pass_at or (0.75 if self.is_judged else 1.0)

    @property
    def keeps_replies(self) -> bool:
        return self.is_judged if self.keep_replies is None else self.keep_replies

    def in_folder(self, folder: Path) -> Self:
        return self.replace(**{name: folder / expanded(file) for name, file in self.files.items()})


def _flag(metavar: str, text: str, default: object = None) -> Any:
    return Field(default, title=metavar, description=text, repr=metavar not in ("URL", "KEY=VALUE"))


class Flags(Stored):
    """`model_fields_set` holds the names of those that were given."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: Text | None = _flag("NAME", "the model to test: an alias, a known id, or PROVIDER:ID")
    model_url: Text | None = _flag("URL", "an OpenAI- or Anthropic-compatible server")
    model_option: Annotated[dict[str, Any], BeforeValidator(_pairs)] = _flag(
        "KEY=VALUE", "temperature, reasoning_effort, dtype and the like; may be repeated", {}
    )
    label: Annotated[Text, Field(max_length=80)] | None = _flag(
        "NAME", "tells apart builds that share a model id"
    )
    profile: Literal["paper", "nightly", "quick", "extended"] = _flag(
        "NAME", "paper (default), nightly, quick or extended", "paper"
    )
    prompt: PromptStyle = _flag(
        "STYLE", "paper (step by step; default) or direct", PromptStyle.PAPER
    )
    system_file: File | None = _flag("FILE", "your own system prompt, put before the tasks' own")
    samples: Count | None = _flag("N", "problems a case; for a data set, rows a group")
    levels: Levels | None = _flag("N,N", "levels to ask, in place of the profile's")
    budget: Count | None = _flag("N", "requests a task: 60 for -m falsify, 150 for frontier")
    seed: Whole = _flag("N", "chooses the problems (default 0)", 0)
    max_tokens: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = _flag("N", "the longest reply")
    threshold: Bar | None = _flag(
        "RATE", "a case's least pass rate (0.8 with no baseline), or none"
    )
    baseline: Text | None = _flag("NAME", "a name, a file or none (default: the model's own)")
    alpha: Annotated[Share, Field(ge=1e-12, le=0.5)] = _flag(
        "CHANCE", "the chance that an equally good model turns anything red (default 0.01)", 0.01
    )
    tolerance: Annotated[Share, Field(lt=1)] = _flag(
        "DROP", "a drop that never fails; 0.02 is two points (default 0)", 0.0
    )
    on_change: Literal["warn", "fail"] = _flag(
        "ACTION", "at a sign that the model has changed: warn (default) or fail", "warn"
    )
    same_model: bool = _flag("", "hold another model id or server to the baseline's signs", False)
    early_stop: bool = _flag("", "pass a test once it can no longer plausibly fail", False)
    concurrency: Annotated[Whole, Field(ge=1, le=1000)] | None = _flag(
        "N", "requests in flight in the whole run (default 16 a worker)"
    )
    max_cost: Annotated[Number, Field(ge=0)] | None = _flag(
        "USD", "never spend more, retries and resumes included"
    )
    max_requests: Annotated[Whole, Field(ge=0)] | None = _flag(
        "N", "never send more, retries and resumes included"
    )
    batch: bool = _flag("", "use the provider's batch API: half the price, within a day", False)
    run_dir: File | None = _flag("DIR", "the run's folder (default: reports/runs/ID)")
    gate_config: File | None = _flag("FILE", "settings, in place of symgate.toml")
    resume: RunName = _flag("RUN", "ask only what a run lacks (default: the latest run)")
    replay: RunName = _flag("RUN", "judge a run's replies again; ask nothing (default: the latest)")

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def levels_by_task(self, tasks: Collection[str]) -> dict[str, list[int]]:
        """A plain list of levels holds for each of these tasks."""
        if isinstance(self.levels, list):
            return dict.fromkeys(tasks, self.levels)
        return self.levels or {}

    def without(self, *names: str) -> "Flags":
        return Flags.model_construct(**{k: v for k, v in self.given().items() if k not in names})

    def overlaid(self, flags: "Flags") -> Self:
        options = self.model_option | flags.model_option
        return self.replace(**flags.given() | {"model_option": options})


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def add_flags(add: Callable[..., object], leaving_out: Collection[str] = ()) -> None:
    """Declare the flags to argparse or pytest. `given_flags` collects their values."""
    for name, field in Flags.model_fields.items():
        how: dict[str, object] = {"metavar": field.title}
        if field.annotation is bool:
            how = {"action": "store_const", "const": True}
        elif field.title == "RUN":
            how |= {"nargs": "?", "const": True}
        elif field.title == "KEY=VALUE":
            how["action"] = "append"
        if name not in leaving_out:
            add(flag_name(name), dest=f"symgate_{name}", help=field.description, **how)
            if name == "early_stop":
                how |= {"const": False, "help": "ask every problem, whatever the settings say"}
                add("--no-early-stop", dest=f"symgate_{name}", **how)


def given_flags(parsed: object) -> dict[str, object]:
    """Return them as they were typed, by the name of their setting."""
    found = {name: getattr(parsed, f"symgate_{name}", None) for name in Flags.model_fields}
    return {name: value for name, value in found.items() if value is not None}


class Settings(Flags):
    """These add what only the configuration has."""

    baselines: Path = Path("ci/baselines")
    requests_per_minute: Annotated[Number, Field(gt=0)] | None = None
    thresholds: Thresholds = Field(default_factory=dict)
    models: dict[str, ModelTable] = Field(default_factory=dict, repr=False)
    tasks: Annotated[list[Path], BeforeValidator(_listed)] = Field(default_factory=list)
    datasets: dict[str, DataSetTable] = Field(default_factory=dict)
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """Paths in the configuration start here."""
        return self._folder

    def in_folder(self, folder: Path) -> Self:
        moved = self.replace(
            tasks=[folder / expanded(path) for path in self.tasks],
            datasets={name: table.in_folder(folder) for name, table in self.datasets.items()},
        )
        moved._folder = folder
        return moved

    def keeping_datasets(self, names: Collection[str]) -> Self:
        """Drop the others, with their thresholds."""

        def without(table: Mapping[str, object]) -> dict[str, object]:
            return {n: v for n, v in table.items() if n in names or n not in self.datasets}

        models = {n: m.replace(thresholds=without(m.thresholds)) for n, m in self.models.items()}
        datasets, thresholds = without(self.datasets), without(self.thresholds)
        return self.replace(datasets=datasets, thresholds=thresholds, models=models)

    def threshold_for(self, case: Case) -> ThresholdValue | None:
        """Take the most specific one that the user set. A model's own come first."""
        model = self.models.get(self.model or "", ModelTable())
        for holder in (model, self):
            for task in (case.task, "default"):
                levels = holder.thresholds.get(task, {})
                for level in (str(case.level), "default"):
                    if level in levels:
                        return levels[level]
            if holder.threshold is not None:
                return holder.threshold
        return None
