"""Loads symgate when the command line asks for the model suite, and at no other time.

So your other tests never meet it: they may define `--model` too, and run where it is not installed.
"""

import argparse
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

PLUGIN = "symgate.plugin"
SUITE = Path(__file__).parent
# Not `latency` and the like, which your own tests may use without registering them.
MARKERS = {
    *("sum_of_sequence", "modular_arithmetic", "decimal_arithmetic"),
    *("multiplication", "symbolic_counting"),
    *("table_lookup", "reverse_sequence", "json_output", "tool_call", "unchanged"),
    *("context_free", "context_sensitive", "counter_machine"),
}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    config: Any = pluginmanager.get_plugin("pytestconfig")
    parsed_already = bool(config.args)
    if parsed_already or pluginmanager.has_plugin(PLUGIN):
        return
    if not _unknown_flags(config, parser) and not _names_the_suite(config):
        return
    # The flags may be those of a conftest that is still to come: let it have them first.
    config.pytest_load_initial_conftests(early_config=config)
    unknown = _unknown_flags(config, parser)
    if not unknown and not _names_the_suite(config):
        return
    known = f"No conftest of yours defines {unknown[0].partition('=')[0]}. " if unknown else ""
    try:
        pluginmanager.import_plugin(PLUGIN)
    except ImportError as error:
        raise pytest.UsageError(f"{known}The model suite needs symgate: {error}") from None
    except (argparse.ArgumentError, ValueError) as error:
        raise pytest.UsageError(
            f"The model suite cannot run beside your own flags ({error}). "
            "Give the same arguments to `symgate run`."
        ) from None


def pytest_ignore_collect(config: pytest.Config) -> bool | None:
    return None if config.pluginmanager.has_plugin(PLUGIN) else True


def _unknown_flags(config: pytest.Config, parser: pytest.Parser) -> list[str]:
    """pytest would refuse these, so giving them to symgate takes nothing from anyone."""
    added = [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    return parser.parse_known_and_unknown_args([*added, *config.invocation_params.args])[1]


def _names_the_suite(config: pytest.Config) -> bool:
    given, here = config.known_args_namespace, config.invocation_params.dir
    paths = [here / path.partition("::")[0] for path in given.file_or_dir] or [here]
    markers = {re.split(r"\W", line)[0] for line in config.getini("markers")}
    in_suite = all(path.resolve().is_relative_to(SUITE.resolve()) for path in paths)
    unknown = set(_selected(given.markexpr)) - markers - {"and", "or"}
    return in_suite or bool(unknown and (unknown & MARKERS or unknown & _own_markers(here)))


def _own_markers(here: Path) -> set[str]:
    """Your data sets and tasks are markers too, and only symgate can read their names."""
    try:
        from symgate.plan.own_tasks import task_names
    except ImportError:
        return set()
    return set(task_names(here))


def _selected(expression: str) -> Iterator[str]:
    """Yield the names in an -m expression that are under no `not`."""
    depth, negated_at = 0, None
    for word in re.findall(r"\w+|[()]", expression):
        depth += {"(": 1, ")": -1}.get(word, 0)
        if negated_at is None and word == "not":
            negated_at = depth
        elif negated_at is None:
            yield word
        elif depth <= negated_at and word != "not":
            negated_at = None
