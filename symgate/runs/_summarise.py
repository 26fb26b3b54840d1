"""From a store to its summary: the one path that pytest, replay, compare and merge all take."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from symgate._text import counted, one_line
from symgate.frontier._crossing import Crossing, crossing
from symgate.gate._outcomes import Outcomes
from symgate.gate._power import observed_churn, smallest_drop
from symgate.gate._tests import Scope
from symgate.gate._verdict import Status, Verdict, judge, measure_change
from symgate.grading._outcome import Outcome
from symgate.report._notes import excuse, note
from symgate.runs._info import RunInfo
from symgate.runs._store import Store
from symgate.runs._summary import Cause, Drop, Halt, OtherTest, Reason, Result, Spent, Summary
from symgate.tasks._task import Case

_LARGEST = 3


@dataclass(frozen=True)
class Ending:
    """What the store cannot know about how a run went."""

    halt: Halt | None = None
    """What stopped the run. It is the reason if some test has no verdict."""
    broken: Halt | None = None
    """What spoils the run even if every test has one."""
    crashed: Mapping[Scope, str] = field(default_factory=dict)
    """Tests whose verdict pytest never got to report."""
    other_tests: Sequence[OtherTest] = ()
    warnings: Sequence[str] = ()
    finished: bool = True


def summarise(info: RunInfo, store: Store, ending: Ending) -> Summary:
    outcomes = store.outcomes()
    verdicts = [judge(test, outcomes) for test in info.tests()]
    churn = observed_churn(verdicts)
    results = []
    for verdict in verdicts:
        found = result(verdict, outcomes, store, info)
        update: dict[str, object] = {}
        if verdict.test.scope in ending.crashed:
            update = {"status": Status.ERROR, "note": ending.crashed[found.scope], "cause": None}
        elif verdict.status is Status.PASSED:
            update = {"detectable_drop": smallest_drop(verdict.test, churn)}
        results.append(found.model_copy(update=update))
    statuses = {str(test.status) for test in results} | {t.status for t in ending.other_tests}
    halt = ending.broken
    if halt is None and "error" in statuses:
        explains = ending.halt and (ending.halt.reason or "failed" in statuses)
        halt = ending.halt if explains else _gaps(results, ending)
    usage, served = store.usage(), store.served_models()
    warnings = [*_warnings(info, served), *ending.warnings]
    if not info.searches:  # A search says this in its own way.
        warnings += _cut_short(results)
    return Summary(
        format=1,
        run=info.id,
        started=info.started,
        finished=datetime.now(UTC) if ending.finished else None,
        verdict="fail" if "failed" in statuses else "error" if halt else "pass",
        reason=halt.reason if halt else None,
        message=halt.message if halt else None,
        model=info.model.name,
        model_id=info.model.id,
        label=info.model.label,
        simulated=info.model.simulated,
        served_models=served,
        settings=info.model.settings,
        sent=info.sent,
        profile=info.profile,
        seed=info.seed,
        samples=info.samples,
        early_stop=info.early_stop,
        baseline=info.baseline_name,
        differences=(
            info.baseline.differences(info.model, info.system_prompts) if info.baseline else []
        ),
        usage=Spent(
            requests=usage.requests,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=None if usage.cost_usd is None else round(usage.cost_usd, 9),
            unconfirmed_usd=max(0.0, round(usage.held_usd, 9)),
        ),
        cases=[found for found in results if not found.scope.pooled],
        pooled=[found for found in results if found.scope.pooled],
        other_tests=list(ending.other_tests),
        largest_drops=_largest_drops(verdicts, outcomes),
        breaking_points=_breaking_points(verdicts, outcomes),
        warnings=list(dict.fromkeys(warnings)),
    )


def result(verdict: Verdict, outcomes: Outcomes, store: Store, info: RunInfo) -> Result:
    test, change, counts = verdict.test, verdict.change, verdict.counts
    compared = test.solved is not None
    cause = Cause.REGRESSION if verdict.regressed else Cause.THRESHOLD
    max_tokens = info.sent.get("max_tokens") or info.model.settings.get("max_tokens")
    return Result(
        task=test.scope.task,
        level=test.scope.level,
        status=verdict.status,
        cause=cause if verdict.status is Status.FAILED else None,
        explained_by=excuse(verdict, outcomes),
        note=note(verdict, outcomes, store, max_tokens),
        problems=test.size,
        partial=verdict.partial,
        asked=verdict.asked,
        correct=counts[Outcome.CORRECT],
        wrong=counts[Outcome.WRONG],
        no_answer=counts[Outcome.NO_ANSWER],
        truncated=counts[Outcome.TRUNCATED],
        refused=counts[Outcome.REFUSED],
        errors=counts[Outcome.ERROR],
        pass_rate=verdict.pass_rate,
        interval=verdict.interval,
        threshold=test.threshold,
        baseline_rate=verdict.baseline_rate,
        lost=change.lost if change else 0 if compared else None,
        gained=change.gained if change else 0 if compared else None,
        p_value=verdict.p_value,
        alpha=test.alpha if compared else None,
        drop=change.drop if change else None,
        drop_interval=change.interval if change else None,
    )


def _gaps(results: list[Result], ending: Ending) -> Halt:
    """Why some tests have no verdict although nothing stopped the run."""
    if ending.crashed:
        return Halt(Reason.CRASH, next(iter(ending.crashed.values())))
    if errored := [found for found in results if found.errors]:
        count = sum(found.errors for found in errored if not found.scope.pooled)
        cause = errored[0].note.splitlines()[1] if errored[0].status is Status.ERROR else ""
        problems = counted(count or errored[0].errors, "problem")
        return Halt(Reason.OUTAGE, f"{problems} got no usable reply. {cause}".strip())
    broken = next((test for test in ending.other_tests if test.status == "error"), None)
    if broken is not None:
        return Halt(Reason.CRASH, f"{broken.name}: {one_line(broken.note, 300)}")
    return Halt(Reason.CRASH, "Some problems that the tests need were never asked.")


def _widest(verdicts: list[Verdict]) -> dict[Case, int]:
    """Of each case, all that some test rests on."""
    widest: dict[Case, int] = {}
    for verdict in verdicts:
        for case, count in verdict.sample.items():
            widest[case] = max(count, widest.get(case, 0))
    return widest


def _largest_drops(verdicts: list[Verdict], outcomes: Outcomes) -> list[Drop]:
    widest = _widest(verdicts)
    drops = [
        Drop(
            task=case.task,
            level=case.level,
            drop=change.drop,
            interval=change.interval,
            lost=change.lost,
            gained=change.gained,
            paired=change.paired,
        )
        for verdict in verdicts
        if not verdict.test.scope.pooled
        for case in verdict.test.sizes
        if (change := measure_change(verdict.test, outcomes, widest)) and change.drop > 0
    ]
    return sorted(drops, key=lambda found: -found.drop)[:_LARGEST]


def _breaking_points(verdicts: list[Verdict], outcomes: Outcomes) -> dict[str, Crossing]:
    curves: dict[str, list[tuple[int, int, int]]] = {}
    for case, count in _widest(verdicts).items():
        correct = outcomes.count(Outcome.CORRECT, {case: count})
        if replied := correct + outcomes.misses({case: count}):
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


def _warnings(info: RunInfo, served: list[str]) -> Iterator[str]:
    def named(models: list[str]) -> str:
        return one_line(", ".join(models), 200)

    old = info.baseline
    same_name = old and (old.model.id == info.model.id or old.model.name == info.model.name)
    if old and same_name and old.served_models and set(served) - set(old.served_models):
        yield (
            f"The served model changed: {info.model.name} was {named(old.served_models)} in the "
            f"baseline, and is now {named(served)}."
        )
    elif len(served) > 1:
        yield f"More than one model answered as {info.model.name}: {named(served)}."
    if info.retires:
        yield f"The provider retires {info.model.name} on {one_line(info.retires)}."
