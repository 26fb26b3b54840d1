"""Tells trouble with one case from an outage, so that neither uses up requests in vain.

Only problems first asked since the last reply are evidence of an outage: those that are being
retried may be just the ones that the server chokes on.
"""

from collections import Counter, defaultdict

from model_fixtures import ErrorKind, ModelError
from symgate.tasks._task import Case

PROBLEMS_IN_A_ROW = 16
_PROOF = 8
"""More than a task has cases, since one task's prompts may all be what the server rejects."""


class Trouble:
    def __init__(self, *, proven: bool) -> None:
        """`proven`: the run has replies from before, so the server takes its settings."""
        self.replies = 0
        self.last: ModelError | None = None
        self.answered: set[Case | None] = set()
        self._proven = proven
        self._failing: defaultdict[Case | None, set[str]] = defaultdict(set)
        self._dead: Counter[Case | None] = Counter()
        self._kinds: Counter[ErrorKind] = Counter()
        # These three are since the last reply.
        self._opened: set[str] = set()
        self._failed: set[str] = set()
        self._tried: set[Case | None] = set()

    def opened(self, case: Case | None, key: str) -> None:
        self._opened.add(key)
        self._tried.add(case)

    def replied(self, case: Case | None) -> None:
        self.replies += 1
        self.answered.add(case)
        self._opened, self._failed, self._tried = set(), set(), set()

    def failed(self, case: Case | None, key: str, error: ModelError, *, for_good: bool) -> None:
        self.last = error
        self._kinds[error.kind] += 1
        self._failing[case].add(key)
        self._dead[case] += for_good
        if key in self._opened:
            self._failed.add(key)

    @property
    def suspects_outage(self) -> bool:
        return len(self._failed) >= PROBLEMS_IN_A_ROW

    @property
    def suspects_setup(self) -> bool:
        """All answers so far point at the URL, or all at a setting that the server refuses."""
        if self.replies or len(self._kinds) != 1:
            return False
        rejected = ErrorKind.REJECTED in self._kinds and not self._proven
        return rejected or ErrorKind.UNREACHABLE in self._kinds

    @property
    def blames_setup(self) -> bool:
        evidence = max(self._kinds[ErrorKind.UNREACHABLE], len(self._failing))
        return self.suspects_setup and evidence >= _PROOF

    def hopeless(self, case: Case) -> bool:
        """So many of its problems ended in error, and none in a reply, that it is given up."""
        return case not in self.answered and self._dead[case] >= PROBLEMS_IN_A_ROW

    def stalled(self, case: Case) -> bool:
        """Other cases should go first. In a suspected outage, each tries one problem."""
        if self.hopeless(case):
            return False
        failing = case not in self.answered and len(self._failing.get(case, ()))
        return failing >= PROBLEMS_IN_A_ROW or (self.suspects_outage and case in self._tried)
