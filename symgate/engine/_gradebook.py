"""The outcome of each problem so far, kept in memory and in the store alike."""

from model_fixtures import ModelError, Reply
from symgate.engine.transport import Answer
from symgate.gate.outcomes import Outcomes, members
from symgate.grading.outcome import Grade, Outcome
from symgate.store.database import Store, reply_key
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case, grade


class Gradebook:
    def __init__(self, suite: Suite, store: Store, *, keeps_errors: bool) -> None:
        """A replay keeps the stored errors. A resume forgets them, and so asks once more."""
        self.suite, self.outcomes, self._store = suite, Outcomes(), store
        self._stored = store.outcomes() if keeps_errors else Outcomes()

    def load(self, case: Case, size: int) -> None:
        """Grade the stored replies again."""
        found = self.outcomes[case]
        for number in members(found.unasked(size) if self._store.has_replies() else 0):
            key = reply_key(self.suite.prompt(case, number), 0)
            if reply := self._store.reply(key):
                self.record(case, number, key, reply)
        found.add(Outcome.ERROR, self._stored[case].having[Outcome.ERROR] & found.unasked(size))

    def is_right(self, case: Case, number: int, reply: Reply) -> bool:
        problem = self.suite.problems(case)[number]
        return grade(self.suite.tasks[case.task], problem, reply).outcome is Outcome.CORRECT

    def record(self, case: Case, number: int, key: str, answer: Answer) -> None:
        problem = self.suite.problems(case)[number]
        if isinstance(answer, ModelError):
            graded, error = Grade(Outcome.ERROR), answer.message
        else:
            graded, error = grade(self.suite.tasks[case.task], problem, answer), None
        self._store.save_outcome(case, number, key, problem, graded, error)
        self.outcomes[case].add(graded.outcome, 1 << number)
