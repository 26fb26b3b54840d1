"""The few words in which every kind of report names a verdict or a result."""

from collections.abc import Sequence
from datetime import UTC

from symgate.gate.evidence import Cause
from symgate.gate.rates import Rates
from symgate.gate.verdict import Status
from symgate.report.signs import changes_in_brief
from symgate.store.run import StoredRun
from symgate.store.summary import Result, SignResult, Summary
from symgate.text import counted, percent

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


def joint(summary: Summary) -> str:
    """What stands between the verdict's word and its grounds."""
    return "," if summary.verdict == "pass" and summary.changes else ":"


def verdict_word(summary: Summary) -> str:
    return _VERDICT_WORDS[summary.conclusion] + f" ({summary.reason})" * (
        summary.verdict == "error"
    )


def verdict_sentence(run: StoredRun) -> str:
    """What follows the word, where it stands apart."""
    if run.plan.is_search and run.summary.verdict == "pass":
        return "A search for breaking points, which tests nothing."
    grounds = _grounds(run.summary)
    return grounds if joint(run.summary) == "," else grounds[0].upper() + grounds[1:]


def _grounds(summary: Summary) -> str:
    causes = [test.cause for test in summary.tests]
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
        return "; ".join(failed + [changed] * bool(summary.changes)) + "."
    if summary.changes:
        return f"but {changed}."
    if summary.conclusion == "measured":
        return "nothing was tested, so this run could not have been red."
    if not any(test.holds for test in summary.tests):
        if held := sum(sign.holds for sign in summary.signs):
            some = f", in the {held} of {len(summary.signs)} that could be measured"
            some *= held < len(summary.signs)
            return f"no sign of change since baseline {summary.baseline}{some}."
        unused = f"; nothing was compared with baseline {summary.baseline}" * bool(
            summary.baseline and not summary.cases
        )
        return f"{counted(others.count('passed'), 'test')} passed{unused}."
    if summary.better:
        return f"better than baseline {summary.baseline}, with no regression in any test."
    if summary.baseline:
        return f"no regression against baseline {summary.baseline}."
    return "every threshold is met."


def start_time(run: StoredRun) -> str:
    return f"{run.record.started.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def chomsky_class(run: StoredRun, task: str) -> str | None:
    return _CLASSES.get(run.plan.tasks[task].machine or "")


def bar_name(failures: Sequence[Result]) -> str:
    """What these tests fell short of."""
    names = {"baseline" if test.cause is Cause.REGRESSION else "threshold" for test in failures}
    return " or ".join(sorted(names)).capitalize()


def status_words(test: Result, *, explained: bool = True) -> str:
    if test.status is Status.XFAILED:
        compared = "too few solved to test" if test.baseline_rate is not None else "not tested"
        return compared if test.problems else "left out"
    words = _STATUS_WORDS[test.status] if test.cause is None else _CAUSE_WORDS[test.cause]
    return (
        f"{words}, mostly {_MISS_WORDS[miss]}"
        if explained and (miss := test.explained_by)
        else words
    )


def sign_badge(sign: SignResult, summary: Summary) -> tuple[str, str]:
    """A word for what it found, and the status whose colour suits that."""
    if sign.status is Status.ERROR:
        return "no verdict", "error"
    if sign.after is None:
        return "not measured", "xfailed"
    if sign.status is Status.XFAILED and not summary.changes:
        return "differs" if sign.moved else "alike", "xfailed"
    if sign.moved:
        return "changed", "failed" if sign.status is Status.FAILED else "error"
    return "unchanged", "passed"


def rate_words(test: Rates) -> str:
    """With `~` before a partial rate."""
    return "-" if test.pass_rate is None else "~" * test.partial + percent(test.pass_rate)


def judged_rate(test: Result) -> Rates:
    """The figures to set beside the bar that counts. A threshold is for all of a group's rows."""
    return test if test.cause is Cause.THRESHOLD else test.compared


def p_text(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value > 1e-300 else "p < 1e-300"
