"""What the configuration names of a team's own text: data sets and system prompts."""

from collections.abc import Callable, Collection
from dataclasses import astuple, replace
from pathlib import Path

import regex

from model_fixtures import Prompt
from model_fixtures.errors import SetupError
from model_fixtures.redaction import redactor
from model_fixtures.spec import ModelSpec
from symgate.datasets.recipe import RowRecipe
from symgate.datasets.records import Source
from symgate.datasets.rows import read_dataset
from symgate.datasets.template import Template
from symgate.files import read_text, short
from symgate.gate.broken_rows import FEWEST_REPEATS
from symgate.grading.graders import OwnGrader
from symgate.grading.judge import Judge, of_a_judge
from symgate.plan.model import resolve_model
from symgate.plan.own_graders import load_grader
from symgate.plan.own_tasks import name_fault
from symgate.plan.own_tools import read_schema, read_tools
from symgate.plan.settings import DataSetTable, Settings
from symgate.tasks.catalogue import UNCHANGED
from symgate.tasks.item import digest
from symgate.tasks.suite import DataSet

_MOST_BYTES = 1_000_000
_MOST_REPLIES = 500_000


def all_datasets(
    settings: Settings, tasks: Collection[str], function_takes: Collection[str]
) -> dict[str, DataSet]:
    found = {}
    by_row = [
        f"{n}_rows" for n, table in settings.datasets.items() if table.repeats >= FEWEST_REPEATS
    ]
    for name, table in settings.datasets.items():
        whose = f"[datasets.{name}]"
        if fault := name_fault(name, [*tasks, UNCHANGED, *by_row]) or _table_fault(table):
            raise SetupError(f"{whose}: {fault}")
        recipe = replace(_recipe(table, settings, whose), function_takes=function_takes)
        columns = table.columns.model_dump(exclude_none=True)
        source = Source(table.file, columns, table.sheet, table.header)
        dataset = read_dataset(name, source, recipe, settings.seed)
        rows = sum(map(len, dataset.groups.values()))
        if rows * table.repeats > _MOST_REPLIES:
            raise SetupError(
                f"{whose}: {rows:,} rows with {table.repeats} repeats make over {_MOST_REPLIES:,} "
                "replies, which is the most that a data set can have. Lower `repeats`."
            )
        found[name] = replace(dataset, versions=_versions(recipe))
    return found


def read_prompt(file: Path, what: str = "system prompt") -> str:
    if not (text := read_text(file, what, _MOST_BYTES)).strip():
        raise SetupError(f"The {what} {short(file)} is empty. Fill it, or leave it out.")
    return text


def _table_fault(table: DataSetTable) -> str | None:
    for key in ("system", "template", "rubric"):
        if getattr(table, key) is not None and getattr(table, f"{key}_file"):
            return f"it has both {key} and {key}_file. Keep one."
    if table.max_broken is not None and table.repeats < FEWEST_REPEATS:
        return (
            f"it has max_broken, but it takes {FEWEST_REPEATS} replies a row to tell that a row "
            "has broken. Add repeats = 5."
        )
    has_rubric = bool(table.rubric or table.rubric_file)
    if table.is_judged and not (table.judge and has_rubric):
        return 'a judge needs a model and a rubric. Add judge = "MODEL", and rubric or rubric_file.'
    if not table.is_judged and (table.judge or has_rubric):
        return 'it names a judge or a rubric, which its grader does not use. Add grader = "judge".'
    try:
        regex.compile(table.extract or "")
    except (regex.error, OverflowError, RecursionError) as error:
        return f"extract is not a regular expression ({error}). Mend it, between single quotes."
    return None


def _recipe(table: DataSetTable, settings: Settings, whose: str) -> RowRecipe:
    def template(key: str, text: str | None, file: Path | None = None) -> Template | None:
        if file:
            return Template(read_prompt(file, key), short(file))
        return Template(text, f"`{key}` of {whose}") if text else None

    frame = Prompt(
        "",
        read_prompt(table.system_file) if table.system_file else table.system or "",
        schema=read_schema(table.schema_file) if table.schema_file else None,
        tools=read_tools(table.tools_file) if table.tools_file else (),
    )
    rubric = template("rubric", table.rubric, table.rubric_file)
    return RowRecipe(
        frame,
        _grader(table, rubric, settings, whose),
        template("template", table.template, table.template_file),
        template("answer_template", table.answer_template),
        rubric,
        table.extract,
        table.passing_score,
    )


def _grader(
    table: DataSetTable, rubric: Template | None, settings: Settings, whose: str
) -> str | OwnGrader | Judge:
    if rubric is None:
        return load_grader(table.grader, settings.folder, whose)
    spec = _judges_spec(table, settings, whose)
    return Judge(spec.name, judges_model(spec), digest(rubric.text, 6))


def judges_of(settings: Settings, names: Collection[str]) -> dict[str, ModelSpec]:
    """Give the judge of each of these data sets that has one."""
    return {
        name: _judges_spec(table, settings, f"[datasets.{name}]")
        for name, table in settings.datasets.items()
        if name in names and table.is_judged
    }


def run_redactor(settings: Settings, spec: ModelSpec | None) -> Callable[[str], str]:
    """Hide the secrets of the model and of all judges. A replay has no model, and hides none."""
    return redactor(spec, *judges_of(settings, settings.datasets).values()) if spec else str


def judges_model(spec: ModelSpec) -> str:
    return f"{spec.ref} (settings {digest(spec.shaping(), 6)})"


def _judges_spec(table: DataSetTable, settings: Settings, whose: str) -> ModelSpec:
    """The run's flags are for the model under test. A judge has only its own table."""
    own = Settings(model=table.judge, models=settings.models).in_folder(settings.folder)
    try:
        return resolve_model(own)
    except SetupError as error:
        raise SetupError(of_a_judge(f"The judge of {whose}: {error}")) from None


def _versions(recipe: RowRecipe) -> dict[str, str]:
    given = {
        "template": recipe.template and recipe.template.text.strip(),
        "tools": [*map(astuple, recipe.frame.tools)],
        "schema": recipe.frame.schema,
    }
    return {name: digest(value, 6) for name, value in given.items() if value}
