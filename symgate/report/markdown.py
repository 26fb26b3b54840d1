"""GitHub's Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from symgate.report import shortlist_words, words
from symgate.report._curves import breaking_point
from symgate.report._diagnosis import diagnose
from symgate.report._facts import other_tests
from symgate.report._tuning import tunings
from symgate.report.row_notes import broken_problems, without_rows
from symgate.report.sentences import comparison_line, outcomes_line, remarks, usage_line
from symgate.report.shortlist import Shortlist, shortlist
from symgate.report.signs import sign_lines
from symgate.report.tables import (
    MARKS,
    Column,
    Table,
    broken_table,
    data_set_table,
    failure_table,
    group_table,
    level_table,
    part_table,
    table_of,
)
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import clipped, counted, one_line, printable

MOST_BYTES = 60_000
"""A comment holds 65,536 characters, and a job summary 1 MiB."""
_ROWS, _NOTES, _COLUMNS = 20, 5, 12
_LEADING_ROWS = 5
"""So many broken rows are on the first screen. The others are folded beneath."""
_ICONS = {"pass": "✅", "fail": "❌", "error": "⚠️", "measured": "📏"}
_IN_A_CELL = str.maketrans({"~": "≈", "$": r"\$", "<": "&lt;"})
"""Two tildes on a line would strike out what lies between."""
_SHORTENED = "Shortened to fit. `symgate report` writes the whole page."
_PLAIN = re.compile(r"\(?(?!www\.|gh-)(?:[^\W_]|[-+.,%=/'])*[).,;:]*|->|<=?|\(?\$[\d,.]+\)?", re.I)


def markdown(runs: Sequence[StoredRun]) -> str:
    blocks: list[str] = []
    if len(runs) > 1:
        table = shortlist(runs)
        blocks += _shortlist(table, runs) if table else [_overview(runs)]
    blocks += [block for run in runs for block in _verdict(run)]
    for tuning in tunings(runs):
        title = f"### Tuned against untuned: {text(tuning.title)}, from {text(tuning.base)}"
        blocks.append(f"{title}\n\n{_table(tuning.table)}")
    blocks += [block for run in runs for block in _details(run, named=len(runs) > 1)]
    return _fitted(blocks)


def shortlist_markdown(table: Shortlist, runs: Sequence[StoredRun]) -> str:
    return _fitted(_shortlist(table, runs))


def _fitted(blocks: Iterable[str]) -> str:
    room, kept = MOST_BYTES - len(_SHORTENED) - 2, []
    for block in filter(None, blocks):
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append(_SHORTENED)
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def text(raw: str, most: int = 1000) -> str:
    """Any word that GitHub might act on goes in a code span.

    Backslashes would not do: mentions, issue numbers and emoji are found after they are removed.
    """
    first, *rest = one_line(raw, most).split(" ")
    opening = _word(first) if first[:1].isalnum() or not first else _code(first)
    return " ".join([opening, *map(_word, rest)])


def _word(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word.replace("$", r"\$").replace("<", "&lt;")
    bare = word.rstrip(".,;:") or word
    return _code(bare) + word[len(bare) :]


def _code(word: str) -> str:
    ticks, pad = _longer_ticks(word, 1), " " if "`" in word else ""
    return f"{ticks}{pad}{word}{pad}{ticks}"


def _fenced(block: str) -> str:
    block = printable(clipped(block, 2000))
    ticks = _longer_ticks(block, 3)
    return f"{ticks}text\n{block}\n{ticks}"


def _longer_ticks(inside: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", inside))])


def _table(table: Table) -> str:
    columns = table.in_brief
    head, *rows = zip(*(_cells(table, column) for column in columns), strict=True)
    return _lines([head, ["---" if column.is_text else "--:" for column in columns], *rows])


def _across(table: Table) -> Iterator[str]:
    """Set the table's tests side by side, in as many tables as that takes."""
    lines = [_cells(table, column) for column in table.in_brief]
    for start in range(1, len(table.tests) + 1, _COLUMNS):
        head, *rows = ([line[0], *line[start : start + _COLUMNS]] for line in lines)
        yield _lines([head, ["---", *("--:" for _ in head[1:])], *rows])


def _cells(table: Table, column: Column) -> list[str]:
    """The title comes first."""
    if column.is_text:
        return [text(cell, 300) for cell in (column.title, *column.cells)]
    cells = [cell.translate(_IN_A_CELL) for cell in column.cells]
    if column.is_judged:
        marked = (
            f"{cell} {MARKS[t.status]}".rstrip() for cell, t in zip(cells, table.tests, strict=True)
        )
        cells = [f"**{cell}**" if cell.endswith(MARKS["failed"]) else cell for cell in marked]
    return [column.title, *cells]


def _lines(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)


