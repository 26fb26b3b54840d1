"""A stored run's assessment, put into words as its summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from symgate.gate.assessment import Assessment
from symgate.gate.crossing import Crossing, crossing
from symgate.gate.ending import Ending
from symgate.gate.problem_sets import members
from symgate.gate.verdict import Verdict
from symgate.plan.checks import how_to_get_signs
from symgate.plan.differences import changed_since_baseline
from symgate.plan.plan import Plan
from symgate.plan.served import served_warnings
from symgate.report._limits import limit_warnings
from symgate.report._notes import note
from symgate.report.datasets import unmatched_datasets
from symgate.report.saturation import run_saturation
from symgate.report.signs import beside_baseline, sign_result
from symgate.store.run import StoredRun
from symgate.store.summary import Drop, Gain, ModelChange, Result, Summary, UsageSummary
from symgate.text import counted, one_line

_LARGEST = 3
_ASKED_IN_FULL = (
    "The first replies showed a change, so early stopping was turned off, and every test needs "
    "its full sample."
)


@contextmanager
def open_runs(folders: Sequence[Path]) -> Iterator[list[StoredRun]]:
    """Open them for a report, with up-to-date summaries, and titles that tell them apart."""
    with ExitStack() as cleanup:
        runs = [cleanup.enter_context(StoredRun.open(folder, thorough=False)) for folder in folders]
        titles = Counter(run.title for run in runs)
        for run in runs:
            if titles[run.title] > 1:
                run.title += f", {run.record.id}"
            if run.summary.finished is None:  # It lacks all that has arrived since the start.
                kept = run.summary.model_dump(include={"verdict", "reason", "message"})
                run.summary = summarise(run, Ending(finished=False)).replace(**kept)
        yield runs


def summarise(run: StoredRun, ending: Ending) -> Summary:
    run.assessment = assessment = run.assess(ending)
    plan, halt, drops = run.plan, assessment.halt, assessment.detectable_drops
    results = [
        result(verdict, run).replace(detectable_drop=drops.get(scope))
        for scope, verdict in assessment.verdicts.items()
    ]
    results = [r.replace(note=ending.crashed.get(r.scope, r.note)) for r in results]
    cases = [found for found in results if not found.scope.pooled]
    signs = [sign_result(verdict) for verdict in assessment.signs]
    usage, served = run.store.usage(), run.store.served_models()
    warnings = [*_warnings(run, served), *ending.warnings]
    if not plan.is_search:  # A search says this in its own way.
        warnings += _cut_short(cases)
    if not run.record.recording and (saturation := assessment.saturation):
        warnings.append(run_saturation(plan, saturation))  # A recording speaks of its baseline.
    return Summary(
        format=1,
        run=run.record.id,
        started=run.record.started,
        finished=datetime.now(UTC) if ending.finished else None,
        verdict=assessment.verdict,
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
        overall=assessment.overall,
        cases=cases,
        pooled=[found for found in results if found.scope.pooled],
        other_tests=list(ending.other_tests),
        largest_drops=_largest_drops(cases),
        breaking_points=_breaking_points(cases),
        warnings=list(dict.fromkeys(warnings)),
        changes=[
            ModelChange(sign=found.sign, note=found.note, before=found.before, after=found.after)
            for sign, found in zip(assessment.signs, signs, strict=True)
            if sign.is_change
        ],
        signs=signs,
        beside_baseline=list(beside_baseline(run, assessment)) if signs else [],
        signs_note=_signs_note(plan, assessment),
        datasets=plan.row_counts,
        system_file=plan.system_file if plan.sends_system_file else None,
        better=_gain(assessment),
        blame=assessment.blame,
    )


def result(verdict: Verdict, run: StoredRun) -> Result:
    test, scope = verdict.test, verdict.test.scope
    misses = () if scope.pooled else members(verdict.blamed.get(scope.case, 0))
    first_miss = next(run.store.rows(scope.case, misses), None)
    return Result(
        **dict(verdict.rates),
        task=scope.task,
        level=scope.level,
        status=verdict.status,
        cause=verdict.cause,
        explained_by=verdict.explained_by,
        note=note(verdict, run),
        threshold=test.threshold,
        p_value=verdict.p_value,
        alpha=test.comparison.alpha if test.comparison else None,
        first_miss=first_miss.number if first_miss else None,
        first_miss_row=first_miss.row if first_miss else None,
        same_as=verdict.same_as.test_name if verdict.same_as else None,
    )


def _gain(assessment: Assessment) -> Gain | None:
    drop, interval = assessment.overall.drop, assessment.overall.drop_interval
    if drop and interval and assessment.is_better:
        return Gain(gain=-drop, interval=(-interval[1], -interval[0]))
    return None


def _signs_note(plan: Plan, assessment: Assessment) -> str | None:
    if assessment.needs_full_sample:
        return _ASKED_IN_FULL
    recorded = plan.baseline.cases if plan.baseline and plan.signs else []
    lacks_readings = any(not entry.readings for entry in recorded if plan.sizes.get(entry.case))
    return how_to_get_signs(plan) if lacks_readings else None


def _largest_drops(cases: list[Result]) -> list[Drop]:
    fallen = [
        Drop.model_validate(
            dict(case)
            | {
                "interval": case.drop_interval,
                "paired": case.compared.questions or case.compared.replied,
            }
        )
        for case in cases
        if case.drop and case.drop > 0
    ]
    return sorted(fallen, key=lambda found: -found.drop)[:_LARGEST]


def _breaking_points(cases: list[Result]) -> dict[str, Crossing]:
    curves: dict[str, list[tuple[int, int, int]]] = {}
    for (task, level), found in ((case.scope.case, case) for case in cases if case.replied):
        if isinstance(level, int):
            curves.setdefault(task, []).append((level, found.correct, found.replied))
    return {task: crossing(curve) for task, curve in curves.items()}


def _cut_short(cases: list[Result]) -> Iterator[str]:
    cut, misses = Counter[str](), Counter[str]()
    for found in cases:
        cut[found.scope.case.task] += found.truncated
        misses[found.scope.case.task] += found.replied - found.correct
    if tasks := [task for task in cut if 2 * cut[task] > misses[task]]:
        yield (
            f"Most misses of {', '.join(tasks)} were cut off, so the pass rates there show a "
            "limit on tokens more than the model."
        )


def _dropped(run: StoredRun) -> Iterator[str]:
    dropped = [scope for scope in run.record.dropped if run.plan.baseline or not scope.pooled]
    cases, pools = sum(not s.pooled for s in dropped), [str(s) for s in dropped if s.pooled]
    if dropped:
        tests = ", ".join([counted(cases, "case"), *pools] if cases else pools)
        thin = "A loss that is spread thinly shows only in a pooled test. " if pools else ""
        yield (
            f"A pytest plugin or flag left out selected tests, so these were not judged: {tests}. "
            f"{thin}If other runs have the rest, `symgate merge` joins them. To judge them here: "
            + run.resume_command()
        )


def _warnings(run: StoredRun, served: list[str]) -> Iterator[str]:
    plan, old = run.plan, run.plan.baseline
    yield from served_warnings(plan, served)
    if plan.cases:
        yield from run.record.setup_warnings
    yield from unmatched_datasets(plan)
    yield from _dropped(run)
    for task, why in run.left_out.items():
        yield f"{task} was left out. {one_line(why, 600)}"
    yield from limit_warnings(run)
    if run.record.retires:
        yield f"The provider retires {plan.model.name} on {one_line(run.record.retires)}."
    if old and not plan.cases:
        yield (
            f"Nothing was compared with baseline {plan.baseline_name}: it holds the outcomes of "
            "the tasks' cases, and none of those was selected."
        )
    elif old and old.grader_version != plan.grader_version:
        yield (
            f"Baseline {plan.baseline_name} was graded by version {old.grader_version} of the "
            f"grader and this run by version {plan.grader_version}, so a few replies may have been "
            "read differently. It gates as usual; to remove the difference, record it again."
        )
