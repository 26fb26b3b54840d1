"""Sets up a process that collects or runs the suite's tests."""

import pickle

import pytest

from symgate.plugin._allure import AllureLabels
from symgate.plugin._brief import Brief, Engine
from symgate.plugin._collection import Collection
from symgate.plugin._fixtures import Fixtures
from symgate.plugin._hiding import Hiding
from symgate.plugin._link import Link
from symgate.plugin._opt_in import OptIn
from symgate.plugin._signals import WorkerSignals
from symgate.settings._setup import build_suite
from symgate.tasks._suite import Suite


def join_run(config: pytest.Config, packed: bytes) -> None:
    brief, spec, address, secret, config.option.allure_report_dir = pickle.loads(packed)
    # Or a worker that replaces a crashed one would wipe the results so far.
    config.option.clean_alluredir = False
    config.pluginmanager.register(WorkerSignals(), "symgate-signals")
    config.pluginmanager.register(Hiding(config, spec), "symgate-hiding")
    serve_tests(config, brief, build_suite(brief.settings), Link(address, secret))


def serve_tests(config: pytest.Config, brief: Brief, suite: Suite, engine: Engine) -> None:
    config.pluginmanager.register(Collection(config, brief, suite, engine), "symgate-collection")
    config.pluginmanager.register(Fixtures(engine), "symgate-fixtures")
    config.pluginmanager.register(OptIn(config, brief, suite, engine), "symgate-opt-in")
    config.pluginmanager.register(AllureLabels(brief), "symgate-allure")
