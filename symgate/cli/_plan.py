"""`symgate plan`: what a run would cost and could see."""

from difflib import get_close_matches
from pathlib import Path

import typer

from symgate.cli._shared import FlagParser, say
from symgate.engine.launch import prepare
from symgate.plan.selection import Choice, select
from symgate.plan.settings import Flags, add_flags, flag_name, given_flags
from symgate.report.planning import plan_lines
from symgate.tasks.catalogue import SUITE_FOLDER

_ABOUT = """Show what a run would cost, and the drop that it would detect. Asks nothing.

  symgate plan --model NAME -m TASK --early-stop"""


def plan(context: typer.Context) -> None:
    """Show what a run would cost, and the drop that it would detect."""
    parser = FlagParser("plan", _ABOUT)
    add = parser.add_argument
    add("--detect", type=float, metavar="DROP", help="also give the samples that see this drop")
    add("-m", default="", metavar="MARKERS", help="select tasks, as in pytest")
    add("-k", default="", metavar="NAMES", help="select tests by name, as in pytest")
    add("--deselect", "--ignore", action="append", default=[], metavar="ID", help="leave these out")
    add_flags(add)
    given, rest = parser.parse_known_args(context.args)
    if given.detect is not None and not 0 < given.detect <= 1:
        parser.error(
            f"--detect is {given.detect:g}, but must be above 0 and up to 1: 0.1 is ten points"
        )
    # The rest is pytest's, such as -n 4, so that a run's whole command line can be planned.
    unread = [word.partition("=")[0] for word in rest if word.startswith("--")]
    for word in unread:
        if close := get_close_matches(
            word, [*map(flag_name, Flags.model_fields), "--detect"], 1, 0.8
        ):
            parser.error(f"{word} is not a flag. Did you mean {close[0]}")
    paths = [w for w in rest if w[:1] != "-" and (SUITE_FOLDER in w or ".py" in w or w == ".")]
    choice = Choice(given.m, given.k, paths, given.deselect)
    launch = prepare(given_flags(given), Path.cwd(), named=choice.names)
    say(*plan_lines(launch.selecting(*select(launch.plan, choice)), given.detect))
    if unread:
        say(f"The plan takes no account of {', '.join(unread)}.")
