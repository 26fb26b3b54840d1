"""Decides whether the model suite is wanted, and registers the plugins that it takes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path

import pytest

from model_fixtures import _fixture as model_fixture
from model_fixtures._errors import SetupError
from symgate._files import unusable
from symgate._text import printable
from symgate.plugin._options import given_flags
from symgate.tasks._catalogue import MACHINES, OPT_IN, TASKS

SUITE_FOLDER = "tests_symbolic"
COMMAND = "symgate-command"
"""The name of the plugin by which `symgate run` and `symgate plan` ask for the suite."""
WORKER_BRIEF = "symgate"

_MARKERS = {
    **{name: f"the {name} task" for name in TASKS},
    **MACHINES,
    **{name: f"{text} (runs only when -m names it)" for name, text in OPT_IN.items()},
    "pooled": "compares a whole task, or the whole suite, with the baseline",
}


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    theirs = registered_markers(config)
    for name, text in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {text}")
    config.pluginmanager.register(model_fixture)
    workerinput = getattr(config, "workerinput", None)
    with usage_errors():
        if workerinput is not None and WORKER_BRIEF in workerinput:
            from symgate.plugin._worker import join_run

            join_run(config, workerinput[WORKER_BRIEF])
        elif workerinput is None and _suite_is_wanted(config, theirs):
            from symgate.plugin._controller import lead_run

            lead_run(config)
        else:
            config.pluginmanager.register(WithoutModel(), "symgate-without-model")


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise pytest.UsageError(printable(str(error))) from None
    except OSError as error:
        raise pytest.UsageError(unusable(error)) from None


def registered_markers(config: pytest.Config) -> set[str]:
    return {re.split(r"[:(]", line)[0].strip() for line in config.getini("markers")}


def marker_names(config: pytest.Config, *, negated_too: bool = False) -> list[str]:
    """The names in the -m expression."""
    expression = re.sub(r"(\w)(?<!\bnot)\([^()]*=[^()]*\)", r"\1", config.option.markexpr)
    if not negated_too:
        expression = re.sub(r"\bnot\b\s*(\([^()]*\)|[^\s()]+)", "", expression)
    return [
        word for word in re.findall(r"[^\s()]+", expression) if word not in ("and", "or", "not")
    ]


def names_paths(config: pytest.Config) -> bool:
    return config.args_source is pytest.Config.ArgsSource.ARGS


def _suite_is_wanted(config: pytest.Config, their_markers: set[str]) -> bool:
    if config.option.help or config.option.markers:
        return False
    if given_flags(config) or config.pluginmanager.has_plugin(COMMAND):
        return True
    if names_paths(config) and any(
        SUITE_FOLDER in Path(arg.partition("::")[0]).parts for arg in config.args
    ):
        return True
    if config.invocation_params.dir.name == SUITE_FOLDER:
        return True
    unknown = set(marker_names(config)) - their_markers
    if not unknown or unknown & _MARKERS.keys():
        return bool(unknown)
    # A misspelt task counts, so that it is reported and does not select nothing in silence.
    tasks = _task_names(config)
    return any(get_close_matches(name, tasks, cutoff=0.9) for name in unknown)


def _task_names(config: pytest.Config) -> list[str]:
    from symgate.settings._own_tasks import all_tasks
    from symgate.settings._read import read_project

    with suppress(SetupError):  # Tests that are not ours must not depend on our configuration.
        return list(all_tasks(read_project(config.invocation_params.dir).settings.tasks))
    return list(TASKS)


class WithoutModel:
    """The project's own tests run, and the suite is left alone."""

    def pytest_report_header(self) -> str:
        return "symgate: to test a model instead, run pytest --model NAME"

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return True if collection_path.name == SUITE_FOLDER else None

    @pytest.fixture
    def _symgate_engine(self) -> None:
        pytest.skip("needs a model: add --model NAME")
