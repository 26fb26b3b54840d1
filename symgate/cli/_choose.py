"""`symgate choose`: an ordinary run of each candidate, under one cap, and one table of them."""

import gc
import re
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import typer

from model_fixtures.connect import check_ready
from model_fixtures.errors import SetupError
from model_fixtures.prices import price_of
from model_fixtures.spec import Provider
from symgate.api.live_run import LiveRun
from symgate.cli._shared import INTERRUPTION, NO_VERDICT, FlagParser, on_signals
from symgate.cli._shared_caps import SharedCaps
from symgate.cli._shortlist import FORMAT_HELP, OUTPUT_HELP, TableFormat, check_output, show_table
from symgate.engine.launch import Launch, prepare
from symgate.engine.transport import Halted
from symgate.files import short
from symgate.plan.config import names_a_file, read_flags, read_project, with_flags
from symgate.plan.estimate import Estimator
from symgate.plan.selection import Choice, select
from symgate.plan.settings import Flags, add_flags, given_flags
from symgate.report.opening import cost_line
from symgate.report.progress_line import ProgressLine
from symgate.report.shortlist import MOST_RUNS, case_comparisons
from symgate.report.summarise import open_runs
from symgate.store.ending import INTERRUPTED, Ending
from symgate.store.run import StoredRun
from symgate.text import counted, dollars, printable

_ABOUT = """Run each model against one baseline, and show them in one table. For example:

  symgate choose claude-haiku-5-5 gpt-5.6-luna --baseline prod --max-cost 10

A flag holds for every model, and a cap for all of them together. To give one model
settings of its own, name a [models.NAME] table of symgate.toml."""
_OWN_PRICE = (
    "Set input_price and output_price, in dollars for a million tokens, under [models.NAME] in "
    "symgate.toml"
)


def choose(context: typer.Context) -> int:
    """Run several models against one baseline, and show them in one table."""
    parser = FlagParser("choose", _ABOUT)
    parser.usage = "%(prog)s MODEL... --baseline NAME [FLAGS]"
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="an alias, a known id, or PROVIDER:ID")
    add("-m", default="", metavar="MARKERS", help="select tasks, as in pytest")
    add("-k", default="", metavar="NAMES", help="select tests by name, as in pytest")
    add("--format", choices=[*map(str, TableFormat)], metavar="FORMAT", help=FORMAT_HELP)
    add("-o", "--output", type=Path, metavar="FILE", help=OUTPUT_HELP)
    add_flags(add, leaving_out={"model", "resume", "replay"})
    given = parser.parse_intermixed_args(context.args)
    check_output(given.output)
    # A standing needs every problem, so only the command line can turn early stopping on.
    flags = read_flags({"early_stop": False} | given_flags(given), Path.cwd())
    launches = _checked(given.models, flags, Choice(given.m, given.k))
    caps = SharedCaps(launches[0].plan.settings)
    with on_signals(signal.SIG_IGN):  # A second Ctrl-C must not cost a run its summary.
        folders, interrupted = _run_each(launches, caps)
        caps.divide_rest()
    _tell(f"symgate: in all, {_spent(caps)}\n")
    with open_runs(folders) as opened:
        runs = [run for run in opened if case_comparisons(run)] or opened
        for run in (run for run in opened if run not in runs):
            _tell(f"ERROR: {run.title} is left out of the table. {' '.join(run.summary.warnings)}")
        code = show_table(runs, given.format and TableFormat(given.format), given.output)
        again = _compare_command(launches[0], runs)
    _tell(f"\nTo see the table again (add -o choice.html for a page with a plot):\n  {again}")
    return INTERRUPTION if interrupted else NO_VERDICT if len(runs) < len(launches) else code


def _checked(models: Sequence[str], flags: Flags, choice: Choice) -> list[Launch]:
    """Raises SetupError for any candidate, before one of them is paid for."""
    if len(models) > MOST_RUNS:
        raise SetupError(f"Name at most {MOST_RUNS} models, not {len(models)}.")
    for name in (name for name in models if models.count(name) > 1):
        raise SetupError(
            f"{name} is named twice. To try one model with two settings, give each a "
            "[models.NAME] table in symgate.toml, and name those."
        )
    settings = with_flags(read_project(Path.cwd(), flags.gate_config).settings, flags)
    if (settings.baseline or "none").lower() == "none":
        raise SetupError(
            "The candidates are compared with a baseline. Add --baseline NAME; to record one "
            "first, run `symgate baseline record --model MODEL --as NAME`."
        )
    if len(models) > 1 and {"input_price", "output_price"} & flags.model_option.keys():
        raise SetupError(f"--model-option would give every model the same price. {_OWN_PRICE}.")
    launches, estimates = [], []
    for place, name in enumerate(models, 1):
        own = flags.overlaid(read_flags({"model": name}, Path.cwd(), spell=lambda _: "MODEL"))
        if settings.run_dir:
            folder = f"{place}-" + re.sub(r"[^\w.]+", "-", name)[-100:]
            own = own.replace(run_dir=settings.run_dir / folder)
        launch = prepare(own, Path.cwd(), named=choice.names)
        launch = launch.selecting(*select(launch.plan, choice))
        if not any(test.comparison for test in launch.plan.tests()):
            raise SetupError(
                f"Baseline {launch.plan.baseline_name} has no right and wrong answers for what is "
                "selected. Select one of its tasks or data sets with -m."
            )
        assert launch.spec is not None
        check_ready(launch.spec)
        if settings.max_cost is not None and price_of(launch.spec) is None:
            raise SetupError(
                f"--max-cost needs a price, and none is known for {name}. {_OWN_PRICE}, or use "
                "--max-requests."
            )
        estimates.append(Estimator.of(launch.plan, launch.suite, launch.spec))
        launches.append(launch)
    servers = {(each.spec.provider, each.spec.url) for each in launches if each.spec}
    if len(servers) > 1 and "api_key_env" in flags.model_option:
        raise SetupError(
            "--model-option would send one key to every model's server. Set api_key_env under "
            "[models.NAME] in symgate.toml, for the model that needs it."
        )
    _announce(launches, estimates)
    return launches


