"""What became of a data set and its rows since the baseline, in words."""

from collections.abc import Iterator

from symgate.gate.row_counts import RowCounts
from symgate.plan.checks import how_to_record
from symgate.plan.plan import Plan
from symgate.text import counted


def changed_rows(found: RowCounts) -> Iterator[str]:
    if found.added or found.edited or found.removed:
        yield (
            f"{found.name} has changed since the baseline: {counted(found.added, 'row')} "
            f"added, {found.edited:,} edited and {found.removed:,} removed. Those are left out "
            "of the comparison, and the rest are compared as usual."
        )
    if found.repeated:
        questions = counted(found.rows - found.repeated, "different question")
        yield (
            f"The {found.rows:,} rows of {found.name} ask {questions}. One reply serves all the "
            "rows with the same question, so the rates count each question once."
        )


def unmatched_datasets(plan: Plan) -> Iterator[str]:
    """Warn of those that only the baseline has, and of those that it lacks."""
    if plan.baseline is None:
        return
    recorded = plan.baseline.cases if plan.scopes else []
    for name in dict.fromkeys(e.task for e in recorded if e.rows and e.task not in plan.tasks):
        yield (
            f"Baseline {plan.baseline_name} has the data set {name}, which the settings lack, so "
            f"that is not tested. If it was renamed, call it [datasets.{name}] again. To give it "
            "up, record the baseline again with --replace."
        )
    for found in plan.row_counts:
        if not found.in_baseline:
            yield (
                f"Baseline {plan.baseline_name} lacks the data set {found.name}, so that is not "
                f"compared. {how_to_record(plan, found.name)}"
            )
