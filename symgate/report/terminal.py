"""The summary that ends a run: a table of tasks by level, the verdict, and what to do next."""

import io
import shlex
from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from symgate.files import short
from symgate.gate.evidence import Cause
from symgate.gate.verdict import Status
from symgate.report.datasets import group_table
from symgate.report.sentences import comparison_line, findings, outcomes_line, usage_line
from symgate.report.signs import sign_lines
from symgate.report.words import headline, rate_words
from symgate.store.run import StoredRun
from symgate.store.summary import Result, Summary
from symgate.text import printable, rate_or_dash

_MARKS = {
    Status.PASSED: (" ", "green", ""),
    Status.FAILED: ("F", "bold red", "F failed"),
    Status.XFAILED: ("x", "dim", "x cannot fail"),
    Status.ERROR: ("E", "yellow", "E no verdict"),
}
_VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "error": "bold yellow"}
_LABEL_WIDTH, _CELL_WIDTH = 20, 7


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
        console.print()
        for table in _tables(summary, console.width):
            console.print(table)
        if legend := _legend(summary):
            say(legend, "dim")
        console.print()
        for line in (*_breaking_points(run), outcomes_line(summary)):
            say(line)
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


def _tables(summary: Summary, width: int) -> Iterator[Table]:
    sets = [found.name for found in summary.datasets]
    tasks = [test for test in summary.tests if test.task and test.task not in sets]
    suite = [test for test in summary.pooled if not test.task]
    if tasks:
        yield _levels(summary, tasks + suite * (not sets), width)
    for name in sets:
        yield _groups(summary, name)
    if sets and suite:
        yield _levels(summary, suite, width)


def _groups(summary: Summary, name: str) -> Table:
    found, table = group_table(summary, name), Table.grid()
    table.add_column(min_width=_LABEL_WIDTH, overflow="fold")
    for _ in found.head[1:]:
        table.add_column(justify="left", no_wrap=True)
    widths = [max(len(title), _CELL_WIDTH - 3) + 2 for title in found.head[1:]]

    def row(cells: list[str], mark: str) -> list[Text]:
        figures = list(map(str.rjust, cells[1:], widths))
        return [Text(cells[0]), *map(Text, figures[:-1]), Text(figures[-1] + mark)]

    table.add_row(*row(found.head, ""), style="bold")
    for test, (group, *figures) in found.rows:
        mark, style, _ = _MARKS[test.status]
        *cells, last = row([f"  {group}", *figures], mark)
        table.add_row(*cells, Text(last.plain, style))
    return table


def _levels(summary: Summary, tests: list[Result], width: int) -> Table:
    columns = max(1, (width - _LABEL_WIDTH) // _CELL_WIDTH)
    table = Table.grid()
    table.add_column(min_width=_LABEL_WIDTH, no_wrap=True)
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
    return Text(f"{rate_words(test.compared):>{_CELL_WIDTH - 1}}{mark}", style)


def _legend(summary: Summary) -> str:
    tests = summary.tests
    keys = [_MARKS[status][2] for status in Status if any(t.status is status for t in tests)]
    if any(test.partial and test.pass_rate is not None for test in tests):
        keys.append("~ estimated: not every problem has a reply")
    return "; ".join(filter(None, keys))


def _breaking_points(run: StoredRun) -> Iterator[str]:
    if run.summary.breaking_points:
        yield "The pass rate crosses 50% at (95% interval):"
    for task, crossing in run.summary.breaking_points.items():
        yield f"  {task:<{_LABEL_WIDTH}}{run.plan.tasks[task].unit}: {crossing}"


def _next_steps(run: StoredRun, in_full: bool) -> Iterator[str]:
    summary, place = run.summary, shlex.quote(short(run.folder))
    if summary.message:
        yield summary.message
        yield f"To ask only what is missing: {run.resume_command(in_full=in_full)}"
    elif summary.baseline is None and summary.cases and not any(c.partial for c in summary.cases):
        if any(c.cause is Cause.THRESHOLD and not c.explained_by for c in summary.cases):
            yield "A first run is red where the model runs out of ability."
        yield f"To gate later runs against this one: symgate baseline accept {place}"
    yield whereabouts(run)


def whereabouts(run: StoredRun) -> str:
    folder = short(run.folder)
    return f"The run is in {folder}; for a page to read: symgate report {shlex.quote(folder)}"
