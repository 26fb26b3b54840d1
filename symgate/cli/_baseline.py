"""The commands under `symgate baseline`."""

from argparse import Namespace
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.cli._parser import Parser
from symgate.plan.commands import is_name
from symgate.plan.config import read_flags
from symgate.plan.selection import Choice
from symgate.plan.settings import LATEST, MEASURING, Flags, given_flags
from symgate.workflows.baselines import accept_run, list_baselines, show_baselines
from symgate.workflows.destination import Destination
from symgate.workflows.record import record


def baseline_record(parser: Parser) -> int:
    """Measure a model, and keep that as the bar that later runs must meet.

      symgate baseline record --model claude-haiku-4-5 --as main --fit --max-cost 5
      symgate baseline record -m tickets --as main        # add to a baseline

    --fit first finds levels that suit the model.
    """
    _add_destination(parser, "keep nothing of an existing baseline")
    parser.add_switch("--fit", "first find the levels at which the model is sensitive")
    parser.add_selection()
    parser.add_all_flags(
        leaving_out={*MEASURING, "alpha", "tolerance", "on_change", "same_model", "replay"}
    )
    given = parser.parse()
    to, flags = _destination(given), read_flags(given_flags(given) | MEASURING, Path.cwd())
    return record(flags, Choice(given.m, given.k), to, fit=given.fit)


def baseline_accept(parser: Parser) -> None:
    """Write a complete run that you already have as a baseline, or merge its cases into one."""
    parser.add_argument(
        "run", nargs="?", default=LATEST, metavar="RUN", help="a run's folder or id"
    )
    _add_destination(parser, "drop the cases that the run lacks")
    parser.add_flags("gate_config")
    given = parser.parse()
    accept_run(given.run, _destination(given), _flags(given))


def baseline_show(parser: Parser) -> None:
    """Print a baseline's model, settings and outcomes."""
    parser.add_argument("name", nargs="?", metavar="NAME", help="its name or file")
    parser.add_argument("--profile", help="where the name has several")
    parser.add_flags("gate_config")
    given = parser.parse()
    show_baselines(given.name, given.profile, _flags(given))


def baseline_list(parser: Parser) -> None:
    """List the project's baselines."""
    parser.add_flags("gate_config")
    list_baselines(_flags(parser.parse()))


def _add_destination(parser: Parser, replacing: str) -> None:
    parser.add_argument("--as", dest="name", metavar="NAME", help="its name (default: the model's)")
    parser.add_output("FILE", "write this file instead")
    parser.add_switch("--replace", replacing)
    parser.add_switch("--allow-mixed", "take replies from several served models")


def _destination(given: Namespace) -> Destination:
    if given.name is not None and given.output is not None:
        raise SetupError("--as and -o both say where the baseline goes. Give one of them.")
    if given.name is not None and not is_name(given.name):
        raise SetupError(
            f"--as {given.name!r}: a name has letters, digits and . _ - @ only, is not `none`, and "
            "does not end in .json or a profile's name. For a path, use -o FILE."
        )
    return Destination(given.name, given.output, given.replace, given.allow_mixed)


def _flags(given: Namespace) -> Flags:
    return read_flags(given_flags(given), Path.cwd())
