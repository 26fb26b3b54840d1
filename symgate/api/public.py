"""`symgate.run` and `symgate.load_run`."""

import os
import sqlite3
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from model_fixtures.errors import SetupError
from symgate.api.live_run import LiveRun
from symgate.engine.launch import prepare
from symgate.files import as_setup_errors
from symgate.plan import selection
from symgate.plan.config import find_root, read_flags
from symgate.plan.expression import names_in
from symgate.plan.selection import Choice
from symgate.report.allure_results import complete_results
from symgate.report.page import page
from symgate.report.rows import export_rows
from symgate.report.summarise import open_runs
from symgate.store.ending import RunVerdict
from symgate.store.folders import ALLURE_RESULTS, find_run
from symgate.store.summary import read_summary
from symgate.tasks.catalogue import OPT_IN


@dataclass(frozen=True)
class Run:
    """A stored run. In a notebook, it shows as its report."""

    verdict: RunVerdict
    """`error` says nothing about the model: see the summary's `reason` and `message`."""
    folder: Path
    summary: dict[str, Any] = field(repr=False)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each problem that was asked, as `symgate report --format jsonl` writes them."""
        with as_setup_errors(), open_runs([self.folder]) as (stored,):
            return [vars(row) for row in export_rows(stored)]

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles leave the notebook alone.
        with open_runs([self.folder]) as stored:
            frame = 'title="symgate report" sandbox style="width: 100%; height: 48em; border: 0"'
            return f'<iframe {frame} srcdoc="{escape(page(stored))}"></iframe>'


def run(*, select: str | None = None, **flags: object) -> Run:
    """Run the gate's tests, without pytest. `select` is -m, and the other keywords are the flags.

    Raises SetupError for bad input, before any request. A loss or an outage is a verdict.
    """
    if not isinstance(select, str | None):
        raise SetupError(f"select is {select!r}, but must be text, such as 'multiplication'.")
    for name in OPT_IN.keys() & names_in(select or ""):
        raise SetupError(f"select names the {name} tests, which only pytest runs. Leave them out.")
    with as_setup_errors():
        choice = Choice(select or "")
        launch = prepare(read_flags(flags, Path.cwd(), spell=str), Path.cwd(), named=choice.names)
        scopes, signs = selection.select(launch.plan, choice)
        live = LiveRun(launch.selecting(scopes, signs))
    names = [test.test_name for test in scopes or signs]
    warnings = list(live.left_out(names)) if launch.in_place or not select else []
    summary = live.complete(sys.stderr, warnings).summary
    # The verdict stands without these, and `symgate report --allure` makes what is missing.
    with suppress(OSError, SetupError, sqlite3.Error), open_runs([launch.folder]) as (stored,):
        complete_results(launch.folder / ALLURE_RESULTS, stored)
    return Run(summary.verdict, launch.folder, summary.model_dump(mode="json"))


def load_run(run: str | os.PathLike[str] = "latest") -> Run:
    """A stored run, by its id or its folder. Raises SetupError if there is none."""
    with as_setup_errors():
        folder = find_run(find_root(Path.cwd()), str(run))
        summary = read_summary(folder)
    return Run(summary.verdict, folder, summary.model_dump(mode="json"))
