"""`symgate run`: the suite, from any folder."""

import os
from collections.abc import Sequence
from pathlib import Path

import typer


def run(context: typer.Context) -> int:
    """Run the model suite from any folder. Takes pytest's arguments.

    For example: symgate run -m multiplication --model claude-haiku-5-5. Every flag is listed by
    `pytest -p symgate.plugin --help`.
    """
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
    isolation = [
        *("-p", "symgate.plugin", f"--config-file={os.devnull}"),
        *(f"--rootdir={suite.parent}", f"--confcutdir={suite}"),
        f"--override-ini=cache_dir={root / '.pytest_cache'}",
    ]
    return int(pytest.main([*isolation, *arguments], plugins=[command]))
