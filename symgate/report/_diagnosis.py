"""Whether it was the model, in words. The summary has decided; this only gathers its facts."""

from collections.abc import Iterator
from dataclasses import dataclass

from symgate.gate.evidence import Cause
from symgate.grading.outcome import Outcome
from symgate.plan.compare import Aspect, differences
from symgate.report._misses import blamed_outcomes
from symgate.report.signs import changes_in_brief
from symgate.store.ending import Reason
from symgate.store.run import StoredRun
from symgate.text import counted, one_line

_REASONS = {
    Reason.OUTAGE: "The provider did not answer.",
    Reason.AUTH: "The provider refused the key.",
    Reason.RETIRED: "The provider does not serve the model that was asked for.",
    Reason.QUOTA: "The account ran out of quota.",
    Reason.CAP: "The run reached its cap.",
    Reason.GRADER: "Your own grader failed.",
    Reason.CRASH: "The run crashed or was interrupted.",
}
_MISSES = {
    "truncated": "Its replies were cut off.",
    "refused": "It refused to answer.",
    "no_answer": "Its replies state no readable answer.",
}


@dataclass(frozen=True)
class Diagnosis:
    question: str
    answer: str
    facts: list[str]
    resume: str = ""
    """The command that asks what is missing."""


def diagnose(run: StoredRun) -> Diagnosis | None:
    """None where nothing went wrong in the gate."""
    summary = run.summary
    if summary.verdict == "error":
        answer = _REASONS[summary.reason or Reason.CRASH]
        answer = answer if summary.finished else "The run did not finish."
        return Diagnosis("Why is there no verdict?", answer, list(_gaps(run)), run.resume_command())
    if not run.failures:
        return None
    changed = f" It has changed since the baseline: {changes_in_brief(summary)}." * bool(
        summary.changes
    )
    if all(test.cause is Cause.THRESHOLD for test in run.failures):
        return Diagnosis("Why is it red?", _shortfall(run) + changed, list(_evidence(run)))
    return Diagnosis("Was it the model?", _answer(run) + changed, list(_evidence(run)))


def _shortfall(run: StoredRun) -> str:
    answer = "It solved fewer problems than a threshold asks for."
    misses = [test.explained_by for test in run.failures if test.explained_by]
    mostly = 2 * len(misses) > len(run.failures)
    return f"{answer} {_commonest(misses)}" if mostly else answer


def _commonest(misses: list[Outcome]) -> str:
    return _MISSES[max(sorted(set(misses)), key=misses.count)]


def _answer(run: StoredRun) -> str:
    misses = [test.explained_by for test in run.failures if test.explained_by]
    if run.plan.baseline and differences(run.plan.baseline, run.plan, Aspect.OWN_GRADERS):
        return "Perhaps not. A grader has changed since the baseline."
    if not misses:
        return "Yes. It gave wrong answers."
    if len(misses) == len(run.failures):
        # A change is found only under the baseline's own settings, so no limit of ours caused it.
        return f"{'Probably' if run.summary.changes else 'Perhaps not'}. {_commonest(misses)}"
    return (
        f"Yes, in part. In {len(misses)} of the {len(run.failures)} failed tests, most misses were "
        "cut off, refused or unreadable."
    )


def _evidence(run: StoredRun) -> Iterator[str]:
    summary, baseline = run.summary, run.plan.baseline
    cases = [c for c in summary.cases if any(f.scope.includes(c.scope.case) for f in run.failures)]
    counts = blamed_outcomes(run, cases)
    by_threshold = any(test.cause is Cause.THRESHOLD for test in run.failures)
    problems = counted(counts.total(), "missed problem" if by_threshold else "lost problem")
    mix = ", ".join(f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in counts.most_common())
    yield f"{problems} in the failed tests: {mix}."
    yield from (sign.note for sign in summary.signs if sign.moved)
    if errors := sum(case.errors for case in summary.cases):
        yield (
            f"{counted(errors, 'problem')} got no usable reply. The failed tests fail even with "
            "those counted correct."
        )
    elif not summary.message:
        yield "The provider answered every problem that was asked."
    if summary.message:
        yield f"Some tests have no verdict. {one_line(summary.message, 600)}"
    if baseline is None:
        yield "With no baseline, red marks where the model runs out of ability, not a change."
    elif summary.differences:
        yield f"Changed since the baseline: {one_line('; '.join(summary.differences), 600)}."
    else:
        yield "The model's id and settings are those of the baseline."


def _gaps(run: StoredRun) -> Iterator[str]:
    cases = run.summary.cases
    if run.summary.message:
        yield one_line(run.summary.message, 600)
    if cases and not run.plan.is_search:
        replied = sum(case.replied for case in cases)
        problems = counted(sum(case.problems for case in cases), "problem")
        yield f"{replied:,} of {problems} got a usable reply."
