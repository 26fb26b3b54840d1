"""Data sets in reports: a table of groups where a task has a curve, and what became of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from symgate.gate.pairing import RowCounts
from symgate.plan.compare import how_to_record
from symgate.plan.plan import Plan
from symgate.report.words import rate_words
from symgate.store.summary import Result, Summary
from symgate.text import counted, rate_or_dash


@dataclass(frozen=True)
class GroupTable:
    head: list[str]
    rows: list[tuple[Result, list[str]]]
    """Each test with its cells. The first is its group, and the last the rate that was judged."""


def group_table(summary: Summary, name: str) -> GroupTable:
    tests = [test for test in summary.tests if test.task == name]
    groups = [test for test in tests if test.level]
    # The pooled test leaves out a group of which the baseline has no row.
    pool = "compared groups" if len({test.lost is None for test in groups}) > 1 else "all groups"
    columns = {
        name: [str(test.level or pool) for test in tests],
        "rows ": [f"{test.problems:,}" for test in tests],
    }
    compared = [test if test.lost is not None else None for test in tests]
    before = [rate_or_dash(test.baseline_rate) for test in tests]
    rates = list(map(rate_words, tests))
    if not any(compared):
        columns["pass rate"] = rates
    elif all(compared) and not any(test.paired for test in tests):
        columns |= {"baseline ": before, "pass rate": rates}
    else:
        columns |= {
            "pass rate": rates,
            "rows compared": [f"{test.compared.problems if test else 0:,}" for test in compared],
            "baseline ": before,
            "now ": [rate_words(test.compared) if test else "-" for test in compared],
        }
    cells = map(list, zip(*columns.values(), strict=True))
    return GroupTable([title.strip() for title in columns], list(zip(tests, cells, strict=True)))


def row_lines(summary: Summary) -> Iterator[str]:
    return (line for found in summary.datasets for line in changed_rows(found))


def changed_rows(found: RowCounts) -> Iterator[str]:
    """Why some rows are not compared."""
    if found.in_baseline:
        if found.added or found.edited or found.removed:
            yield (
                f"{found.name} has changed since the baseline: {counted(found.added, 'row')} "
                f"added, {found.edited:,} edited and {found.removed:,} removed. Those are left out "
                "of the comparison, and the rest are compared as usual."
            )
        if found.repeated:
            yield (
                f"In {found.name}, the comparison leaves out {counted(found.repeated, 'row')} "
                "with the same question as another, since one reply serves both."
            )


def unmatched_datasets(plan: Plan) -> Iterator[str]:
    """Warnings of those that only the baseline has, and of those that it lacks."""
    recorded = plan.baseline.cases if plan.baseline and plan.scopes else []
    for name in dict.fromkeys(e.task for e in recorded if e.rows and e.task not in plan.tasks):
        yield (
            f"Baseline {plan.baseline_name} has the data set {name}, which the settings lack, so "
            f"that is not tested. If it was renamed, call it [datasets.{name}] again. To give it "
            "up, record the baseline again with --replace."
        )
    for found in plan.row_counts if plan.baseline else ():
        if not found.in_baseline:
            yield (
                f"Baseline {plan.baseline_name} lacks the data set {found.name}, so that is not "
                f"compared. {how_to_record(plan, found.name)}"
            )
