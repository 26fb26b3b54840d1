"""The terminal's tables of pass rates: tasks by level, and data sets by group."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from symgate.gate.verdict import Status
from symgate.report.datasets import group_table
from symgate.report.words import rate_words, status_words
from symgate.store.summary import Result, Summary
from symgate.text import rate_or_dash

_MARKS = {
    Status.PASSED: (" ", "green"),
    Status.FAILED: ("F", "bold red"),
    Status.XFAILED: ("x", "dim"),
    Status.ERROR: ("E", "yellow"),
}
LABEL_WIDTH, _CELL_WIDTH, _WAS_WIDTH = 19, 7, 5


def rate_tables(summary: Summary, width: int) -> Iterator[Table | Text]:
    sets = [found.name for found in summary.datasets]
    for task in dict.fromkeys(test.task for test in summary.tests if test.task):
        yield _groups(summary, task) if task in sets else _levels(summary, task, width)
    for suite in (test for test in summary.pooled if not test.task):
        label = Text(f"{'whole suite':<{_label_width(summary)}}", "bold")
        yield Text.assemble(label, _cell(suite), f" (was {rate_or_dash(suite.baseline_rate)})")
    if legend := _legend(summary):
        yield Text(legend, "dim")


def _label_width(summary: Summary) -> int:
    return max(LABEL_WIDTH, *(len(test.task or "") + 1 for test in summary.tests))


def _levels(summary: Summary, task: str, width: int) -> Table:
    """Where all is well, the baseline's rate is given for the task, and not for each level."""
    tests, label = [test for test in summary.tests if test.task == task], _label_width(summary)
    is_brief = summary.verdict == "pass" and tests[-1].scope.pooled
    columns = max(1, (width - label - _WAS_WIDTH * is_brief) // _CELL_WIDTH)
    table = Table.grid()
    table.add_column(min_width=label, no_wrap=True)
    for _ in range(min(columns, len(tests)) + is_brief):
        table.add_column(no_wrap=True)
    for start in range(0, len(tests), columns):
        band = tests[start : start + columns]
        head = [_plain(str(test.level or "all")) for test in band]
        rates: list[Text | str] = [*map(_cell, band)]
        if is_brief and band[-1].scope.pooled:
            head.append("was".rjust(_WAS_WIDTH))
            rates.append(rate_or_dash(band[-1].baseline_rate).rjust(_WAS_WIDTH))
        table.add_row(task, *head, style="bold")
        if summary.baseline and not is_brief:
            table.add_row("  baseline", *(_plain(rate_or_dash(t.baseline_rate)) for t in band))
        table.add_row("  pass rate", *rates)
    return table


def _groups(summary: Summary, name: str) -> Table:
    found, table = group_table(summary, name), Table.grid()
    table.add_column(min_width=_label_width(summary), overflow="fold")
    for _ in found.head[1:]:
        table.add_column(no_wrap=True)
    widths = [max(len(title) + 2, _CELL_WIDTH - 1) for title in found.head[1:]]
    table.add_row(name, *map(str.rjust, found.head[1:], widths), style="bold")
    for test, (group, *figures) in found.rows:
        (*cells, last), (mark, style) = map(str.rjust, figures, widths), _MARKS[test.status]
        table.add_row(Text(f"  {group}"), *cells, Text(last + mark, style))
    return table


def _plain(text: str) -> str:
    return f"{text:>{_CELL_WIDTH - 1}} "


def _cell(test: Result) -> Text:
    mark, style = _MARKS[test.status]
    return Text(f"{rate_words(test.compared):>{_CELL_WIDTH - 1}}{mark}", style)


def _legend(summary: Summary) -> str:
    keys = []
    for status, (mark, _) in _MARKS.items():
        marked = (test for test in summary.tests if test.status is status is not Status.PASSED)
        meanings = dict.fromkeys("failed" if test.cause else status_words(test) for test in marked)
        keys += [f"{mark} {', or '.join(meanings)}"] * bool(meanings)
    if any(test.partial and test.pass_rate is not None for test in summary.tests):
        keys.append("~ estimated from some of the problems")
    return "; ".join(keys)
