"""A tuned model against the one that it was tuned from, on trained and on unseen levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from symgate.gate.baseline import ModelInfo
from symgate.gate.scopes import Scope
from symgate.report.tables import Table, table_of
from symgate.report.words import rate_text, signed_points
from symgate.store.run import StoredRun
from symgate.store.summary import Result
from symgate.text import one_line, percent

_HEAD = ["Task", "Levels", "Untuned", "Tuned", "Points"]
_Untuned = dict[Scope, tuple[float, bool]]
"""Each case has the base model's pass rate, and whether that is partial."""


@dataclass(frozen=True)
class Tuning:
    title: str
    base: str
    untuned_source: str | None
    table: Table


def tunings(runs: Sequence[StoredRun]) -> Iterator[Tuning]:
    for run in runs:
        if training := run.record.training:
            source, untuned = _untuned(run, runs, training.base)
            table = table_of(_HEAD, list(_rows(run, untuned)), text_columns=2)
            yield Tuning(run.title, training.base, source, table)


def _untuned(run: StoredRun, runs: Sequence[StoredRun], base: str) -> tuple[str | None, _Untuned]:
    """Take the base model's rates from another run of the report, or else from the baseline."""
    for other in runs:
        if other is not run and _is(other.plan.model, base):
            cases = [case for case in other.summary.cases if case.pass_rate is not None]
            return other.title, {case.scope: (case.pass_rate or 0, case.partial) for case in cases}
    if run.plan.baseline and _is(run.plan.baseline.model, base):
        source = f"{run.plan.baseline.model.title}, from baseline {run.summary.baseline}"
        cases = [case for case in run.summary.cases if case.baseline_rate is not None]
        return source, {case.scope: (case.baseline_rate or 0, False) for case in cases}
    return None, {}


def _rows(run: StoredRun, untuned: _Untuned) -> Iterator[list[str]]:
    for task, cases in run.curves.items():
        seen = run.trained_levels(task)
        for kind, is_trained in (("trained", True), ("unseen", False)):
            own = [case for case in cases if case.replied and (case.level in seen) == is_trained]
            # Only levels that both models answered compare.
            shared = [case for case in own if case.scope in untuned]
            if own:
                yield _row(task, kind, shared or own, [untuned[case.scope] for case in shared])


def _row(task: str, kind: str, cases: list[Result], old: list[tuple[float, bool]]) -> list[str]:
    levels = one_line(f"{kind}: {', '.join(str(case.level) for case in cases)}")
    after = fmean(case.pass_rate or 0 for case in cases)
    is_partial = any(case.partial for case in cases) or any(partial for _, partial in old)
    now = rate_text(after, is_partial)
    if not old:
        return [task, levels, "-", now, "-"]
    before = fmean(rate for rate, _ in old)
    return [task, levels, percent(before), now, signed_points(after - before)]


def _is(model: ModelInfo, name: str) -> bool:
    return name.removeprefix("hf:") in (n.removeprefix("hf:") for n in (model.name, model.id))