def _announce(launches: Sequence[Launch], estimators: Sequence[Estimator]) -> None:
    plan, usd, requests = launches[0].plan, 0.0, 0.0
    _tell(f"symgate: {counted(len(launches), 'candidate')} against baseline {plan.baseline_name}")
    for launch, estimator in zip(launches, estimators, strict=True):
        line = cost_line(launch, estimator, launch.plan.sizes).removeprefix("symgate: ")
        _tell(f"  {launch.plan.model.title}: {line}")
        typical = estimator.typical(launch.plan.sizes)
        usd, requests = usd + (typical.cost_usd or 0), requests + typical.requests
    caps = ((plan.settings.max_cost, usd), (plan.settings.max_requests, requests))
    if any(cap is not None and cap < needed for cap, needed in caps):
        _tell("symgate: that is more than the cap allows, so the last ones may be left unfinished")


def _run_each(launches: Sequence[Launch], caps: SharedCaps) -> tuple[list[Path], bool]:
    """The runs' folders, and whether Ctrl-C ended it."""
    started, interrupted = set[Path](), False
    # Local models go first, since only loading one shows whether it can be loaded.
    for launch in sorted(launches, key=lambda each: not _is_local(each)):
        if interrupted and _is_local(launch):
            continue
        _tell(f"symgate: {'leaving' if interrupted else 'asking'} {launch.plan.model.title}")
        record = launch.record.replace(started=datetime.now(UTC))
        try:
            with on_signals(signal.default_int_handler):
                live = LiveRun(replace(launch, plan=caps.for_next(launch.plan), record=record))
        except (SetupError, KeyboardInterrupt) as error:
            if not started:
                raise
            interrupted = interrupted or isinstance(error, KeyboardInterrupt)
            _tell(f"ERROR: {launch.plan.model.title} is left out of the table. {error}")
            continue
        # After Ctrl-C the others still get a folder, so that each can be resumed.
        ending = Ending(broken=INTERRUPTED) if interrupted else _ask(live)
        interrupted = interrupted or INTERRUPTED in (ending.broken, live.halt)
        caps.count(live.finish(ending))
        started.add(launch.folder)
        del live
        gc.collect()  # A local model's weights must go before the next one's come.
    return [launch.folder for launch in launches if launch.folder in started], interrupted


def _is_local(launch: Launch) -> bool:
    return launch.spec is not None and launch.spec.provider is Provider.HF


def _ask(live: LiveRun) -> Ending:
    progress = ProgressLine(live.progress, sys.stderr)
    try:
        with suppress(KeyboardInterrupt), closing(progress), on_signals(signal.default_int_handler):
            live.start()
            for test in live.run.plan.work():
                live.result(test.scope)
            return Ending()
    except Halted as halted:
        return Ending(broken=halted.halt)
    return Ending(broken=INTERRUPTED)


def _spent(caps: SharedCaps) -> str:
    used = [run.summary.usage for run in caps.runs]
    words = counted(sum(usage.requests for usage in used), "request")
    if usd := sum(usage.cost_usd or 0 for usage in used):
        some = any(usage.cost_usd is None for usage in used)
        words += f", and {dollars(usd)}{' for the models with a known price' * some}"
    if unconfirmed := sum(usage.unconfirmed_usd for usage in used):
        words += f", and up to {dollars(unconfirmed)} for attempts with no bill"
    return words


def _compare_command(launch: Launch, runs: Sequence[StoredRun]) -> str:
    settings = launch.plan.settings
    baseline = str(settings.baseline)
    words = ["symgate", "compare", short(Path(baseline)) if names_a_file(baseline) else baseline]
    words += [short(run.folder) if settings.run_dir else run.record.id for run in runs]
    words += ["--format=text"] * (len(runs) == 1)
    words += [f"--gate-config={short(settings.gate_config)}"] if settings.gate_config else []
    return shlex.join(words)


def _tell(text: str) -> None:
    """Standard output has only the table, which may be JSON."""
    print(printable(text), file=sys.stderr, flush=True)
