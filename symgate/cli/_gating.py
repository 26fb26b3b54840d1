"""The commands that set up, plan and make runs."""

from difflib import get_close_matches
from pathlib import Path

from symgate.cli._parser import Parser
from symgate.engine.launch import prepare
from symgate.plan.config import read_flags
from symgate.plan.selection import Choice
from symgate.plan.settings import Flags, flag_name, given_flags
from symgate.report.console import say
from symgate.report.planning import plan_lines
from symgate.tasks.catalogue import SUITE_FOLDER
from symgate.workflows.choose import choose_among
from symgate.workflows.frontier import SEARCHING, find_breaking_points
from symgate.workflows.init import set_up, set_up_pull_requests
from symgate.workflows.merge import merge_shards
from symgate.workflows.nightly import NightOptions, run_night
from symgate.workflows.table import FORMAT_HELP, OUTPUT_HELP, TABLE_FORMATS


def init(parser: Parser) -> None:
    """Set up a repository: settings, suite and nightly workflow. Overwrites nothing.

    With --pr, it writes only a workflow for pull requests, and settings if there are none.
    """
    parser.add_output("DIR", "default: the project's top")
    parser.add_switch("--sharded", "give each task a CI job")
    parser.add_switch("--pr", "gate pull requests, in place of nights")
    given = parser.parse()
    if given.pr and given.sharded:
        parser.error("--sharded is for the nightly workflow. Leave it out, or leave out --pr")
    if given.pr:
        set_up_pull_requests(given.output)
    else:
        set_up(given.output, sharded=given.sharded)


def plan(parser: Parser) -> None:
    """Show what a run would cost, and the drop that it would detect. Asks nothing.

    For example: symgate plan --model NAME -m TASK --early-stop
    """
    add = parser.add_argument
    add("--detect", type=float, metavar="DROP", help="also give the samples that see this drop")
    parser.add_selection()
    add("--deselect", "--ignore", action="append", default=[], metavar="ID", help="leave these out")
    parser.add_all_flags()
    given, rest = parser.parse_known_args(parser.words)
    if given.detect is not None and not 0 < given.detect <= 1:
        parser.error(
            f"--detect is {given.detect:g}, but must be above 0 and up to 1: 0.1 is ten points"
        )
    # The rest is pytest's, such as -n 4, so that a run's whole command line can be planned.
    unread = [word.partition("=")[0] for word in rest if word.startswith("--")]
    known = [*map(flag_name, Flags.model_fields), "--detect"]
    for word in unread:
        if close := get_close_matches(word, known, 1, 0.8):
            parser.error(f"{word} is not a flag. Did you mean {close[0]}")
    paths = [w for w in rest if w[:1] != "-" and (SUITE_FOLDER in w or ".py" in w or w == ".")]
    choice = Choice(given.m, given.k, paths, given.deselect)
    launch = prepare(given_flags(given), Path.cwd(), named=choice.names)
    say(*plan_lines(launch.choosing(choice), given.detect))
    if unread:
        say(f"The plan takes no account of {', '.join(unread)}.")


def nightly(parser: Parser) -> int:
    """Run one night of the gate in CI, and write its reports whatever the verdict.

      symgate nightly --model prod --baseline main --max-cost 5 [flags of `symgate run`]
      symgate nightly --model prod --baseline main --max-cost 1 --shard TASK -o shards/1
      symgate nightly --merge shards/*

    It needs --baseline, and --max-cost or --max-requests. An outage is resumed once.
    Exit codes: 0 holds, 1 got worse, 2 interrupted, 4 bad input, 75 no verdict.
    """
    add = parser.add_argument
    add("--shard", metavar="MARKERS", help="ask these tasks in full, for a later --merge")
    add("--merge", nargs="+", type=Path, metavar="DIR", help="join these shards; asks nothing")
    add("--wait", type=int, default=300, metavar="SECONDS", help="before a resume (default 300)")
    add("--nights", type=Path, metavar="FILE", help="the history's file (default: in reports/runs)")
    add("--history", type=Path, metavar="FILE", help="Allure's trends (default: in reports/runs)")
    parser.add_switch("--no-allure", "leave out the Allure page, which needs Node")
    parser.add_output("DIR", "default: reports/nightly/TIME")
    parser.add_flags("baseline", "max_cost", "max_requests")

    def options() -> NightOptions:
        given, rest = parser.parse_known_args(parser.words)
        flags = {name: value for name, value in given_flags(given).items() if value}
        return NightOptions(flags, rest, *(getattr(given, n) for n in NightOptions._fields[2:]))

    return run_night(options)


def merge(parser: Parser) -> int:
    """Join shards into one run, with the suite-wide verdict."""
    parser.add_argument("runs", nargs="+", metavar="RUN", help="the shards' folders or ids")
    parser.add_output("DIR", "default: a new reports/runs/ID")
    parser.add_switch("--partial", "judge these shards alone")
    parser.add_argument("--junitxml", type=Path, metavar="FILE", help="also write JUnit XML")
    given = parser.parse()
    return merge_shards(given.runs, given.output, given.junitxml, partial=given.partial)


def choose(parser: Parser) -> int:
    """Run several models against one baseline, and show them in one table.

      symgate choose claude-haiku-5-5 gpt-5.6-luna --baseline main --max-cost 10

    A flag holds for every model, and a cap for all of them together. To give one model
    settings of its own, name a [models.NAME] table of symgate.toml.
    """
    parser.usage, add = "%(prog)s MODEL... --baseline NAME [FLAGS]", parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="an alias, a known id, or PROVIDER:ID")
    parser.add_selection()
    add("--format", choices=TABLE_FORMATS, metavar="FORMAT", help=FORMAT_HELP)
    parser.add_output("FILE", OUTPUT_HELP)
    parser.add_all_flags(leaving_out={"model", "resume", "replay"})
    given = parser.parse()
    # A standing needs every problem, so only the command line can turn early stopping on.
    flags = read_flags({"early_stop": False} | given_flags(given), Path.cwd())
    return choose_among(given.models, flags, Choice(given.m, given.k), given.format, given.output)


def frontier(parser: Parser) -> int:
    """Find the level at which a model's pass rate crosses 50%, and levels for a sensitive gate."""
    parser.add_argument(
        "-m", "--task", action="append", default=[], help="only this task; may be repeated"
    )
    parser.add_output("FILE", "also write the levels, as TOML")
    parser.add_all_flags(leaving_out={*SEARCHING, "samples", "levels", "alpha", "tolerance"})
    given = parser.parse()
    return find_breaking_points(given_flags(given), given.task, given.output)
