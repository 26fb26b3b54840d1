"""From the settings to the model that they name."""

from pathlib import Path

from model_fixtures.errors import SetupError
from model_fixtures.resolve import check_table, resolve
from model_fixtures.spec import ModelSpec
from symgate.plan.settings import Settings
from symgate.tasks.catalogue import PROFILES

_AUTOMATON = "automaton"
_AUTOMATON_CLIENT = {"client": "symgate.machines.automaton:Automaton", "simulated": True}


def resolve_model(settings: Settings, base: Path) -> ModelSpec:
    if settings.model is None:
        raise SetupError(
            "The model suite needs a model. Add --model NAME, such as claude-haiku-5-5, "
            "smollm2-360m (local) or automaton (simulated, free)."
        )
    tables: dict[str, dict[str, object]] = {_AUTOMATON: {}}
    tables |= {name: dict(table.model_extra or {}) for name, table in settings.models.items()}
    for name, table in tables.items():
        if table.get("id", name) == _AUTOMATON:
            table |= _AUTOMATON_CLIENT
            if settings.max_cost is not None:  # So that a nightly job can rehearse under its cap.
                table |= {"input_price": 0, "output_price": 0} | table
        check_table(name, table)
    spec = resolve(
        settings.model,
        tables=tables,
        url=settings.model_url,
        options=settings.model_option,
        max_tokens=settings.max_tokens,
        default_max_tokens=PROFILES[settings.profile].max_tokens,
        base=base,
    )
    is_automaton = tables.get(settings.model, {}).get("id", settings.model) == _AUTOMATON
    if is_automaton and not spec.simulated:
        raise SetupError("The automaton is always labelled simulated. Leave that option out.")
    return spec
