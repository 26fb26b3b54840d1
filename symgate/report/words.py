"""The few words in which every kind of report names a verdict or a result."""

from collections.abc import Mapping
from datetime import UTC

from symgate.gate.evidence import Cause
from symgate.gate.rates import Rates
from symgate.gate.verdict import Status
from symgate.grading.outcome import Outcome
from symgate.report.signs import changes_in_brief
from symgate.store.run import StoredRun
from symgate.store.summary import Result, SignResult, Summary
from symgate.text import counted, percent, points

_CLASSES = {
    "context_free": "Context-free",
    "context_sensitive": "Context-sensitive",
    "counter_machine": "Counter language",
}
_STATUS_WORDS = {Status.PASSED: "holds", Status.ERROR: "no verdict"}
_CAUSE_WORDS = {Cause.REGRESSION: "regressed", Cause.THRESHOLD: "under threshold"}
_MISS_WORDS = {"truncated": "cut off", "refused": "refused", "no_answer": "with no answer"}
_VERDICT_WORDS = {"pass": "PASS", "fail": "FAIL", "error": "NO VERDICT", "measured": "MEASURED"}


def headline(summary: Summary) -> str:
    return f"{verdict_word(summary)}{joint(summary)} {_grounds(summary)}"


def passes_with_change(summary: Summary) -> bool:
    return summary.verdict == "pass" and bool(summary.changes)


def joint(summary: Summary) -> str:
    """Give the mark between the verdict's word and its grounds."""
    return "," if passes_with_change(summary) else ":"


def verdict_word(summary: Summary) -> str:
    word = _VERDICT_WORDS[summary.conclusion]
    return f"{word} ({summary.reason})" if summary.verdict == "error" else word


def verdict_sentence(run: StoredRun) -> str:
    """Give the grounds for a heading in which the verdict's word stands apart."""
    if run.plan.is_search and run.summary.verdict == "pass":
        return "A search for breaking points, which tests nothing."
    grounds = _grounds(run.summary)
    return grounds if passes_with_change(run.summary) else grounds[0].upper() + grounds[1:]


def _grounds(summary: Summary) -> str:
    causes = [test.cause for test in summary.findings]
    others = [test.status for test in summary.other_tests]
    changed = f"the model has changed: {changes_in_brief(summary)}"
    if summary.verdict == "error":
        lacking = f"some replies are missing, and in the rest {changed}."
        return lacking if summary.changes else "this says nothing about the model."
    if summary.verdict == "fail":
        counts = {
            f"regressed against baseline {summary.baseline}": causes.count(Cause.REGRESSION),
            "fell short of a threshold": causes.count(Cause.THRESHOLD),
            "failed outside the gate": others.count("failed"),
        }
        failed = [f"{counted(n, 'test')} {what}" for what, n in counts.items() if n]
        return "; ".join([*failed, changed] if summary.changes else failed) + "."
    if summary.changes:
        return f"but {changed}."
    if summary.conclusion == "measured":
        return "nothing was tested, so this run could not have been red."
    if not any(test.holds for test in summary.tests):
        return _without_cases(summary)
    if summary.better:
        return f"better than baseline {summary.baseline}, with no regression in any test."
    if summary.baseline:
        return f"no regression against baseline {summary.baseline}."
    return "every threshold is met."


def _without_cases(summary: Summary) -> str:
    if held := sum(sign.holds for sign in summary.signs):
        unchanged = f"no sign of change since baseline {summary.baseline}"
        if held == len(summary.signs):
            return f"{unchanged}."
        return f"{unchanged}, in the {held} of {len(summary.signs)} that could be measured."
    passed = counted(sum(test.status == "passed" for test in summary.other_tests), "test")
    if summary.baseline and not summary.cases:
        return f"{passed} passed; nothing was compared with baseline {summary.baseline}."
    return f"{passed} passed."


def start_time(run: StoredRun) -> str:
    return f"{run.record.started.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def chomsky_class(run: StoredRun, task: str) -> str | None:
    return _CLASSES.get(run.plan.tasks[task].machine or "")


def status_words(test: Result, *, explained: bool = True) -> str:
    if test.status is Status.XFAILED:
        compared = "too few solved to test" if test.baseline_rate is not None else "not tested"
        return compared if test.problems else "left out"
    words = _STATUS_WORDS[test.status] if test.cause is None else _CAUSE_WORDS[test.cause]
    if explained and test.explained_by:
        return f"{words}, mostly {_MISS_WORDS[test.explained_by]}"
    return words


def outcome_words(counts: Mapping[Outcome, int]) -> str:
    return ", ".join(
        counted(n, "error") if outcome is Outcome.ERROR else f"{n:,} {outcome.replace('_', ' ')}"
        for outcome, n in counts.items()
    )


def sign_badge(sign: SignResult, summary: Summary) -> tuple[str, str]:
    """Give a word for what it found, and the status whose colour suits that."""
    if sign.status is Status.ERROR:
        return "no verdict", "error"
    if sign.after is None:
        return "not measured", "xfailed"
    if sign.status is Status.XFAILED and not summary.changes:
        return "differs" if sign.moved else "alike", "xfailed"
    if sign.moved:
        return "changed", "failed" if sign.status is Status.FAILED else "error"
    return "unchanged", "passed"


def rate_words(test: Rates, places: int = 0) -> str:
    if test.pass_rate is None:
        return "-"
    return estimated(percent(test.pass_rate, places), test.partial)


def estimated(figure: str, is_partial: bool) -> str:
    return f"~{figure}" if is_partial else figure


def signed_points(difference: float) -> str:
    figure = points(difference)
    return f"+{figure}" if float(figure) > 0 else figure


def judged_rate(test: Result) -> Rates:
    """A threshold is for all of a group's rows, and a comparison for those that are paired."""
    return test if test.cause is Cause.THRESHOLD else test.compared


def p_text(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value > 1e-300 else "p < 1e-300"
