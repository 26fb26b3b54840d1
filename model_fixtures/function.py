"""A team's function as the model: finding it, and what it takes."""

import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from model_fixtures.errors import SetupError, blaming, nearest
from model_fixtures.options import OwnOptions
from model_fixtures.paths import run_file
from model_fixtures.redaction import redactor
from model_fixtures.spec import ModelSpec

Function = Callable[..., object]
_LENT: dict[str, Function] = {}


@contextmanager
def lending(function: Function) -> Iterator[str]:
    """Give a name under which a function is found meanwhile, even if it cannot be imported."""
    named = function.func if isinstance(function, partial) else function
    name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__))
    reference = f"{getattr(named, '__module__', None) or '__main__'}:{name}"
    _LENT[reference] = function
    try:
        yield reference
    finally:
        _LENT.pop(reference, None)


def function_of(spec: ModelSpec) -> Function | None:
    """Import it, or raise SetupError. Any other kind of model has none."""
    options = spec.options
    if not (isinstance(options, OwnOptions) and options.folder):
        return None
    if options.client in _LENT:
        return _LENT[options.client]
    source, _, name = options.client.rpartition(":")
    if source.endswith(".py") and not Path(source).is_file():
        raise SetupError(f"There is no file {source}. Correct `function` of the model {spec.name}.")
    folders = map(str, project_folders(source, Path(options.folder)))
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    fix = (
        "It is looked for in the project's top folder and in src/. Mend it, or install the project."
    )
    with blaming(f"{source} could not be imported for the model {spec.name}:", fix, redactor(spec)):
        module = (
            run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
        )
    functions: dict[str, Function] = {n: f for n, f in vars(module).items() if callable(f)}
    if name not in functions or inspect.isclass(functions[name]):
        public = (each for each, found in functions.items() if not inspect.isclass(found))
        raise SetupError(f"{source} has no function {name!r}. {nearest(name, public)}")
    return functions[name]


def parameters_of(spec: ModelSpec, *, only_required: bool = False) -> list[str] | None:
    """Name what a prompt must give the function. The model's options fill the other parameters."""
    if (function := function_of(spec)) is None:
        return None
    with blaming(f"The parameters of {spec.name} cannot be read:", "Wrap it in a plain function."):
        every = inspect.signature(function).parameters.values()
    named = {
        each.name: each
        for each in every
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    if unknown := spec.arguments.keys() - named.keys():
        hint = nearest(min(unknown), {*named, *OwnOptions.model_fields} - {"client", "folder"})
        raise SetupError(f"Unknown option {min(unknown)!r} for the model {spec.name!r}. {hint}")
    return [
        name
        for name, each in named.items()
        if name not in spec.arguments and (each.default is each.empty or not only_required)
    ]


def project_folders(source: str, top: Path) -> list[Path]:
    """List where the team's modules are looked for. `source` is a module's name or a file."""
    beside = [Path(source).parent] if source.endswith(".py") else []
    return [folder for folder in (*beside, top, top / "src") if folder.is_dir()]
