"""From a stored run to its summary: the one path that pytest, replay, compare and merge take."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from symgate.gate.crossing import Crossing, crossing
from symgate.gate.outcomes import Outcomes, members
from symgate.gate.power import detectable_drops
from symgate.gate.rates import case_rates, total
from symgate.gate.standing import Standing, case_comparisons, common_tests, standing
from symgate.gate.tests import GateTest
from symgate.gate.verdict import Status, Verdict, blamed, judge, main_miss
from symgate.gate.watch import in_full
from symgate.plan.commands import record_command
from symgate.plan.compare import (
    Aspect,
    changed_since_baseline,
    differences,
    how_to_get_signs,
    watch_of,
)
from symgate.plan.plan import Plan
from symgate.plan.served import served_warnings
from symgate.report._limits import limit_warnings
from symgate.report._notes import note
from symgate.report.datasets import unmatched_datasets
from symgate.report.saturation import run_saturation
from symgate.report.signs import beside_baseline, sign_result
from symgate.store.ending import Ending, conclude
from symgate.store.run import StoredRun
from symgate.store.summary import Drop, Gain, ModelChange, Result, Summary, UsageSummary
from symgate.text import counted, one_line

_LARGEST = 3
_LOOKED_HARDER = (
    "The first replies showed a change, so early stopping was turned off, and every test needs "
    "its full sample."
)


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
    tests, watch, signs_note = plan.work(), watch_of(plan), None
    if watch and watch.looks_harder(tests, outcomes, run.store.readings):
        tests, signs_note = in_full(tests), _LOOKED_HARDER
    elif plan.signs and _lacks_readings(plan):
        signs_note = how_to_get_signs(plan)
    signs = watch.judge(tests, outcomes, run.store.readings) if watch else []
    worded = [sign_result(sign, watch) for sign in signs if watch]
    verdicts = [] if plan.only_watches else [judge(test, outcomes) for test in tests]
    detectable, results = detectable_drops(verdicts, outcomes), []
    for verdict in verdicts:
        found = result(verdict, outcomes, run)
        if found.scope in ending.crashed:
            found = found.replace(status=Status.ERROR, note=ending.crashed[found.scope], cause=None)
        else:
            found = found.replace(detectable_drop=detectable.get(found.scope))
        results.append(found)
    overall, halt = conclude(plan, verdicts, signs, ending, run.store)
    usage, served = run.store.usage(), run.store.served_models()
    cases = [found for found in results if not found.scope.pooled]
    warnings = [*_warnings(run, served), *ending.warnings]
    if not plan.is_search:  # A search says this in its own way.
        warnings += _cut_short(cases)
        if plan.scopes and not run.record.recording:  # That speaks of the baseline that it makes.
            warnings += run_saturation(plan, cases)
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
        cases=cases,
        pooled=[found for found in results if found.scope.pooled],
        other_tests=list(ending.other_tests),
        largest_drops=_largest_drops(cases),
        breaking_points=_breaking_points(cases),
        warnings=list(dict.fromkeys(warnings)),
        changes=[
            ModelChange(sign=found.sign, note=found.note, before=found.before, after=found.after)
            for sign, found in zip(signs, worded, strict=True)
            if sign.is_change
        ],
        signs=worded,
        beside_baseline=list(beside_baseline(run)) if watch else [],
        signs_note=signs_note,
        datasets=plan.row_counts,
        system_file=plan.system_file if plan.sends_system_file else None,
        better=_gain(plan, tests, outcomes) if overall == "pass" else None,
    )


def _gain(plan: Plan, tests: list[GateTest], outcomes: Outcomes) -> Gain | None:
    """None where another grader may be what made the difference."""
    if not plan.baseline or differences(plan.baseline, plan, Aspect.GRADER | Aspect.OWN_GRADERS):
        return None
    for pool in common_tests([case_comparisons(tests)], plan.settings.alpha, plan.repeats):
        rates = total(list(case_rates(pool, outcomes).values()))
        found = standing(pool, outcomes, early_stop=plan.settings.early_stop)
        if found is Standing.BETTER and rates.drop and rates.drop_interval and rates.drop < 0:
            least, most = rates.drop_interval
            return Gain(gain=-rates.drop, interval=(-most, -least))
    return None


def _lacks_readings(plan: Plan) -> bool:
    recorded, sizes = plan.baseline.cases if plan.baseline else [], plan.sizes
    return any(not entry.readings for entry in recorded if sizes.get(entry.case))


def result(verdict: Verdict, outcomes: Outcomes, run: StoredRun) -> Result:
    test, cases = verdict.test, case_rates(verdict.test, outcomes)
    misses = blamed(test, verdict.cause, outcomes)
    return Result(
        **dict(total(list(cases.values()))),
        task=test.scope.task,
        level=test.scope.level,
        status=verdict.status,
        cause=verdict.cause,
        explained_by=main_miss(verdict, outcomes),
        note=note(verdict, cases, outcomes, run),
        threshold=test.threshold,
        p_value=verdict.p_value,
        alpha=test.comparison.alpha if test.comparison else None,
        first_miss=None
        if test.scope.pooled
        else next(members(misses.get(test.scope.case, 0)), None),
    )


def _largest_drops(cases: list[Result]) -> list[Drop]:
    fallen = [
        Drop.model_validate(
            dict(case) | {"interval": case.drop_interval, "paired": case.compared.replied}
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
    dropped = [scope for scope in run.plan.dropped if run.plan.baseline or not scope.pooled]
    cases, pools = sum(not s.pooled for s in dropped), [str(s) for s in dropped if s.pooled]
    if dropped:
        yield (
            f"A pytest plugin or flag left out selected tests, so these were not judged: "
            f"{', '.join([counted(cases, 'case')] * bool(cases) + pools)}. "
            + "A loss that is spread thinly shows only in a pooled test. " * bool(pools)
            + "If other runs have the rest, `symgate merge` joins them. To judge them here: "
            + run.resume_command()
        )


def _warnings(run: StoredRun, served: list[str]) -> Iterator[str]:
    plan, old = run.plan, run.plan.baseline
    yield from served_warnings(plan, served)
    yield from plan.baseline_warnings if plan.cases else ()
    yield from unmatched_datasets(plan)
    if old and plan.unrecorded and plan.wants_unrecorded and plan.scopes:
        yield (
            f"Baseline {plan.baseline_name} lacks {', '.join(plan.unrecorded)}, so this run "
            f"did not ask that. To add it: {record_command(plan, plan.unrecorded)}"
        )
    yield from _dropped(run)
    for task, why in plan.left_out.items():
        yield f"{task} was left out. {one_line(why, 600)}"
    yield from limit_warnings(run)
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
