"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import re
from collections import Counter
from importlib.metadata import distribution
from pathlib import Path

from symgate.plan.settings import Flags, flag_name

ROOT = Path(__file__).parent.parent
PACKAGES = ("symgate", "model_fixtures")
NODES = [
    (file.relative_to(ROOT), node)
    for package in PACKAGES
    for file in (ROOT / package).rglob("*.py")
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
]


def imported_names(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def trespasses(file, name):
    parts = tuple(name.split("."))
    folders = [parts[:place] for place, part in enumerate(parts) if part.startswith("_")]
    return parts[0] in PACKAGES and any(file.parts[: len(f)] != f for f in folders)


def test_an_underscore_keeps_a_name_within_its_folder():
    assert trespasses(Path("symgate/cli/_run.py"), "symgate.plugin._link.Link")
    assert trespasses(Path("symgate/cli/_run.py"), "symgate.cli._app._dispatch")
    imports = [(file, name) for file, node in NODES for name in imported_names(node)]
    assert [(file, name) for file, name in imports if trespasses(file, name)] == []


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for _, node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_two_packages_declare_public_names():
    files = {file for file, node in NODES if isinstance(node, ast.Name) and node.id == "__all__"}
    assert files == {Path(package, "__init__.py") for package in PACKAGES}


def test_the_docs_list_every_flag():
    table = re.findall(r"^\| `.*?\|", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)
    listed = set(re.findall(r"`(--[a-z-]+)", "".join(table)))
    assert listed == {*map(flag_name, Flags.model_fields), "--no-early-stop"}


def test_installing_symgate_adds_no_pytest_plugin():
    assert {entry.group for entry in distribution("symgate").entry_points} == {"console_scripts"}
