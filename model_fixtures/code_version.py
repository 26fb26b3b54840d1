"""Tells the versions of a team's client or function apart."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from model_fixtures.function import function_of, project_folders
from model_fixtures.options import OwnOptions
from model_fixtures.spec import ModelSpec

_LARGEST_FILE = 1_000_000
_OURS = ("symgate", "model_fixtures")


def code_version(spec: ModelSpec, top: Path = Path()) -> str:
    """Hash its file, and all that this imports from the project. A function names its own `top`."""
    assert isinstance(spec.options, OwnOptions)
    source, function = spec.options.client.rpartition(":")[0], function_of(spec)
    top = Path(spec.options.folder or top).resolve()
    waiting, folders = _starting_points(source, project_folders(source, top))
    seen, contents = set[Path](), []
    while waiting:
        if (path := waiting.pop().resolve()) in seen:
            continue
        seen.add(path)
        if path.is_file():
            code = b"\n".join(path.read_bytes().splitlines())  # git may change line endings.
            contents.append(code)
            waiting += _imported_by(path, code, folders) if path.suffix == ".py" else ()
        elif function and any(path.glob("*.py")) and not top.is_relative_to(path):
            # Its package may hold its prompts too. One that holds the runs changes with each.
            waiting += filter(_is_source, path.rglob("[!.]*"))
    if function and not contents:  # Of one from a notebook, only its own text is known.
        with suppress(TypeError, OSError):
            contents = [inspect.getsource(function).encode()]
    return hashlib.sha256(b"\0".join(sorted(contents))).hexdigest()[:8]


def _starting_points(source: str, folders: list[Path]) -> tuple[list[Path], list[Path]]:
    """Give its own paths, and the project's folders. A module may lie in one more of those."""
    if source.endswith(".py"):
        return [Path(source)], folders
    with suppress(Exception):  # Connecting to the client reports what is wrong with it.
        # The program that runs is a module too, but one that cannot be found by its name.
        loaded = getattr(sys.modules.get(source), "__file__", None)
        file = Path(loaded or getattr(find_spec(source), "origin", ""))
        is_installed = {"site-packages", "dist-packages"} & {*file.parts}
        if not (is_installed or source.partition(".")[0] in sys.stdlib_module_names):
            folders = [*folders, file.parents[source.count(".") + (file.stem == "__init__")]]
        return [file, *_paths_of(source, folders)], folders
    return [], folders


def _imported_by(file: Path, code: bytes, folders: Sequence[Path]) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError, IndexError):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _paths_of(alias.name, folders)
            elif isinstance(node, ast.ImportFrom):
                places = [file.parents[node.level - 1]] if node.level else folders
                for alias in node.names:
                    yield from _paths_of(f"{node.module or ''}.{alias.name}".lstrip("."), places)


def _paths_of(module: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Yield its package's folder, and each file that importing it would run if it were there."""
    names = module.split(".")
    for folder in folders if names[0] not in _OURS else ():
        yield folder / names[0]
        for name in names:
            yield folder / f"{name}.py"
            folder /= name
            yield folder / "__init__.py"


def _is_source(file: Path) -> bool:
    return file.is_file() and file.suffix != ".pyc" and file.stat().st_size <= _LARGEST_FILE
