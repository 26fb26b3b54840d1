"""Whether the model that answered is the one that the plan asks for."""

import shlex
from collections.abc import Callable, Iterator

from model_fixtures.served import is_certainly_same_model, is_same_model
from symgate.plan.plan import Plan
from symgate.text import one_line


def answered_by_baseline(plan: Plan, served: str) -> str | None:
    """Say so where a gateway falls back on the baseline's model, which would pass any gate."""
    old, asked = plan.baseline, plan.model.bare_id
    if old is None or old.model.bare_id == asked or plan.settings.same_model:
        return None
    if not _is_another(plan, served, is_certainly_same_model):
        return None
    theirs = (old.model.bare_id, *old.served_models)
    # A name that may be the asked model's counts against it only if it is exactly the baseline's.
    same = is_same_model if _is_another(plan, served) else str.__eq__
    if not any(same(name, served) for name in theirs):
        return None
    return (
        f"{asked} was asked for, but {one_line(served)} answered, which is the model of "
        f"baseline {plan.baseline_name}. Check the gateway's routing. {_opt_out(plan, served)}"
    )


def served_warnings(plan: Plan, served: list[str]) -> Iterator[str]:
    def named(models: list[str]) -> str:
        return one_line(", ".join(models), 200)

    old, model = plan.baseline, plan.model
    same_name = old and (old.model.id == model.id or old.model.name == model.name)
    before = old.served_models if old and same_name else []
    if before and set(served) - set(before):
        yield (
            f"The served model changed: {model.name} was {named(before)} in the baseline, and is "
            f"now {named(served)}."
        )
    elif len(served) > 1:
        yield f"More than one model answered as {model.name}: {named(served)}."
    # The id of a team's own client is only a name in its settings.
    elif served and not before and "client" not in model.settings and _is_another(plan, served[0]):
        answered = f"{model.bare_id} was asked for, but the server named it {named(served)}."
        yield f"{answered} {_opt_out(plan, served[0])}"


def _is_another(plan: Plan, served: str, same: Callable[[str, str], bool] = is_same_model) -> bool:
    names = (plan.model.bare_id, plan.served_as)
    return bool(served) and not any(name and same(name, served) for name in names)


def _opt_out(plan: Plan, served: str) -> str:
    option = shlex.quote(f"served_as={one_line(served, 200)}")
    return f"If that is another name for {plan.model.bare_id}, add --model-option {option}"
