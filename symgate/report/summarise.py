"""A stored run's assessment, put into words as its summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from symgate.gate.assessment import Assessment
from symgate.gate.crossing import Crossing, crossing
from symgate.gate.ending import Ending
from symgate.gate.parts import mean_parts
from symgate.gate.problem_sets import members
from symgate.gate.verdict import Verdict
from symgate.plan.checks import how_to_get_signs
from symgate.plan.differences import changed_since_baseline
from symgate.plan.plan import Plan
from symgate.report._notes import note
from symgate.report.misses import rows_with_errors
from symgate.report.row_notes import broken_problems, inconclusive
from symgate.report.signs import beside_baseline, sign_result
from symgate.report.warnings import run_warnings
from symgate.store.run import StoredRun
from symgate.store.summary import (
    BrokenRow,
    Drop,
    Gain,
    JudgeUsage,
    ModelChange,
    Part,
    Result,
    Summary,
    UsageSummary,
)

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
    return Summary(
        format=1,
        run=run.record.id,
        started=run.record.started,
        finished=datetime.now(UTC) if ending.finished else None,
        verdict=assessment.verdict,
        reason=halt.reason if halt else None,
        message=" ".join([halt.message, *rows_with_errors(assessment.observations, run)])
        if halt
        else None,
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
            judge=_judge_usage(run),
        ),
        overall=assessment.overall,
        cases=cases,
        pooled=[found for found in results if found.scope.pooled and not found.of_rows],
        other_tests=list(ending.other_tests),
        largest_drops=_largest_drops(cases),
        breaking_points=_breaking_points(cases),
        warnings=list(dict.fromkeys(run_warnings(run, served, cases))),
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
        imported_from=plan.imported.source if plan.imported else None,
        blame=assessment.blame,
        row_tests=[found for found in results if found.of_rows],
        broken_rows=[BrokenRow(dataset=r.case.task, row=str(r.row)) for r in broken_problems(run)],
        inconclusive=[inconclusive(verdict, run) for verdict in assessment.inconclusive],
        parts=[part for task in plan.selected for part in _parts(task, plan, assessment)],
    )


def result(verdict: Verdict, run: StoredRun) -> Result:
    test, scope = verdict.test, verdict.test.scope
    misses = () if scope.pooled else members(verdict.blamed.get(scope.case, 0))
    first_miss = next(run.asked(scope.case, misses), None)
    return Result(
        **dict(verdict.rates),
        task=scope.task,
        level=scope.level,
        of_rows=scope.of_rows,
        status=verdict.status,
        cause=verdict.cause,
        explained_by=verdict.explained_by,
        note=note(verdict, run),
        threshold=test.threshold.rate if test.threshold else None,
        p_value=verdict.p_value,
        alpha=evidence.alpha if (evidence := test.comparison or test.rows) else None,
        first_miss=first_miss.number if first_miss else None,
        first_miss_row=first_miss.row if first_miss else None,
        same_as=verdict.same_as.test_name if verdict.same_as else None,
    )


def _judge_usage(run: StoredRun) -> JudgeUsage | None:
    replies, read, written, usd = run.store.judges_part()
    if not replies:
        return None
    return JudgeUsage(replies=replies, input_tokens=read, output_tokens=written, cost_usd=usd)


def _parts(task: str, plan: Plan, assessment: Assessment) -> Iterator[Part]:
    cases = [case for case in plan.sizes if case.task == task]
    found = (assessment.observations[c].among(assessment.evenly_replied(c)) for c in cases)
    now = mean_parts(each for own in found for each in own.values())
    before = plan.baseline.parts_of(cases) if plan.baseline and now else {}
    if task in plan.regraded and (old := assessment.baseline):
        before = mean_parts(each for case in cases for each in old[case].by_number.values())
    for name in {**now, **before}:
        yield Part(task=task, name=name, score=now.get(name), baseline_score=before.get(name))


def _gain(assessment: Assessment) -> Gain | None:
    drop, interval = assessment.overall.drop, assessment.overall.drop_interval
    if drop and interval and assessment.is_better:
        return Gain(gain=-drop, interval=(-interval[1], -interval[0]))
    return None


def _signs_note(plan: Plan, assessment: Assessment) -> str | None:
    rules, recorded = assessment.rules, plan.baseline.cases if plan.baseline and plan.signs else []
    notes = [_ASKED_IN_FULL] if assessment.needs_full_sample else []
    if rules.signs and rules.changes.prompts and any(map(rules.holds_to_signs, plan.selected)):
        edited = ", ".join(rules.changes.prompts)
        notes.append(f"The signs leave out {edited}, whose prompt has been edited.")
    if any(not entry.readings for entry in recorded if plan.sizes.get(entry.case)):
        notes.append(how_to_get_signs(plan))
    return " ".join(notes) or None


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
