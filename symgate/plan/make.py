"""Makes a plan, and checks all that can be checked before a request."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from model_fixtures.credentials import public_url
from model_fixtures.errors import SetupError
from model_fixtures.function import parameters_of
from model_fixtures.spec import ModelSpec
from symgate.files import short
from symgate.gate.baseline import Baseline, ModelInfo
from symgate.gate.scopes import Scope
from symgate.gate.sign_sample import small_sample
from symgate.gate.signs import Sign
from symgate.grading.outcome import GRADER_VERSION
from symgate.plan.baselines import find_baseline, unused_baselines
from symgate.plan.carried import carried, carries, overruled, rows_of
from symgate.plan.checks import no_readings
from symgate.plan.config import names_a_file, read_settings
from symgate.plan.model import check_given_again, client_code, model_info, resolve_model
from symgate.plan.own_data import run_redactor
from symgate.plan.plan import CasePlan, Plan, Purpose, TaskPlan
from symgate.plan.rules import against, unrecorded_warning
from symgate.plan.settings import Flags, Settings
from symgate.plan.suite import load_suite
from symgate.tasks.catalogue import OPT_IN, UNCHANGED
from symgate.tasks.item import items_text
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case, ServingTask, system_prompt, without_style

_MODEL_FLAGS = {"model", "model_option", "max_tokens", "prompt", "label"}
_FOR_ONE_INVOCATION = ("run_dir", "baseline", "early_stop", "resume", "replay")


class Planned(NamedTuple):
    """The generators and the model's address cannot be stored, and so stand beside the plan."""

    plan: Plan
    suite: Suite
    spec: ModelSpec | None
    warnings: list[str]


def new_plan(
    flags: Flags,
    start: Path,
    purpose: Purpose = Purpose.GATE,
    named: Collection[str] = (),
    like: tuple[str, Baseline] | None = None,
) -> Planned:
    """The plan has no tests yet.

    `named` has the words of the selection, which may call for tasks that the profile lacks.
    `like` is a baseline, with its name, that the run is to be added to and not compared with.
    """
    settings, most_rows = read_settings(flags, start), flags.samples
    if purpose is Purpose.SEARCH:
        settings = settings.keeping_datasets(())
    spec = resolve_model(settings)
    model, any_profile = model_info(settings, spec), "profile" not in flags.model_fields_set
    name, baseline = find_baseline(settings, model, any_profile=any_profile)
    pattern_name, pattern = like or (name, baseline)
    warnings = [] if pattern else unused_baselines(settings, model)
    tasks, only, lacking = named, None, []
    if pattern and carries(pattern, flags):
        configured, settings = settings, carried(settings, flags, pattern)
        warnings += overruled(configured, settings, str(pattern_name))
        tasks = [*named, *pattern.levels]
        if settings.profile != configured.profile:  # It sets the token limit.
            spec = resolve_model(settings)
        if baseline:
            only, most_rows = [*baseline.task_names, *named], most_rows or rows_of(baseline)
            # A team whose baseline has only its own data has chosen to go without the tasks.
            if (baseline.levels and not named) or {*named} - {
                *baseline.task_names,
                *OPT_IN,
                UNCHANGED,
                *Sign,
            }:
                lacking = [task for task in load_suite(settings).tasks if task not in only]
    if (takes := parameters_of(spec)) is not None:  # An application is no calculator.
        only, lacking = [*named], []
        if not (settings.datasets or named):
            raise SetupError(
                "A function is asked only data sets, and the settings have none. Add "
                '[datasets.NAME] with file = "golden.csv" to symgate.toml, or name a task with -m.'
            )
    suite = load_suite(settings, tasks, most_rows, only, takes or ())
    plan = _plan(purpose, settings, flags, suite, spec, model_info(settings, spec))
    plan = plan.replace(
        baseline=baseline, baseline_name=name, baseline_file=_file(settings), function_takes=takes
    )
    if lacking:
        warnings.append(unrecorded_warning(plan, lacking))
    return Planned(plan, suite, spec, warnings)


