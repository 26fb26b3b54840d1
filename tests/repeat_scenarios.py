"""Simulated nights on a golden set, asked and judged by the product's own gate code.

Each row has a true chance of passing, or a true mean score, and every reply is a fresh draw. The
baseline is a draw too. A night has only the replies that the gate's tests ask for.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from symgate.gate.assessment import assess
from symgate.gate.looks import needs
from symgate.gate.observations import CaseObservations, Observations
from symgate.gate.power import churn_of_repeats, smallest_drop
from symgate.gate.problem_sets import members
from symgate.gate.rules import Rules
from symgate.gate.scopes import Scope, all_scopes
from symgate.grading.outcome import Outcome
from symgate.tasks.item import Item
from symgate.tasks.task import Case

NAME, PASS_AT = "golden", 0.8
POOL = Scope(NAME)


def _mostly_steady(rows, rng):
    """70% of the rows pass 99% of the time, 10% pass 1%, and 20% lie evenly between."""
    steady, hopeless = round(0.7 * rows), round(0.1 * rows)
    between = (np.arange(rows - steady - hopeless) + 0.5) / (rows - steady - hopeless)
    return rng.permutation([*[0.99] * steady, *[0.01] * hopeless, *between])


KINDS = {
    # The rows' true means, and for scores how closely a reply's beta distribution keeps to that.
    "mostly steady": (_mostly_steady, None),
    "noisy": (lambda rows, rng: rng.uniform(0.5, 1, rows), None),
    "all at 30%": (lambda rows, rng: np.full(rows, 0.3), None),
    "all at 8%": (lambda rows, rng: np.full(rows, 0.08), None),
    "all at 60%": (lambda rows, rng: np.full(rows, 0.6), None),
    "continuous": (lambda rows, rng: rng.beta(8, 1.2, rows).clip(0.02, 0.98), 20),
    "skewed": (lambda rows, rng: rng.beta(12, 1, rows).clip(0.02, 0.98), 0.7),
}


@dataclass(frozen=True)
class Golden:
    kind: str = "mostly steady"
    rows: int = 100
    repeats: int = 5
    recorded: int | None = None
    """The baseline has so many repeats, if not as many."""
    cluster: int = 1
    """So many rows share their true mean, and in each round their luck too."""
    groups: int = 1
    another: bool = False
    """Each night has another model, whose rows' true means are drawn anew."""

    def __str__(self):
        usual = vars(Golden(self.kind, self.rows, self.repeats))
        others = [f"{name} {value}" for name, value in vars(self).items() if value != usual[name]]
        return ", ".join([self.kind, f"{self.rows} rows", f"{self.repeats} repeats", *others])

    @cache  # noqa: B019 (there are few sets)
    def rules(self, early_stop):
        numbers = np.array_split(range(self.rows), self.groups)
        items = {
            Case(NAME, f"g{group}"): tuple(Item(str(n), "00", str(n // self.cluster)) for n in own)
            for group, own in enumerate(numbers)
        }
        groups = {NAME: [case.level for case in items]}
        return Rules(
            items,
            all_scopes(groups, [NAME] if self.repeats >= 3 else []),
            levels={},
            groups=groups,
            repeats={NAME: self.repeats} if self.repeats > 1 else {},
            max_broken={} if self.another else {NAME: 0},
            early_stop=early_stop,
        )

    def means(self, rng):
        return KINDS[self.kind][0](self.rows // self.cluster, rng).repeat(self.cluster)


class Replies:
    """All that a system would reply, drawn a round at a time."""

    pass_at = PASS_AT

    def __init__(self, golden, means, rng):
        self.golden, self._means, self._rng = golden, means[:: golden.cluster], rng
        self._rounds = []

    def round(self, number):
        while len(self._rounds) <= number:
            if tightness := KINDS[self.golden.kind][1]:
                means = self._means.clip(1e-6, 1 - 1e-6)
                scores = self._rng.beta(tightness * means, tightness * (1 - means)).round(6)
            else:
                scores = (self._rng.random(len(self._means)) < self._means).astype(float)
            self._rounds.append(scores.repeat(self.golden.cluster))
        return self._rounds[number]

    def give(self, found, problems):
        rows, start = len(found.items), int(found.items[0].key)
        numbers = np.fromiter(members(problems & ~found.asked), int)
        rounds = np.array([self.round(n) for n in range(-(-problems.bit_length() // rows))])
        scores = rounds[numbers // rows, start + numbers % rows]
        found.mark(Outcome.CORRECT, _as_set(numbers[scores >= self.pass_at]))
        found.mark(Outcome.WRONG, _as_set(numbers[scores < self.pass_at]))
        between = (scores > 0) & (scores < 1)
        found.scored |= _as_set(numbers[between])
        found.scores |= zip(numbers[between].tolist(), scores[between].tolist(), strict=True)


def _as_set(numbers):
    bits = np.zeros(numbers.max(initial=0) + 1, bool)
    bits[numbers] = True
    return int.from_bytes(np.packbits(bits, bitorder="little"), "little")


def _nothing(rules):
    return Observations({case: CaseObservations(own) for case, own in rules.items.items()})


def recorded(replies):
    golden = replies.golden
    baseline = _nothing(golden.rules(False))
    for found in baseline.values():
        replies.give(found, (1 << len(found.items) * (golden.recorded or golden.repeats)) - 1)
    return baseline


def night(baseline, replies, early_stop):
    """Ask what the tests need until they need no more, as the scheduler does."""
    rules = replies.golden.rules(early_stop)
    found = _nothing(rules)
    for test in assess(rules, baseline, found).tests:
        while wanted := needs(test, found):
            for case, problems in wanted.items():
                replies.give(found[case], problems)
    return assess(rules, baseline, found)


def _with_one_row_broken(means, rng):
    """A steady row is one of the 70% that pass most often."""
    row = rng.choice(np.argsort(-means, kind="stable")[: round(0.7 * len(means))])
    return np.where(np.arange(len(means)) == row, 0, means)


CHANGES = {
    "none": lambda means, rng: means,
    "one row": _with_one_row_broken,
    "a tenth": lambda means, rng: 0.9 * means,
}


def nights(golden, change, count, seed=0):
    """The share of nights that are red, without early stopping and with it, and its cost."""
    rng, figures = np.random.default_rng(seed), []
    for _ in range(count):
        before = golden.means(rng)
        baseline = recorded(Replies(golden, before, rng))
        now = CHANGES[change](golden.means(rng) if golden.another else before, rng)
        replies = Replies(golden, now, rng)
        full, early = (night(baseline, replies, early_stop) for early_stop in (False, True))
        assert "error" not in (full.verdict, early.verdict)
        named = [
            {int(a.rules.items[s.case][s.row].key) for s in a.broken_rows} for a in (full, early)
        ]
        fell = set(np.flatnonzero(now == 0).tolist()) if change == "one row" else set()
        asked = sum(found.asked.bit_count() for found in early.observations.values())
        red = [
            a.verdict == "fail" and fell <= own for a, own in zip((full, early), named, strict=True)
        ]
        figures.append([*red, asked / golden.rows])
    names = ("red", "red with early stopping", "replies a row")
    return dict(zip(names, np.mean(figures, axis=0).tolist(), strict=True))


def _spread(means, drop, rng):
    return means * max(0, 1 - drop / means.mean())


def _in_whole_rows(means, drop, rng):
    """Rows lose all that they have, one after another."""
    order = rng.permutation(len(means))
    left = np.empty_like(means)
    left[order] = (means[order].cumsum() - drop * len(means)).clip(0, means[order])
    return left


def stated_drops_caught(golden, count, seed=0):
    """How often the comparison alone, with early stopping, catches the drop that was stated."""
    rng, caught = np.random.default_rng(seed), {}
    for _ in range(count):
        means = golden.means(rng)
        baseline = recorded(Replies(golden, means, rng))
        healthy = night(baseline, Replies(golden, means, rng), early_stop=True)
        comparison = healthy.verdicts[POOL].test.comparison
        stated = {
            "a run": healthy.detectable_drops.get(POOL),
            "plan": smallest_drop(comparison, churn_of_repeats(comparison)),
        }
        for by, drop in stated.items():
            for place, after in (("spread", _spread), ("in whole rows", _in_whole_rows)):
                if drop:
                    step = golden.cluster
                    now = after(means[::step], drop, rng).repeat(step)
                    verdict = night(baseline, Replies(golden, now, rng), True).verdicts[POOL]
                    caught.setdefault(f"{by}, {place}", []).append(bool(verdict.causes))
                    caught.setdefault(f"drop stated by {by}", []).append(drop)
    return {name: float(np.mean(found)) for name, found in caught.items()}
