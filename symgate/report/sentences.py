"""A summary in sentences, the same in every kind of report."""

from collections.abc import Iterator

from symgate.gate.row_counts import RowCounts
from symgate.gate.verdict import Status
from symgate.report.words import outcome_words
from symgate.store.summary import Drop, Summary
from symgate.text import counted, dollars, in_points, one_line, points


def comparison_line(summary: Summary) -> str:
    if not (summary.cases or summary.signs):
        return summary.title
    if summary.baseline is None:
        return f"{summary.title}, with no baseline: nothing is compared."
    changed = f" Changed: {'; '.join(summary.differences)}." if summary.differences else ""
    return f"{summary.title} against baseline {summary.baseline}.{changed}"


def remarks(summary: Summary) -> Iterator[str]:
    """Say what a reader should know beside the verdict."""
    yield from (found.note for found in summary.inconclusive)
    yield from (line for counts in summary.datasets for line in changed_rows(counts))
    if summary.imported_from and any(counts.added for counts in summary.datasets):
        yield "A row that had only errors on the old side counts as added."
    if summary.verdict != "pass" and summary.largest_drops:
        drops = (f"{_fall(drop)} ({_ends(drop.interval)})" for drop in summary.largest_drops)
        yield f"Largest drops (95% interval): {'; '.join(drops)}."
    elif better := summary.better:
        gain, interval = in_points(better.gain), _ends(better.interval)
        measure = "mean score" if summary.overall.compared.is_scored else "pass rate"
        yield f"The overall {measure} is {gain} above the baseline's (95% interval {interval})."
    elif summary.largest_drops:
        drop = summary.largest_drops[0]
        yield f"Largest drop: {_fall(drop)} (95% interval {_ends(drop.interval)})."
    if summary.verdict == "pass" and (line := _sensitivity(summary)):
        yield line
    broken = {row.dataset for row in summary.broken_rows}
    for test in summary.row_tests:
        if test.task not in broken and test.status in (Status.PASSED, Status.XFAILED):
            yield one_line(test.note, 1000)


def _fall(drop: Drop) -> str:
    return f"{drop.task}[{drop.level}] by {in_points(drop.drop)}"


def _ends(interval: tuple[float, float]) -> str:
    return " to ".join(map(points, interval))


def changed_rows(found: RowCounts) -> Iterator[str]:
    if found.added or found.edited or found.removed:
        yield (
            f"{found.name} has changed since the baseline: {counted(found.added, 'row')} "
            f"added, {found.edited:,} edited and {found.removed:,} removed. Those are left out "
            "of the comparison, and the rest are compared as usual."
        )
    if found.clusters:
        yield (
            f"The {found.rows:,} rows of {found.name} lie in {counted(found.clusters, 'cluster')}, "
            "and each cluster counts once, as the mean of its rows."
        )
    if found.repeated:
        questions = counted(found.rows - found.repeated, "different question")
        yield (
            f"The {found.rows:,} rows of {found.name} ask {questions}. One reply serves all the "
            "rows with the same question, so the rates count each question once."
        )


def _sensitivity(summary: Summary) -> str | None:
    """The widest kind of test speaks for the run, and of several such the least sensitive."""
    scopes = {
        "overall": [test for test in summary.pooled if not test.task],
        "in one task": [test for test in summary.pooled if test.task],
        "in one tested case": summary.cases,
    }
    for where, tests in scopes.items():
        if drops := {test.scope: test.detectable_drop for test in tests if test.detectable_drop}:
            first, *others = drops
            drop = in_points(max(drops.values()))
            if first.task and not others:
                where = f"in {first.task if first.pooled else first}"
            return f"A drop of {drop} {where} would be caught at least 80% of the time."
    return None


def outcomes_line(summary: Summary) -> str:
    return f"Outcomes: {outcome_words(summary.overall.counts)}."


def usage_line(summary: Summary) -> str:
    if summary.imported_from:
        return f"These results are from {summary.imported_from}, and symgate asked nothing."
    return f"Used: {used(summary)}"


def used(summary: Summary) -> str:
    usage = summary.usage
    parts = [counted(usage.requests, "request")]
    if usage.input_tokens or usage.output_tokens:
        parts.append(f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out")
    if usage.cost_usd is not None:
        parts.append(dollars(usage.cost_usd))
    if usage.unconfirmed_usd:
        parts.append(f"and up to {dollars(usage.unconfirmed_usd)} for attempts with no bill")
    if (judge := usage.judge) is None:
        return f"{', '.join(parts)}."
    cost = "" if judge.cost_usd is None else f", for {dollars(judge.cost_usd)}"
    return f"{', '.join(parts)}. The judge gave {judge.replies:,} of the replies{cost}."
