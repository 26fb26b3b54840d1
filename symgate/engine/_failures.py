"""Tells a failing case from an outage and from a bad set-up, so that none uses up requests.

Only problems first asked since the last reply are evidence of an outage: those that are being
retried may be just the ones that the server chokes on.
"""

from collections import Counter, defaultdict

from model_fixtures import ErrorKind, ModelError
from symgate.gate.ending import Halt, Reason
from symgate.tasks.task import Case

PROBLEMS_IN_A_ROW = 16
_PROOF = 8
"""This is more than a task has cases, since the server may reject just one task's prompts."""
_UNREACHABLE_SECONDS = 5
_LONGEST_RETRY_AFTER = 900
_FATAL = {
    ErrorKind.AUTH: Reason.AUTH,
    ErrorKind.RETIRED: Reason.RETIRED,
    ErrorKind.QUOTA: Reason.QUOTA,
}


class Failures:
    def __init__(self, *, has_replies: bool = False) -> None:
        """Replies from before a resume show that the server takes the run's settings."""
        self.replies = 0
        self.last: ModelError | None = None
        self.answered: set[Case | None] = set()
        self._had_replies = has_replies
        self._unreachable_since: float | None = None
        self._failing: defaultdict[Case | None, set[str]] = defaultdict(set)
        self.last_of: dict[Case | None, ModelError] = {}
        self._errors: Counter[Case | None] = Counter()
        self._kinds: Counter[ErrorKind] = Counter()
        # These three are since the last reply.
        self._opened: set[str] = set()
        self._failed: set[str] = set()
        self._tried: set[Case | None] = set()

    def opened(self, case: Case | None, key: str) -> None:
        self._opened.add(key)
        self._tried.add(case)

    def replied(self, case: Case | None) -> None:
        self.replies, self._unreachable_since = self.replies + 1, None
        self.answered.add(case)
        self._opened, self._failed, self._tried = set(), set(), set()

    def failed(self, case: Case | None, key: str, error: ModelError, *, for_good: bool) -> None:
        self.last = self.last_of[case] = error
        self._kinds[error.kind] += 1
        self._failing[case].add(key)
        if for_good:
            self._errors[case] += 1
        if key in self._opened:
            self._failed.add(key)

    def halt_for(self, error: ModelError, now: float) -> Halt | None:
        """Halt where asking again cannot help."""
        if error.kind is not ErrorKind.UNREACHABLE:
            self._unreachable_since = None
        elif self._unreachable_since is None:
            self._unreachable_since = now
        elif now - self._unreachable_since >= _UNREACHABLE_SECONDS:
            return Halt(Reason.OUTAGE, error.message)
        if error.kind in _FATAL:
            return Halt(_FATAL[error.kind], error.message)
        if error.retry_after and error.retry_after > _LONGEST_RETRY_AFTER:
            wait = f"The server asks for a wait of {error.retry_after / 60:.0f} minutes"
            return Halt(Reason.OUTAGE, f"{wait}: resume then. {error.message}")
        return None

    @property
    def suspects_outage(self) -> bool:
        return len(self._failed) >= PROBLEMS_IN_A_ROW

    @property
    def suspects_setup(self) -> bool:
        """All answers so far point at the URL, or all at a setting that the server refuses."""
        if self.replies or len(self._kinds) != 1:
            return False
        rejected = ErrorKind.REJECTED in self._kinds and not self._had_replies
        return rejected or ErrorKind.UNREACHABLE in self._kinds

    @property
    def blames_setup(self) -> bool:
        evidence = max(self._kinds[ErrorKind.UNREACHABLE], len(self._failing))
        return self.suspects_setup and evidence >= _PROOF

    def gives_up(self, case: Case) -> bool:
        """So many of its problems ended in error, and none in a reply, that no more are asked."""
        return case not in self.answered and self._errors[case] >= PROBLEMS_IN_A_ROW

    def defers(self, case: Case) -> bool:
        """Other cases should go first. In a suspected outage, each tries one problem."""
        if self.gives_up(case):
            return False
        failing = 0 if case in self.answered else len(self._failing.get(case, ()))
        return failing >= PROBLEMS_IN_A_ROW or (self.suspects_outage and case in self._tried)
