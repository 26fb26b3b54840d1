"""Every setting, with what it accepts. Flags and the configuration go through the same checks."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from symgate.gate._tests import Threshold
from symgate.tasks._task import Case, PromptStyle

MOST_SAMPLES = 10_000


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


def _threshold(value: object) -> Threshold:
    return "none" if str(value).lower() == "none" else _share(value)


def _levels(value: object) -> object:
    if isinstance(value, dict):
        return {task: _level_list(levels) for task, levels in value.items()}
    return _level_list(value)


def _level_list(value: object) -> list[int]:
    parts = value if isinstance(value, list) else str(value).split(",")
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


Whole = Annotated[int, BeforeValidator(_no_boolean)]
Number = Annotated[float, BeforeValidator(_no_boolean)]
Share = Annotated[float, BeforeValidator(_share)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Bar = Annotated[Threshold, BeforeValidator(_threshold)]
Thresholds = Annotated[dict[str, dict[str, Bar]], BeforeValidator(_by_task)]


class ModelTable(BaseModel):
    """The other keys are the model's own, and are checked when it is resolved."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    threshold: Bar | None = None
    thresholds: Thresholds = Field(default_factory=dict)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    model: Text | None = None
    model_url: Text | None = Field(None, repr=False)
    model_option: Annotated[dict[str, Any], BeforeValidator(_pairs)] = Field({}, repr=False)
    label: Annotated[Text, Field(max_length=80)] | None = None
    profile: Literal["paper", "quick", "extended"] = "paper"
    prompt: PromptStyle = PromptStyle.PAPER
    samples: Annotated[Whole, Field(ge=1, le=MOST_SAMPLES)] | None = None
    levels: Annotated[list[int] | dict[str, list[int]], BeforeValidator(_levels)] | None = None
    budget: Annotated[Whole, Field(ge=1, le=MOST_SAMPLES)] | None = None
    seed: Whole = 0
    max_tokens: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = None
    threshold: Bar | None = None
    baseline: Text | None = None
    alpha: Annotated[Share, Field(ge=1e-12, le=0.5)] = 0.01
    tolerance: Annotated[Share, Field(lt=1)] = 0.0
    early_stop: bool = False
    concurrency: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    max_cost: Annotated[Number, Field(ge=0)] | None = None
    max_requests: Annotated[Whole, Field(ge=0)] | None = None
    batch: bool = False
    run_dir: Path | None = None
    # The configuration alone has these.
    baselines: Path = Path("ci/baselines")
    requests_per_minute: Annotated[Number, Field(gt=0)] | None = None
    thresholds: Thresholds = Field(default_factory=dict)
    models: dict[str, ModelTable] = Field(default_factory=dict, repr=False)
    tasks: Annotated[list[Path], BeforeValidator(_listed)] = Field(default_factory=list)

    def threshold_for(self, case: Case) -> Threshold | None:
        """The most specific one that the user set. A model's own come before the general ones."""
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