def _shortlist(found: Shortlist, runs: Sequence[StoredRun]) -> Iterator[str]:
    yield f"## {text(shortlist_words.headline(found, runs))}"
    yield _table(shortlist_words.candidate_table(found, runs))
    yield text(shortlist_words.key(found))
    yield "\n".join(
        f"- {text(note)} {_code(one_line(command, 1000))}" if command else f"- {text(note)}"
        for note, command in shortlist_words.notes(found, runs)
    )


def _overview(runs: Sequence[StoredRun]) -> str:
    rows = [
        [run.title, _badge(run) + (", and the model has changed" if run.summary.changes else "")]
        for run in runs
    ]
    return _table(table_of(["Run", "Verdict"], rows))


def _badge(run: StoredRun) -> str:
    summary = run.summary
    icon = _ICONS["error" if words.passes_with_doubt(summary) else summary.conclusion]
    return f"{icon} {words.verdict_word(summary)}"


def _verdict(run: StoredRun) -> Iterator[str]:
    summary, started = run.summary, words.start_time(run)
    yield f"## {_badge(run)}{words.joint(summary)} {text(words.verdict_sentence(run))}"
    yield f"{text(comparison_line(summary))} Run {_code(one_line(summary.run))}, {started}."
    if wholes := _whole_data_sets(run):
        yield _table(data_set_table(wholes[:_ROWS]))
        if more := len(wholes[_ROWS:]):
            yield f"And {more:,} more, under the pass rates below."
    if broken := broken_problems(run):
        yield _table(broken_table(broken[:_LEADING_ROWS]))
        names = {row.case.task for row in broken}
        yield from (text(without_rows(t.note)) for t in summary.row_tests if t.task in names)
    if found := diagnose(run):
        yield f"**{found.question}** {text(found.answer)}"
        yield "\n".join(f"- {text(fact)}" for fact in found.facts)
        if found.resume:
            yield f"To ask only what is missing: {_code(one_line(found.resume, 1000))}"
    if run.plan.is_search:
        yield "\n".join(f"- {_breaking_point(run, task)}" for task in summary.breaking_points)
    yield from (f"> **Warning:** {text(warning)}" for warning in summary.warnings[:_NOTES])
    if failures := summary.fallen:
        yield _table(failure_table(failures[:_ROWS]))
        if more := len(failures[_ROWS:]):
            yield f"And {counted(more, 'more failed test')}."
    others = other_tests(run)
    if others:
        rows = [[test.name, test.status, test.note] for test in others[:_ROWS]]
        yield _table(table_of(["Other test", "Result", "Note"], rows, text_columns=3))
        if more := len(others[_ROWS:]):
            yield f"And {counted(more, 'more test')}."
    told = found.facts if found else ()
    lines = [*remarks(summary), *(line for line in sign_lines(summary) if line not in told)]
    if summary.cases:
        lines.append(outcomes_line(summary))
    yield "\n".join(f"- {text(line)}" for line in (*lines, usage_line(summary)))


def _whole_data_sets(run: StoredRun) -> list[Result]:
    """Give the test of all the rows of each data set, or its groups where it has no such test."""
    pooled = {test.task: test for test in run.summary.pooled}
    tests: list[Result] = []
    for name, groups in run.tasks.items():
        if name not in run.curves and any(group.asked for group in groups):
            tests += [pooled[name]] if name in pooled and len(groups) > 1 else groups
    return tests


def _details(run: StoredRun, *, named: bool) -> Iterator[str]:
    if named:
        yield f"### Details of {text(run.title)}"
    if broken := broken_problems(run)[_LEADING_ROWS:_ROWS]:
        yield _folded("More broken rows", [_table(broken_table(broken))])
    if any(case.asked for case in run.summary.cases):
        key = "F failed; E no verdict; x not tested; ≈ partial: from only some of the problems."
        by = dict.fromkeys("level" if task in run.curves else "group" for task in run.tasks)
        yield _folded(f"Pass rate by {' and '.join(by)}", [*_rate_tables(run), key])
    notes = [test.note for test in run.summary.fallen[:_NOTES]]
    notes += [f"{t.name}\n{t.note}" for t in other_tests(run)[:_NOTES] if t.status == "failed"]
    if notes:
        yield _folded("The worst failures, with examples", map(_fenced, notes))


def _folded(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _rate_tables(run: StoredRun) -> Iterator[str]:
    for task in run.tasks:
        if task in run.curves:
            yield from _across(level_table(run, task))
        else:
            yield _table(group_table(run.summary, task))
        if parts := part_table(run.summary, task):
            yield _table(parts)
        if breaking_point(run, task) and not run.plan.is_search:
            yield _breaking_point(run, task)


def _breaking_point(run: StoredRun, task: str) -> str:
    unit, crossing = run.plan.tasks[task].unit, run.summary.breaking_points[task]
    return text(f"Breaking point of {task}, in {unit} (95% interval): {crossing}.")
