"""The summary that ends a run: a table of tasks by level, the verdict, and what to do next."""

import io
import os
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from symgate.files import short
from symgate.gate.evidence import Cause
from symgate.gate.verdict import Status
from symgate.report.console import across, down, marked, say
from symgate.report.misses import cases_within
from symgate.report.sentences import comparison_line, outcomes_line, remarks, usage_line
from symgate.report.signs import sign_lines
from symgate.report.tables import MARKS, group_table, level_table, part_table
from symgate.report.words import headline, passes_with_doubt, rate_words, status_words
from symgate.store.run import StoredRun
from symgate.store.summary import EXIT_CODES, Summary
from symgate.text import counted, printable, rate_or_dash

_VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "error": "bold yellow"}
_LABEL_WIDTH = 19
_XFAILS = {
    "too few solved to test": "had too little that the baseline solved to show a loss",
    "not tested": "had nothing to be held to",
    "left out": "could not be asked",
}


def show_verdict(run: StoredRun, *, in_full: bool = False, page: str = "") -> int:
    """Print what pytest would, and return its exit code."""
    for test in run.summary.findings:
        say(f"{test.note}\n")
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = shutil.get_terminal_size().columns
    print(summary_text(run, width=width, colour=colour, in_full=in_full, page=page), end="")
    return EXIT_CODES[run.summary.verdict]


def xfail_line(summary: Summary) -> str:
    """pytest only counts these, and a reader would take them for known bugs."""
    tests = Counter(status_words(test) for test in summary.tests if test.status is Status.XFAILED)
    reasons = [f"{counted(count, 'test')} {_XFAILS[why]}" for why, count in tests.items()]
    if signs := sum(sign.status is Status.XFAILED for sign in summary.signs):
        reasons.append(
            f"{counted(signs, 'sign')} of change could not be measured, or may only warn"
        )
    return f"An xfailed test (x) is no loss, and no pass: {'; '.join(reasons)}." if reasons else ""


def summary_text(
    run: StoredRun, *, width: int, colour: bool, in_full: bool = False, page: str = ""
) -> str:
    """`in_full` is for a comparison, which may need problems that the run's own tests did not.

    `page` is the command that makes a page of this verdict, if the stored run has another.
    """
    summary, text = run.summary, io.StringIO()
    console = Console(
        file=text, width=max(width, 60), color_system="standard" if colour else None, markup=False
    )

    def write(line: str, style: str = "") -> None:
        console.print(Text(printable(line), style), soft_wrap=True)

    write(comparison_line(summary))
    listed = {row.dataset for row in summary.broken_rows}
    for test in summary.row_tests:  # pytest has shown the note of one that failed.
        if test.task in listed and not test.cause:
            write(test.note, "yellow")
    if any(case.asked for case in summary.cases):
        for table in _rate_tables(run, console.width):
            console.print(table, soft_wrap=isinstance(table, Text))
        if summary.verdict != "pass":
            console.print()
        for line in _breaking_points(run):
            write(line)
        rates = summary.overall
        if summary.verdict != "pass" or rates.correct + rates.wrong < rates.asked:
            write(outcomes_line(summary))
    for other in summary.other_tests:
        if other.note and other.status in ("passed", "xfailed"):
            write(f"{other.name}: {other.note}")
    changes = [change.note for change in summary.changes]
    for line in (*remarks(summary), *sign_lines(summary), usage_line(summary)):
        write(line, "yellow" if line in changes else "")
    for warning in summary.warnings:
        write(f"Warning: {warning}", "yellow")
    console.print()
    tone = "error" if passes_with_doubt(summary) else summary.verdict
    write(headline(summary), _VERDICT_STYLES[tone])
    for line in _next_steps(run, in_full):
        write(line)
    write(whereabouts(run, page))
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _rate_tables(run: StoredRun, width: int) -> Iterator[Grid | Text]:
    summary = run.summary
    label_width = max(_LABEL_WIDTH, *(len(task) + 1 for task in run.tasks))
    for task in run.tasks:
        if task in run.curves:
            table = level_table(run, task)
            is_brief = summary.verdict == "pass" and table.tests[-1].scope.pooled
            yield from across(table, label_width, width, is_brief=is_brief)
        else:
            yield down(group_table(summary, task), label_width)
        if parts := part_table(summary, task):
            yield down(parts, label_width)
    for suite in (test for test in summary.pooled if not (test.task or test.same_as)):
        label, now = Text("whole suite".ljust(label_width), "bold"), rate_words(suite.compared)
        yield Text.assemble(
            label, marked(now, suite), f" (was {rate_or_dash(suite.baseline_rate)})"
        )
    if legend := "; ".join(_legend(summary)):
        yield Text(legend, "dim")


def _legend(summary: Summary) -> Iterator[str]:
    for status, mark in MARKS.items():
        tests = (
            test for test in (*summary.cases, *summary.pooled) if mark and test.status == status
        )
        if meanings := dict.fromkeys("failed" if t.cause else status_words(t) for t in tests):
            yield f"{mark} {', or '.join(meanings)}"
    if any(test.partial and test.pass_rate is not None for test in summary.tests):
        yield "~ estimated from some of the problems"


def _breaking_points(run: StoredRun) -> Iterator[str]:
    """Breaking points help to choose levels, which is over once there is a baseline."""
    found = {task: at for task, at in run.summary.breaking_points.items() if at.level}
    if found and not run.summary.baseline:
        yield "The pass rate crosses 50% at (95% interval):"
        for task, crossing in found.items():
            yield f"  {task:<{_LABEL_WIDTH}} {run.plan.tasks[task].unit}: {crossing}"


def _next_steps(run: StoredRun, in_full: bool) -> Iterator[str]:
    summary, place = run.summary, shlex.quote(short(run.folder))
    if summary.message:
        yield summary.message
        if run.plan.imported:
            yield "To judge all the rows, have the tool run what is missing, and compare again."
        else:
            yield f"To ask only what is missing: {run.resume_command(in_full=in_full)}"
    elif summary.baseline is None and summary.cases and not any(c.partial for c in summary.cases):
        if any(c.cause is Cause.THRESHOLD and not c.explained_by for c in summary.cases):
            yield "With no baseline, red only marks where the model runs out of ability."
        yield f"To gate later runs against this one: symgate baseline accept {place}"
    if problem := _miss_to_show(summary):
        yield f"To see one miss in full: symgate show {place} {problem}"


def _miss_to_show(summary: Summary) -> str | None:
    """Give the arguments of `symgate show` for a broken row, or for a miss of the worst case."""
    if summary.broken_rows:
        return _by_row(summary.broken_rows[0].dataset, summary.broken_rows[0].row)
    cases = [c for c in cases_within(summary, summary.findings[:1]) if c.first_miss is not None]
    case = max(cases, key=lambda case: case.shortfall, default=None)
    if case is None or summary.verdict != "fail":
        return None
    if case.first_miss_row is None:
        return f"{shlex.quote(str(case.scope))} {case.first_miss}"
    return _by_row(str(case.scope), case.first_miss_row)


def _by_row(name: str, row: str) -> str:
    return f"{shlex.quote(name)} --row{'=' if row.startswith('-') else ' '}{shlex.quote(row)}"


def whereabouts(run: StoredRun, page: str = "") -> str:
    return f"For a page to read: {page or shlex.join(['symgate', 'report', short(run.folder)])}"
