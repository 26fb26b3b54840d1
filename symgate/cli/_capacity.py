"""`symgate capacity`."""

import re
from decimal import ROUND_CEILING, Decimal
from typing import Annotated

import typer

from model_fixtures._errors import SetupError
from symgate.capacity._bounds import BITS_A_PARAMETER, BOUNDS
from symgate.tasks._catalogue import TASKS

_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?(?:e\+?[0-9]{1,2})?) ?([kmbt]?)")
_GROUPED = re.compile(r"[0-9]{1,3}(?:[,_][0-9]{3})+")
_POWERS = {"": 0, "k": 3, "m": 6, "b": 9, "t": 12}
_MOST_PARAMETERS = 1e18


def capacity(
    params: Annotated[str, typer.Option(help="The model's parameters, such as 7B, 135M or 7e9.")],
    level: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**12,
            help="The input size to count parameters for. By default, each task's highest "
            "level in the paper profile.",
        ),
    ] = None,
) -> None:
    """Show how large an input memorised tuples could cover, and how little a machine needs."""
    from rich.console import Console
    from rich.table import Column, Table

    parameters = _parameters(params)
    covered = Table("task", "largest input", box=None)
    needed = Table(
        "task",
        "input",
        Column("as tuples", justify="right"),
        Column("as a machine", justify="right"),
        box=None,
    )
    for bound in BOUNDS:
        task = TASKS[bound.task]
        name = f"{task.name} ({bound.form})" if bound.form else task.name
        largest = bound.largest_level(parameters)
        covered.add_row(name, f"{largest:,} {task.unit}" if largest else "none")
        size = level or max(task.levels)
        machine = bound.machine_parameters(size)
        needed.add_row(
            name,
            f"{size:,} {task.unit}",
            _count(bound.tuple_parameters(size)),
            "unknown" if machine is None else _count(machine),
        )
    absent = [name for name in TASKS if all(bound.task != name for bound in BOUNDS)]
    console = Console(highlight=False, markup=False, width=100)
    console.print(
        f"What {parameters:,.0f} parameters could memorise, at {BITS_A_PARAMETER} bits each:",
        covered,
        "\nThe parameters that an input needs:",
        needed,
        "\nThese are bounds on storage, not forecasts of a pass rate.",
        "The paper's formula for the adding machine is lost.",
        f"None is known for {' or '.join(absent)}.",
        sep="\n",
    )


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


def _count(parameters: Decimal) -> str:
    if parameters < 10**6:
        return f"{parameters.to_integral_value(ROUND_CEILING):,}"
    return f"{parameters:.1e}".replace("e+", "e")
