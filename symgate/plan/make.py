"""Makes a plan, and checks all that can be checked before a request."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from model_fixtures.credentials import public_url
from model_fixtures.errors import SetupError
from model_fixtures.redaction import redactor
from model_fixtures.spec import ModelSpec
from symgate.files import short
from symgate.gate.baseline import Baseline, ModelInfo
from symgate.gate.signs import Sign
from symgate.gate.tests import Scope
from symgate.gate.watch import small_sample
from symgate.grading.outcome import GRADER_VERSION
from symgate.plan._model import resolve_model
from symgate.plan.baselines import find_baseline, unused_baselines
from symgate.plan.carried import carried, carries, overruled, rows_of
from symgate.plan.compare import no_readings
from symgate.plan.config import names_a_file, read_project, with_flags
from symgate.plan.plan import CasePlan, Plan, Purpose, TaskPlan
from symgate.plan.settings import Flags, Settings
from symgate.plan.suite import load_suite
from symgate.tasks.dataset import shared_rows
from symgate.tasks.suite import Suite, fingerprint
from symgate.tasks.task import Case, ServingTask, system_prompt, without_style

_MODEL_FLAGS = {"model", "model_option", "max_tokens", "prompt", "label"}
_FOR_ONE_INVOCATION = ("run_dir", "baseline", "early_stop", "resume", "replay")


def make_plan(
    given: Flags,
    start: Path,
    purpose: Purpose = Purpose.GATE,
    earlier: Plan | None = None,
    named: Collection[str] = (),
    like: tuple[str, Baseline] | None = None,
) -> tuple[Plan, Suite, ModelSpec | None]:
    """The plan, with the two things that cannot be stored: its generators and its model's address.

    It has the tests of the `earlier` plan, which is resumed or replayed, and otherwise none yet.
    `named` has the words of the selection, which may call for tasks that the profile lacks.
    `like` is a baseline, with its name, that the run is to be added to and not compared with.
    """
    flags = _overridden(earlier, given) if earlier else given
    project = read_project(start, flags.gate_config)
    settings = with_flags(project.settings, flags)
    most_rows = given.samples or (earlier.most_rows if earlier else None)
    if earlier or purpose is Purpose.SEARCH:  # A set that was added since is no part of that run.
        settings = settings.keeping_datasets(earlier.datasets if earlier else ())
    spec, replays = None, given.replay is not None
    if earlier and replays and not _MODEL_FLAGS & given.model_fields_set:
        model = earlier.model
    else:
        spec, model = _model(settings, project.base)
    if earlier and given.baseline is None:
        baseline_name, baseline = earlier.baseline_name, earlier.baseline
        file = earlier.baseline_file
    else:
        any_profile = "profile" not in flags.model_fields_set
        baseline_name, baseline = find_baseline(settings, model, any_profile=any_profile)
        file = short(Path(asked)) if (asked := settings.baseline) and names_a_file(asked) else None
    (name, pattern), warnings = like or (baseline_name, baseline), []
    unrecorded = earlier.unrecorded if earlier else []
    wants_unrecorded = bool(earlier and earlier.wants_unrecorded)
    if pattern and not earlier and carries(pattern, given):
        configured, settings = settings, carried(settings, given, pattern)
        warnings = list(overruled(configured, settings, str(name)))
        if baseline:
            has = {*(entry.task for entry in baseline.cases), *baseline.left_out}
            unrecorded = [task for task in load_suite(settings).tasks if task not in has]
            wants_unrecorded = not (named and has.issuperset(named))
        named = [*named, *pattern.levels]
        most_rows = most_rows or (rows_of(baseline) if baseline else None)
        if settings.profile != configured.profile:  # It sets the token limit.
            spec, model = _model(settings, project.base)
    unrecorded = [task for task in unrecorded if task not in named]
    named = [*named, *(earlier.tasks if earlier else ())]
    suite = load_suite(settings, named, most_rows, unrecorded)
    for entry in (e for e in (earlier.cases if earlier else ()) if e.task not in suite.levels):
        raise SetupError(f"The run asks {entry.task}, which the settings now lack. Put it back.")
    if settings.batch and settings.early_stop and not replays:
        raise SetupError(
            "--batch sends every problem at once, so --early-stop cannot spare any. Choose one."
        )
    kept, withheld = _storable(flags, spec)
    plan = Plan(
        purpose=purpose,
        settings=settings,
        flags=kept,
        withheld=earlier.withheld + withheld if earlier and replays else withheld,
        model=model,
        served_as=spec.options.served_as if spec else earlier and earlier.served_as,
        samples=suite.samples,
        most_rows=most_rows if suite.datasets else None,
        system_file=settings.system_file and short(settings.system_file),
        grader_version=GRADER_VERSION,
        tasks=dict(_task_plans(suite)),
        cases=earlier.cases if earlier else [],
        scopes=[],
        test_names=[],
        signs=earlier.signs if earlier else list(Sign),
        unrecorded=unrecorded,
        wants_unrecorded=wants_unrecorded,
        unsendable=earlier.unsendable if earlier else {},
        refused=earlier.refused if earlier and replays else {},
        baseline_warnings=warnings
        if baseline or earlier or like
        else unused_baselines(settings, model),
        baseline_name=baseline_name,
        baseline_file=file,
        baseline=baseline,
    )
    if earlier:
        # A resume takes on the tests that were dropped. A replay has no replies for them.
        names = earlier.test_names + [scope.test_name for scope in earlier.dropped] * (not replays)
        plan = with_tests(plan, suite, earlier.scopes, names).replace(dropped=earlier.dropped)
    return plan, suite, None if replays else spec


def with_tests(plan: Plan, suite: Suite, scopes: Sequence[Scope], names: Iterable[str]) -> Plan:
    """The plan that asks these tests of the gate. `names` has those of other tests too."""
    # So that a run judges the same away from the configuration that it was made with.
    recorded = {entry.case: entry.threshold for entry in plan.cases}
    names = list(names)
    sizes: dict[Case, int | None] = {scope.case: None for scope in scopes if not scope.pooled}
    if not scopes and any(sign.test_name in names for sign in Sign):
        sizes |= _small_sample(plan, suite)
    cases = [
        CasePlan(
            task=case.task,
            level=case.level,
            fingerprint=fingerprint(suite.problems(case)[:size]),
            threshold=recorded.get(case) if bar is None else bar,
        )
        for case, size in sizes.items()
        for bar in [plan.settings.threshold_for(case)]
    ]
    test_names = list(dict.fromkeys([*plan.test_names, *names]))
    return plan.replace(cases=cases, scopes=list(scopes), test_names=test_names)


def _model(settings: Settings, base: Path) -> tuple[ModelSpec, ModelInfo]:
    spec = resolve_model(settings, base)
    return spec, ModelInfo(
        name=spec.name,
        id=spec.ref,
        label=settings.label,
        simulated=spec.simulated,
        settings={"prompt": settings.prompt.value, **spec.shaping()},
    )


def _small_sample(plan: Plan, suite: Suite) -> dict[Case, int]:
    def size(case: Case) -> int:
        return case.level in suite.levels.get(case.task, ()) and len(suite.problems(case))

    if not ((baseline := plan.paired_baseline) and (sample := small_sample(baseline, size))):
        raise no_readings(plan)
    return sample


def _task_plans(suite: Suite) -> Iterator[tuple[str, TaskPlan]]:
    for name, task in suite.tasks.items():
        system = system_prompt(task, suite.style)
        yield (
            name,
            TaskPlan(
                levels=list(suite.levels[name]),
                unit=task.unit,
                machine=task.machine,
                system_prompt=system,
                tests_serving=isinstance(task, ServingTask),
                grader=str(task.grader),
                has_style=without_style(system) != system,
            ),
        )
    shared = shared_rows(list(suite.datasets.values()))
    for name, dataset in suite.datasets.items():
        yield (
            name,
            TaskPlan(
                levels=list(dataset.groups),
                unit="group",
                machine=None,
                system_prompt=dataset.system,
                grader=str(dataset.grader),
                has_style=False,
                rows=dataset.marks,
                shared=shared.get(name, {}),
            ),
        )


def _overridden(earlier: Plan, given: Flags) -> Flags:
    """The earlier plan's flags, and what no later configuration may change, under those given."""
    again = ["--model-url"] * bool(given.model_url)
    again += [f"--model-option {key}" for key in given.model_option]
    lacking = [flag for flag in earlier.withheld if flag not in again]
    if lacking and given.resume is not None:
        raise SetupError(
            f"The run did not store {', '.join(lacking)}, which may hold a secret. Give it again."
        )
    fixed = ["profile", "prompt", "samples", "seed", "alpha", "tolerance", "on_change"]
    fixed += ["batch"] * earlier.settings.batch + ["early_stop"] * (given.replay is not None)
    flags = earlier.flags.without("concurrency").replace(
        model=earlier.model.name,
        label=earlier.model.label,
        levels={name: task.levels for name, task in earlier.tasks.items() if not task.rows},
        **{name: getattr(earlier.settings, name) for name in fixed},
    )
    if given.model not in (None, earlier.model.name):
        flags = flags.without("model_option", "model_url")
    return flags.overlaid(given)


def _storable(flags: Flags, spec: ModelSpec | None) -> tuple[Flags, list[str]]:
    """The flags that may be stored, and the names of those left out for holding a secret."""
    redact = redactor(spec) if spec else str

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
