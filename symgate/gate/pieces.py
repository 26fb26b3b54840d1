"""A row's repeats, and rows that share a question or a cluster, are one piece of evidence."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from symgate.gate.observations import CaseObservations, Items
from symgate.gate.problem_sets import (
    Problems,
    ProblemSet,
    Sample,
    first,
    in_rounds,
    members,
    rounds_of,
    rows_in,
)
from symgate.tasks.task import Case

Weight = int | Fraction


@dataclass(frozen=True)
class Grouping:
    """A grouping says which problems belong together."""

    shared: Mapping[Case, Mapping[int, str]] = field(default_factory=dict)
    """Each row that shares a piece with another has its piece here."""
    rows: Sample = field(default_factory=dict)
    """Each case with repeats has its number of rows here."""
    absent: Problems = field(default_factory=dict)
    """Where some rows have fewer repeats than the rest, these problems belong to no piece."""

    @classmethod
    def of(cls, items: Items, rows: Sample) -> "Grouping":
        counts = Counter(item.piece for own in items.values() for item in own)
        common = {piece for piece, count in counts.items() if piece and count > 1}
        shared = {
            case: {row: item.piece for row, item in enumerate(own) if item.piece in common}
            for case, own in (items.items() if common else ())
        }
        return cls(shared, rows)


class Pieces:
    """A piece is the mean of its rows, and a row of its repeats. Only these problems count."""

    def __init__(self, problems: Problems, grouping: Grouping) -> None:
        problems = {case: own & ~grouping.absent.get(case, 0) for case, own in problems.items()}
        self.problems: Problems = problems
        self.grouping = grouping
        self.rows = {case: self.rows_in(case, own) for case, own in problems.items()}
        self._shared = {
            case: {row: shared[row] for row in members(self.rows[case]) if row in shared}
            for case in problems
            if (shared := grouping.shared.get(case))
        }
        sizes = Counter(piece for own in self._shared.values() for piece in own.values())
        rows = sum(own.bit_count() for own in self.rows.values())
        self.count = rows - sizes.total() + len(sizes)
        self.alone = dict(problems)
        """Each of these problems is a whole piece."""
        self._by_share: dict[Case, dict[int, ProblemSet]] = {}
        """The others are listed under the denominator of their share in their piece."""
        for case in problems.keys() & (self._shared.keys() | grouping.rows.keys()):
            by_share = self._by_share[case] = self._divided(case, sizes)
            self.alone[case] &= ~sum(by_share.values())

    def rows_in(self, case: Case, chosen: ProblemSet) -> ProblemSet:
        rows = self.grouping.rows.get(case)
        return rows_in(chosen & self.problems[case], rows) if rows else chosen & self.problems[case]

    def repeats_of(self, case: Case, chosen_rows: ProblemSet) -> ProblemSet:
        """Give all the problems of these rows."""
        rows, problems = self.grouping.rows.get(case), self.problems[case]
        return problems & (in_rounds(chosen_rows, rows, self.rounds(case)) if rows else chosen_rows)

    def rounds(self, case: Case) -> int:
        rows = self.grouping.rows.get(case)
        return -(-self.problems[case].bit_length() // rows) if rows else 1

    def weight(self, case: Case, chosen: ProblemSet = -1) -> Weight:
        weight: Weight = (self.alone[case] & chosen).bit_count()
        for share, problems in self._by_share.get(case, {}).items():
            weight += Fraction((problems & chosen).bit_count(), share)
        return weight

    def score(self, case: Case, found: CaseObservations, chosen: ProblemSet = -1) -> Weight:
        """Add up the scores of the chosen problems, each by its weight."""
        total = self.weight(case, chosen & found.correct & ~found.scored)
        if scored := chosen & found.scored:
            for share, problems in [(1, self.alone[case]), *self._by_share.get(case, {}).items()]:
                total += Fraction(sum(found.scores_of(problems & scored).values())) / share
        return total

    def sums(self, values: Mapping[Case, Mapping[int, float]]) -> list[tuple[Case, float]]:
        """Add up values by piece, each by its problem's weight. A piece goes by its first case."""
        sums: defaultdict[Hashable, float] = defaultdict(float)
        cases: dict[Hashable, Case] = {}
        for case, own in values.items():
            shared, shares = self._shared.get(case, {}), self._shares.get(case, {})
            rows = self.grouping.rows.get(case)
            for number, value in own.items():
                row = number % rows if rows else number
                piece = shared.get(row) or (case, row)
                sums[piece] += value / shares.get(row, 1)
                cases.setdefault(piece, case)
        return [(cases[piece], total) for piece, total in sums.items()]

    def one_of_each(self, chosen: Problems) -> dict[Case, ProblemSet]:
        """Keep the first row of each piece that has a chosen problem."""
        kept, seen = {case: self.rows_in(case, chosen[case]) for case in self.problems}, set()
        for case, shared in self._shared.items():
            for row in filter(shared.__contains__, members(kept[case])):
                if shared[row] in seen:
                    kept[case] ^= 1 << row
                seen.add(shared[row])
        return kept

    def whole_in(self, sample: Sample) -> dict[Case, ProblemSet]:
        """Take the sample's problems, less those of any piece that has a row outside it."""
        kept = {case: own & first(sample.get(case, 0)) for case, own in self.problems.items()}
        shared = [(c, row, piece) for c, own in self._shared.items() for row, piece in own.items()]
        unseen = {piece for case, row, piece in shared if row >= sample.get(case, 0)}
        for case, own in self._shared.items():
            rows = sum(1 << row for row, piece in own.items() if piece in unseen)
            kept[case] &= ~self.repeats_of(case, rows)
        return kept

    @cached_property
    def _shares(self) -> dict[Case, dict[int, int]]:
        return {
            case: {
                row: share for share, own in by.items() for row in members(self.rows_in(case, own))
            }
            for case, by in self._by_share.items()
        }

    def _divided(self, case: Case, sizes: Counter[str]) -> dict[int, ProblemSet]:
        """Sort the problems that are only a part of their piece by their share of it."""
        by_size: defaultdict[int, ProblemSet] = defaultdict(int)
        for row, piece in self._shared.get(case, {}).items():
            by_size[sizes[piece]] |= 1 << row
        by_size[1] |= self.rows[case] & ~sum(by_size.values())
        rows = self.grouping.rows.get(case) or self.problems[case].bit_length()
        by_share: defaultdict[int, ProblemSet] = defaultdict(int)
        rounds = pairwise([*rounds_of(self.problems[case], rows), 0])
        for repeats, (last, beyond) in enumerate(rounds, 1):
            for size, own in by_size.items():
                by_share[size * repeats] |= in_rounds(own & last & ~beyond, rows, repeats)
        return {share: problems for share, problems in by_share.items() if problems and share > 1}
