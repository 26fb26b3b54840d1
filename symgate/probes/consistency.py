"""Test whether a model gives one problem the same answer twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from model_fixtures import ModelError, Reply
from model_fixtures.errors import SetupError, blaming
from symgate.gate.rules import ThresholdValue
from symgate.gate.verdict import Status
from symgate.grading.outcome import Grade, Outcome
from symgate.probes.probe import Finding, Probe, answer_words
from symgate.tasks.posed import plain
from symgate.tasks.task import Problem, distinct_problems
from symgate.text import one_line, percent

DEFAULT_SAMPLES = 20
_TRIES = 10
"""Another form of a problem is tried for this often, and so is a problem that has one."""
_EXAMPLES = 3

Pair = tuple[Problem, Problem]


@dataclass(frozen=True)
class _Asked:
    pair: Pair
    replies: tuple[Reply, Reply]
    grades: tuple[Grade, Grade]

    @property
    def agrees(self) -> bool:
        """Two replies that state no answer do not agree on one."""
        one, other = self.grades
        both_correct = one.outcome is Outcome.CORRECT and other.outcome is Outcome.CORRECT
        return both_correct or (one.stated is not None and one.stated == other.stated)

    def __str__(self) -> str:
        (problem, other), (first, second) = self.pair, map(answer_words, self.grades)
        form = "" if other == problem else f" for {one_line(other.question)}"
        return (
            f"{one_line(problem.question)}: expected {one_line(plain(problem.answer))}, "
            f"got {first}, then {second}{form}"
        )


def asked_again(probe: Probe, samples: int, threshold: ThresholdValue) -> Finding:
    pairs = [
        (problem, problem)
        for level in probe.levels
        for problem in islice(_problems(probe, level), samples)
    ]
    return _judge(probe, pairs, threshold, "when asked again")


def in_another_form(probe: Probe, samples: int, threshold: ThresholdValue) -> Finding:
    if not (pairs := other_forms(probe, samples)):
        cause = "leaves its problems as they are" if probe.task.equivalent else "is not set"
        return Finding(Status.XFAILED, f"{probe} has no other form: Task.equivalent {cause}.")
    return _judge(probe, pairs, threshold, "in another form")


def other_forms(probe: Probe, samples: int) -> list[Pair]:
    return [
        pair for level in probe.levels for pair in islice(_forms(probe, level, samples), samples)
    ]


def _problems(probe: Probe, level: int) -> Iterator[Problem]:
    """Use the gate's own problems, so that a run with both buys their first replies once."""
    return distinct_problems(probe.task, level, probe.dice(level))


def _forms(probe: Probe, level: int, samples: int) -> Iterator[Pair]:
    """Skip forms that come out identical, and put no question in two pairs."""
    used: set[str] = set()
    for problem in islice(_problems(probe, level), _TRIES * samples):
        if problem.question not in used:
            used.add(problem.question)
            other = next((q for q in _rewritings(probe, problem.question) if q not in used), None)
            if other is not None:
                used.add(other)
                yield problem, Problem(other, problem.answer)


def _rewritings(probe: Probe, question: str) -> Iterator[str]:
    if (equivalent := probe.task.equivalent) is None:
        return
    dice = probe.dice("form", question)
    for _ in range(_TRIES):
        call = f"Task {probe.task.name}: equivalent(dice, {one_line(question)!r})"
        with blaming(f"{call} raised", "Mend it."):
            other: object = equivalent(dice, question)
        if not isinstance(other, str):
            raise SetupError(f"{call} gave {other!r:.60}. It must return the question, as a str.")
        yield other


def _judge(probe: Probe, pairs: Sequence[Pair], threshold: ThresholdValue, how: str) -> Finding:
    asked, errors = _ask(probe, pairs)
    differing = [one for one in asked if not one.agrees]
    agreed = len(asked) - len(differing)
    bar = 0.0 if threshold == "none" else threshold
    failed = len(differing) > (1 - Fraction(str(bar))) * len(pairs)
    if errors and not failed:
        raise errors[0]
    wrong = sum(one.agrees and one.grades[0].outcome is Outcome.WRONG for one in asked)
    note = f"{probe}: {agreed} of {len(asked)} answers agree {how} ({percent(agreed / len(asked))})"
    if wrong:
        note += f", {wrong} of them on a wrong answer"
    if failed:
        lines = [f"{note}; the threshold is {percent(bar)}."]
        if errors:
            lines.append(f"It fails even if the {len(errors)} pairs that lack a reply all agree.")
        return Finding(Status.FAILED, "\n".join([*lines, *map(str, differing[:_EXAMPLES])]))
    if not bar:
        return Finding(Status.XFAILED, f"{note}. With no threshold, this only measures.")
    if _come_from_a_cache(asked):
        return Finding(
            Status.XFAILED,
            f"{probe} is not tested {how}: the replies repeat their response ids, so a cache is "
            "answering. Turn the gateway's cache off for symgate.",
        )
    return Finding(Status.PASSED, f"{note}.")


def _ask(probe: Probe, pairs: Sequence[Pair]) -> tuple[list[_Asked], list[ModelError]]:
    firsts, seconds = (
        probe.ask_all([probe.prompt(pair[repeat].question) for pair in pairs], repeat)
        for repeat in (0, 1)
    )
    asked, errors = [], []
    for pair, first, second in zip(pairs, firsts, seconds, strict=True):
        if isinstance(first, ModelError):
            errors.append(first)
        elif isinstance(second, ModelError):
            errors.append(second)
        else:
            grades = probe.grade(pair[0], first), probe.grade(pair[1], second)
            asked.append(_Asked(pair, (first, second), grades))
    return asked, errors


def _come_from_a_cache(asked: Sequence[_Asked]) -> bool:
    """A server that gives all its replies one id, or none, is no cache."""
    ids = [tuple(reply.response_id for reply in one.replies) for one in asked]
    return len({first for first, second in ids if first == second}) > max(1, len(asked) / 2)