def continued_plan(
    earlier: Plan, given: Flags, start: Path, named: Collection[str] = ()
) -> Planned:
    """Plan a resume or a replay. It has the earlier plan's tests, and no task that is new since."""
    replays, warnings = given.replay is not None, list[str]()
    if given.resume is not None:
        check_given_again(earlier.withheld, given)
    flags = earlier.flags.without("concurrency")
    if given.model not in (None, earlier.model.name):
        flags = flags.without("model_option", "model_url")
    settings = read_settings(_pinned(flags, earlier, replays).overlaid(given), start)
    settings, spec, model = settings.keeping_datasets(earlier.datasets), None, earlier.model
    if not replays or _MODEL_FLAGS & given.model_fields_set:
        spec = resolve_model(settings)
        model = model_info(settings, spec)
    if given.baseline is not None:
        name, baseline = find_baseline(settings, model, any_profile=False)
        earlier = earlier.replace(
            baseline=baseline, baseline_name=name, baseline_file=_file(settings)
        )
        if replays:
            earlier, warnings = against(earlier, name, baseline)
    tasks = [*named, *earlier.tasks]
    most_rows = given.samples or earlier.most_rows
    takes = parameters_of(spec) if spec and not replays else earlier.function_takes
    suite = load_suite(settings, tasks, most_rows, tasks, takes or ())
    if lacking := [task for task in earlier.selected if task not in suite.levels]:
        raise SetupError(f"The run asks {lacking[0]}, which the settings now lack. Put it back.")
    plan = _plan(earlier.purpose, settings, flags.overlaid(given), suite, spec, model)
    kept = ["cases", "signs", "unsendable", "baseline", "baseline_name", "baseline_file"]
    if replays:
        kept.append("client_code")
        plan = plan.replace(withheld=earlier.withheld + plan.withheld)
    if spec is None:
        kept.append("served_as")
    plan = plan.replace(function_takes=takes, **{name: getattr(earlier, name) for name in kept})
    scopes = [s for s in earlier.scopes if not s.of_rows or s in plan.all_scopes]
    plan = with_tests(plan, suite, scopes, earlier.test_names)
    return Planned(plan, suite, None if replays else spec, warnings)


def with_tests(plan: Plan, suite: Suite, scopes: Sequence[Scope], names: Iterable[str]) -> Plan:
    """Have the plan ask these tests of the gate. `names` has those of other tests too."""
    # So that a run judges the same away from the configuration that it was made with.
    recorded = {entry.case: entry.threshold for entry in plan.cases}
    names = list(names)
    sizes: dict[Case, int | None] = {scope.case: None for scope in scopes if not scope.pooled}
    if not scopes and any(sign.test_name in names for sign in Sign):
        sizes |= _small_sample(plan, suite)
    cases = []
    for case, size in sizes.items():
        items = items_text(problem.item for problem in suite.problems(case)[:size])
        bar = plan.settings.threshold_for(case)
        bar = recorded.get(case) if bar is None else bar
        cases.append(CasePlan(task=case.task, level=case.level, problems=items, threshold=bar))
    test_names = list(dict.fromkeys([*plan.test_names, *names]))
    return plan.replace(cases=cases, scopes=list(scopes), test_names=test_names)


def _plan(
    purpose: Purpose,
    settings: Settings,
    flags: Flags,
    suite: Suite,
    spec: ModelSpec | None,
    model: ModelInfo,
) -> Plan:
    if settings.batch and settings.early_stop and settings.replay is None:
        raise SetupError(
            "--batch sends every problem at once, so --early-stop cannot spare any. Choose one."
        )
    redact = run_redactor(settings, spec)
    kept, withheld = _storable(flags, redact)
    return Plan(
        purpose=purpose,
        settings=settings,
        flags=kept,
        withheld=withheld,
        model=model,
        served_as=spec.options.served_as if spec else None,
        client_code=client_code(spec, settings) if spec else None,
        samples=suite.samples,
        most_rows=suite.most_rows if suite.datasets else None,
        system_file=short(settings.system_file) if settings.system_file else None,
        grader_version=GRADER_VERSION,
        tasks=dict(_task_plans(suite, settings, redact)),
    )


