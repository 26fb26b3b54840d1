"""The counts and rates that reports show. Counts are of problems, and rates weigh pieces."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from statistics import fmean
from typing import Any

from pydantic import Field, model_validator

from symgate.gate.comparison import WHOLE, Comparison, Falls
from symgate.gate.observations import Observations
from symgate.gate.pieces import Pieces
from symgate.gate.problem_sets import Problems, ProblemSet, first, lowest, problems_in
from symgate.gate.statistics import drop_interval, rate_interval
from symgate.gate.stored import Stored, is_none
from symgate.gate.tests import GateTest
from symgate.grading.outcome import Outcome
from symgate.tasks.task import Case

_FIELDS = {outcome: outcome.value for outcome in Outcome} | {Outcome.ERROR: "errors"}
_OF_THE_CHANGE = {"baseline_rate", "baseline_score", "lost", "gained", "drop", "drop_interval"}


class Rates(Stored):
    problems: int
    """The full sample has so many, asked or not. Each repeat of a row is one."""
    rows: int | None = Field(None, exclude_if=is_none)
    """Only where there are repeats is this another number."""
    asked: int
    correct: int
    wrong: int
    no_answer: int
    truncated: int
    refused: int
    errors: int
    questions: int | None = Field(None, exclude_if=is_none)
    """Where several problems are one piece of evidence, so many pieces got a reply."""
    partial: bool = True
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    baseline_rate: float | None = None
    """The baseline's rate is over the pass rate's problems, or over all where none got a reply."""
    score: float | None = None
    baseline_score: float | None = None
    """Where every reply scores 0 or 1, these two means are the pass rates."""
    lost: int | None = None
    gained: int | None = None
    drop: float | None = None
    """The mean score has fallen by this much."""
    drop_interval: tuple[float, float] | None = None
    paired: "Rates | None" = Field(None, exclude_if=is_none)
    """Where some problems have no outcome in the baseline, these are the figures of the others.
    The baseline's figures and the change are then of those too."""

    @model_validator(mode="before")
    @classmethod
    def _with_scores(cls, fields: Any) -> Any:
        """Summaries from before there were scores have only pass rates."""
        if not isinstance(fields, dict):
            return fields
        return {
            "score": fields.get("pass_rate"),
            "baseline_score": fields.get("baseline_rate"),
        } | fields

    @property
    def is_scored(self) -> bool:
        """Some reply has a score between 0 and 1."""
        return (self.score, self.baseline_score) != (self.pass_rate, self.baseline_rate)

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


def rates_of(test: GateTest, observations: Observations) -> Rates:
    pieces, comparison = Pieces(problems_in(test.sizes), test.grouping), test.comparison
    if comparison is None:
        return _Weighing(pieces, observations, None).rates()
    paired = _Weighing(comparison.paired, observations, comparison).beside(comparison)
    if paired.problems == _count(pieces.problems):
        return paired
    whole = _Weighing(pieces, observations, comparison).rates()
    return whole.replace(paired=paired, **paired.model_dump(include=_OF_THE_CHANGE))


def cost_per_correct(pieces: Pieces, observations: Observations) -> float | None:
    """Go by each case's mean cost, so that a case weighs the same however much of it was asked."""
    usd = correct = 0.0
    for case, problems in pieces.problems.items():
        found, size = observations[case], pieces.weight(case)
        seen = evenly_replied(pieces, observations, case)
        costs = [r.cost_usd for r in found.readings(problems).values() if r.cost_usd is not None]
        if not (costs and seen):
            return None
        usd += size * fmean(costs)
        correct += size * pieces.weight(case, found.correct & seen) / pieces.weight(case, seen)
    return usd / correct if correct else None


def outcome_counts(cases: Iterable[Rates]) -> Counter[Outcome]:
    return sum((Counter(case.counts) for case in cases), Counter())


