"""Problems that ask the same question are one piece of evidence, which is their mean."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction

from symgate.gate.observations import Items
from symgate.gate.problem_sets import Problems, ProblemSet, members
from symgate.tasks.task import Case

Weight = int | Fraction
Copies = Mapping[Case, Mapping[int, str]]
"""Each problem that shares a piece with another has its piece here, by case and number."""


def copies_among(items: Items) -> Copies:
    counts = Counter(item.piece for own in items.values() for item in own)
    shared = {piece for piece, count in counts.items() if piece and count > 1}
    if not shared:
        return {}
    return {
        case: {number: item.piece for number, item in enumerate(own) if item.piece in shared}
        for case, own in items.items()
    }


class Pieces:
    """A problem weighs its share of its piece. Only these problems count towards the piece."""

    def __init__(self, problems: Problems, copies: Copies) -> None:
        self.problems, self._copies = problems, copies
        self._alone = dict(problems)
        self._by_size: dict[Case, defaultdict[int, ProblemSet]] = {}
        copied = [
            (case, number, piece)
            for case in problems.keys() & copies.keys()
            for number, piece in copies[case].items()
            if problems[case] >> number & 1
        ]
        sizes = Counter(piece for _, _, piece in copied)
        for case, number, piece in copied:
            self._alone[case] ^= 1 << number
            self._by_size.setdefault(case, defaultdict(int))[sizes[piece]] |= 1 << number
        self.count = len(sizes) + sum(alone.bit_count() for alone in self._alone.values())

    def weight(self, case: Case, chosen: ProblemSet = -1) -> Weight:
        weight: Weight = (self._alone[case] & chosen).bit_count()
        for size, problems in self._by_size.get(case, {}).items():
            weight += Fraction((problems & chosen).bit_count(), size)
        return weight

    def falls_and_rises(self, down: Problems, up: Problems) -> tuple[int, int]:
        """Count the pieces whose mean falls, and those whose mean rises, with these changes."""
        falls = sum((down[case] & alone).bit_count() for case, alone in self._alone.items())
        rises = sum((up[case] & alone).bit_count() for case, alone in self._alone.items())
        net: Counter[str] = Counter()
        for case in self._by_size:
            net.update(piece for _, piece in self._copied(case, up[case]))
            net.subtract(piece for _, piece in self._copied(case, down[case]))
        return falls + sum(n < 0 for n in net.values()), rises + sum(n > 0 for n in net.values())

    def one_of_each(self, chosen: Problems) -> dict[Case, ProblemSet]:
        """Keep the first chosen problem of each piece."""
        kept, seen = {case: chosen[case] & alone for case, alone in self._alone.items()}, set()
        for case in filter(self._by_size.__contains__, self.problems):
            for number, piece in self._copied(case, chosen[case]):
                if piece not in seen:
                    kept[case] |= 1 << number
                    seen.add(piece)
        return kept

    def _copied(self, case: Case, chosen: ProblemSet) -> list[tuple[int, str]]:
        numbers = members(chosen & self.problems[case] & ~self._alone[case])
        return [(number, self._copies[case][number]) for number in numbers]