def _file(settings: Settings) -> str | None:
    return short(Path(asked)) if (asked := settings.baseline) and names_a_file(asked) else None


def _small_sample(plan: Plan, suite: Suite) -> dict[Case, int]:
    if (old := plan.keyed_baseline) is None:
        raise no_readings(plan)
    cases = (Case(task, level) for task, levels in suite.levels.items() for level in levels)
    known = (case for case in cases if case in old.by_case or case.task in suite.datasets)
    items = {case: tuple(problem.item for problem in suite.problems(case)) for case in known}
    sizes = {case: len(own) for case, own in items.items()}
    if not (sample := small_sample(old.observations.in_order_of(items), sizes)):
        raise no_readings(plan)
    return sample


def _task_plans(
    suite: Suite, settings: Settings, redact: Callable[[str], str]
) -> Iterator[tuple[str, TaskPlan]]:
    for name, task in suite.tasks.items():
        system = system_prompt(task, suite.style)
        yield (
            name,
            TaskPlan(
                levels=list(suite.levels[name]),
                unit=task.unit,
                machine=task.machine,
                system_prompt=redact(system),
                tests_serving=isinstance(task, ServingTask),
                grader=str(task.grader),
                has_style=without_style(system) != system,
            ),
        )
    for name, dataset in suite.datasets.items():
        table = settings.datasets[name]
        extract = f", on the last match of {table.extract}" if table.extract else ""
        yield (
            name,
            TaskPlan(
                levels=list(dataset.groups),
                unit="group",
                machine=None,
                system_prompt=redact(dataset.frame.system),
                grader=f"{dataset.grader}{extract}",
                has_style=False,
                rows={g: items_text(row.item for row in own) for g, own in dataset.groups.items()},
                is_clustered=dataset.is_clustered,
                repeats=table.repeats,
                pass_at=table.passing_score,
                max_broken=table.max_broken,
                unused_columns=[*map(redact, dataset.unused_columns)],
                versions=dict(dataset.versions),
                extract=table.extract,
                is_judged=table.is_judged,
                keeps_replies=table.keeps_replies,
            ),
        )


def _pinned(flags: Flags, earlier: Plan, replays: bool) -> Flags:
    """Add to the flags all that no later configuration may change."""
    names = [
        "profile",
        "prompt",
        "samples",
        "seed",
        "alpha",
        "tolerance",
        "on_change",
        "same_model",
    ]
    if earlier.settings.batch:
        names.append("batch")
    if replays:
        names.append("early_stop")
    return flags.replace(
        model=earlier.model.name,
        label=earlier.model.label,
        levels=earlier.task_levels,
        **{name: getattr(earlier.settings, name) for name in names},
    )


def _storable(flags: Flags, redact: Callable[[str], str]) -> tuple[Flags, list[str]]:
    """Return the flags that may be stored, and the names of those that hold a secret."""

    def is_secret(text: str) -> bool:
        return redact(text) != text or ("://" in text and public_url(text) != text)

    options = {
        key: value
        for key, value in flags.model_option.items()
        if key.split(".")[0] != "headers" and not is_secret(str(value))
    }
    withheld = [f"--model-option {key}" for key in flags.model_option if key not in options]
    kept = flags.without(*_FOR_ONE_INVOCATION).replace(model_option=options)
    if is_secret(flags.model_url or ""):
        return kept.without("model_url"), ["--model-url", *withheld]
    return kept, withheld
