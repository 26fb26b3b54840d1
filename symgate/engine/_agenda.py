"""Which problem to ask next: what the tests need, in their order."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import inf

from symgate.gate.looks import last_look, needs, risk
from symgate.gate.observations import Observations
from symgate.gate.problem_sets import Problems, ProblemSet, first, lowest
from symgate.gate.scopes import Scope
from symgate.gate.tests import GateTest
from symgate.tasks.task import Case

_SURVEY_SHARE = 3
"""Near a cap, at most a third of what is left goes to finding the tests likeliest to fail."""


class Agenda:
    def __init__(self, observations: Observations) -> None:
        self.tests: dict[Scope, GateTest] = {}
        self.needs: dict[Scope, Problems] = {}
        """Only undecided tests are here."""
        self.observations = observations
        self._opened: defaultdict[Case, ProblemSet] = defaultdict(int)
        self._covering: defaultdict[Case, dict[Scope, None]] = defaultdict(dict)
        self._risks: dict[Scope, float] = {}
        self._survey: Problems | None = None
        self.needs_full_sample: Callable[[], bool] | None = None
        """This is asked once, when no test needs more, and may turn early stopping off."""

    def add(self, test: GateTest) -> None:
        self.tests[test.scope] = test
        for case in test.sizes:
            self._covering[case][test.scope] = None
        if problems := needs(test, self.observations):
            self.needs[test.scope] = problems
        else:
            self.needs.pop(test.scope, None)

    def is_decided(self, scope: Scope) -> bool:
        """A test that stopped early must wait for the others, whose replies may show a change."""
        if scope in self.needs:
            return False
        if self.needs_full_sample is None:
            return True
        return last_look(self.tests[scope], self.observations) == self.tests[scope].sizes

    def reconsider(self) -> None:
        if self.needs_full_sample and not self.needs:
            in_full, self.needs_full_sample = self.needs_full_sample(), None
            if in_full:
                for test in [*self.tests.values()]:
                    self.add(test.in_full())

    def advance(self, case: Case) -> bool:
        """Take in a new outcome of the case. Return whether some test then needs no more."""
        decided = False
        for scope in self._covering[case]:
            self._risks.pop(scope, None)
            if scope in self.needs and self.observations.has_all(self.needs[scope]):
                self.needs[scope] = needs(self.tests[scope], self.observations)
                if not self.needs[scope]:
                    del self.needs[scope]
                    decided = True
        self.reconsider()
        return decided

    def take(
        self, scopes: Iterable[Scope], defers: Callable[[Case], bool], affordable: float = inf
    ) -> tuple[Case, int] | None:
        """Take the next problem of these tests. `affordable` is how many more the caps allow."""
        samples = [self.needs[scope] for scope in scopes]
        if self._survey is None and affordable < inf and sum(self.unopened().values()) > affordable:
            self._survey = self._plan_survey(affordable)
        if self._survey is not None:
            survey = {c: n for c, n in self._survey.items() if any(c in s for s in samples)}
            if self.observations.has_all({c: n for c, n in survey.items() if not defers(c)}):
                samples = [self.needs[scope] for scope in sorted(scopes, key=self._urgency)]
            else:
                samples = [survey]
        for sample in samples:
            for case, problems in sample.items():
                free = problems & ~self.observations[case].asked & ~self._opened[case]
                if free and not defers(case):
                    number = lowest(free)
                    self._opened[case] |= 1 << number
                    return case, number
        return None

    def unopened(self) -> dict[Case, int]:
        """Count what the undecided tests may yet ask, should none stop early."""
        sizes = {c: n for scope in self.needs for c, n in self.tests[scope].sizes.items()}
        return {
            case: (self.observations[case].unasked(size) & ~self._opened[case]).bit_count()
            for case, size in sizes.items()
        }

    def _plan_survey(self, affordable: float) -> Problems:
        cases = {
            case: problems.bit_count()
            for scope, sample in self.needs.items()
            if not scope.pooled and self.tests[scope].can_fail
            for case, problems in sample.items()
        }
        each = int(affordable / _SURVEY_SHARE / max(1, len(cases)))
        return {case: first(min(each, count, max(3, count // 10))) for case, count in cases.items()}

    def _urgency(self, scope: Scope) -> tuple[bool, float, int]:
        """Cases go before pools, which take longer, and hard levels before easy ones."""
        if scope not in self._risks:
            self._risks[scope] = risk(self.tests[scope], self.observations)
        cases = (
            other.case for other in self.tests if other.task == scope.task and not other.pooled
        )
        rank = 0 if scope.pooled else sum(case < scope.case for case in cases)
        return scope.pooled, -self._risks[scope], -rank
