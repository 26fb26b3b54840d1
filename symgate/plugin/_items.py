"""Tells the suite's kinds of pytest item apart, and adds those that a project's files lack."""

from collections.abc import Sequence

import pytest

from model_fixtures.paths import run_file
from symgate.files import bundled
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.plan.selection import SIGNS_FILE
from symgate.tasks.catalogue import SERVING_TASKS, SUITE_FOLDER, TASKS
from symgate.tasks.suite import Suite
from symgate.tasks.task import ServingTask
from symgate.text import printable


def name_in(node_id: str) -> str:
    """Summaries and Allure know a test by its id without the file."""
    return printable(node_id.split("::", 1)[-1])


def takes_verdict(item: pytest.Item) -> bool:
    return isinstance(item, pytest.Function) and "_symgate_scope" in item.fixturenames


def sign_of(item: pytest.Item) -> Sign | None:
    if isinstance(item, pytest.Function) and "sign_verdict" in item.fixturenames:
        return Sign(str(item.callspec.params["sign"]))
    return None


def deselect(config: pytest.Config, items: list[pytest.Item], unwanted: list[pytest.Item]) -> None:
    if unwanted:
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if item not in unwanted]


def match_serving_tasks(
    session: pytest.Session, items: list[pytest.Item], suite: Suite, wanted: Sequence[Scope]
) -> None:
    """The suite's files may have a task that this run lacks, or be older than one that it has."""
    for name in TASKS.keys() - suite.tasks.keys():
        lacking = [i for i in items if i.get_closest_marker(name) and takes_verdict(i)]
        deselect(session.config, items, lacking)
    for name in SERVING_TASKS:
        file = f"test_{name}.py"
        found = [item for item in items if item.path.name == file and takes_verdict(item)]
        if not isinstance(suite.tasks.get(name), ServingTask):
            deselect(session.config, items, found)
        elif not found and any(scope.task == name for scope in wanted):
            items += _bundled_tests(session, file)


def add_signs(
    session: pytest.Session,
    items: list[pytest.Item],
    collected: list[pytest.Item],
    signs: Sequence[Sign],
) -> None:
    """The signs' file may be missing, or not among the paths that were named."""
    if missing := set(signs) - set(map(sign_of, collected)):
        supplied = _bundled_tests(session, SIGNS_FILE)
        collected = collected + [test for test in supplied if sign_of(test) in missing]
    items += collected
    deselect(session.config, items, [test for test in collected if sign_of(test) not in signs])


def _bundled_tests(session: pytest.Session, file_name: str) -> list[pytest.Item]:
    """The tests of symgate's own copy get the ids that they would have in the project's."""
    file, test_id = bundled(SUITE_FOLDER) / file_name, f"{SUITE_FOLDER}/{file_name}"
    module = pytest.Module.from_parent(session, path=file, nodeid=test_id)
    module.obj = run_file(file)  # An import could clash with a project's file of the same name.
    module.add_marker(module.obj.pytestmark)
    return list(session.genitems(module))
