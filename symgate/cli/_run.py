"""`symgate run`: the suite, from any folder."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import typer

_ABOUT = (
    "Run the model suite from any folder, without the project's own pytest\n"
    "settings and conftests. For example:\n\n"
    "  symgate run -m multiplication --model claude-haiku-5-5"
)
_OF_PYTEST = {
    "-m": ("MARKERS", "select tasks, such as 'multiplication or sum_of_sequence'"),
    "-k": ("NAMES", "select tests by name"),
    "-n": ("N", "worker processes"),
    "--junitxml": ("FILE", "also write JUnit XML; write --junitxml=FILE"),
}


def run(context: typer.Context) -> int:
    """Run the model suite from any folder. Takes pytest's arguments."""
    if {"-h", "--help"}.intersection(context.args):
        print(_help(), end="")
        return 0
    return run_suite(context.args, Command())


class Command:
    """A plugin whose presence asks for the suite."""

    def __init__(self) -> None:
        from symgate.plugin._configure import COMMAND

        self.__name__ = COMMAND


def run_suite(arguments: Sequence[str], command: Command) -> int:
    """Without the project's own pytest settings and conftests, which may define --model too."""
    import pytest

    from symgate.plugin._collection import suite_folder
    from symgate.settings._read import find_root

    root = find_root(Path.cwd())
    suite = suite_folder(root)
    # pytest leaves a file's name out of its tests' ids unless it is under the root.
    top = root if any(_is_own_test(argument, suite) for argument in arguments) else suite.parent
    isolation = [
        *("-p", "symgate.plugin", "-p", "symgate.cli._isolated", f"--config-file={os.devnull}"),
        *(f"--rootdir={top}", f"--confcutdir={suite}"),
        f"--override-ini=cache_dir={root / '.pytest_cache'}",
    ]
    placed = [_in_suite(argument, suite) for argument in arguments]
    return int(pytest.main([*isolation, *placed], plugins=[command]))


def _is_own_test(argument: str, suite: Path) -> bool:
    path = argument.partition("::")[0]
    # Unlike Path.exists, this takes a long -k expression or an empty value for what it is.
    if not os.path.lexists(path) or suite.name in Path(path).parts:
        return False
    return path.endswith(".py") or any(Path(path).glob("test_*.py"))


def _in_suite(argument: str, suite: Path) -> str:
    """A test's id, as a failure shows it, selects that test wherever the suite is."""
    named = Path(argument).parts[:1] == (suite.name,)
    return f"{suite.parent}{os.sep}{argument}" if named else argument


def _help() -> str:
    from symgate.plugin._options import pytest_addoption

    page = argparse.ArgumentParser(
        "symgate run",
        usage="%(prog)s [FLAGS] [TESTS]",
        description=_ABOUT,
        add_help=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    ours = SimpleNamespace(addoption=page.add_argument_group("symgate's flags").add_argument)
    parser: Any = SimpleNamespace(getgroup=lambda *_: ours)
    pytest_addoption(parser)
    theirs = page.add_argument_group("pytest's flags (`pytest --help` has the rest)")
    for flag, (metavar, text) in _OF_PYTEST.items():
        theirs.add_argument(flag, metavar=metavar, help=text)
    return page.format_help()
