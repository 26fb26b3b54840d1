"""A regression gate for language models. The names in `__all__` are public, and no module is."""

from importlib import import_module
from typing import TYPE_CHECKING

from model_fixtures.errors import SetupError
from symgate.grading.extract import extract_answer
from symgate.tasks.dice import Dice
from symgate.tasks.task import Problem, Task

if TYPE_CHECKING:
    from symgate.api.public import Run, compare, load_run, run

__all__ = [
    "Dice",
    "Problem",
    "Run",
    "SetupError",
    "Task",
    "compare",
    "extract_answer",
    "load_run",
    "run",
]


def __getattr__(name: str) -> object:
    """The engine and the reports load on first use, so that a plain pytest run stays quick."""
    if name in __all__:
        return getattr(import_module("symgate.api.public"), name)
    raise AttributeError(f"module 'symgate' has no attribute {name!r}")
