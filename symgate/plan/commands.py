"""The commands that messages suggest: to record a baseline, to accept one, or to gate on one."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from symgate.files import short
from symgate.gate.baseline import Baseline
from symgate.plan.carried import samples_of
from symgate.plan.config import names_a_file
from symgate.plan.plan import Plan
from symgate.plan.settings import Flags, flag_name
from symgate.tasks.catalogue import PROFILES, SERVING_TASKS, TASKS

RECORD = ("symgate", "baseline", "record")


def record_command(plan: Plan, tasks: Collection[str], *more: str, **changes: object) -> str:
    """Record these tasks of the plan's baseline, or of a first one. `changes` are settings."""
    old, flags = plan.baseline, plan.flags
    words = [*RECORD, *more, *_selecting(tasks, [*plan.tasks, *TASKS])]
    values = {name: value for name, value in flags.given().items() if name in ("profile", "seed")}
    if old is None:
        values |= {"samples": flags.samples}
    else:
        words += _place(plan)
        values = _of_the_suite(old, values, has_levels=not plan.datasets.keys() >= {*tasks})
    words += _as_flags(values | changes)
    if not {*tasks} & {*TASKS, *SERVING_TASKS}:
        plan = plan.replace(flags=flags.without("system_file"))
    if old is None or old.model == plan.model:
        return _with_model(words, plan)
    same_id = old.model.id == plan.model.id
    # The name may be one of the configuration's, which has since been pinned to another model.
    repinned = old.model.name == plan.model.name and not same_id
    words += _model_of(old, old.model.id if repinned else old.model.name)
    if same_id:
        words += _as_flags({"model_url": flags.model_url})
    return shlex.join([*words, *_as_flags({"gate_config": flags.gate_config})])


def refit_command(baseline: Baseline, place: str) -> str:
    """Fit a baseline that no plan is at hand for. `place` is the flag that names it."""
    words = [*RECORD, "--fit", *_selecting(baseline.levels, ()), place]
    words += _as_flags(_of_the_suite(baseline, (), has_levels=True))
    return shlex.join([*words, *_model_of(baseline, baseline.model.name)])


def gate_command(plan: Plan) -> str:
    """Run the plan's model against the plan's baseline, on all that the baseline has."""
    assert plan.baseline is not None
    old, file = plan.baseline, plan.baseline_file
    words = ["symgate", "run"]
    if not old.suite and plan.task_levels.keys() - {*old.task_names}:
        words += _selecting([task for task in plan.tasks if task in old.task_names], plan.tasks)
    if file is not None and not names_a_file(file):
        file = f"./{file}"
    named = {"baseline": file or plan.baseline_name}
    words += _as_flags(named | _of_the_suite(old, (), has_levels=True))
    return _with_model(words, plan)


def accept_command(plan: Plan, run: Path) -> str:
    """Accept the run in this folder as the baseline that its plan was compared with."""
    config = _as_flags({"gate_config": plan.flags.gate_config})
    return shlex.join(["symgate", "baseline", "accept", short(run), *_place(plan), *config])


def is_name(name: str) -> bool:
    """A baseline's name must not be taken for a path, a profile's suffix or `none`."""
    plain = re.fullmatch(r"\w[\w.@+-]*", name) and name.lower() != "none"
    stem, _, last = name.rpartition(".")
    return bool(plain) and not (stem and (last in PROFILES or last.lower() == "json"))


def _place(plan: Plan) -> list[str]:
    """A run that stands in for a baseline, as in `symgate compare`, has no place."""
    name, file = plan.baseline_name or "", plan.baseline_file
    if file and Path(file).name.startswith(name):
        return [f"--output={file}"]
    return [f"--as={name}"] if is_name(name) else []


def _with_model(words: list[str], plan: Plan) -> str:
    """Add the flags that named the plan's model. Secrets are left to be filled in."""
    flags = plan.flags
    values: dict[str, object] = {"model": plan.model.name}
    values |= flags.model_dump(
        include={"model_url", "label", "max_tokens", "system_file", "gate_config"}
    )
    if flags.prompt != Flags().prompt:
        values["prompt"] = flags.prompt
    words = [*words, *_as_flags(values), *_as_options(flags.model_option)]
    return shlex.join(words) + "".join(f" {flag}=..." for flag in plan.withheld)


def _selecting(tasks: Collection[str], among: Collection[str]) -> list[str]:
    return [] if {*tasks} == {*among} else ["-m", " or ".join(tasks)]


def _of_the_suite(old: Baseline, given: Collection[str], *, has_levels: bool) -> dict[str, object]:
    """A baseline that `record` made brings all but its profile, which may choose its file."""
    values: dict[str, object] = {}
    if old.profile != "paper" or "profile" in given:
        values["profile"] = old.profile
    if old.suite is None:
        values["seed"] = old.seed if old.seed or "seed" in given else None
        values["samples"] = samples_of(old) if has_levels else None
    return values


def _model_of(old: Baseline, name: str) -> Iterator[str]:
    options = {key: value for key, value in old.model.settings.items() if key != "client"}
    limit, prompt = options.pop("max_tokens", None), options.pop("prompt", None)
    usual = PROFILES.get(old.profile, PROFILES["paper"]).max_tokens
    if not options.get("temperature"):
        options.pop("temperature", None)
    yield from _as_flags({"model": name, "label": old.model.label})
    if limit != usual:
        yield from _as_flags({"max_tokens": limit})
    if prompt != Flags().prompt:
        yield from _as_flags({"prompt": prompt})
    yield from _as_options(options)


def _as_flags(values: Mapping[str, object]) -> Iterator[str]:
    for name, value in values.items():
        if value is not None:
            yield f"{flag_name(name)}={short(value) if isinstance(value, Path) else value}"


def _as_options(options: Mapping[str, object]) -> Iterator[str]:
    for key, value in options.items():
        yield f"--model-option={key}={value if isinstance(value, str) else json.dumps(value)}"
