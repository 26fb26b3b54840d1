"""`symgate runs`: the project's runs, oldest first."""

from datetime import UTC
from pathlib import Path

from model_fixtures._errors import SetupError
from symgate._files import short
from symgate._text import dollars, one_line, percent
from symgate.cli._shared import say, say_table

_HEAD = ["RUN", "STARTED (UTC)", "VERDICT", "PASS RATE", "REQUESTS", "COST", "BASELINE", "MODEL"]


def runs() -> None:
    """List the stored runs, with the latest last."""
    from symgate.runs._folders import list_runs, runs_folder
    from symgate.settings._read import find_root

    root = find_root(Path.cwd())
    rows = [_row(name, folder) for name, folder in list_runs(root).items()]
    if not rows:
        say(f"There is no run in {short(runs_folder(root))}. Make one: symgate run --model MODEL")
        return
    say_table([_HEAD, *rows])


def _row(name: str, folder: Path) -> list[str]:
    from symgate.report._headline import headline
    from symgate.runs._summary import read_summary

    try:
        summary = read_summary(folder)
    except SetupError as error:
        return [name, "-", "unreadable", "-", "-", "-", "-", one_line(str(error), 400)]
    started, usage = f"{summary.started.astimezone(UTC):%Y-%m-%d %H:%M}", summary.usage
    figures = ["unfinished", "-", "-", "-"]  # Its summary dates from its start.
    if summary.finished is not None:
        replied = sum(case.replied for case in summary.cases)
        correct = sum(case.correct for case in summary.cases)
        partial = any(case.partial for case in summary.cases)
        figures = [
            headline(summary).partition(": ")[0].lower(),
            "~" * partial + percent(correct / replied) if replied else "-",
            f"{usage.requests:,}",
            "-" if usage.cost_usd is None else dollars(usage.cost_usd),
        ]
    return [name, started, *figures, one_line(summary.baseline or "-", 40), one_line(summary.title)]
