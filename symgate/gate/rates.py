"""The counts and rates that reports show. Counts are of problems, and rates weigh pieces."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from statistics import fmean
from typing import NamedTuple

from pydantic import Field

from symgate.gate.evidence import Comparison
from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces, Weight
from symgate.gate.problem_sets import problems_in
from symgate.gate.statistics import drop_interval, rate_interval
from symgate.gate.stored import Stored, is_none
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

_FIELDS = {outcome: outcome.value for outcome in Outcome} | {Outcome.ERROR: "errors"}
_OF_THE_CHANGE = {"baseline_rate", "lost", "gained", "drop", "drop_interval"}


class Rates(Stored):
    problems: int
    """The full sample has so many, asked or not."""
    asked: int
    correct: int
    wrong: int
    no_answer: int
    truncated: int
    refused: int
    errors: int
    questions: int | None = Field(None, exclude_if=is_none)
    """Where some problems ask the same question, so many different ones got a reply."""
    partial: bool = True
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    baseline_rate: float | None = None
    """The baseline's rate is over the pass rate's problems, or over all where none got a reply."""
    lost: int | None = None
    gained: int | None = None
    drop: float | None = None
    drop_interval: tuple[float, float] | None = None
    paired: "Rates | None" = Field(None, exclude_if=is_none)
    """Where some problems have no outcome in the baseline, these are the figures of the others.
    The five fields above are then of those too."""

    @property
    def compared(self) -> "Rates":
        """Give the figures to show beside the baseline's."""
        return self.paired or self

    @property
    def replied(self) -> int:
        return self.asked - self.errors

    @property
    def counts(self) -> dict[Outcome, int]:
        return {outcome: getattr(self, name) for outcome, name in _FIELDS.items()}


class _Part(NamedTuple):
    """Each case has a part in a rate. The weights are in pieces of evidence."""

    problems: int
    counts: Mapping[Outcome, int]
    baseline_rate: float | None
    size: Weight
    replied: Weight
    correct: Weight
    lost: Weight
    gained: Weight


def rates_of(test: GateTest, observations: Observations) -> Rates:
    comparison = test.comparison
    whole = _rates(Pieces(problems_in(test.sizes), test.copies), observations, comparison, None)
    if comparison is None:
        return whole
    missed = {case: observations[case].missed for case in test.sizes}
    correct = {case: observations[case].correct for case in test.sizes}
    changes = comparison.changes(missed, correct, test.sizes)
    return _with_paired(whole, _rates(comparison.paired, observations, comparison, changes))


def cost_per_correct(pieces: Pieces, observations: Observations) -> float | None:
    """Go by each case's mean cost, so that a case weighs the same however much of it was asked."""
    usd = correct = 0.0
    for case, problems in pieces.problems.items():
        found, size = observations[case], pieces.weight(case)
        costs = [r.cost_usd for r in found.readings(problems).values() if r.cost_usd is not None]
        if not (costs and (replied := pieces.weight(case, found.correct | found.missed))):
            return None
        usd += size * fmean(costs)
        correct += size * pieces.weight(case, found.correct) / replied
    return usd / correct if correct else None


def outcome_counts(cases: Iterable[Rates | _Part]) -> Counter[Outcome]:
    return sum((Counter(case.counts) for case in cases), Counter())


def _with_paired(whole: Rates, paired: Rates) -> Rates:
    if paired.problems == whole.problems:
        return paired
    return whole.replace(paired=paired, **paired.model_dump(include=_OF_THE_CHANGE))


def _rates(
    pieces: Pieces,
    observations: Observations,
    comparison: Comparison | None,
    changes: tuple[int, int] | None,
) -> Rates:
    replied = {c: observations[c].correct | observations[c].missed for c in pieces.problems}

    def part(case: Case) -> _Part:
        problems, correct = pieces.problems[case], observations[case].correct
        solved = comparison.solved.get(case, 0) if comparison else 0
        lost, gained = observations[case].missed & solved, correct & ~solved
        return _Part(
            problems.bit_count(),
            observations.tally({case: problems}),
            comparison.rates.get(case) if comparison else None,
            *(pieces.weight(case, own) for own in (problems, replied[case], correct, lost, gained)),
        )

    rates = _total([*map(part, pieces.problems)], changes)
    questions = sum(own.bit_count() for own in pieces.one_of_each(replied).values())
    return rates if questions == rates.replied else rates.replace(questions=questions)


def _total(parts: Sequence[_Part], changes: tuple[int, int] | None) -> Rates:
    """Each case weighs as in the full suite, however much of it was asked, so that runs compare.

    A case with no reply counts at its baseline's rate, and is left out if it has none. `changes`
    are the pieces lost and gained, where these problems are compared.
    """
    counts, problems = outcome_counts(parts), sum(part.problems for part in parts)
    named = {name: counts[outcome] for outcome, name in _FIELDS.items()}
    rates = Rates.model_validate({"problems": problems, "asked": counts.total(), **named})
    rates = rates.replace(partial=rates.replied < problems)
    if changes:
        rates = rates.replace(lost=changes[0], gained=changes[1])
    answered = [part for part in parts if part.replied]
    weight = sum(part.size for part in parts if part.replied or part.baseline_rate is not None)
    unasked = sum(round((p.baseline_rate or 0) * p.size) for p in parts if not p.replied)
    if not answered:
        return rates.replace(baseline_rate=float(unasked / weight)) if changes else rates

    def share(count: Callable[[_Part], Weight]) -> Fraction:
        return sum((Fraction(count(p) * p.size, p.replied) for p in answered), Fraction()) / weight

    # So many evenly spread replies would be as precise. With every reply, that is their number.
    spread = sum(Fraction(part.size**2, part.replied) for part in answered)
    size = sum(part.size for part in answered) ** 2 / spread
    rate = min(Fraction(1), share(lambda part: part.correct) + Fraction(unasked, weight))
    interval = rate_interval(float(rate * size), float(size))
    rates = rates.replace(pass_rate=float(rate), interval=interval)
    if not changes:
        return rates
    lost, gained = share(lambda part: part.lost), share(lambda part: part.gained)
    return rates.replace(
        baseline_rate=float(rate + lost - gained),
        drop=float(lost - gained),
        drop_interval=drop_interval(float(lost * size), float(gained * size), float(size)),
    )
