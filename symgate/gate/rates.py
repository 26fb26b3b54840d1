"""The counts and rates that reports show. A verdict may rest on a look; these use every reply."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from pydantic import Field

from symgate.gate.outcomes import Outcomes, ProblemSet, first
from symgate.gate.statistics import drop_interval, rate_interval
from symgate.gate.stored import Stored
from symgate.gate.tests import GateTest
from symgate.gate.verdict import measure_change
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

_FIELDS = {outcome: outcome.value for outcome in Outcome} | {Outcome.ERROR: "errors"}
_OF_THE_CHANGE = ("baseline_rate", "lost", "gained", "drop", "drop_interval")


class Rates(Stored):
    """Of one case, or of several."""

    problems: int
    """The full sample."""
    asked: int
    correct: int
    wrong: int
    no_answer: int
    truncated: int
    refused: int
    errors: int
    partial: bool = True
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    baseline_rate: float | None = None
    """Over the same problems as the pass rate; over all of a case where none got a reply."""
    lost: int | None = None
    gained: int | None = None
    drop: float | None = None
    drop_interval: tuple[float, float] | None = None
    paired: "Rates | None" = Field(None, exclude_if=lambda paired: paired is None)
    """Set where some rows of a data set have no outcome in the baseline: the figures of the others.
    The five fields above are then of those too."""

    @property
    def compared(self) -> "Rates":
        """The figures to show beside the baseline's."""
        return self.paired or self

    @property
    def replied(self) -> int:
        return self.asked - self.errors

    @property
    def counts(self) -> dict[Outcome, int]:
        return {outcome: getattr(self, name) for outcome, name in _FIELDS.items()}


def case_rates(test: GateTest, outcomes: Outcomes) -> dict[Case, Rates]:
    def counts(case: Case, problems: ProblemSet) -> Rates:
        tally = outcomes.tally({case: problems})
        found = {name: tally[outcome] for outcome, name in _FIELDS.items()}
        return Rates.model_validate(
            {"problems": problems.bit_count(), "asked": tally.total(), **found}
        )

    rates = {}
    for case, size in test.sizes.items():
        found = counts(case, first(size))
        if comparison := test.comparison:
            change = measure_change(comparison, outcomes, {case: size})
            lost, gained = (change.lost, change.gained) if change else (0, 0)
            against = {"lost": lost, "gained": gained, "baseline_rate": comparison.rates[case]}
            paired = counts(case, comparison.paired(case, size)).replace(**against)
            found = found.replace(**against, paired=paired)
        rates[case] = total([found])
    return rates


def total(cases: Sequence[Rates]) -> Rates:
    """Each case weighs as in the full suite, however much of it was asked, so that runs compare.

    A case with no reply counts at its baseline's rate, and is left out if it has none.
    """
    cases = [case for case in cases if case.problems]
    if not (shared := [case.compared for case in cases if case.lost is not None]):
        return _total(cases, compared=False)
    paired = _total(shared, compared=True)
    if paired.problems == sum(case.problems for case in cases):
        return paired
    change = {name: getattr(paired, name) for name in _OF_THE_CHANGE}
    return _total(cases, compared=False).replace(paired=paired, **change)


def _total(cases: Sequence[Rates], *, compared: bool) -> Rates:
    names = ("problems", "asked", *_FIELDS.values(), *(("lost", "gained") if compared else ()))
    rates = Rates(**{name: sum(getattr(case, name) for case in cases) for name in names})
    answered = [case for case in cases if case.replied]
    weight = sum(case.problems for case in cases if case.replied or case.lost is not None)
    unasked = sum(round((c.baseline_rate or 0) * c.problems) for c in cases if not c.replied)
    if not answered:
        before = unasked / weight if compared else None
        return rates.replace(partial=rates.problems > 0, baseline_rate=before)

    def share(count: Callable[[Rates], int | None]) -> Fraction:
        scaled = (Fraction((count(c) or 0) * c.problems, c.replied) for c in answered)
        return sum(scaled, Fraction()) / weight

    # As many evenly spread replies as would be as precise. With every reply, that is their number.
    spread = sum(Fraction(case.problems**2, case.replied) for case in answered)
    size = sum(case.problems for case in answered) ** 2 / spread
    rate = share(lambda case: case.correct) + Fraction(unasked, weight)
    rates = rates.replace(
        partial=rates.replied < rates.problems,
        pass_rate=float(rate),
        interval=rate_interval(float(rate * size), float(size)),
    )
    if not compared:
        return rates
    lost, gained = share(lambda case: case.lost), share(lambda case: case.gained)
    return rates.replace(
        baseline_rate=float(rate + lost - gained),
        drop=float(lost - gained),
        drop_interval=drop_interval(float(lost * size), float(gained * size), float(size)),
    )
