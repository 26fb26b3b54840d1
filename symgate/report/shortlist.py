"""Several runs against one baseline: the figures of the table, which are also its JSON."""

from collections.abc import Sequence
from typing import Literal

from symgate.gate.assessment import Assessment, side_by_side
from symgate.gate.ending import Reason, RunVerdict
from symgate.gate.rates import cost_per_correct
from symgate.gate.standing import Standing
from symgate.gate.stored import Stored
from symgate.report.tables import typical_and_slow
from symgate.store.run import StoredRun
from symgate.store.summary import SignResult

MOST_RUNS = 12
"""Markers and colours can tell so many apart."""


class TableEntry(Stored):
    """The baseline and the candidates both have these. A figure that is not known is None."""

    model: str
    label: str | None
    simulated: bool
    pass_rate: float | None
    score: float | None
    cost_per_correct_usd: float | None


class BaselineEntry(TableEntry):
    name: str
    pass_rate: float


class CandidateEntry(TableEntry):
    run: str
    standing: Standing
    verdict: RunVerdict
    reason: Reason | None
    replied: int
    partial: bool
    interval: tuple[float, float] | None
    difference: float | None
    """This is its mean score less the baseline's, on the same problems."""
    difference_interval: tuple[float, float] | None
    lost: int
    gained: int
    median_seconds: float | None
    p95_seconds: float | None
    signs: list[SignResult]


class Shortlist(Stored):
    format: Literal[1] = 1
    candidates: list[CandidateEntry]
    """They are in the order of the runs."""
    baseline: BaselineEntry
    problems: int
    alpha: float

    @property
    def is_scored(self) -> bool:
        return any(entry.score != entry.pass_rate for entry in (*self.candidates, self.baseline))


def shortlist(runs: Sequence[StoredRun]) -> Shortlist | None:
    """There is a table only where the runs have one baseline, and share some of its problems."""
    old, name = runs[0].plan.baseline, runs[0].plan.baseline_name
    if old is None or any(run.plan.baseline != old or not run.plan.scopes for run in runs):
        return None
    assessments = side_by_side([run.assessment for run in runs])
    comparison, recorded = assessments[0].whole.comparison, assessments[0].baseline
    if comparison is None or recorded is None:
        return None
    return Shortlist(
        candidates=[_candidate(run, own) for run, own in zip(runs, assessments, strict=True)],
        baseline=BaselineEntry(
            name=str(name),
            model=old.model.name,
            label=old.model.label,
            simulated=old.model.simulated,
            pass_rate=comparison.baseline_rate,
            score=comparison.baseline_score,
            cost_per_correct_usd=cost_per_correct(comparison.paired, recorded),
        ),
        problems=comparison.size,
        alpha=assessments[0].rules.alpha,
    )


def _candidate(run: StoredRun, assessment: Assessment) -> CandidateEntry:
    model, summary, rates = run.plan.model, run.summary, assessment.overall.compared
    comparison, observations = assessment.whole.comparison, assessment.observations
    assert comparison is not None
    readings = [observations[c].readings(own) for c, own in comparison.paired.problems.items()]
    median = slow = None
    if not all(readings):
        # A case with no reply counts at the baseline's rate. That suits one that early stopping
        # spared, but after an outage it would pass off the baseline's figures as the candidate's.
        rates = rates.replace(interval=None, drop_interval=None)
        if summary.message:
            rates = rates.replace(pass_rate=None, score=None, drop=None)
    elif not (run.plan.settings.batch or run.plan.imported):
        median, slow = typical_and_slow([r.seconds for own in readings for r in own.values()])
    interval = rates.drop_interval
    return CandidateEntry(
        model=model.name,
        label=model.label,
        simulated=model.simulated,
        run=run.record.id,
        standing=assessment.standing,
        verdict=summary.verdict,
        reason=summary.reason,
        replied=rates.questions or rates.replied,
        partial=rates.partial,
        pass_rate=rates.pass_rate,
        score=rates.score,
        interval=rates.interval,
        difference=None if rates.drop is None else 0 - rates.drop,
        difference_interval=interval and (0 - interval[1], 0 - interval[0]),
        lost=rates.lost or 0,
        gained=rates.gained or 0,
        cost_per_correct_usd=cost_per_correct(comparison.paired, observations),
        median_seconds=median,
        p95_seconds=slow,
        signs=summary.signs,
    )
