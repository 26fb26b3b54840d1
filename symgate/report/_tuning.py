"""A tuned model against the one that it was tuned from, on trained and on unseen levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from symgate.gate.baseline import ModelInfo
from symgate.report.tables import Table, table_of
from symgate.report.words import estimated, signed_points
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import one_line, percent

_HEAD = ["Task", "Levels", "Untuned", "Tuned", "Points"]


@dataclass(frozen=True)
class Tuning:
    title: str
    base: str
    untuned: str | None
    """This says where the untuned rates come from, if the report has any."""
    table: Table


def tunings(runs: Sequence[StoredRun]) -> Iterator[Tuning]:
    for run in runs:
        if run.record.training is None:
            continue
        base, baseline = run.record.training.base, run.plan.baseline
        source, before = None, {}
        if other := next((r for r in runs if r is not run and _is(r.plan.model, base)), None):
            source = other.title
            before = {c.scope: (c.pass_rate, c.partial) for c in other.summary.cases}
        elif baseline and _is(baseline.model, base):
            source = f"{baseline.model.title}, from baseline {run.summary.baseline}"
            before = {c.scope: (c.baseline_rate, False) for c in run.summary.cases}
        rows = []
        for task, cases in run.curves.items():
            seen = run.trained_levels(task)
            for trained in (True, False):
                own = [c for c in cases if c.replied and (c.level in seen) == trained]
                # Only levels that both models answered compare.
                shared = [case for case in own if before.get(case.scope, (None,))[0] is not None]
                if own := shared or own:
                    old = [before[case.scope] for case in shared]
                    rows.append(_row(task, trained, own, old))
        yield Tuning(run.title, base, source, table_of(_HEAD, rows, text_columns=2))


def _row(
    task: str, trained: bool, cases: list[Result], old: Sequence[tuple[float | None, bool]]
) -> list[str]:
    levels = f"{'trained' if trained else 'unseen'}: {', '.join(str(c.level) for c in cases)}"
    after = fmean(case.pass_rate or 0 for case in cases)
    is_partial = any(case.partial for case in cases) or any(partial for _, partial in old)
    now = estimated(percent(after), is_partial)
    if not old:
        return [task, one_line(levels), "-", now, "-"]
    before = fmean(rate or 0 for rate, _ in old)
    return [task, one_line(levels), percent(before), now, signed_points(after - before)]


def _is(model: ModelInfo, name: str) -> bool:
    return name.removeprefix("hf:") in (n.removeprefix("hf:") for n in (model.name, model.id))
