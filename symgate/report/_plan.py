"""The text of `symgate plan`: what a night costs, and what it can see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symgate._text import counted, dollars, points, span
from symgate.gate._forecast import problems_asked
from symgate.gate._outcomes import first
from symgate.gate._power import samples_to_detect, smallest_drop
from symgate.gate._tests import DEFAULT_THRESHOLD, GateTest, Rules, build_tests
from symgate.report._opening import header_lines
from symgate.runs._estimate import Estimate, Estimator
from symgate.runs._info import RunInfo
from symgate.runs._run import checked_price
from symgate.settings._schema import MOST_SAMPLES
from symgate.settings._setup import Setup

_UNRELATED, _IDENTICAL = 1.0, 0.0
_RED_NIGHT = 0.5


def plan_lines(setup: Setup, info: RunInfo, detect: float | None) -> Iterator[str]:
    tests = info.tests()
    yield from header_lines(setup)
    idle = sum(not test.can_fail for test in tests)
    stopping = "on" if info.early_stop else "off"
    yield f"{counted(len(tests), 'test')}, of which {idle} cannot fail; early stop is {stopping}"
    yield ""
    yield from _costs(setup, info, tests)
    yield ""
    if info.baseline is None:
        yield f"With no baseline, suppose one that solves {DEFAULT_THRESHOLD:.0%} of every case."
        solved = {case: first(round(size * DEFAULT_THRESHOLD)) for case, size in info.sizes.items()}
        tests = build_tests(
            info.scopes, info.levels, info.sizes, solved, Rules(info.alpha, info.tolerance)
        )
    yield from _sensitivity(tests, detect)


def _costs(setup: Setup, info: RunInfo, tests: list[GateTest]) -> Iterator[str]:
    max_tokens = int(str(info.model.settings["max_tokens"]))
    estimator = Estimator(setup.suite, setup.baseline, max_tokens, checked_price(setup))
    rows = {
        "a healthy night": estimator.typical(problems_asked(tests, 0)),
        "a red night": estimator.typical(problems_asked(tests, _RED_NIGHT)),
        "at worst": estimator.worst(info.sizes),
    }
    if not info.early_stop and info.baseline:
        early = [replace(test, early_stop=True) for test in tests]
        rows["healthy, --early-stop"] = estimator.typical(problems_asked(early, 0))
    yield f"{'':<22}{'requests':>9}{'tokens in':>13}{'tokens out':>13}{'cost':>11}"
    yield from (f"{name:<22}{_figures(estimate)}" for name, estimate in rows.items())
    measured = info.baseline and any(entry.output_tokens for entry in info.baseline.cases)
    lengths = "those of the baseline" if measured else "a rough guess"
    yield f"Reply lengths are {lengths}. A red night halves every pass rate."
    yield f"At worst, every reply runs to {max_tokens:,} tokens. Retries come on top."


def _figures(estimate: Estimate) -> str:
    cost = "unpriced" if estimate.cost_usd is None else dollars(estimate.cost_usd)
    return (
        f"{estimate.requests:>9,.0f}{estimate.input_tokens:>13,.0f}"
        f"{estimate.output_tokens:>13,.0f}{cost:>11}"
    )


def _sensitivity(tests: Sequence[GateTest], detect: float | None) -> Iterator[str]:
    yield "The smallest drop that is detected 80% of the time, in points:"
    needed = f"  samples to detect {points(detect)}" if detect else ""
    yield f"{'':<30}{'another model':>14}{'the same model':>16}{needed}"
    groups: dict[str, list[GateTest]] = {}
    for test in tests:
        name = str(test.scope) if test.scope.pooled else f"{test.scope.task}, one case"
        groups.setdefault(name, []).append(test)
    for name, group in groups.items():
        far, near = (
            span([drop for test in group if (drop := smallest_drop(test, churn))]) or "cannot fail"
            for churn in (_UNRELATED, _IDENTICAL)
        )
        yield f"{name:<30}{far:>14}{near:>16}{f'  {_samples(group, detect)}' if detect else ''}"
    yield "Another model also wins and loses problems by chance, which hides a drop. The same model"
    yield "at temperature 0 mostly does not."
    if detect:
        yield "Samples are for another model, and the baseline must be recorded with as many."


def _samples(group: list[GateTest], detect: float) -> str:
    able = [t for t in group if t.tolerance < detect <= t.solved_in(t.sizes) / t.size]
    if not able:
        return "within the tolerance" if detect <= group[0].tolerance else "too little to lose"
    needs = [samples_to_detect(test, detect, _UNRELATED, MOST_SAMPLES) for test in able]
    return f"over {MOST_SAMPLES:,}" if None in needs else f"{max(filter(None, needs)):,}"
