"""`symgate runs`: the project's runs, oldest first."""

from datetime import UTC
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.report.console import aligned
from symgate.report.words import rate_words, verdict_word
from symgate.store.folders import list_runs, runs_folder
from symgate.store.run import read_summary
from symgate.text import dollars, one_line

_HEAD = ["RUN", "STARTED (UTC)", "VERDICT", "PASS RATE", "REQUESTS", "COST", "BASELINE", "MODEL"]


def run_lines(root: Path) -> list[str]:
    if rows := [_row(name, folder) for name, folder in list_runs(root).items()]:
        return aligned([_HEAD, *rows])
    return [f"There is no run in {short(runs_folder(root))}. Make one: symgate run --model MODEL"]


def _row(name: str, folder: Path) -> list[str]:
    try:
        summary = read_summary(folder)
    except SetupError as error:
        return [name, "-", "unreadable", "-", "-", "-", "-", one_line(str(error), 400)]
    started, usage = f"{summary.started.astimezone(UTC):%Y-%m-%d %H:%M}", summary.usage
    figures = ["unfinished", "-", "-", "-"]  # Its summary dates from its start.
    if summary.finished is not None:
        cost = "-" if usage.cost_usd is None else dollars(usage.cost_usd)
        figures = [verdict_word(summary).lower(), rate_words(summary.overall)]
        figures += [f"{usage.requests:,}", cost]
    return [name, started, *figures, one_line(summary.baseline or "-", 40), one_line(summary.title)]
