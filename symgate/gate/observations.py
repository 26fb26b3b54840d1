"""What was observed of each item, in a run or a baseline, and the join that pairs the two."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symgate.gate.problem_sets import Problems, ProblemSet, Sample, first, members
from symgate.gate.readings import Reading
from symgate.grading.outcome import Outcome
from symgate.tasks.item import Item
from symgate.tasks.task import Case

Items = Mapping[Case, Sequence[Item]]


class Observation(NamedTuple):
    case: Case
    item: Item
    outcome: Outcome
    reading: Reading | None = None
    """There is no reading where no reply came, nor in a baseline of format 1."""
    error: str | None = None
    repeat: int = 0
    score: float | None = None
    """With no score, a correct outcome counts as 1 and any other as 0."""
    parts: Mapping[str, float] | None = None


@dataclass
class CaseObservations:
    """The sets of problems go by the first reply to each, and so does every verdict."""

    items: Sequence[Item] = ()
    by_number: dict[int, dict[int, Observation]] = field(default_factory=dict)
    """The inner key is the repeat."""
    having: dict[Outcome, ProblemSet] = field(default_factory=lambda: dict.fromkeys(Outcome, 0))
    asked: ProblemSet = 0
    missed: ProblemSet = 0
    """The model is known to have got these wrong, in whatever way. Errors are not among them."""

    def add(self, number: int, observation: Observation) -> None:
        self.by_number.setdefault(number, {})[observation.repeat] = observation
        if observation.repeat == 0:
            self.mark(observation.outcome, 1 << number)

    def mark(self, outcome: Outcome, problems: ProblemSet) -> None:
        self.having[outcome] |= problems
        self.asked |= problems
        if outcome not in (Outcome.CORRECT, Outcome.ERROR):
            self.missed |= problems

    @property
    def correct(self) -> ProblemSet:
        return self.having[Outcome.CORRECT]

    def first_replies(self, problems: ProblemSet = -1) -> dict[int, Observation]:
        numbers = filter(self.by_number.__contains__, members(problems & self.asked))
        return {number: self.by_number[number][0] for number in numbers}

    def readings(self, problems: ProblemSet = -1) -> dict[int, Reading]:
        return {n: o.reading for n, o in self.first_replies(problems).items() if o.reading}

    def unasked(self, count: int) -> ProblemSet:
        return first(count) & ~self.asked

    def asked_in_a_row(self, count: int) -> int:
        return next(members(self.unasked(count)), count)


class Observations(dict[Case, CaseObservations]):
    def __missing__(self, case: Case) -> CaseObservations:
        return self.setdefault(case, CaseObservations())

    @classmethod
    def joined(cls, items: Items, found: Iterable[Observation]) -> "Observations":
        """Put each observation where its item now stands. One whose item is gone is left out."""
        joined = cls({case: CaseObservations(own) for case, own in items.items()})
        places = {
            (case.task, item): (joined[case], number)
            for case, own in items.items()
            for number, item in enumerate(own)
        }
        for observation in found:
            if place := places.get((observation.case.task, observation.item)):
                case, number = place
                case.add(number, observation)
        return joined

    def in_order_of(self, items: Items) -> "Observations":
        """Join by key. A case that begins with the very same items is kept as it is, for speed."""
        kept = {c: self[c] for c, own in items.items() if self[c].items[: len(own)] == own}
        moved = {case: own for case, own in items.items() if case not in kept}
        return Observations(kept | self.joined(moved, self.each() if moved else ()))

    def each(self) -> Iterator[Observation]:
        for case in self.values():
            for repeats in case.by_number.values():
                yield from repeats.values()

    def only(self, problems: Problems) -> "Observations":
        kept = Observations()
        for case, chosen in problems.items():
            by_number = {n: found for n, found in self[case].by_number.items() if chosen >> n & 1}
            kept[case] = CaseObservations(self[case].items, by_number)
            for outcome, having in self[case].having.items():
                kept[case].mark(outcome, having & chosen)
        return kept

    def errors(self) -> list[Observation]:
        return [found for found in self.each() if found.outcome is Outcome.ERROR]

    def covers(self, sample: Sample) -> bool:
        return not any(self[case].unasked(count) for case, count in sample.items())

    def count(self, outcome: Outcome, sample: Sample) -> int:
        return sum((self[c].having[outcome] & first(n)).bit_count() for c, n in sample.items())

    def replies(self, sample: Sample) -> int:
        asked = sum((self[case].asked & first(n)).bit_count() for case, n in sample.items())
        return asked - self.count(Outcome.ERROR, sample)

    def tally(self, problems: Problems) -> Counter[Outcome]:
        counts: Counter[Outcome] = Counter()
        for case, chosen in problems.items():
            counts.update({o: (n & chosen).bit_count() for o, n in self[case].having.items()})
        return +counts
