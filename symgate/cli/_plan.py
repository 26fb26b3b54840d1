"""`symgate plan`: what a run would cost and could see."""

import io
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from model_fixtures._errors import SetupError
from symgate.cli._run import Command, run_suite
from symgate.cli._shared import say


class _Planner(Command):
    """Lets pytest do the selecting, so that -m and -k mean just what they will mean."""

    controller: Any = None

    def pytest_collection_finish(self, session: Any) -> None:
        from symgate.plugin._controller import CONTROLLER

        self.controller = session.config.pluginmanager.get_plugin(CONTROLLER)


def plan(
    context: typer.Context,
    detect: Annotated[
        float | None,
        typer.Option(metavar="DROP", help="Also give the samples that see this drop, such as 0.1."),
    ] = None,
) -> int:
    """Show what a run would cost, and the drop it would detect.

    Asks nothing. Takes the flags of a run: symgate plan --model NAME -m TASK --early-stop
    """
    from symgate.report._plan import plan_lines

    if detect is not None and not 0 < detect <= 1:
        raise SetupError(
            f"--detect is {detect:g}, but must be a drop above 0 and up to 1: 0.1 is ten points."
        )
    planner = _Planner()
    with redirect_stdout(io.StringIO()) as collected:
        code = run_suite(["--collect-only", *context.args], planner)
    if code != 0 or planner.controller is None:
        if code != 4:
            print(collected.getvalue())
        return 4
    setup = planner.controller.setup
    info = setup.describe(planner.controller.selection.scopes)
    if not info.cases:
        raise SetupError("These tests choose their own requests. Select the gate's cases to plan.")
    for line in list(plan_lines(setup, info, detect)):
        say(line)
    return 0
