"""The parser of a command's arguments. A run's flags are declared once, for this and for pytest."""

import argparse
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NoReturn

from model_fixtures.errors import SetupError
from symgate.plan.settings import Flags, add_flags


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, words: Sequence[str]) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(command, None, description, formatter_class=formatter, allow_abbrev=False)
        self.words = list(words)

    def add_output(self, metavar: str, text: str, default: Path | None = None) -> None:
        self.add_argument("-o", "--output", type=Path, metavar=metavar, help=text, default=default)

    def add_switch(self, flag: str, text: str) -> None:
        self.add_argument(flag, action="store_true", help=text)

    def add_selection(self) -> None:
        self.add_argument(
            "-m", default="", metavar="MARKERS", help="select tasks and data sets, as in pytest"
        )
        self.add_argument(
            "-k", default="", metavar="NAMES", help="select tests by name, as in pytest"
        )

    def add_flags(self, *names: str) -> None:
        add_flags(self.add_argument, leaving_out=Flags.model_fields.keys() - {*names})

    def add_all_flags(self, leaving_out: Collection[str] = ()) -> None:
        self.usage = self.usage or "%(prog)s [FLAGS]"
        add_flags(self.add_argument, leaving_out)

    def parse(self) -> argparse.Namespace:
        return self.parse_intermixed_args(self.words)

    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message}. See {self.prog} --help.")


def between(least: int, most: float) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least:,} to {most:,}")
        return int(text)

    return integer
