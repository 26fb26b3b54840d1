"""The way to the model of a stored plan, which does not keep its address."""

from pathlib import Path

from model_fixtures.errors import SetupError
from model_fixtures.spec import ModelSpec
from symgate.plan._model import check_given_again, resolve_model
from symgate.plan.config import read_project, with_flags
from symgate.plan.differences import Aspect, differences
from symgate.plan.plan import Plan
from symgate.plan.settings import Flags


def spec_of(plan: Plan, given: Flags, start: Path) -> ModelSpec:
    """Raise SetupError unless today's settings, under the given flags, name that very model."""
    check_given_again(plan.withheld, given)
    model = plan.model
    flags = plan.flags.replace(model=model.name, profile=plan.profile).overlaid(given)
    project = read_project(start, flags.gate_config)
    settings = with_flags(project.settings, flags).replace(max_cost=None)
    spec = resolve_model(settings, project.base)
    if spec.ref != model.id and model.id.startswith(f"{spec.provider}:"):
        # The name has since been pinned to a successor.
        pinned = {
            n: table.replace(id=model.id) for n, table in settings.models.items() if n == model.name
        }
        spec = resolve_model(settings.replace(models=pinned), project.base)
    now = model.replace(
        id=spec.ref, settings={"prompt": model.settings.get("prompt"), **spec.shaping()}
    )
    if found := differences(plan, plan.replace(model=now), Aspect.MODEL):
        raise SetupError(
            f"The settings of {model.name} have changed since the run: {'; '.join(found)}. Undo "
            "that, or give the old ones with --model-option or --gate-config."
        )
    return spec
