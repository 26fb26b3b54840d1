"""Sets up a process that collects or runs the suite's tests."""

import pickle

import pytest

from model_fixtures.spec import ModelSpec
from symgate.plan.own_data import run_redactor
from symgate.plan.plan import Plan
from symgate.plan.suite import load_suite
from symgate.plugin._allure import AllureLabels
from symgate.plugin._collection import Collection
from symgate.plugin._fixtures import Fixtures
from symgate.plugin._link import RunAccess
from symgate.plugin._opt_in import OptIn
from symgate.plugin._redaction import Redaction
from symgate.plugin._signals import WorkerSignals
from symgate.tasks.suite import Suite


def join_run(config: pytest.Config, packed: bytes) -> None:
    plan, run_id, spec, link, config.option.allure_report_dir = pickle.loads(packed)
    # Or a worker that replaces a crashed one would wipe the results so far.
    config.option.clean_alluredir = False
    config.pluginmanager.register(WorkerSignals(), "symgate-signals")
    suite = load_suite(
        plan.settings, plan.tasks, plan.most_rows, plan.tasks, plan.function_takes or ()
    )
    serve_tests(config, plan, run_id, spec, suite, link)


def serve_tests(
    config: pytest.Config,
    plan: Plan,
    run_id: str,
    spec: ModelSpec | None,
    suite: Suite,
    run: RunAccess,
) -> None:
    redact = run_redactor(plan.settings, spec)
    config.pluginmanager.register(Redaction(config, redact), "symgate-redaction")
    config.pluginmanager.register(Collection(config, plan, suite, run), "symgate-collection")
    config.pluginmanager.register(Fixtures(run), "symgate-fixtures")
    config.pluginmanager.register(OptIn(config, plan, suite, run), "symgate-opt-in")
    config.pluginmanager.register(AllureLabels(plan.model.title, run_id), "symgate-allure")
