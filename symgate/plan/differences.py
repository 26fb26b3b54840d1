"""The one comparison of two plans, either of which may be the plan that a baseline keeps."""

import enum
from collections.abc import Iterator, Mapping

from model_fixtures.redaction import differ_but_for_secrets
from symgate.gate.baseline import Baseline
from symgate.gate.rules import Changes
from symgate.plan.plan import IMPORTED, Plan
from symgate.tasks.task import without_style

Side = Plan | Baseline


class Aspect(enum.Flag):
    MODEL = enum.auto()
    """The model's label and settings go with it."""
    PROMPTS = enum.auto()
    CLIENT_CODE = enum.auto()
    SEED = enum.auto()
    PROFILE = enum.auto()
    GRADER_VERSION = enum.auto()
    GRADERS = enum.auto()
    PROBLEMS = enum.auto()
    SIZE = enum.auto()
    """A baseline has no samples or levels to compare, since it serves any part of its problems."""
    RULES = enum.auto()
    """These are alpha, tolerance, threshold and baseline, of which a baseline has none."""
    REPLIES = MODEL | PROMPTS | CLIENT_CODE


_OF_A_DATA_SET = {Aspect.SIZE: {"repeats"}, Aspect.RULES: {"pass_at", "max_broken", "is_clustered"}}


def differences(old: Side, new: Side, aspects: Aspect) -> list[str]:
    """Give a phrase for each difference in these aspects."""
    return [phrase for aspect, phrase in _differences(old, new) if aspect in aspects]


def changed_since_baseline(plan: Plan) -> list[str]:
    aspects = Aspect.REPLIES | Aspect.GRADERS
    return differences(plan.baseline, plan, aspects) if plan.baseline else []


def changes_between(old: Side, new: Side) -> Changes:
    shared = [task for task in new.system_prompts if task in old.system_prompts]
    return Changes(
        model=any(_changed(_values(old)[Aspect.MODEL], _values(new)[Aspect.MODEL])),
        code=bool(old.client_code and new.client_code and old.client_code != new.client_code),
        prompts=[task for task in shared if _edits(old, new, task)],
        graders=[task for task in shared if _grader(old, task) != _grader(new, task)],
        grader_version=old.grader_version != new.grader_version,
    )


def _edits(old: Side, new: Side, task: str) -> list[str]:
    """Name what the team has edited of all that goes into the task's prompts."""
    # Another prompt style is among the model's settings, which say it all.
    before, after = (without_style(side.system_prompts[task]) for side in (old, new))
    was, now = (side.versions.get(task, {}) for side in (old, new))
    edits = [name for name in {**was, **now} if was.get(name) != now.get(name)]
    return ["system prompt", *edits] if differ_but_for_secrets(before, after) else edits


def _differences(old: Side, new: Side) -> Iterator[tuple[Aspect, str]]:
    before, after, changes = _values(old), _values(new), changes_between(old, new)
    for aspect in filter(after.__contains__, before):
        yield from ((aspect, phrase) for phrase in _changed(before[aspect], after[aspect]))
    if changes.code:
        yield Aspect.CLIENT_CODE, f"the code of {new.model.settings.get('client')}"
    edits = {task: _edits(old, new, task) for task in changes.prompts}
    for what in dict.fromkeys(what for own in edits.values() for what in own):
        yield Aspect.PROMPTS, f"the {what} of {', '.join(t for t in edits if what in edits[t])}"
    for task in changes.graders:
        yield Aspect.GRADERS, f"the grader of {task} {_grader(old, task)} -> {_grader(new, task)}"
    if old.seed == new.seed:  # Another seed says it all.
        yield from ((Aspect.PROBLEMS, phrase) for phrase in _other_problems(old, new))
    if isinstance(old, Plan) and isinstance(new, Plan):
        for task, levels in new.task_levels.items():
            if old.levels.get(task, levels) != levels:
                yield Aspect.SIZE, f"levels of {task} {old.levels[task]} -> {levels}"
        for task in filter(old.datasets.__contains__, new.datasets):
            for aspect, names in _OF_A_DATA_SET.items():
                was, now = (side.tasks[task].model_dump(include=names) for side in (old, new))
                yield from ((aspect, f"{task}: {phrase}") for phrase in _changed(was, now))
        if old.baseline != new.baseline and before[Aspect.RULES] == after[Aspect.RULES]:
            yield Aspect.RULES, "the baseline's contents"


def _other_problems(old: Side, new: Side) -> Iterator[str]:
    """A team may edit its rows after a baseline, but not within a run. No generator may change."""
    generated = {entry.case: entry.items for entry in old.cases if isinstance(entry.level, int)}
    for entry in new.cases:
        both = zip(generated.get(entry.case, ()), entry.items, strict=False)
        if any(was != now for was, now in both):
            yield f"the problems of {entry.case}"
    if isinstance(old, Plan) and isinstance(new, Plan):
        for task, rows in new.datasets.items():
            if task in {*old.selected, *new.selected} and old.datasets.get(task, rows) != rows:
                yield f"the rows of {task}"


def _changed(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    for name in {**before, **after}:
        if (was := before.get(name)) != (now := after.get(name)):
            was, now = ("unset" if value is None else value for value in (was, now))
            yield f"{name} {was} -> {now}"


def _grader(side: Side, task: str) -> str:
    return side.graders.get(task, "number")


def _values(side: Side) -> dict[Aspect, Mapping[str, object]]:
    model = side.model.id.removeprefix(IMPORTED) or None
    values: dict[Aspect, Mapping[str, object]] = {
        Aspect.MODEL: {"model": model, "label": side.model.label, **side.model.settings},
        Aspect.SEED: {"seed": side.seed},
        Aspect.PROFILE: {"profile": side.profile},
        Aspect.GRADER_VERSION: {"grader version": side.grader_version},
    }
    if isinstance(side, Plan):
        values[Aspect.SIZE] = {"samples": side.samples, "rows a group": side.most_rows}
        values[Aspect.RULES] = {
            "alpha": side.settings.alpha,
            "tolerance": side.settings.tolerance,
            "on-change": side.settings.on_change,
            "same-model": side.settings.same_model,
            "threshold": side.flags.threshold,
            "baseline": side.baseline and f"{side.baseline_name} ({', '.join(side.baseline.runs)})",
            "tasks": ", ".join(n for n, task in side.tasks.items() if not task.tests_serving),
        }
    return values
