"""The smallest problem that a model misses twice, within a budget of requests."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from model_fixtures import ModelError, Reply
from model_fixtures.errors import SetupError
from symgate.gate.verdict import Status
from symgate.grading.outcome import Outcome
from symgate.probes._shrinking import MOST_CHOICES, Candidate, Search, candidate, offer
from symgate.probes.probe import Finding, Probe, answer_words
from symgate.tasks.posed import plain
from symgate.text import clipped, counted, one_line

DEFAULT_BUDGET = 60
_ASKS = 2
"""A miss counts only if it comes this many times in a row."""
_EXAMPLES_PER_REQUEST = 5
"""Hypothesis repeats problems, which costs no request."""
_EXAMPLES_PER_DESCENT = 10


class _SearchOver(BaseException):
    """Hypothesis would take an Exception for the failure that it is looking for."""


@dataclass(frozen=True)
class _Tried:
    candidate: Candidate
    misses: list[Reply]

    @property
    def confirmed(self) -> bool:
        return len(self.misses) == _ASKS


def check_searchable(probe: Probe, budget: int) -> None:
    if budget < _ASKS:
        raise SetupError(f"--budget is {budget}, but it takes {_ASKS} requests to confirm a miss.")
    dice, level = probe.dice("size"), max(probe.levels)
    if candidate(probe.task, level, level, lambda n: dice.integer(0, n)).length > MOST_CHOICES:
        raise SetupError(
            f"Problems of {probe.task.name}[{level}] are too large for Hypothesis: they take over "
            f"{MOST_CHOICES:,} draws. Give lower --levels, or use `symgate frontier`."
        )


def smallest_miss(probe: Probe, budget: int) -> Finding:
    search = _MissSearch(probe, budget)
    with suppress(_SearchOver):
        search.run()
    if search.smallest:
        return Finding(Status.FAILED, "\n".join(_miss_report(search, search.smallest)))
    if search.error:
        raise search.error
    return Finding(Status.PASSED, _pass_note(search))


class _MissSearch:
    def __init__(self, probe: Probe, budget: int) -> None:
        self.probe, self.budget = probe, budget
        self.tried: dict[str, _Tried] = {}
        self.requests = 0
        self.smallest: _Tried | None = None
        self.error: ModelError | None = None
        self.out_of_budget = False

    def run(self) -> None:
        task, seed = self.probe.task, self.probe.dice("falsify").integer(0, 2**64)
        search = Search(task, max(self.probe.levels), _EXAMPLES_PER_REQUEST * self.budget, seed)
        last = None
        # Shrinking a long problem takes many requests, so first look afresh at half its level.
        while (miss := self._find(search, shrink=False)) is not None:
            last = search
            if miss.level == task.min_level:
                break
            search = Search(task, (task.min_level + miss.level) // 2, _EXAMPLES_PER_DESCENT, seed)
        # Hypothesis ends a shrink after five minutes. A further pass catches up at no cost.
        spent = None
        while last is not None and spent != self.requests:
            spent = self.requests
            self._find(last, shrink=True)

    def _find(self, search: Search, *, shrink: bool) -> Candidate | None:
        taken: list[Candidate] = []

        def fails(found: Candidate) -> bool:
            if taken and found > taken[-1]:
                return found in taken  # No request goes to what would not be simpler.
            tried = self.tried.get(found.problem.question) or self._try(found)
            if tried.confirmed:
                taken.append(found)
                if self.smallest is None or found < self.smallest.candidate:
                    self.smallest = _Tried(found, tried.misses)
            return tried.confirmed

        offer(search, fails, shrink=shrink)
        return min(taken, default=None)

    def _try(self, found: Candidate) -> _Tried:
        if self.requests + _ASKS > self.budget:
            self.out_of_budget = True
            raise _SearchOver
        misses = []
        for repeat in range(_ASKS):
            try:
                reply = self.probe.ask(found.problem.question, repeat)
            except ModelError as error:
                self.error = error
                raise _SearchOver from None
            self.requests += 1
            if self.probe.grade(found.problem, reply).outcome is Outcome.CORRECT:
                break
            misses.append(reply)
        return self.tried.setdefault(found.problem.question, _Tried(found, misses))


def _pass_note(search: _MissSearch) -> str:
    task = search.probe.task
    levels = [tried.candidate.level for tried in search.tried.values()]
    span = " to ".join(map(str, sorted({min(levels), max(levels)})))
    note = (
        f"no confirmed miss in {counted(len(levels), 'problem')} of {task.name}[{span}] "
        f"({counted(search.requests, 'request')})."
    )
    if flaky := [tried.candidate for tried in search.tried.values() if tried.misses]:
        note += (
            f" Flaky: {len(flaky)} missed once and then solved, such as "
            f"{one_line(min(flaky).problem.question)}"
        )
    return note


def _miss_report(search: _MissSearch, miss: _Tried) -> Iterator[str]:
    task, problem = search.probe.task, miss.candidate.problem
    first = next(tried for tried in search.tried.values() if tried.confirmed).candidate
    grades = (search.probe.grade(problem, reply) for reply in miss.misses)
    answers = dict.fromkeys(map(answer_words, grades))
    yield f"The model misses this problem of {task.name}[{miss.candidate.level}], twice in a row:"
    yield f"\n{problem.question}\n"
    yield f"Expected {plain(problem.answer)}, got {', then '.join(answers)}."
    if text := miss.misses[-1].text.strip():
        yield f"Its reply: {one_line(text, 300)}"
    shrunk = f"The first miss was at level {first.level}"
    if search.error:
        yield f"{shrunk}. Shrinking stopped for lack of a reply: {clipped(str(search.error), 300)}"
    elif search.out_of_budget:
        yield f"{shrunk}. --budget {search.budget} ran out, so a simpler one may exist."
    else:
        yield f"{shrunk}. Hypothesis finds none simpler ({counted(search.requests, 'request')})."
    if task.grader == "number":
        yield f"""
To keep it as a test:

from decimal import Decimal
from model_fixtures import Prompt
from symgate import extract_answer

def test_{task.name}_miss(model):
    question = {problem.question!r}
    system = {search.probe.prompt(problem.question).system!r}
    reply = model.ask(Prompt(question, system))
    assert reply.stop == "done"
    assert extract_answer(reply.text, question) == Decimal("{plain(problem.answer)}")"""
