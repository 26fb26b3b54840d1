"""Which problem to ask next: what the tests need, in their order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from math import inf

from symgate.gate.looks import needs, risk
from symgate.gate.outcomes import Outcomes, ProblemSet, Sample, members
from symgate.gate.tests import GateTest, Scope
from symgate.gate.watch import in_full, sample_of
from symgate.tasks.task import Case

_SURVEY_SHARE = 3
"""Near a cap, at most a third of what is left goes to finding the tests likeliest to fail."""


class Agenda:
    def __init__(self, outcomes: Outcomes) -> None:
        self.tests: dict[Scope, GateTest] = {}
        self.needs: dict[Scope, Sample] = {}
        """Of the undecided tests."""
        self.outcomes = outcomes
        self._opened: defaultdict[Case, ProblemSet] = defaultdict(int)
        self._covering: defaultdict[Case, dict[Scope, None]] = defaultdict(dict)
        self._risks: dict[Scope, float] = {}
        self._survey: Sample | None = None
        self.looks_harder: Callable[[list[GateTest]], bool] | None = None
        """Asked once, when no test needs more: whether to turn early stopping off after all."""

    def add(self, test: GateTest) -> None:
        self.tests[test.scope] = test
        for case in test.sizes:
            self._covering[case][test.scope] = None
        if sample := needs(test, self.outcomes):
            self.needs[test.scope] = sample
        else:
            self.needs.pop(test.scope, None)

    def is_decided(self, scope: Scope) -> bool:
        return scope not in self.needs and not self.is_held(scope)

    def is_held(self, scope: Scope) -> bool:
        """A test that stopped early must wait for the others, whose replies may show a change."""
        if self.looks_harder is None or scope in self.needs:
            return False
        return sample_of([test := self.tests[scope]], self.outcomes) != Counter(test.sizes)

    def reconsider(self) -> None:
        if self.looks_harder and not self.needs:
            tests, looks_harder, self.looks_harder = [*self.tests.values()], self.looks_harder, None
            for test in in_full(tests) if looks_harder(tests) else ():
                self.add(test)

    def advance(self, case: Case) -> bool:
        """Take in a new outcome of the case. Returns whether some test then needs no more."""
        decided = False
        for scope in self._covering[case]:
            self._risks.pop(scope, None)
            if scope in self.needs and self.outcomes.covers(self.needs[scope]):
                self.needs[scope] = needs(self.tests[scope], self.outcomes)
                if not self.needs[scope]:
                    del self.needs[scope]
                    decided = True
        self.reconsider()
        return decided

    def take(
        self, scopes: Iterable[Scope], defers: Callable[[Case], bool], affordable: float = inf
    ) -> tuple[Case, int] | None:
        """The next problem of these tests. `affordable` is how many more the caps allow."""
        samples = [self.needs[scope] for scope in scopes]
        if self._survey is None and affordable < inf and sum(self.unopened().values()) > affordable:
            self._survey = self._plan_survey(affordable)
        if self._survey is not None:
            survey = {c: n for c, n in self._survey.items() if any(c in s for s in samples)}
            if self.outcomes.covers({c: n for c, n in survey.items() if not defers(c)}):
                samples = [self.needs[scope] for scope in sorted(scopes, key=self._urgency)]
            else:
                samples = [survey]
        for sample in samples:
            for case, count in sample.items():
                free = self.outcomes[case].unasked(count) & ~self._opened[case]
                if free and not defers(case):
                    number = next(members(free))
                    self._opened[case] |= 1 << number
                    return case, number
        return None

    def unopened(self) -> dict[Case, int]:
        """What the undecided tests may yet ask, should none stop early."""
        sizes = {c: n for scope in self.needs for c, n in self.tests[scope].sizes.items()}
        return {
            case: (self.outcomes[case].unasked(size) & ~self._opened[case]).bit_count()
            for case, size in sizes.items()
        }

    def _plan_survey(self, affordable: float) -> Sample:
        cases = {
            case: count
            for scope, sample in self.needs.items()
            if not scope.pooled and self.tests[scope].can_fail
            for case, count in sample.items()
        }
        each = int(affordable / _SURVEY_SHARE / max(1, len(cases)))
        return {case: min(each, count, max(3, count // 10)) for case, count in cases.items()}

    def _urgency(self, scope: Scope) -> tuple[bool, float, int]:
        """Cases before pools, which take longer to finish; harder levels where nothing is known."""
        if scope not in self._risks:
            self._risks[scope] = risk(self.tests[scope], self.outcomes)
        cases = (
            other.case for other in self.tests if other.task == scope.task and not other.pooled
        )
        rank = 0 if scope.pooled else sum(case < scope.case for case in cases)
        return scope.pooled, -self._risks[scope], -rank
