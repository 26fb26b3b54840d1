"""`symgate runs`: the project's runs, oldest first."""

from datetime import UTC
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.cli._shared import say, say_table
from symgate.files import short
from symgate.gate.rates import total
from symgate.plan.config import find_root
from symgate.report.words import rate_words, verdict_word
from symgate.store.folders import list_runs, runs_folder
from symgate.store.summary import read_summary
from symgate.text import dollars, one_line

_HEAD = ["RUN", "STARTED (UTC)", "VERDICT", "PASS RATE", "REQUESTS", "COST", "BASELINE", "MODEL"]


def runs() -> None:
    """List the stored runs, with the latest last."""
    root = find_root(Path.cwd())
    rows = [_row(name, folder) for name, folder in list_runs(root).items()]
    if not rows:
        say(f"There is no run in {short(runs_folder(root))}. Make one: symgate run --model MODEL")
        return
    say_table([_HEAD, *rows])


def _row(name: str, folder: Path) -> list[str]:
    try:
        summary = read_summary(folder)
    except SetupError as error:
        return [name, "-", "unreadable", "-", "-", "-", "-", one_line(str(error), 400)]
    started, usage = f"{summary.started.astimezone(UTC):%Y-%m-%d %H:%M}", summary.usage
    figures = ["unfinished", "-", "-", "-"]  # Its summary dates from its start.
    if summary.finished is not None:
        cost = "-" if usage.cost_usd is None else dollars(usage.cost_usd)
        figures = [verdict_word(summary).lower(), rate_words(total(summary.cases))]
        figures += [f"{usage.requests:,}", cost]
    return [name, started, *figures, one_line(summary.baseline or "-", 40), one_line(summary.title)]
