"""From a stored run to its summary: the one path that pytest, replay, compare and merge take."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from symgate.gate.crossing import Crossing, crossing
from symgate.gate.outcomes import Outcomes, Sample, widest
from symgate.gate.power import detectable_drops
from symgate.gate.verdict import Status, Verdict, drops, judge, main_miss
from symgate.grading.outcome import Outcome
from symgate.plan.compare import Aspect, changed_since_baseline, differences
from symgate.plan.served import served_warnings
from symgate.report._notes import note
from symgate.store.ending import Ending, conclude
from symgate.store.run import StoredRun
from symgate.store.summary import Drop, Result, Summary, UsageSummary
from symgate.text import one_line

_LARGEST = 3


@contextmanager
def open_runs(folders: Sequence[Path]) -> Iterator[list[StoredRun]]:
    """For a report: with summaries that are up to date, and titles that tell them apart."""
    with ExitStack() as cleanup:
        runs = [cleanup.enter_context(StoredRun.open(folder, thorough=False)) for folder in folders]
        titles = Counter(run.title for run in runs)
        for run in runs:
            run.title += f", {run.record.id}" * (titles[run.title] > 1)
            if run.summary.finished is None:  # It lacks all that has arrived since the start.
                kept = run.summary.model_dump(include={"verdict", "reason", "message"})
                run.summary = summarise(run, Ending(finished=False)).replace(**kept)
        yield runs


def summarise(run: StoredRun, ending: Ending) -> Summary:
    plan, outcomes = run.plan, run.store.outcomes()
    verdicts = [judge(test, outcomes) for test in plan.tests()]
    detectable, results = detectable_drops(verdicts, outcomes), []
    for verdict in verdicts:
        found = result(verdict, outcomes, run)
        if found.scope in ending.crashed:
            found = found.replace(status=Status.ERROR, note=ending.crashed[found.scope], cause=None)
        else:
            found = found.replace(detectable_drop=detectable.get(found.scope))
        results.append(found)
    overall, halt = conclude(plan, verdicts, ending, run.store)
    usage, served = run.store.usage(), run.store.served_models()
    judged = widest(verdict.sample for verdict in verdicts)
    warnings = [*_warnings(run, served), *ending.warnings]
    if not plan.is_search:  # A search says this in its own way.
        warnings += _cut_short(results)
    return Summary(
        format=1,
        run=run.record.id,
        started=run.record.started,
        finished=datetime.now(UTC) if ending.finished else None,
        verdict=overall,
        reason=halt.reason if halt else None,
        message=halt.message if halt else None,
        model=plan.model.name,
        model_id=plan.model.id,
        label=plan.model.label,
        simulated=plan.model.simulated,
        served_models=served,
        settings=plan.model.settings,
        sent=run.record.sent,
        **plan.settings.model_dump(include={"profile", "seed", "early_stop"}),
        samples=plan.samples,
        baseline=plan.baseline_name,
        differences=changed_since_baseline(plan),
        usage=UsageSummary(
            requests=usage.requests,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=None if usage.cost_usd is None else round(usage.cost_usd, 9),
            unconfirmed_usd=max(0.0, round(usage.held_usd, 9)),
        ),
        cases=[found for found in results if not found.scope.pooled],
        pooled=[found for found in results if found.scope.pooled],
        other_tests=list(ending.other_tests),
        largest_drops=_largest_drops(verdicts, outcomes, judged),
        breaking_points=_breaking_points(outcomes, judged),
        warnings=list(dict.fromkeys(warnings)),
    )


def result(verdict: Verdict, outcomes: Outcomes, run: StoredRun) -> Result:
    test, change, comparison = verdict.test, verdict.change, verdict.test.comparison
    return Result(
        task=test.scope.task,
        level=test.scope.level,
        status=verdict.status,
        cause=verdict.cause,
        explained_by=main_miss(verdict, outcomes),
        note=note(verdict, outcomes, run),
        problems=test.size,
        partial=verdict.partial,
        asked=verdict.asked,
        **{outcome.value: n for outcome, n in verdict.counts.items() if outcome != Outcome.ERROR},
        errors=verdict.errors,
        pass_rate=verdict.pass_rate,
        interval=verdict.interval,
        threshold=test.threshold,
        baseline_rate=verdict.baseline_rate,
        lost=change.lost if change else 0 if comparison else None,
        gained=change.gained if change else 0 if comparison else None,
        p_value=verdict.p_value,
        alpha=comparison and comparison.alpha,
        drop=change and change.drop,
        drop_interval=change and change.interval,
    )


def _largest_drops(verdicts: list[Verdict], outcomes: Outcomes, judged: Sample) -> list[Drop]:
    fallen = [
        Drop(**case._asdict(), drop=change.drop, interval=change.interval, **asdict(change))
        for test in (verdict.test for verdict in verdicts)
        if test.comparison and not test.scope.pooled
        for case, change in drops(test.comparison, outcomes, judged).items()
    ]
    return sorted(fallen, key=lambda found: -found.drop)[:_LARGEST]


def _breaking_points(outcomes: Outcomes, judged: Sample) -> dict[str, Crossing]:
    curves: dict[str, list[tuple[int, int, int]]] = {}
    for case, count in judged.items():
        correct = outcomes.count(Outcome.CORRECT, {case: count})
        if replied := outcomes.replies({case: count}):
            curves.setdefault(case.task, []).append((case.level, correct, replied))
    return {task: crossing(curve) for task, curve in curves.items()}


def _cut_short(results: list[Result]) -> Iterator[str]:
    cut, misses = Counter[str](), Counter[str]()
    for found in results:
        if found.task and not found.scope.pooled:
            cut[found.task] += found.truncated
            misses[found.task] += found.replied - found.correct
    if tasks := [task for task in cut if 2 * cut[task] > misses[task]]:
        yield (
            f"Most misses of {', '.join(tasks)} were cut off, so the 50% crossing there shows the "
            "token limit more than the model."
        )


def _warnings(run: StoredRun, served: list[str]) -> Iterator[str]:
    plan, old = run.plan, run.plan.baseline
    yield from served_warnings(plan, served)
    if run.record.retires:
        yield f"The provider retires {plan.model.name} on {one_line(run.record.retires)}."
    if old and not plan.cases:
        yield (
            f"Nothing was compared with baseline {plan.baseline_name}: it holds the outcomes of "
            "the tasks' cases, and none of those was selected."
        )
    elif old and differences(old, plan, Aspect.GRADER):
        yield (
            f"Baseline {plan.baseline_name} was graded by version {old.grader_version} of the "
            f"grader and this run by version {plan.grader_version}, so a few replies may have been "
            "read differently. It gates as usual; to remove the difference, record it again."
        )
