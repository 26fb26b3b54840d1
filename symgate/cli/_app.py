"""The `symgate` command. Each command imports what it needs when it runs, so help is quick."""

import sqlite3
import sys
import traceback
from typing import Annotated

import typer

from model_fixtures._errors import SetupError
from symgate._files import unusable
from symgate._text import printable
from symgate.cli import (
    _baseline,
    _capacity,
    _compare,
    _finetune,
    _frontier,
    _init,
    _merge,
    _plan,
    _report,
    _run,
    _runs,
)

INTERNAL_ERROR, USAGE_ERROR = 3, 4
_PASSES_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    help="Tells you whether a language model got worse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(_init.init)
app.command(context_settings=_PASSES_ON, add_help_option=False)(_run.run)
app.command(context_settings=_PASSES_ON)(_plan.plan)
app.command()(_report.report)
app.command()(_runs.runs)
app.add_typer(_baseline.app, name="baseline")
app.command()(_compare.compare)
app.command()(_merge.merge)
app.command(cls=_frontier.Command)(_frontier.frontier)
app.command()(_capacity.capacity)
app.add_typer(_finetune.app, name="finetune")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"symgate {version('symgate')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> int:
    """The exit codes are pytest's own: 2 means interrupted, so bad usage must not take it."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = app(arguments, prog_name="symgate", standalone_mode=False)
    except SetupError as error:
        return _refuse(str(error))
    except sqlite3.Error as error:
        return _refuse(
            f"A run's store cannot be used: {error}. Check the disk, or name another run."
        )
    except OSError as error:
        return _refuse(unusable(error))
    except typer.Abort:
        return 2
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]
        return USAGE_ERROR
    except Exception:
        traceback.print_exc()
        return INTERNAL_ERROR  # Python's own 1 would read as a regression.
    return 2 if code == 130 else int(code or 0)


def _refuse(message: str) -> int:
    print(f"ERROR: {printable(message)}", file=sys.stderr)
    return USAGE_ERROR
