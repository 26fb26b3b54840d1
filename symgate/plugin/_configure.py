"""Decides whether the model suite is wanted, and registers the plugins that it takes."""

from difflib import get_close_matches
from pathlib import Path

import pytest

from model_fixtures import fixture as model_fixture
from symgate.plan.expression import names_in
from symgate.plan.own_tasks import task_names
from symgate.plan.settings import add_flags, given_flags
from symgate.plugin import _invocation
from symgate.tasks.catalogue import MACHINES, OPT_IN, SERVING_TASKS, SUITE_FOLDER, TASKS, UNCHANGED

_MARKERS = {
    **{name: f"the {name} task" for name in (*TASKS, *SERVING_TASKS)},
    **MACHINES,
    **{name: f"{text} (runs only when -m names it)" for name, text in OPT_IN.items()},
    UNCHANGED: "looks for signs that the model has changed since the baseline",
    "pooled": "compares a whole task, or the whole suite, with the baseline",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(
        parser.getgroup("symgate", "symgate, a regression gate for language models").addoption
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    theirs = _invocation.registered_markers(config)
    for name, text in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {text}")
    config.pluginmanager.register(model_fixture)
    workerinput = getattr(config, "workerinput", None)
    with _invocation.usage_errors():
        if workerinput is not None and _invocation.WORKER_INPUT in workerinput:
            from symgate.plugin._worker import join_run

            join_run(config, workerinput[_invocation.WORKER_INPUT])
        elif workerinput is None and _suite_is_wanted(config, theirs):
            from symgate.plugin._controller import Controller

            config.pluginmanager.register(Controller(config), "symgate-controller")
        else:
            config.pluginmanager.register(WithoutModel(), "symgate-without-model")


def _suite_is_wanted(config: pytest.Config, their_markers: set[str]) -> bool:
    if config.option.help or config.option.markers:
        return False
    if given_flags(config.option) or config.pluginmanager.has_plugin(_invocation.SYMGATE_RUN):
        return True
    paths = _invocation.named_paths(config)
    if any(SUITE_FOLDER in Path(path.partition("::")[0]).parts for path in paths):
        return True
    if config.invocation_params.dir.name == SUITE_FOLDER:
        return True
    unknown = set(names_in(config.option.markexpr)) - their_markers
    if not unknown:
        return False
    if unknown & _MARKERS.keys():
        return True
    # A misspelt task counts, so that it is reported and does not select nothing in silence.
    tasks = task_names(config.invocation_params.dir)
    return any(get_close_matches(name, tasks, cutoff=0.9) for name in unknown)


class WithoutModel:
    """The project's own tests run, and the suite is left alone."""

    def pytest_report_header(self) -> str:
        return "symgate: to test a model instead, run pytest --model NAME"

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return True if collection_path.name == SUITE_FOLDER else None

    @pytest.fixture
    def _symgate_engine(self) -> None:
        pytest.skip("needs a model: add --model NAME")
