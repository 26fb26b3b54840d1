"""The summary that ends a run: a table of tasks by level, the verdict, and what to do next."""

import io
import shlex
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from symgate.files import short
from symgate.gate.evidence import Cause
from symgate.gate.rates import total
from symgate.report._rate_tables import LABEL_WIDTH, rate_tables
from symgate.report.sentences import comparison_line, findings, outcomes_line, usage_line
from symgate.report.signs import sign_lines
from symgate.report.words import headline
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import printable

_VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "error": "bold yellow"}


def summary_text(run: StoredRun, *, width: int, colour: bool, in_full: bool = False) -> str:
    """`in_full` is for a comparison, which may need problems that the run's own tests did not."""
    summary, text = run.summary, io.StringIO()
    console = Console(
        file=text, width=max(width, 60), color_system="standard" if colour else None, markup=False
    )

    def say(line: str, style: str = "") -> None:
        console.print(Text(printable(line), style), soft_wrap=True)

    say(comparison_line(summary))
    if any(case.asked for case in summary.cases):
        for table in rate_tables(summary, console.width):
            console.print(table, soft_wrap=isinstance(table, Text))
        if summary.verdict != "pass":
            console.print()
        for line in _breaking_points(run):
            say(line)
        rates = total(summary.cases)
        if summary.verdict != "pass" or rates.correct + rates.wrong < rates.asked:
            say(outcomes_line(summary))
    for test in summary.other_tests:
        if test.note and test.status in ("passed", "xfailed"):
            say(f"{test.name}: {test.note}")
    changes = [change.note for change in summary.changes]
    for line in (*findings(summary), *sign_lines(summary), usage_line(summary)):
        say(line, "yellow" if line in changes else "")
    for warning in summary.warnings:
        say(f"Warning: {warning}", "yellow")
    console.print()
    wary = summary.changes and summary.verdict == "pass"
    say(headline(summary), _VERDICT_STYLES["error" if wary else summary.verdict])
    for line in _next_steps(run, in_full):
        say(line)
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _breaking_points(run: StoredRun) -> Iterator[str]:
    """They help to choose levels, which is over once there is a baseline."""
    found = {task: at for task, at in run.summary.breaking_points.items() if at.level}
    if found and not run.summary.baseline:
        yield "The pass rate crosses 50% at (95% interval):"
        for task, crossing in found.items():
            yield f"  {task:<{LABEL_WIDTH}} {run.plan.tasks[task].unit}: {crossing}"


def _next_steps(run: StoredRun, in_full: bool) -> Iterator[str]:
    summary, place = run.summary, shlex.quote(short(run.folder))
    if summary.message:
        yield summary.message
        yield f"To ask only what is missing: {run.resume_command(in_full=in_full)}"
    elif summary.baseline is None and summary.cases and not any(c.partial for c in summary.cases):
        if any(c.cause is Cause.THRESHOLD and not c.explained_by for c in summary.cases):
            yield "With no baseline, red only marks where the model runs out of ability."
        yield f"To gate later runs against this one: symgate baseline accept {place}"
    if summary.verdict == "fail" and (case := _worst_case(run)):
        problem = f"{shlex.quote(str(case.scope))} {case.first_miss}"
        yield f"To see one miss in full: symgate show {place} {problem}"
    yield whereabouts(run)


def _worst_case(run: StoredRun) -> Result | None:
    failed = [test.scope for test in run.failures[:1]]
    cases = (c for c in run.summary.cases if any(s.includes(c.scope.case) for s in failed))
    return max(
        (c for c in cases if c.first_miss is not None), key=lambda c: c.shortfall, default=None
    )


def whereabouts(run: StoredRun) -> str:
    return f"For a page to read: symgate report {shlex.quote(short(run.folder))}"
