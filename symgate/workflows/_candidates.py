"""Plans a run for each model that `symgate choose` is given, and says what they will cost."""

import re
from collections.abc import Sequence
from pathlib import Path

from model_fixtures.connect import check_ready
from model_fixtures.errors import SetupError
from symgate.engine.launch import Launch, prepare
from symgate.plan.config import read_flags, read_settings
from symgate.plan.estimate import Estimator
from symgate.plan.rules import before_asking
from symgate.plan.selection import Choice
from symgate.plan.settings import Flags
from symgate.report.console import tell
from symgate.report.opening import cost_line
from symgate.report.shortlist import MOST_RUNS
from symgate.text import counted


def plan_candidates(models: Sequence[str], flags: Flags, choice: Choice) -> list[Launch]:
    """Raise SetupError for any candidate, before one of them is paid for."""
    if len(models) > MOST_RUNS:
        raise SetupError(f"Name at most {MOST_RUNS} models, not {len(models)}.")
    if name := next((name for name in models if models.count(name) > 1), None):
        raise SetupError(
            f"{name} is named twice. To try one model with two settings, give each a "
            "[models.NAME] table in symgate.toml, and name those."
        )
    settings = read_settings(flags, Path.cwd())
    if (settings.baseline or "none").lower() == "none":
        raise SetupError(
            "The candidates are compared with a baseline. Add --baseline NAME; to record one "
            "first, run `symgate baseline record --model MODEL --as NAME`."
        )
    if len(models) > 1 and {"input_price", "output_price"} & flags.model_option.keys():
        raise SetupError(
            "--model-option would give every model the same price. Set input_price and "
            "output_price, in dollars for a million tokens, under [models.NAME] in symgate.toml."
        )
    launches, estimates = [], []
    for place, name in enumerate(models, 1):
        own = flags.overlaid(read_flags({"model": name}, Path.cwd(), spell=lambda _: "MODEL"))
        if settings.run_dir:
            folder = f"{place}-" + re.sub(r"[^\w.]+", "-", name)[-100:]
            own = own.replace(run_dir=settings.run_dir / folder)
        launch = prepare(own, Path.cwd(), named=choice.names).choosing(choice)
        if not any(test.comparison for test in before_asking(launch.plan).tests):
            raise SetupError(
                f"Baseline {launch.plan.baseline_name} has no right and wrong answers for what is "
                "selected. Select one of its tasks or data sets with -m."
            )
        assert launch.spec is not None
        check_ready(launch.spec)
        estimates.append(Estimator.of(launch.plan, launch.suite, launch.spec))
        launches.append(launch)
    servers = {(each.spec.provider, each.spec.url) for each in launches if each.spec}
    if len(servers) > 1 and "api_key_env" in flags.model_option:
        raise SetupError(
            "--model-option would send one key to every model's server. Set api_key_env under "
            "[models.NAME] in symgate.toml, for the model that needs it."
        )
    _announce(launches, estimates)
    return launches


def _announce(launches: Sequence[Launch], estimators: Sequence[Estimator]) -> None:
    plan, usd, requests = launches[0].plan, 0.0, 0.0
    tell(f"symgate: {counted(len(launches), 'candidate')} against baseline {plan.baseline_name}")
    for launch, estimator in zip(launches, estimators, strict=True):
        line = cost_line(launch, estimator, launch.plan.sizes).removeprefix("symgate: ")
        tell(f"  {launch.plan.model.title}: {line}")
        typical = estimator.typical(launch.plan.sizes)
        usd, requests = usd + (typical.cost_usd or 0), requests + typical.requests
    caps = ((plan.settings.max_cost, usd), (plan.settings.max_requests, requests))
    if any(cap is not None and cap < needed for cap, needed in caps):
        tell("symgate: that is more than the cap allows, so the last ones may be left unfinished")
