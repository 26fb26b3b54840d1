"""What was observed of each item, in a run or a baseline, and the join that pairs the two."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symgate.gate.problem_sets import Problems, ProblemSet, Sample, first, lowest, members, set_of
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


def _response_ids(found: Observation | None) -> list[str]:
    return (
        [found.reading.response_id] if found and found.reading and found.reading.response_id else []
    )


@dataclass
class CaseObservations:
    items: Sequence[Item] = ()
    by_number: dict[int, Observation] = field(default_factory=dict)
    having: dict[Outcome, ProblemSet] = field(default_factory=lambda: dict.fromkeys(Outcome, 0))
    asked: ProblemSet = 0
    missed: ProblemSet = 0
    """The model is known to have got these wrong, in whatever way. Errors are not among them."""
    scored: ProblemSet = 0
    scores: dict[int, float] = field(default_factory=dict)
    """Only these problems have a score between 0 and 1."""
    _later_ids: dict[int, list[str]] = field(default_factory=dict)
    """Each row with repeats has the response ids of all but its first reply here."""

    def add(self, row: int, observation: Observation) -> None:
        number = self._file(row, observation)
        self.mark(observation.outcome, 1 << number)
        self.scored |= (number in self.scores) << number

    def add_all(self, placed: Iterable[tuple[int, Observation]]) -> None:
        for row, observation in placed:
            self._file(row, observation)
        for outcome in Outcome:
            self.mark(
                outcome, set_of([n for n, o in self.by_number.items() if o.outcome is outcome])
            )
        self.scored = set_of(self.scores)

    def _file(self, row: int, observation: Observation) -> int:
        number = row + observation.repeat * len(self.items)
        self.by_number[number] = observation
        if observation.score is not None and 0 < observation.score < 1:
            self.scores[number] = observation.score
        if observation.repeat:
            self._later_ids.setdefault(row, []).extend(_response_ids(observation))
        return number

    def mark(self, outcome: Outcome, problems: ProblemSet) -> None:
        self.having[outcome] |= problems
        self.asked |= problems
        if outcome not in (Outcome.CORRECT, Outcome.ERROR):
            self.missed |= problems

    @property
    def correct(self) -> ProblemSet:
        return self.having[Outcome.CORRECT]

    @property
    def replied(self) -> ProblemSet:
        return self.correct | self.missed

    @property
    def has_repeats(self) -> bool:
        return self.asked.bit_length() > len(self.items)

    @property
    def cached_rows(self) -> set[int]:
        """Find the rows whose repeats mostly share a response id, and so came from a cache.

        Some servers draw their ids from so few that two are now and then equal by chance.
        """
        later = self._later_ids.items()
        by_row = ((row, [*_response_ids(self.by_number.get(row)), *ids]) for row, ids in later)
        return {row for row, ids in by_row if 0 < 2 * len(set(ids)) <= len(ids)}

    def scores_of(self, problems: ProblemSet) -> dict[int, float]:
        """Those that score 0, or have no reply, are left out."""
        whole = dict.fromkeys(members(problems & self.correct & ~self.scored), 1.0)
        return whole | {number: self.scores[number] for number in members(problems & self.scored)}

    def among(self, problems: ProblemSet = -1) -> dict[int, Observation]:
        numbers = filter(self.by_number.__contains__, members(problems & self.asked))
        return {number: self.by_number[number] for number in numbers}

    def readings(self, problems: ProblemSet = -1) -> dict[int, Reading]:
        return {n: o.reading for n, o in self.among(problems).items() if o.reading}

    def unasked(self, count: int) -> ProblemSet:
        return first(count) & ~self.asked

    def asked_in_a_row(self, count: int) -> int:
        return lowest(~self.asked | 1 << count)


class Observations(dict[Case, CaseObservations]):
    def __missing__(self, case: Case) -> CaseObservations:
        return self.setdefault(case, CaseObservations())

    @classmethod
    def joined(cls, items: Items, found: Iterable[Observation]) -> "Observations":
        """Put each observation where its item now stands. One whose item is gone is left out."""
        joined = cls({case: CaseObservations(own) for case, own in items.items()})
        placed: dict[Case, list[tuple[int, Observation]]] = {case: [] for case in items}
        places = {
            (case.task, item): (placed[case], row)
            for case, own in items.items()
            for row, item in enumerate(own)
        }
        for observation in found:
            if place := places.get((observation.case.task, observation.item)):
                of_case, row = place
                of_case.append((row, observation))
        for case, own in joined.items():
            own.add_all(placed[case])
        return joined

    def in_order_of(self, items: Items, repeated: Collection[str] = ()) -> "Observations":
        """Join by key. A case whose problems keep their numbers is kept as it is, for speed.

        `repeated` has the tasks whose problems are numbered in rounds.
        """

        def stays(case: Case, own: Sequence[Item]) -> bool:
            if case.task in repeated or self[case].has_repeats:
                return self[case].items == own
            return self[case].items[: len(own)] == own

        kept = {case: self[case] for case, own in items.items() if stays(case, own)}
        moved = {case: own for case, own in items.items() if case not in kept}
        return Observations(kept | self.joined(moved, self.each() if moved else ()))

    def each(self) -> Iterator[Observation]:
        for case in self.values():
            yield from case.by_number.values()

    def only(self, problems: Problems) -> "Observations":
        kept = Observations()
        for case, chosen in problems.items():
            found = self[case]
            kept[case] = CaseObservations(found.items, found.among(chosen))
            kept[case].scored, kept[case].scores = found.scored & chosen, found.scores
            for outcome, having in found.having.items():
                kept[case].mark(outcome, having & chosen)
        return kept

    def errors(self) -> list[Observation]:
        return [found for found in self.each() if found.outcome is Outcome.ERROR]

    def has_all(self, problems: Problems) -> bool:
        return not any(own & ~self[case].asked for case, own in problems.items())

    def count_unasked(self, problems: Problems) -> int:
        return sum((own & ~self[case].asked).bit_count() for case, own in problems.items())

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
