"""`symgate run`: the suite, from any folder."""

import gc
import os
from itertools import pairwise
from pathlib import Path

from symgate.cli._parser import Parser
from symgate.plan.config import find_root
from symgate.plan.selection import suite_folder
from symgate.plan.settings import add_flags

_OBJECTS_A_COLLECTION = 20_000
"""Python's 700 would have the collector run hundreds of times while the SDKs are loading."""
_TAKE_IDS = ("--deselect", "-k", "-m")
"""Their values are matched against tests' ids and names, and are no paths."""
_OF_PYTEST = {
    "-m": ("MARKERS", "select tasks, such as 'multiplication or sum_of_sequence'"),
    "-k": ("NAMES", "select tests by name"),
    "-n": ("N", "worker processes"),
    "--junitxml": ("FILE", "also write JUnit XML; write --junitxml=FILE"),
}


def run(parser: Parser) -> int:
    """Run the model suite from any folder. Takes pytest's arguments.

    The project's own pytest settings and conftests are left out. For example:

      symgate run -m multiplication --model claude-haiku-5-5
    """
    arguments = parser.words
    if {"-h", "--help"}.intersection(arguments):
        _print_help(parser)
        return 0
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    import pytest

    root = find_root(Path.cwd())
    suite = suite_folder(root)
    words = list(pairwise(["", *arguments]))
    # pytest leaves a file's name out of its tests' ids unless it is under the root.
    own = any(_is_own_test(word, suite) for before, word in words if before not in _TAKE_IDS)
    top = root if own else suite.parent
    # Without the project's own pytest settings and conftests, which may define --model too.
    isolation = [
        *("-p", "symgate.plugin", "-p", "symgate.plugin.isolated", f"--config-file={os.devnull}"),
        *(f"--rootdir={top}", f"--confcutdir={suite}"),
        f"--override-ini=cache_dir={root / '.pytest_cache'}",
    ]
    placed = [word if before in _TAKE_IDS else _in_suite(word, suite) for before, word in words]
    return int(pytest.main([*isolation, *placed]))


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


def _print_help(page: Parser) -> None:
    page.usage = "%(prog)s [FLAGS]"
    add_flags(page.add_argument_group("symgate's flags").add_argument)
    theirs = page.add_argument_group("pytest's flags (`pytest --help` has the rest)")
    for flag, (metavar, text) in _OF_PYTEST.items():
        theirs.add_argument(flag, metavar=metavar, help=text)
    page.print_help()
