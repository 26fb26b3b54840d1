"""GitHub's Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from symgate.gate.evidence import Cause
from symgate.report import shortlist_words, words
from symgate.report._curves import breaking_point
from symgate.report._diagnosis import diagnose
from symgate.report._facts import other_tests
from symgate.report._tuning import Tuning, tunings
from symgate.report.datasets import group_table
from symgate.report.sentences import comparison_line, findings, outcomes_line, usage_line
from symgate.report.shortlist import Shortlist, shortlist
from symgate.report.signs import sign_lines
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import clipped, counted, one_line, points, printable, rate_or_dash

MOST_BYTES = 60_000
"""A comment holds 65,536 characters, and a job summary 1 MiB."""
_ROWS, _NOTES, _COLUMNS = 20, 5, 12
_ICONS = {"pass": "✅", "fail": "❌", "error": "⚠️", "measured": "📏"}
_MARKS = {"failed": "**{} F**", "error": "{} E", "xfailed": "{} x", "passed": "{}"}
_IN_A_CELL = str.maketrans({"~": "≈", "$": r"\$", "<": "&lt;"})
_SHORTENED = "Shortened to fit. `symgate report` writes the whole page."
_PLAIN = re.compile(r"\(?(?!www\.|gh-)(?:[^\W_]|[-+.,%=/'])*[).,;:]*|->|<=?|\(?\$[\d,.]+\)?", re.I)


def markdown(runs: Sequence[StoredRun]) -> str:
    blocks: list[str] = []
    if len(runs) > 1:
        table = shortlist(runs)
        blocks += _shortlist(table, runs) if table else [_overview(runs)]
    blocks += [block for run in runs for block in _verdict(run)]
    blocks += map(_tuning, tunings(runs))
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
    ticks, pad = _longer_ticks(word, 1), " " * ("`" in word)
    return f"{ticks}{pad}{word}{pad}{ticks}"


def _fenced(block: str) -> str:
    block = printable(clipped(block, 2000))
    ticks = _longer_ticks(block, 3)
    return f"{ticks}text\n{block}\n{ticks}"


def _longer_ticks(inside: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", inside))])


def _table(head: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    rule = ["---"] * left + ["--:"] * (len(head) - left)
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (head, rule, *rows)
    )


def _shortlist(table: Shortlist, runs: Sequence[StoredRun]) -> Iterator[str]:
    yield f"## {text(shortlist_words.headline(table, runs))}"
    rows = [
        [text(title), *(cell.translate(_IN_A_CELL) for cell in cells)]
        for title, *cells in shortlist_words.rows(table, runs)
    ]
    yield _table(shortlist_words.HEAD, rows)
    yield text(shortlist_words.key(table))
    yield "\n".join(
        f"- {text(note.text)}" + f" {_code(one_line(note.command, 1000))}" * bool(note.command)
        for note in shortlist_words.notes(table, runs)
    )


def _overview(runs: Sequence[StoredRun]) -> str:
    rows = (
        [text(run.title), _badge(run) + ", and the model has changed" * bool(run.summary.changes)]
        for run in runs
    )
    return _table(["Run", "Verdict"], rows, left=2)


def _badge(run: StoredRun) -> str:
    summary = run.summary
    icon = _ICONS["error" if summary.changes and summary.verdict == "pass" else summary.conclusion]
    return f"{icon} {words.verdict_word(summary)}"


def _verdict(run: StoredRun) -> Iterator[str]:
    summary, started = run.summary, words.start_time(run)
    yield f"## {_badge(run)}{words.joint(summary)} {text(words.verdict_sentence(run))}"
    yield f"{text(comparison_line(summary))} Run {_code(one_line(summary.run))}, {started}."
    if found := diagnose(run):
        yield f"**{found.question}** {found.answer}"
        yield "\n".join(f"- {text(fact)}" for fact in found.facts)
        if found.resume:
            yield f"To ask only what is missing: {_code(one_line(found.resume, 1000))}"
    if run.plan.is_search:
        yield "\n".join(f"- {_breaking_point(run, task)}" for task in summary.breaking_points)
    yield from (f"> **Warning:** {text(warning)}" for warning in summary.warnings[:_NOTES])
    if run.failures:
        bar = words.bar_name(run.failures)
        head = ["Failed test", "Cause", bar, "Now", "Points down (95% interval)", "Lost, gained"]
        yield _table(head, map(_failure, run.failures[:_ROWS]), left=2)
        if more := len(run.failures[_ROWS:]):
            yield f"And {counted(more, 'more failed test')}."
    others = other_tests(run)
    if others:
        rows = ([text(t.name, 200), t.status, text(t.note, 300)] for t in others[:_ROWS])
        yield _table(["Other test", "Result", "Note"], rows, left=3)
        if more := len(others[_ROWS:]):
            yield f"And {counted(more, 'more test')}."
    told = found.facts if found else ()
    lines = [*findings(summary), *(line for line in sign_lines(summary) if line not in told)]
    lines += [*[outcomes_line(summary)] * bool(summary.cases)]
    yield "\n".join(f"- {text(line)}" for line in (*lines, usage_line(summary)))


def _failure(test: Result) -> list[str]:
    bar, down, pairs = test.threshold, points(test.shortfall), "-"
    if test.cause is Cause.REGRESSION and test.drop_interval:
        interval = " to ".join(map(points, test.drop_interval))
        bar, down = test.baseline_rate, f"**{down}** ({interval})"
        pairs = f"{test.lost}, {test.gained} ({text(words.p_text(test.p_value or 0))})"
    return [
        text(str(test.scope)),
        words.status_words(test),
        rate_or_dash(bar),
        _now(test),
        down,
        pairs,
    ]


def _details(run: StoredRun, *, named: bool) -> Iterator[str]:
    if named:
        yield f"### Details of {text(run.title)}"
    if any(case.asked for case in run.summary.cases):
        key = "F failed; E no verdict; x not tested; ≈ partial: from only some of the problems."
        tables = [block for task in run.curves for block in _levels(run, task)]
        tables += (_groups(run, name) for name in run.tasks if name not in run.curves)
        by = ["level"] * bool(run.curves) + ["group"] * bool(run.summary.datasets)
        yield _folded(f"Pass rate by {' and '.join(by)}", [*tables, key])
    notes = [test.note for test in run.failures[:_NOTES]]
    notes += [f"{t.name}\n{t.note}" for t in other_tests(run)[:_NOTES] if t.status == "failed"]
    if notes:
        yield _folded("The worst failures, with examples", map(_fenced, notes))


def _folded(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _levels(run: StoredRun, task: str) -> Iterator[str]:
    trained = run.trained_levels(task)
    for start in range(0, len(run.tasks[task]), _COLUMNS):
        cases = run.tasks[task][start : start + _COLUMNS]
        rows = [["pass rate", *(_MARKS[case.status].format(_now(case)) for case in cases)]]
        if run.summary.baseline:
            rows.append(["baseline", *(rate_or_dash(case.baseline_rate) for case in cases)])
        if any(case.threshold for case in cases):
            rows.append(["threshold", *(rate_or_dash(case.threshold) for case in cases)])
        if run.record.training:
            rows.append(["tuning", *("trained" if c.level in trained else "unseen" for c in cases)])
        yield _table([text(task), *(str(case.level) for case in cases)], rows)
    if breaking_point(run, task) and not run.plan.is_search:
        yield _breaking_point(run, task)


def _groups(run: StoredRun, name: str) -> str:
    table = group_table(run.summary, name)
    rows = (
        [
            text(group),
            *(cell.replace("~", "≈") for cell in (*cells, _MARKS[test.status].format(last))),
        ]
        for test, (group, *cells, last) in table.rows
    )
    return _table([text(name), *table.head[1:]], rows)


def _breaking_point(run: StoredRun, task: str) -> str:
    unit, crossing = run.plan.tasks[task].unit, run.summary.breaking_points[task]
    return text(f"Breaking point of {task}, in {unit} (95% interval): {crossing}.")


def _tuning(tuning: Tuning) -> str:
    rows = (
        [
            text(row.task),
            f"{'trained' if row.trained else 'unseen'}: {', '.join(map(str, row.levels))}",
            rate_or_dash(row.before),
            "≈" * row.partial + rate_or_dash(row.after),
        ]
        for row in tuning.rows
    )
    title = f"### Tuned against untuned: {text(tuning.title)}, from {text(tuning.base)}"
    return f"{title}\n\n{_table(['Task', 'Levels', 'Untuned', 'Tuned'], rows, left=2)}"


def _now(test: Result) -> str:
    """Two tildes on a line would strike out what lies between."""
    return words.rate_words(words.judged_rate(test)).replace("~", "≈")
