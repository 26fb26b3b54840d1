"""`symgate.run`, `symgate.compare` and `symgate.load_run`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, cast

from model_fixtures.errors import SetupError, nearest
from model_fixtures.function import lending
from symgate.api.comparing import COMPARING, Side, judge_against, to_compare
from symgate.api.importing import Results
from symgate.api.live_run import LiveRun
from symgate.engine.launch import prepare
from symgate.files import as_setup_errors
from symgate.gate.ending import RunVerdict
from symgate.logs.table import of_dicts
from symgate.plan.config import read_flags
from symgate.plan.expression import names_in
from symgate.plan.selection import Choice
from symgate.report.allure_results import complete_own_results
from symgate.report.page import page
from symgate.report.rows import export_rows
from symgate.report.summarise import open_runs
from symgate.store.folders import locate_run
from symgate.store.run import StoredRun, read_summary
from symgate.tasks.catalogue import OPT_IN


@dataclass(frozen=True)
class Run:
    """In a notebook, a stored run shows as its report."""

    verdict: RunVerdict
    """`error` says nothing about the model: see the summary's `reason` and `message`."""
    folder: Path
    summary: dict[str, Any] = field(repr=False)
    _judge: Callable[[StoredRun], None] | None = field(default=None, repr=False, compare=False)
    """A comparison changes no stored run, so its bar is set again whenever the run is read."""

    @contextmanager
    def _opened(self) -> Iterator[StoredRun]:
        with as_setup_errors(), open_runs([self.folder]) as (stored,):
            if self._judge:
                self._judge(stored)
            yield stored

    def rows(self) -> list[dict[str, Any]]:
        """Give a row for each problem that was asked, as `symgate report --format jsonl` does."""
        with self._opened() as stored:
            return [vars(row) for row in export_rows(stored)]

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles leave the notebook alone.
        with self._opened() as stored:
            frame = 'title="symgate report" sandbox style="width: 100%; height: 48em; border: 0"'
            return f'<iframe {frame} srcdoc="{escape(page([stored]))}"></iframe>'


_Side = Run | str | os.PathLike[str] | Iterable[Mapping[str, object]]


def run(*, select: str | None = None, **flags: object) -> Run:
    """Run the gate's tests, without pytest. `select` is -m, and the other keywords are the flags.

    `model` may be a function. Raise SetupError for bad input, before any request. A loss or an
    outage is a verdict.
    """
    if callable(function := flags.get("model")):
        with lending(function) as lent:
            options = {**cast(dict[str, object], flags.get("model_option") or {}), "function": lent}
            named = {"model": lent.rpartition(":")[2], "model_option": options}
            return run(select=select, **flags | named)
    if not isinstance(select, str | None):
        raise SetupError(f"select is {select!r}, but must be text, such as 'multiplication'.")
    if name := min(OPT_IN.keys() & names_in(select or ""), default=None):
        raise SetupError(f"select names the {name} tests, which only pytest runs. Leave them out.")
    with as_setup_errors():
        choice = Choice(select or "")
        launch = prepare(read_flags(flags, Path.cwd(), spell=str), Path.cwd(), named=choice.names)
        live = LiveRun(launch.choosing(choice))
    names = [test.test_name for test in live.run.plan.scopes or live.run.plan.signs]
    warnings = list(live.left_out(names)) if launch.in_place or not select else []
    stored = live.complete(sys.stderr, warnings)
    complete_own_results(stored)
    return Run(stored.summary.verdict, stored.folder, stored.summary.model_dump(mode="json"))


def compare(old: _Side, new: _Side, *, metric: str | Sequence[str] = (), **flags: object) -> Run:
    """Judge `new` against `old`, as `symgate compare` does, and with its flags as keywords.

    Either may be a `Run`, a path, or a list of dicts that each have an `id` and a `score`.
    """
    if unknown := flags.keys() - {*COMPARING}:
        raise SetupError(f"compare takes no {min(unknown)!r}. {nearest(min(unknown), COMPARING)}")
    with as_setup_errors():
        given = read_flags(flags, Path.cwd(), spell=str)
        metrics = [metric] if isinstance(metric, str) else metric
        bar, folders = to_compare(_side(old, "old"), [_side(new, "new")], metrics, given)
        if len(folders) > 1:
            raise SetupError(
                f"The new results have several models or prompts, which are now the runs "
                f"{', '.join(folder.name for folder in folders)}. Compare each of those."
            )
        judge = partial(judge_against, bar=bar, flags=given)
        with StoredRun.open(folders[0]) as stored:
            judge(stored)
    return Run(stored.summary.verdict, stored.folder, stored.summary.model_dump(mode="json"), judge)


def _side(side: _Side, name: str) -> Side:
    if isinstance(side, Run):
        return str(side.folder)
    if isinstance(side, str | os.PathLike):
        return str(side)
    if not isinstance(side, Iterable):
        raise SetupError(f"{name} is {side!r:.80}, but must be a run, a path or a list of dicts.")
    return Results(name, [of_dicts(name, side)], datetime.now(UTC))


def load_run(run: str | os.PathLike[str] = "latest") -> Run:
    """Find a stored run by its id or its folder. Raise SetupError if there is none."""
    with as_setup_errors():
        folder = locate_run(str(run))
        summary = read_summary(folder)
    return Run(summary.verdict, folder, summary.model_dump(mode="json"))
