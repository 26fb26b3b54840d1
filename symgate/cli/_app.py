"""Finds the command, and turns whatever goes wrong into an exit code."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from importlib.metadata import version

from model_fixtures.errors import SetupError, nearest
from symgate.cli._baseline import baseline_accept, baseline_list, baseline_record, baseline_show
from symgate.cli._capacity import capacity
from symgate.cli._finetune import export, train
from symgate.cli._gating import choose, frontier, init, merge, nightly, plan
from symgate.cli._parser import Parser
from symgate.cli._reading import compare, history, import_, report, runs, show
from symgate.cli._run import run
from symgate.files import as_setup_errors, outlive_closed_pipe
from symgate.report.console import aligned, tell
from symgate.store.summary import INTERNAL_ERROR, INTERRUPTION, USAGE_ERROR

Command = Callable[[Parser], int | None]
"""A command's docstring is its help. It declares its arguments, and returns its exit code."""


def symgate(parser: Parser) -> int | None:
    """Tells you whether a language model got worse."""
    parser.add_argument("--version", action="version", version=f"symgate {version('symgate')}")
    gating, reading = (
        (init, run, plan, nightly, merge),
        (report, runs, show, history, compare, import_),
    )
    commands = (*gating, *reading, choose, frontier, capacity, baseline, finetune)
    return _dispatch(parser, {each.__name__.rstrip("_"): each for each in commands})


def baseline(parser: Parser) -> int | None:
    """Record the bar that later runs must meet."""
    commands = (baseline_record, baseline_accept, baseline_show, baseline_list)
    return _dispatch(parser, {each.__name__.removeprefix("baseline_"): each for each in commands})


def finetune(parser: Parser) -> int | None:
    """Write training data, and tune a local model on it."""
    return _dispatch(parser, {"export": export, "train": train})


def _dispatch(parser: Parser, commands: Mapping[str, Command]) -> int | None:
    helps = {name: inspect.getdoc(command) or "" for name, command in commands.items()}
    listed = aligned([(f"  {name}", text.splitlines()[0]) for name, text in helps.items()])
    parser.epilog = "\n".join(["commands:", *listed])
    parser.add_argument("command", metavar="COMMAND", help="each has a --help of its own")
    if not parser.words:
        parser.print_help(sys.stderr)
        return USAGE_ERROR
    name = parser.parse_args(parser.words[:1]).command
    if name not in commands:
        raise SetupError(f"{parser.prog} has no command {name!r}. {nearest(name, commands)}")
    return commands[name](Parser(f"{parser.prog} {name}", helps[name], parser.words[1:]))


def main(arguments: list[str] | None = None) -> int:
    """The exit codes are pytest's own: 2 means interrupted, so bad usage must not take it."""
    for stream in (sys.stdout, sys.stderr):
        outlive_closed_pipe(stream)
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    try:
        with as_setup_errors():
            return symgate(Parser("symgate", str(symgate.__doc__), words)) or 0
    except SetupError as error:
        tell(f"ERROR: {error}")
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTION
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and not error.code:  # --help ends so.
            return 0
        traceback.print_exc()
        return INTERNAL_ERROR  # Python's own 1 would read as a regression.
