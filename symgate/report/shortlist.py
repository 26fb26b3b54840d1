"""Several runs against one baseline: the figures of the table, which are also its JSON."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from symgate.gate.outcomes import Outcomes
from symgate.gate.rates import Rates, case_rates, total
from symgate.gate.standing import Standing, case_comparisons, common_tests, standing
from symgate.gate.stored import Stored
from symgate.gate.tests import GateTest
from symgate.plan.served import answered_by_baseline
from symgate.report._costs import typical_and_slow
from symgate.store.ending import Reason, RunVerdict
from symgate.store.run import StoredRun
from symgate.tasks.task import Case

MOST_RUNS = 12
"""As many as markers and colours can tell apart."""


class TableEntry(Stored):
    """What the baseline and the candidates both have. A figure that is not known is None."""

    model: str
    label: str | None
    simulated: bool
    pass_rate: float | None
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
    """Of the table's problems."""
    partial: bool
    interval: tuple[float, float] | None
    difference: float | None
    """Its pass rate less the baseline's, on the same problems."""
    difference_interval: tuple[float, float] | None
    lost: int
    gained: int
    median_seconds: float | None
    p95_seconds: float | None


class Shortlist(Stored):
    format: Literal[1] = 1
    candidates: list[CandidateEntry]
    """One for each run, in their order."""
    baseline: BaselineEntry
    problems: int
    alpha: float


def shortlist(runs: Sequence[StoredRun]) -> Shortlist | None:
    """None unless the runs have one baseline, and some of its problems in common."""
    if any(not run.plan.baseline or run.plan.baseline != runs[0].plan.baseline for run in runs):
        return None
    alpha = min(run.plan.settings.alpha for run in runs)
    plan = runs[0].plan
    tests = common_tests(
        [case_comparisons(run.tests.values()) for run in runs], alpha, plan.repeats
    )
    if not (tests and (comparison := tests[0].comparison)):
        return None
    assert plan.paired_baseline is not None
    model, recorded = plan.paired_baseline.model, plan.paired_baseline.by_case
    costs = {c: old.cost_usd if (old := recorded[c].readings) else None for c in comparison.sizes}
    return Shortlist(
        candidates=[_candidate(run, test) for run, test in zip(runs, tests, strict=True)],
        baseline=BaselineEntry(
            name=str(plan.baseline_name),
            model=model.name,
            label=model.label,
            simulated=model.simulated,
            pass_rate=comparison.baseline_rate,
            cost_per_correct_usd=_per_correct(costs, comparison.rates, comparison.pairs),
        ),
        problems=comparison.size,
        alpha=alpha,
    )


def _candidate(run: StoredRun, test: GateTest) -> CandidateEntry:
    model, summary = run.plan.model, run.summary
    # Where a gateway fell back on the baseline's model, the replies are not the candidate's.
    fell_back = any(answered_by_baseline(run.plan, name) for name in run.store.served_models())
    outcomes = Outcomes() if fell_back else run.outcomes
    cases = {case: rates.compared for case, rates in case_rates(test, outcomes).items()}
    rates = total(list(cases.values()))
    cost = median = slow = None
    if all(case.replied for case in cases.values()):
        cost, median, slow = _cost_and_time(run, cases)
    else:
        # A case with no reply counts at the baseline's rate. That suits one that early stopping
        # spared, but after an outage it would pass off the baseline's figures as the candidate's.
        rates = rates.replace(interval=None, drop_interval=None)
        if summary.message:
            rates = rates.replace(pass_rate=None, drop=None)
    interval = rates.drop_interval
    return CandidateEntry(
        model=model.name,
        label=model.label,
        simulated=model.simulated,
        run=run.record.id,
        standing=standing(test, outcomes, early_stop=run.plan.settings.early_stop),
        verdict=summary.verdict,
        reason=summary.reason,
        replied=rates.replied,
        partial=rates.partial,
        pass_rate=rates.pass_rate,
        interval=rates.interval,
        difference=None if rates.drop is None else 0 - rates.drop,
        difference_interval=interval and (0 - interval[1], 0 - interval[0]),
        lost=rates.lost or 0,
        gained=rates.gained or 0,
        cost_per_correct_usd=cost,
        median_seconds=median,
        p95_seconds=slow,
    )


def _cost_and_time(run: StoredRun, cases: Mapping[Case, Rates]) -> Sequence[float | None]:
    """The cost of a correct answer, and the median and 95th percentile of a reply's seconds."""
    rates = {case: found.correct / found.replied for case, found in cases.items()}
    bills: defaultdict[Case, list[float]] = defaultdict(list)
    times = []
    for case, seconds, usd in run.store.times_and_costs():
        if case in rates:
            times.append(seconds)
            bills[case] += [] if usd is None else [usd]
    costs = {case: fmean(bills[case]) if bills[case] else None for case in rates}
    cost = _per_correct(costs, rates, {case: cases[case].problems for case in rates})
    return cost, *((None, None) if run.plan.settings.batch else typical_and_slow(times))


def _per_correct(
    costs: Mapping[Case, float | None], rates: Mapping[Case, float], sizes: Mapping[Case, int]
) -> float | None:
    """From each case's mean cost, so that a case weighs the same however much of it was asked."""
    correct = sum(rates[case] * size for case, size in sizes.items())
    if not correct or None in costs.values():
        return None
    return sum((costs[case] or 0) * size for case, size in sizes.items()) / correct
