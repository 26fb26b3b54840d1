"""The summary that ends a run: a table of tasks by level, the verdict, and what to do next."""

import io
import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from symgate._files import short
from symgate._text import printable, rate_or_dash
from symgate.gate._verdict import Status
from symgate.report._headline import comparison_line, findings, headline, outcomes_line, usage_line
from symgate.runs._info import RunInfo
from symgate.runs._summary import Cause, Result, Summary

_MARKS = {
    Status.PASSED: (" ", "green", ""),
    Status.FAILED: ("F", "bold red", "F failed"),
    Status.XFAILED: ("x", "dim", "x cannot fail"),
    Status.ERROR: ("E", "yellow", "E no verdict"),
}
_VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "error": "bold yellow"}
_LABEL_WIDTH, _CELL_WIDTH = 20, 7


def summary_text(
    summary: Summary, info: RunInfo, folder: Path, *, resume: str, width: int, colour: bool
) -> str:
    text = io.StringIO()
    console = Console(
        file=text, width=max(width, 60), color_system="standard" if colour else None, markup=False
    )

    def say(line: str, style: str = "") -> None:
        console.print(Text(printable(line), style), soft_wrap=True)

    say(comparison_line(summary))
    if any(case.asked for case in summary.cases):
        console.print()
        console.print(_table(summary, info, console.width))
        if legend := _legend(summary):
            say(legend, "dim")
        console.print()
        for line in (*_breaking_points(summary, info), outcomes_line(summary)):
            say(line)
    for test in summary.other_tests:
        if test.note and test.status in ("passed", "xfailed"):
            say(f"{test.name}: {test.note}")
    for line in (*findings(summary), usage_line(summary)):
        say(line)
    for warning in summary.warnings:
        say(f"Warning: {warning}", "yellow")
    console.print()
    say(headline(summary), _VERDICT_STYLES[summary.verdict])
    for line in _next_steps(summary, folder, resume):
        say(line)
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _table(summary: Summary, info: RunInfo, width: int) -> Table:
    columns = max(1, (width - _LABEL_WIDTH) // _CELL_WIDTH)
    table = Table.grid()
    table.add_column(min_width=_LABEL_WIDTH, no_wrap=True)
    tests = [*summary.cases, *summary.pooled]
    for _ in range(min(columns, len(tests))):
        table.add_column(no_wrap=True)
    for task in dict.fromkeys(test.task for test in tests):
        own = [test for test in tests if test.task == task]
        for start in range(0, len(own), columns):
            band = own[start : start + columns]
            levels = (_plain(str(test.level or "all")) for test in band)
            table.add_row(task or "suite", *levels, style="bold")
            if summary.baseline:
                table.add_row("  baseline", *(_plain(rate_or_dash(t.baseline_rate)) for t in band))
            table.add_row("  pass rate", *map(_cell, band))
    return table


def _plain(text: str) -> str:
    return f"{text:>{_CELL_WIDTH - 1}} "


def _cell(test: Result) -> Text:
    mark, style, _ = _MARKS[test.status]
    rate = ("~" if test.partial and test.pass_rate is not None else "") + rate_or_dash(
        test.pass_rate
    )
    return Text(f"{rate:>{_CELL_WIDTH - 1}}{mark}", style)


def _legend(summary: Summary) -> str:
    tests = [*summary.cases, *summary.pooled]
    keys = [_MARKS[status][2] for status in Status if any(t.status is status for t in tests)]
    if any(test.partial and test.pass_rate is not None for test in tests):
        keys.append("~ partial: not every problem was asked")
    return "; ".join(filter(None, keys))


def _breaking_points(summary: Summary, info: RunInfo) -> Iterator[str]:
    if summary.breaking_points:
        yield "The pass rate crosses 50% at (95% interval):"
    for task, crossing in summary.breaking_points.items():
        yield f"  {task:<{_LABEL_WIDTH}}{info.tasks[task].unit}: {crossing}"


def _next_steps(summary: Summary, folder: Path, resume: str) -> Iterator[str]:
    place = shlex.quote(short(folder))
    if summary.message:
        yield summary.message
        yield f"To ask only what is missing: {resume}"
    elif summary.baseline is None and summary.cases and not any(c.partial for c in summary.cases):
        if any(c.cause is Cause.THRESHOLD and not c.explained_by for c in summary.cases):
            yield "A first run is red where the model runs out of ability."
        yield f"To gate later runs against this one: symgate baseline accept {place}"
    yield f"The run is in {short(folder)}; for a page to read: symgate report {place}"
