"""Whether it was the model, in words. The assessment has decided; this only gathers its facts."""

from collections.abc import Iterator
from dataclasses import dataclass

from symgate.gate.blame import Blame
from symgate.gate.ending import Reason
from symgate.gate.evidence import Cause
from symgate.plan.differences import Aspect, differences
from symgate.report.misses import blamed_outcomes, cases_within
from symgate.report.signs import changes_in_brief
from symgate.report.words import outcome_words
from symgate.store.run import StoredRun
from symgate.text import counted, one_line

_REASONS = {
    Reason.OUTAGE: "The provider did not answer.",
    Reason.AUTH: "The provider refused the key.",
    Reason.RETIRED: "The provider does not serve the model that was asked for.",
    Reason.QUOTA: "The account ran out of quota.",
    Reason.CAP: "The run reached its cap.",
    Reason.GRADER: "A judge, or your own grader, failed.",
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
    """A run with no verdict has the command that asks what is missing."""


def diagnose(run: StoredRun) -> Diagnosis | None:
    """Return None where nothing went wrong in the gate."""
    summary = run.summary
    if summary.verdict == "error":
        reason = _REASONS[summary.reason or Reason.CRASH]
        if summary.reason is Reason.OUTAGE and run.plan.is_function:
            reason = "Your function gave no answer."
        answer = reason if summary.finished else "The run did not finish."
        resume = "" if run.plan.imported else run.resume_command()
        return Diagnosis("Why is there no verdict?", answer, list(_gaps(run)), resume)
    if not summary.findings or run.plan.imported:  # A log does not show all that has changed.
        return None
    blame = summary.blame or run.assessment.blame or Blame.MODEL  # An older summary has none.
    is_application = run.plan.is_function and blame is not Blame.THRESHOLD
    answer = (
        "The application does worse than its baseline." if is_application else _answer(blame, run)
    )
    if summary.changes:
        answer += f" It has changed since the baseline: {changes_in_brief(summary)}."
    asks_why = blame is Blame.THRESHOLD or run.plan.is_function
    question = "Why is it red?" if asks_why else "Was it the model?"
    return Diagnosis(question, answer, list(_evidence(run)))


def _answer(blame: Blame, run: StoredRun) -> str:
    findings, plan = run.summary.findings, run.plan
    misses = [test.explained_by for test in findings if test.explained_by]
    commonest = _MISSES[max(sorted(set(misses)), key=misses.count)] if misses else ""
    match blame:
        case Blame.THRESHOLD:
            answer = "It solved fewer problems than a threshold asks for."
            return f"{answer} {commonest}" if 2 * len(misses) > len(findings) else answer
        case Blame.GRADER:
            return "Perhaps not. A grader has changed since the baseline."
        case Blame.OWN_CHANGE:
            edits = differences(plan.baseline or plan, plan, Aspect.PROMPTS | Aspect.CLIENT_CODE)
            return f"Perhaps not. Since the baseline, you have changed {' and '.join(edits)}."
        case Blame.MODEL:
            return "Yes. It gave wrong answers."
        case Blame.MODEL_IN_PART:
            return (
                f"Yes, in part. In {len(misses)} of the {len(findings)} failed tests, most misses "
                "were cut off, refused or unreadable."
            )
        case Blame.NO_ANSWERS:
            return f"Perhaps not. {commonest}"
        case Blame.PROBABLY_MODEL:
            return f"Probably. {commonest}"


def _evidence(run: StoredRun) -> Iterator[str]:
    summary, baseline = run.summary, run.plan.baseline
    if summary.fallen:
        counts = blamed_outcomes(run, cases_within(summary, summary.fallen))
        by_threshold = any(test.cause is Cause.THRESHOLD for test in summary.fallen)
        problems = counted(counts.total(), "missed problem" if by_threshold else "lost problem")
        yield f"{problems} in the failed tests: {outcome_words(dict(counts.most_common()))}."
    yield from (sign.note for sign in summary.signs if sign.moved)
    if errors := summary.overall.errors:
        yield (
            f"{counted(errors, 'problem')} got no usable reply. The failed tests fail even with "
            "those counted correct."
        )
    elif not (summary.message or run.plan.is_function):
        yield "The provider answered every problem that was asked."
    if summary.message:
        yield f"Some tests have no verdict. {one_line(summary.message, 600)}"
    if baseline is None:
        yield "With no baseline, red marks where the model runs out of ability, not a change."
    elif summary.differences:
        yield f"Changed since the baseline: {one_line('; '.join(summary.differences), 600)}."
    elif run.plan.is_function:
        yield "Its code and settings are the baseline's, so look at the files and services it uses."
    else:
        yield "The model's id and settings are those of the baseline."


def _gaps(run: StoredRun) -> Iterator[str]:
    if run.summary.message:
        yield one_line(run.summary.message, 600)
    if run.summary.cases and not run.plan.is_search:
        overall = run.summary.overall
        yield f"{overall.replied:,} of {counted(overall.problems, 'problem')} got a usable reply."