def evenly_replied(pieces: Pieces, observations: Observations, case: Case) -> ProblemSet:
    """Leave out a round that is not whole, since it may have only the rows that had missed."""
    found, problems = observations[case], pieces.problems[case]
    if rows := pieces.grouping.rows.get(case):
        unasked = problems & ~found.asked
        problems &= first(max(1, lowest(unasked) // rows) * rows) if unasked else -1
    return problems & found.replied


class _Weighing:
    """Each case weighs as in the full suite, however much of it was asked, so that runs compare.

    A case with no reply counts at its baseline's rate, and is left out if it has none.
    """

    def __init__(self, pieces: Pieces, found: Observations, comparison: Comparison | None) -> None:
        self._pieces, self._found = pieces, found
        self._seen = {case: evenly_replied(pieces, found, case) for case in pieces.problems}
        self._sizes = {case: pieces.weight(case) for case in pieces.problems}
        self._scales = {case: self._scale(case, own) for case, own in self._seen.items() if own}
        self._row_scales = {
            case: self._scale(case, pieces.repeats_of(case, pieces.rows_in(case, self._seen[case])))
            for case in self._scales
        }
        unasked = [case for case in comparison.sizes if not self._seen[case]] if comparison else []
        self._total = sum(self._sizes[case] for case in (*self._scales, *unasked))
        self._unasked_rate = self._unasked_score = Fraction()
        if comparison:
            for case in unasked:
                paired, before = comparison.paired, comparison.baseline[case]
                share = Fraction(self._sizes[case], self._total) / paired.weight(case)
                self._unasked_rate += share * paired.weight(case, before.correct)
                self._unasked_score += share * paired.score(case, before)
        # So many evenly spread rows would be as precise. With every reply, that is their number.
        spread = sum(self._sizes[case] * scale for case, scale in self._row_scales.items())
        self._size = sum(map(self._sizes.__getitem__, self._scales)) ** 2 / (spread or 1)

    def rates(self) -> Rates:
        pieces, counts = self._pieces, self._found.tally(self._pieces.problems)
        problems, rows = _count(pieces.problems), _count(pieces.rows)
        named = {name: counts[outcome] for outcome, name in _FIELDS.items()}
        rates = Rates.model_validate({"problems": problems, "asked": counts.total(), **named})
        questions = _count(pieces.one_of_each(self._seen))
        rates = rates.replace(
            partial=rates.replied < problems,
            rows=None if rows == problems else rows,
            questions=None if questions == rates.replied else questions,
        )
        if not self._scales:
            return rates
        rate, score = self._means(self._found)
        interval = rate_interval(float(rate * self._size), float(self._size))
        return rates.replace(pass_rate=float(rate), score=float(score), interval=interval)

    def beside(self, comparison: Comparison) -> Rates:
        """Give the rates with the baseline's, over the same problems, and the change."""
        by_case = list(comparison.falls_by_case(self._found, self._seen))
        falls, (rate, score) = Falls.of(by_case), self._means(comparison.baseline)
        rates = self.rates().replace(baseline_rate=float(rate), baseline_score=float(score))
        rates = rates.replace(lost=falls.lost, gained=falls.gained)
        if not self._scales:
            return rates
        # A row that has only some of its repeats has only that part of its fall.
        stretch = {case: scale / self._row_scales[case] for case, scale in self._scales.items()}
        squares = sum(
            count * (steps / WHOLE) ** 2 * float(stretch[case] ** 2 * self._row_scales[case])
            for case, steps, count in by_case
            if count
        )
        drop, size = float(score - self._means(self._found)[1]), float(self._size)
        unit = min(1.0, falls.unit * float(max(stretch.values())))
        interval = drop_interval(drop * size, squares / float(self._total) * size, size, unit)
        return rates.replace(drop=drop, drop_interval=interval)

    def _means(self, side: Observations) -> tuple[Fraction, Fraction]:
        """Give the pass rate and the mean score of a run or its baseline."""
        rate, score = self._unasked_rate, self._unasked_score
        for case, scale in self._scales.items():
            share, seen = scale / self._total, self._seen[case]
            rate += share * self._pieces.weight(case, side[case].correct & seen)
            score += share * self._pieces.score(case, side[case], seen)
        return rate, score

    def _scale(self, case: Case, seen: ProblemSet) -> Fraction:
        return Fraction(self._sizes[case], self._pieces.weight(case, seen))


def _count(problems: Problems) -> int:
    return sum(own.bit_count() for own in problems.values())
