"""Everything that a run starts with, checked before any request."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import JsonValue

from model_fixtures._errors import SetupError, nearest
from model_fixtures._paths import expanded
from model_fixtures._spec import ModelSpec
from symgate._files import short
from symgate.gate._baseline import Baseline, ModelInfo
from symgate.gate._baseline_files import default_name, file_for, missing, name_of, read_baseline
from symgate.gate._tests import Scope
from symgate.grading._outcome import GRADER_VERSION
from symgate.runs._folders import LATEST, find_run, holds_run, new_id, occupied, runs_folder
from symgate.runs._info import CaseInfo, RunInfo, TaskInfo
from symgate.runs._store import Store
from symgate.settings._earlier import check_command, check_unchanged, inherited, storable_flags
from symgate.settings._model import describe_model, resolve_model
from symgate.settings._own_tasks import all_tasks
from symgate.settings._read import (
    Project,
    find_root,
    flag_name,
    names_a_file,
    read_project,
    with_flags,
)
from symgate.settings._schema import Settings
from symgate.tasks._catalogue import PROFILES
from symgate.tasks._suite import Suite, fingerprint
from symgate.tasks._task import Case, Task, system_prompt

_MODEL_FLAGS = {"model", "model_option", "max_tokens", "prompt", "label"}


@dataclass(frozen=True)
class Setup:
    root: Path
    settings: Settings
    flags: Mapping[str, JsonValue]
    suite: Suite
    model: ModelInfo
    spec: ModelSpec | None
    """None for a replay, which asks nothing."""
    baseline_name: str | None
    baseline: Baseline | None
    run_id: str
    folder: Path
    earlier: RunInfo | None
    """The run that is resumed or replayed."""
    source: Path | None
    """Its folder. A replay is a copy, unless --run-dir names this."""

    @property
    def in_place(self) -> bool:
        return self.source is not None and self.source.resolve() == self.folder.resolve()

    def describe(self, scopes: Sequence[Scope], test_names: Iterable[str] = ()) -> RunInfo:
        """The run that asks these tests."""
        settings, suite, earlier = self.settings, self.suite, self.earlier
        cases = [Case(task, level) for task, level in scopes if task and level is not None]
        flags, withheld = storable_flags(self.flags, self.spec)
        flags["samples"] = settings.samples  # Left unset, the opt-in tests choose their own.
        if settings.batch:
            flags["batch"] = True  # Whatever the configuration says by then, a resume picks it up.
        # So that a run judges the same away from the configuration that it was made with.
        recorded = {entry.case: entry.threshold for entry in earlier.cases} if earlier else {}
        info = RunInfo(
            id=self.run_id,
            started=earlier.started if earlier and self.in_place else datetime.now(UTC),
            model=self.model,
            profile=settings.profile,
            seed=suite.seed,
            samples=suite.samples,
            grader_version=GRADER_VERSION,
            tasks={
                name: TaskInfo(
                    levels=list(suite.levels[name]),
                    unit=task.unit,
                    machine=task.machine,
                    system_prompt=system_prompt(task, suite.style),
                )
                for name, task in suite.tasks.items()
            },
            cases=[
                CaseInfo(
                    task=case.task,
                    level=case.level,
                    fingerprint=fingerprint(suite.problems(case)),
                    threshold=recorded.get(case)
                    if (bar := settings.threshold_for(case)) is None
                    else bar,
                )
                for case in cases
            ],
            scopes=list(scopes),
            test_names=list(dict.fromkeys([*(earlier.test_names if earlier else ()), *test_names])),
            flags=flags,
            withheld=withheld,
            alpha=settings.alpha,
            tolerance=settings.tolerance,
            early_stop=settings.early_stop,
            baseline_name=self.baseline_name,
            baseline=self.baseline,
        )
        if earlier is None:
            return info
        kept = ("command", "sent", "parameters", "retires", "training", "copied_from")
        update = {name: getattr(earlier, name) for name in kept}
        if not self.in_place:
            update["copied_from"] = earlier.copied_from or [earlier.id]
        if self.spec is None:
            update["withheld"] = earlier.withheld + withheld
        return info.model_copy(update=update)


def prepare(
    given: Mapping[str, JsonValue],
    start: Path,
    resume: str | None = None,
    replay: str | None = None,
    command: str = "pytest",
) -> Setup:
    """`given` holds the flags as typed, by the name of their setting."""
    if resume is not None and replay is not None:
        raise SetupError("--resume asks what is missing and --replay asks nothing. Choose one.")
    flags = dict(given)
    for name in ("gate_config", "run_dir"):
        if name in flags:
            if not str(flags[name]).strip():
                raise SetupError(f"{flag_name(name)} is empty. Is an environment variable unset?")
            flags[name] = str(start / expanded(str(flags[name])))
    source = earlier = None
    if (run := resume if resume is not None else replay) is not None:
        source = _earlier_folder(run, flags, start, resuming=resume is not None)
        with Store.open(source) as store:
            earlier = store.info()
        check_command(earlier, source, command, "resume" if replay is None else "replay")
        flags = inherited(earlier, flags, resuming=resume is not None)
    project, settings = _settings(flags, start)
    suite = build_suite(settings)
    spec = None
    if earlier and replay is not None and not _MODEL_FLAGS & given.keys():
        model = earlier.model
    else:
        spec = resolve_model(settings, project.base)
        model = describe_model(spec, settings)
    if earlier:
        check_unchanged(earlier, model, settings, suite, resuming=resume is not None)
    if earlier and "baseline" not in given:
        baseline_name, baseline = earlier.baseline_name, earlier.baseline
    else:
        baseline_name, baseline = _baseline(settings, model)
    if settings.batch and settings.early_stop and replay is None:
        raise SetupError(
            "--batch sends every problem at once, so --early-stop cannot spare any. Choose one."
        )
    run_id = new_id()
    named = settings.run_dir if earlier is None or "run_dir" in given else None
    folder = (
        source if source and resume is not None else named or runs_folder(project.root) / run_id
    )
    if earlier and source and source.resolve() == folder.resolve():
        run_id = earlier.id
    elif holds_run(folder):
        raise occupied(folder)
    return Setup(
        project.root,
        settings,
        flags,
        suite,
        model,
        None if replay is not None else spec,
        baseline_name,
        baseline,
        run_id,
        folder,
        earlier,
        source,
    )


def build_suite(settings: Settings) -> Suite:
    tasks, profile = all_tasks(settings.tasks), PROFILES[settings.profile]
    _check_thresholds(settings, tasks)
    chosen = settings.levels or {}
    if isinstance(chosen, list):
        chosen = dict.fromkeys(tasks, chosen)
    for name in chosen.keys() - tasks.keys():
        raise SetupError(
            f"There are levels for {name!r}, which is not a task. {nearest(name, tasks)} "
            "A task of your own goes under `tasks` in the configuration."
        )
    levels = {name: tuple(chosen.get(name) or profile.levels(task)) for name, task in tasks.items()}
    return Suite(tasks, levels, settings.samples or profile.samples, settings.seed, settings.prompt)


def _settings(flags: Mapping[str, JsonValue], start: Path) -> tuple[Project, Settings]:
    rest = dict(flags)
    file = rest.pop("gate_config", None)
    project = read_project(start, None if file is None else Path(str(file)))
    return project, with_flags(project.settings, rest, start)


def _earlier_folder(
    run: str, flags: Mapping[str, JsonValue], start: Path, *, resuming: bool
) -> Path:
    named = Path(str(flags["run_dir"])) if flags.get("run_dir") else None
    if run == LATEST and named and (resuming or holds_run(named)):
        run = str(named)
    source = find_run(find_root(start), run)
    if resuming and named and named.resolve() != source.resolve():
        raise SetupError(f"A resume continues in {short(source)}. Leave out --run-dir.")
    return source


def _check_thresholds(settings: Settings, tasks: Mapping[str, Task]) -> None:
    for table in (settings.thresholds, *(model.thresholds for model in settings.models.values())):
        for task, levels in table.items():
            if task not in (*tasks, "default"):
                raise SetupError(
                    f"thresholds.{task}: there is no such task. {nearest(task, tasks)}"
                )
            for level in levels:
                if level != "default" and not (level.isdecimal() and level[0] != "0"):
                    raise SetupError(
                        f"thresholds.{task}.{level}: a key here is a level or `default`, as in "
                        "{ default = 0.9, 12 = 0.5 }."
                    )


def _baseline(settings: Settings, model: ModelInfo) -> tuple[str | None, Baseline | None]:
    asked = settings.baseline
    if asked and asked.lower() == "none":
        return None, None
    if asked and names_a_file(asked):
        file, name, profile = Path(asked), name_of(Path(asked)), None
    else:
        name, profile = asked or default_name(model), settings.profile
        file = file_for(settings.baselines, name, profile)
    if file.exists() or file.is_symlink():
        return name, read_baseline(file)
    if asked:
        raise missing(file, name, profile)
    return None, None
