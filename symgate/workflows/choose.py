"""`symgate choose`: an ordinary run of each candidate, under one cap, and one table of them."""

import gc
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from model_fixtures.errors import SetupError
from model_fixtures.spec import Provider
from symgate.api.live_run import LiveRun
from symgate.engine.launch import Launch
from symgate.engine.signals import interrupt_once, on_signals
from symgate.files import short
from symgate.gate.ending import INTERRUPTED, Ending
from symgate.plan.config import names_a_file
from symgate.plan.selection import Choice
from symgate.plan.settings import Flags
from symgate.report.console import tell
from symgate.report.summarise import open_runs
from symgate.store.run import StoredRun
from symgate.store.summary import INTERRUPTION, NO_VERDICT
from symgate.text import counted, dollars
from symgate.workflows._candidates import plan_candidates
from symgate.workflows._shared_caps import SharedCaps
from symgate.workflows.table import check_output, show_table


def choose_among(
    models: Sequence[str], flags: Flags, choice: Choice, form: str | None, output: Path | None
) -> int:
    check_output(output)
    launches = plan_candidates(models, flags, choice)
    caps = SharedCaps(launches[0].plan.settings)
    with on_signals(interrupt_once):
        interrupted = _run_each(launches, caps)
        caps.divide_rest()
    tell(f"symgate: in all, {_spent(caps)}\n")
    started = {run.folder for run in caps.runs}
    with open_runs([launch.folder for launch in launches if launch.folder in started]) as opened:
        runs = [run for run in opened if run.assessment.whole.comparison] or opened
        for run in (run for run in opened if run not in runs):
            tell(f"ERROR: {run.title} is left out of the table. {' '.join(run.summary.warnings)}")
        code = show_table(runs, form, output)
    page = "--format html -o choice.html" if len(runs) == 1 else "-o choice.html"
    again = _compare_command(launches[0], runs)
    tell(f"\nTo see the table again (add {page} for a page with a plot):\n  {again}")
    return INTERRUPTION if interrupted else NO_VERDICT if len(runs) < len(launches) else code


def _run_each(launches: Sequence[Launch], caps: SharedCaps) -> bool:
    """Return whether Ctrl-C ended it. The others then still get a folder, to be resumed in."""
    interrupted = False
    # Local models go first, since only loading one shows whether it can be loaded.
    for launch in sorted(launches, key=lambda each: not _is_local(each)):
        if interrupted and _is_local(launch):
            continue
        tell(f"symgate: {'leaving' if interrupted else 'asking'} {launch.plan.model.title}")
        record, live = launch.record.replace(started=datetime.now(UTC)), None
        try:
            live = LiveRun(replace(launch, plan=caps.for_next(launch.plan), record=record))
            caps.runs.append(live.run)
            if interrupted:
                live.finish(Ending(broken=INTERRUPTED))
            else:
                live.complete(sys.stderr)
        except (SetupError, KeyboardInterrupt) as error:
            if not caps.runs:
                raise
            interrupted = interrupted or isinstance(error, KeyboardInterrupt)
            if live is None:
                tell(f"ERROR: {launch.plan.model.title} is left out of the table. {error}")
        del live
        gc.collect()  # A local model's weights must go before the next one's come.
    return interrupted


def _is_local(launch: Launch) -> bool:
    return launch.spec is not None and launch.spec.provider is Provider.HF


def _spent(caps: SharedCaps) -> str:
    used = [run.summary.usage for run in caps.runs]
    words = counted(sum(usage.requests for usage in used), "request")
    if usd := sum(usage.cost_usd or 0 for usage in used):
        some = any(usage.cost_usd is None for usage in used)
        words += f", and {dollars(usd)}{' for the models with a known price' if some else ''}"
    if unconfirmed := sum(usage.unconfirmed_usd for usage in used):
        words += f", and up to {dollars(unconfirmed)} for attempts with no bill"
    return words


def _compare_command(launch: Launch, runs: Sequence[StoredRun]) -> str:
    settings = launch.plan.settings
    baseline = str(settings.baseline)
    words = ["symgate", "compare", short(Path(baseline)) if names_a_file(baseline) else baseline]
    words += [short(run.folder) if settings.run_dir else run.record.id for run in runs]
    if len(runs) == 1:
        words.append("--format=text")
    if settings.gate_config:
        words.append(f"--gate-config={short(settings.gate_config)}")
    return shlex.join(words)
