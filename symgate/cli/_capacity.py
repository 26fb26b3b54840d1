"""`symgate capacity`."""

import re
from decimal import ROUND_CEILING, Decimal

from model_fixtures.errors import SetupError
from symgate.capacity import BITS_A_PARAMETER, BOUNDS
from symgate.cli._parser import Parser, between
from symgate.report.console import aligned, say
from symgate.tasks.catalogue import TASKS

_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?(?:e\+?[0-9]{1,2})?) ?([kmbt]?)")
_GROUPED = re.compile(r"[0-9]{1,3}(?:[,_][0-9]{3})+")
_POWERS = {"": 0, "k": 3, "m": 6, "b": 9, "t": 12}
_MOST_PARAMETERS = 1e18


def capacity(parser: Parser) -> None:
    """Show how large an input memorised tuples could cover, and how little a machine needs.

    The input is of the size --level, or else each task's highest level in the paper profile.
    """
    add = parser.add_argument
    add("--params", required=True, help="the model's parameters, such as 7B, 135M or 7e9")
    add("--level", type=between(1, 10**12), help="an input's size")
    given = parser.parse()
    parameters = _parameters(given.params)
    covered = [("task", "largest input")]
    needed = [("task", "input", "as tuples", "as a machine")]
    for bound in BOUNDS:
        task, largest = TASKS[bound.task], bound.largest_level(parameters)
        name = f"{task.name} ({bound.form})" if bound.form else task.name
        covered.append((name, f"{largest:,} {task.unit}" if largest else "none"))
        size = given.level or max(task.levels)
        tuples, machine = bound.tuple_parameters(size), bound.machine_parameters(size)
        needed.append((name, f"{size:,} {task.unit}", _count(tuples), _count(machine)))
    absent = [name for name in TASKS if all(bound.task != name for bound in BOUNDS)]
    say(f"What {parameters:,.0f} parameters could memorise, at {BITS_A_PARAMETER} bits each:")
    say(*aligned(covered))
    say("\nThe parameters that an input needs:")
    say(*aligned(needed))
    say("\nThese are bounds on storage, not forecasts of a pass rate.")
    say("The paper's formula for the adding machine is lost.")
    say(f"None is known for {' or '.join(absent)}.")


def _parameters(text: str) -> float:
    plain = text.strip().lower()
    found = _SIZE.fullmatch(re.sub("[,_]", "", plain) if _GROUPED.fullmatch(plain) else plain)
    count = float(found[1]) * 10.0 ** _POWERS[found[2]] if found else 0.0
    if not 1 <= count <= _MOST_PARAMETERS:
        raise SetupError(
            f"--params {text!r} is not a number of parameters from 1 to 1e18. "
            "Write it like 7B, 135M or 7e9."
        )
    return count


def _count(parameters: Decimal | None) -> str:
    if parameters is None:
        return "unknown"
    if parameters < 10**6:
        return f"{parameters.to_integral_value(ROUND_CEILING):,}"
    return f"{parameters:.1e}".replace("e+", "e")
