"""From what a team gave as a grader to one that can be used."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError, blaming, nearest
from model_fixtures.paths import expanded, run_file
from symgate.files import short
from symgate.grading.graders import GRADERS, OwnGrader
from symgate.tasks.item import digest

_OFFERED = ("question", "row", "tool_calls")


def load_grader(given: object, folder: Path, whose: str) -> str | OwnGrader:
    """A file's path starts at `folder`. `whose` opens an error's message."""
    if callable(given):
        return _checked(given, getattr(given, "__name__", type(given).__name__), whose)
    if given in tuple(GRADERS):
        return str(given)
    path, _, name = str(given).rpartition(":")
    if not path.endswith(".py"):
        raise SetupError(
            f"{whose}: {given!r} is not a grader. {nearest(str(given), [*GRADERS, 'judge'])} "
            'A function of your own is written "graders.py:function".'
        )
    if not (file := folder / expanded(path)).is_file():
        raise SetupError(f"{whose}: there is no file {short(file)}. Correct the grader's path.")
    with blaming(f"{whose}: {short(file)} failed to load:", "Run it with python to see where."):
        functions = {key: value for key, value in vars(run_file(file)).items() if callable(value)}
    if name not in functions:
        raise SetupError(f"{whose}: {path} has no function {name!r}. {nearest(name, functions)}")
    return _checked(functions[name], str(given), whose, file)


def _checked(
    function: Callable[..., object], name: str, whose: str, file: Path | None = None
) -> OwnGrader:
    try:
        signature = inspect.signature(function)
        wants = [name for name in _OFFERED if name in signature.parameters]
        others = [each for each in signature.parameters.values() if each.name not in wants]
        takes_answer = len(others) > 1 or any(each.kind is each.VAR_POSITIONAL for each in others)
        signature.bind(*(("", "") if takes_answer else ("",)), **dict.fromkeys(wants))
    except (TypeError, ValueError):
        raise SetupError(
            f"{whose}: the grader {name} must take (reply, answer) or (reply), and may also "
            "take question, row and tool_calls. It returns True or False, a score from 0 to 1, "
            "or a dict of those."
        ) from None
    lines: list[bytes] = []  # Line endings make no difference, since git may change them.
    with suppress(TypeError, OSError):  # A callable object has no file of its own.
        lines = (file or Path(inspect.getfile(function))).read_bytes().splitlines()
    version = digest([line.hex() for line in lines], 6)
    return OwnGrader(function, name, version, wants, takes_answer)
