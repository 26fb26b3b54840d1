"""Tells trouble with one case from an outage, so that neither uses up requests in vain."""

from collections import defaultdict

from symgate.tasks._task import Case

PROBLEMS_IN_A_ROW = 16
_CASES_IN_A_ROW = 8
"""More than a task has, since one task's prompts may all be what the server chokes on."""


class Trouble:
    def __init__(self) -> None:
        self.replies = 0
        self._failing: defaultdict[Case, set[str]] = defaultdict(set)
        self._dead: defaultdict[Case, set[str]] = defaultdict(set)
        self._since_any_reply: set[Case] = set()

    def replied(self, case: Case | None) -> None:
        self.replies += 1
        self._since_any_reply.clear()
        if case is not None:
            self._failing.pop(case, None)
            self._dead.pop(case, None)

    def failed(self, case: Case | None, key: str, *, for_good: bool) -> None:
        if case is not None:
            self._since_any_reply.add(case)
            self._failing[case].add(key)
            if for_good:
                self._dead[case].add(key)

    @property
    def everywhere(self) -> bool:
        return len(self._since_any_reply) >= _CASES_IN_A_ROW

    def hopeless(self, case: Case) -> bool:
        """So many of its problems ended in error, with no reply between, that it is given up."""
        return len(self._dead.get(case, ())) >= PROBLEMS_IN_A_ROW

    def stalled(self, case: Case) -> bool:
        """Its open problems are all being retried: other cases should go first."""
        return len(self._failing.get(case, ())) >= PROBLEMS_IN_A_ROW and not self.hopeless(case)
