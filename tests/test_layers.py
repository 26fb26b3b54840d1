"""The rules of docs/architecture.md about who may import what."""

import ast
from importlib.metadata import distribution
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
IMPURE = {"pytest", "openai", "anthropic", "torch", "sqlite3", "os", "asyncio", "subprocess"}


def imports(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_model_fixtures_import_nothing_from_symgate():
    assert [name for name in imports("model_fixtures") if name.startswith("symgate")] == []


@pytest.mark.parametrize("package", ["tasks", "grading", "gate", "machines"])
def test_the_pure_packages_stay_pure(package):
    found = set(imports(f"symgate/{package}"))
    assert not {name.partition(".")[0] for name in found} & IMPURE
    assert not [name for name in found if name.startswith(("symgate.runs", "symgate.plugin"))]


def test_installing_symgate_adds_no_pytest_plugin():
    assert {entry.group for entry in distribution("symgate").entry_points} == {"console_scripts"}
