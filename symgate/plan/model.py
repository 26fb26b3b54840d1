"""From the settings to the model that they name."""

from collections.abc import Sequence
from pathlib import Path

from model_fixtures.code_version import code_version
from model_fixtures.errors import SetupError
from model_fixtures.options import OwnOptions
from model_fixtures.resolve import check_table, resolve
from model_fixtures.spec import ModelSpec
from symgate.gate.baseline import ModelInfo
from symgate.plan.config import read_settings
from symgate.plan.differences import Aspect, differences
from symgate.plan.plan import Plan
from symgate.plan.settings import Flags, Settings
from symgate.tasks.catalogue import PROFILES

_AUTOMATON = "automaton"
_AUTOMATON_CLASS = "symgate.machines.automaton:Automaton"


def resolve_model(settings: Settings) -> ModelSpec:
    if settings.model is None:
        raise SetupError(
            "The model suite needs a model. Add --model NAME, such as claude-haiku-5-5, "
            "smollm2-360m (local) or automaton (simulated, free)."
        )
    tables: dict[str, dict[str, object]] = {_AUTOMATON: {}}
    tables |= {name: dict(table.model_extra or {}) for name, table in settings.models.items()}
    for name, table in tables.items():
        if table.get("id", name) == _AUTOMATON:
            table.update(client=_AUTOMATON_CLASS, simulated=True)
            if settings.max_cost is not None:  # So that a nightly job can rehearse under its cap.
                table.setdefault("input_price", 0)
                table.setdefault("output_price", 0)
        check_table(name, table)
    spec = resolve(
        settings.model,
        tables=tables,
        url=settings.model_url,
        options=settings.model_option,
        max_tokens=settings.max_tokens,
        default_max_tokens=PROFILES[settings.profile].max_tokens,
        base=settings.folder,
    )
    is_automaton = tables.get(settings.model, {}).get("id", settings.model) == _AUTOMATON
    if is_automaton and not spec.simulated:
        raise SetupError("The automaton is always labelled simulated. Leave that option out.")
    return spec


def model_info(settings: Settings, spec: ModelSpec) -> ModelInfo:
    return ModelInfo(
        name=spec.name,
        id=spec.ref,
        label=settings.label,
        simulated=spec.simulated,
        settings={"prompt": settings.prompt.value, **spec.shaping()},
    )


def client_code(spec: ModelSpec, settings: Settings) -> str | None:
    """Hash the files of a team's own client. The automaton is symgate's, and has none."""
    is_theirs = isinstance(spec.options, OwnOptions) and spec.options.client != _AUTOMATON_CLASS
    return code_version(spec, settings.folder) if is_theirs else None


def check_given_again(withheld: Sequence[str], given: Flags) -> None:
    again = [f"--model-option {key}" for key in given.model_option]
    if given.model_url:
        again.append("--model-url")
    if lacking := [flag for flag in withheld if flag not in again]:
        raise SetupError(
            f"The run did not store {', '.join(lacking)}, which may hold a secret. Give it again."
        )


def spec_of(plan: Plan, given: Flags) -> ModelSpec:
    """A stored plan does not keep its model's address, so today's settings must name that model."""
    check_given_again(plan.withheld, given)
    model = plan.model
    flags = plan.flags.replace(model=model.name, profile=plan.profile).overlaid(given)
    settings = read_settings(flags, Path.cwd()).replace(max_cost=None)
    spec = resolve_model(settings)
    if spec.ref != model.id and model.id.startswith(f"{spec.provider}:"):
        # The name has since been pinned to a successor.
        pinned = {
            n: table.replace(id=model.id) for n, table in settings.models.items() if n == model.name
        }
        spec = resolve_model(settings.replace(models=pinned))
    shaping = {"prompt": model.settings.get("prompt"), **spec.shaping()}
    now = model.replace(id=spec.ref, settings=shaping)
    if found := differences(plan, plan.replace(model=now), Aspect.MODEL):
        raise SetupError(
            f"The settings of {model.name} have changed since the run: {'; '.join(found)}. Undo "
            "that, or give the old ones with --model-option or --gate-config."
        )
    return spec
