"""The text of `symgate plan`: what a night costs, and what it can see."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace

from symgate.engine.launch import Launch
from symgate.gate.assessment import Assessment, assess
from symgate.gate.broken_rows import BrokenRows
from symgate.gate.comparison import Comparison
from symgate.gate.forecast import problems_asked
from symgate.gate.observations import CaseObservations, Observations
from symgate.gate.power import churn_of_repeats, samples_to_detect, smallest_drop
from symgate.gate.problem_sets import first, in_rounds
from symgate.gate.rules import DEFAULT_THRESHOLD, Rules
from symgate.gate.scopes import Scope
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.plan.estimate import Estimate, Estimator
from symgate.plan.rules import before_asking
from symgate.plan.settings import MOST_SAMPLES
from symgate.report.opening import cost_line, header_lines
from symgate.report.sentences import changed_rows
from symgate.report.warnings import unmatched_datasets
from symgate.text import counted, dollars, points, span

_UNRELATED = 1.0
_RED_NIGHT = 0.5


def plan_lines(launch: Launch, detect: float | None) -> Iterator[str]:
    plan, assessment = launch.plan, before_asking(launch.plan)
    tests = assessment.tests
    yield from header_lines(launch)
    yield from (f"{task} is left out. {why}" for task, why in plan.left_out.items())
    yield from (line for found in plan.row_counts for line in changed_rows(found))
    yield from unmatched_datasets(plan)
    estimator = Estimator.of(plan, launch.suite, launch.spec)
    if plan.signs_only or not any(plan.sizes.values()):
        yield cost_line(launch, estimator, plan.sizes)
        return
    idle = sum(not test.can_fail for test in tests)
    untested = f", {idle} of them with too little to test" if idle else ""
    stopping = "on" if plan.settings.early_stop else "off"
    yield f"{counted(len(tests), 'test')}{untested}; early stop is {stopping}"
    yield ""
    if plan.is_function and not estimator.judges:
        yield cost_line(launch, estimator, plan.sizes)
    else:
        yield from _costs(estimator, assessment)
    yield ""
    if plan.baseline is None:
        yield f"With no baseline, suppose one that solves {DEFAULT_THRESHOLD:.0%} of every case."
        tests = assess(assessment.rules, _supposed(assessment.rules), Observations()).tests
    if any(test.comparison for test in tests):
        yield from _sensitivity(tests, plan.datasets, detect)
    yield from (
        _of_rows(str(test.scope.task), test.rows) for test in tests if test.rows and plan.baseline
    )


def _of_rows(name: str, test: BrokenRows) -> str:
    if not test.count_steady:
        return f"No row of {name} has enough passes in the baseline to be found broken."
    then = "listed" if test.allowed is None else f"broken, and the settings allow {test.allowed}"
    passes = max(-(-test.baseline[c].asked.bit_length() // rows) for c, rows in test.rows.items())
    return (
        f"{counted(test.count_steady, 'row')} of {name} passed every time in the baseline. One "
        "that misses is asked again, on top of the requests above. After "
        f"{test.misses_needed(passes)} misses and no pass it is {then}."
    )


def _supposed(rules: Rules) -> Observations:
    baseline = Observations({case: CaseObservations(own) for case, own in rules.items.items()})
    for case, size in rules.sizes.items():
        rows, rounds = len(rules.items[case]), rules.repeats.get(case.task, 1)
        solved = in_rounds(first(round(rows * DEFAULT_THRESHOLD)), rows, rounds)
        baseline[case].mark(Outcome.CORRECT, solved)
        baseline[case].mark(Outcome.WRONG, first(size) & ~solved)
    return baseline


def _costs(estimator: Estimator, assessment: Assessment) -> Iterator[str]:
    plan, tests = estimator.plan, assessment.tests
    rows = {
        "a healthy night": estimator.typical(problems_asked(tests, 0)),
        "a red night": estimator.typical(problems_asked(tests, _RED_NIGHT)),
        "at worst": estimator.worst(plan.sizes),
    }
    if not plan.settings.early_stop and plan.baseline:
        early = [replace(test, early_stop=True) for test in tests]
        rows["healthy, --early-stop"] = estimator.typical(problems_asked(early, 0))
    yield f"{'':<22}{'requests':>9}{'tokens in':>13}{'tokens out':>13}{'cost':>11}"
    yield from (f"{name:<22}{_figures(estimate)}" for name, estimate in rows.items())
    measured = plan.baseline and any(entry.output_tokens for entry in plan.baseline.cases)
    lengths = "those of the baseline" if measured else "a rough guess"
    yield f"Reply lengths are {lengths}. A red night halves every pass rate."
    if estimator.judges:
        yield (
            "The judge's requests are included: one for each reply, and one for each that the "
            "baseline kept. Where the two are equal, one request serves both."
        )
    if assessment.may_need_full_sample:
        yield "A sign that the model has changed turns early stopping off for that night."
    yield f"At worst, every reply runs to {estimator.max_tokens:,} tokens. Retries come on top."


def _figures(estimate: Estimate) -> str:
    cost = "unpriced" if estimate.cost_usd is None else dollars(estimate.cost_usd)
    return (
        f"{estimate.requests:>9,.0f}{estimate.input_tokens:>13,.0f}"
        f"{estimate.output_tokens:>13,.0f}{cost:>11}"
    )


def _sensitivity(
    tests: Sequence[GateTest], data_sets: Mapping[str, Sized], detect: float | None
) -> Iterator[str]:
    yield "The smallest drop that is detected at least 80% of the time, in points:"
    needed = f"  samples to detect {points(detect)}" if detect else ""
    yield f"{'':<30}{'another model':>14}{'deterministic':>16}{needed}"
    groups: dict[str, list[Comparison]] = {}
    for test in tests:
        if test.comparison and not (test.twin and test.twin.scope.task in data_sets):
            groups.setdefault(_kind_of(test.scope, data_sets), []).append(test.comparison)
    for name, group in groups.items():
        far = _drops(group, lambda test: _UNRELATED)
        near = _drops(group, churn_of_repeats)
        samples = f"  {_samples(group, detect)}" if detect else ""
        yield f"{name:<30}{far:>14}{near:>16}{samples}"
    yield "Another model also wins and loses problems by chance, which hides a drop. So does the"
    yield "same model, unless it is deterministic: it repeats every outcome but for the drop."
    if any(test.grouping.rows for test in tests):
        yield "For a data set with repeats, the second figure allows for the noise that those show."
    if detect:
        yield "Samples are for another model, and the baseline must be recorded with as many."


def _kind_of(scope: Scope, data_sets: Mapping[str, Sized]) -> str:
    if scope.pooled:
        return str(scope)
    name = str(scope.task)
    if name not in data_sets:
        return f"{name}, one case"
    return name if len(data_sets[name]) == 1 else f"{name}, one group"


def _drops(group: list[Comparison], churn: Callable[[Comparison], float]) -> str:
    return span([drop for t in group if (drop := smallest_drop(t, churn(t)))]) or "not tested"


def _samples(group: list[Comparison], detect: float) -> str:
    able = [t for t in group if t.tolerance < detect <= t.baseline_score]
    if not able:
        return "within the tolerance" if detect <= group[0].tolerance else "too little to lose"
    needs = [samples_to_detect(test, detect, _UNRELATED, MOST_SAMPLES) for test in able]
    return f"over {MOST_SAMPLES:,}" if None in needs else f"{max(filter(None, needs)):,}"
