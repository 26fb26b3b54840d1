"""Gathers the commands, and turns whatever goes wrong into an exit code."""

import sys
import traceback
from importlib.metadata import version
from typing import Annotated, Any

import typer

from model_fixtures.errors import SetupError
from symgate.cli._baseline import app as baseline
from symgate.cli._capacity import capacity
from symgate.cli._choose import choose
from symgate.cli._compare import compare
from symgate.cli._finetune import app as finetune
from symgate.cli._frontier import frontier
from symgate.cli._history import history
from symgate.cli._init import init
from symgate.cli._merge import merge
from symgate.cli._nightly import nightly
from symgate.cli._plan import plan
from symgate.cli._report import report
from symgate.cli._run import run
from symgate.cli._runs import runs
from symgate.cli._shared import INTERNAL_ERROR, INTERRUPTION, USAGE_ERROR
from symgate.cli._show import show
from symgate.files import as_setup_errors, outlive_closed_pipe
from symgate.text import printable

_OWN_PARSER: dict[str, Any] = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "add_help_option": False,
}

app = typer.Typer(
    help="Tells you whether a language model got worse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_GATING = (init, run, plan, nightly, merge)
_READING = (report, runs, show, history, compare)
for command in (*_GATING, *_READING, choose, frontier, capacity):
    app.command(**_OWN_PARSER if command in (run, plan, choose, nightly, frontier) else {})(command)
app.add_typer(baseline, name="baseline")
app.add_typer(finetune, name="finetune")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"symgate {version('symgate')}")
        raise typer.Exit


@app.callback()
def _options(
    shown: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> int:
    """The exit codes are pytest's own: 2 means interrupted, so bad usage must not take it."""
    for stream in (sys.stdout, sys.stderr):
        outlive_closed_pipe(stream)
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with as_setup_errors():
            code = app(arguments, prog_name="symgate", standalone_mode=False)
    except SetupError as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return USAGE_ERROR
    except typer.Abort:
        return INTERRUPTION
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]
        return USAGE_ERROR
    except Exception:
        traceback.print_exc()
        return INTERNAL_ERROR  # Python's own 1 would read as a regression.
    return INTERRUPTION if code == 130 else int(code or 0)
