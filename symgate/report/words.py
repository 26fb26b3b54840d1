"""The few words in which every kind of report names a verdict or a result."""

from collections.abc import Mapping, Sequence
from datetime import UTC

from symgate.gate.evidence import Cause
from symgate.gate.rates import Rates
from symgate.gate.verdict import Status
from symgate.grading.outcome import Outcome
from symgate.report.signs import changes_in_brief
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.store.summary import BrokenRow, Result, SignResult, Summary
from symgate.text import counted, one_line, percent, points

_CLASSES = {
    "context_free": "Context-free",
    "context_sensitive": "Context-sensitive",
    "counter_machine": "Counter language",
}
_STATUS_WORDS = {Status.PASSED: "holds", Status.ERROR: "no verdict"}
_CAUSE_WORDS = {
    Cause.REGRESSION: "regressed",
    Cause.THRESHOLD: "under threshold",
    Cause.BROKEN_ROWS: "rows broke",
}
_MISS_WORDS = {"truncated": "cut off", "refused": "refused", "no_answer": "with no answer"}
_VERDICT_WORDS = {"pass": "PASS", "fail": "FAIL", "error": "NO VERDICT", "measured": "MEASURED"}
_NAMED_ROWS = 3


def headline(summary: Summary) -> str:
    return f"{verdict_word(summary)}{joint(summary)} {_grounds(summary)}"


def passes_with_doubt(summary: Summary) -> bool:
    return summary.verdict == "pass" and bool(_doubts(summary))


def _doubts(summary: Summary) -> list[str]:
    doubts = [found.brief for found in summary.inconclusive]
    if summary.broken_rows:
        doubts.append(_broken_rows(summary.broken_rows))
    if summary.changes:
        doubts.append(f"the model has changed: {changes_in_brief(summary)}")
    return doubts


def _broken_rows(rows: Sequence[BrokenRow]) -> str:
    datasets = " and ".join(dict.fromkeys(row.dataset for row in rows))
    names = ", ".join(one_line(row.row, 40) for row in rows[:_NAMED_ROWS])
    more = " and more" if rows[_NAMED_ROWS:] else ""
    return f"{counted(len(rows), 'row')} of {datasets} broke ({names}{more})"


def joint(summary: Summary) -> str:
    """Give the mark between the verdict's word and its grounds."""
    return "," if passes_with_doubt(summary) else ":"


def verdict_word(summary: Summary) -> str:
    word = _VERDICT_WORDS[summary.conclusion]
    return f"{word} ({summary.reason})" if summary.verdict == "error" else word


def verdict_sentence(run: StoredRun) -> str:
    """Give the grounds for a heading in which the verdict's word stands apart."""
    if run.plan.is_search and run.summary.verdict == "pass":
        return "A search for breaking points, which tests nothing."
    grounds = _grounds(run.summary)
    return grounds if passes_with_doubt(run.summary) else grounds[0].upper() + grounds[1:]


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
        by_rows = [test.task for test in summary.findings if test.of_rows]
        if broken := [row for row in summary.broken_rows if row.dataset in by_rows]:
            failed.insert(0, _broken_rows(broken))
        return "; ".join([*failed, changed] if summary.changes else failed) + "."
    if doubts := _doubts(summary):
        return f"but {'; and '.join(doubts)}."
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
    if test.status is Status.XFAILED and test.of_rows:
        return "not tested"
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
    return rate_text(test.pass_rate, test.partial, places)


def score_words(test: Rates, places: int = 0) -> str:
    return rate_text(test.score, test.partial, places)


def rate_text(rate: float | None, is_partial: bool, places: int = 0) -> str:
    return "-" if rate is None else estimated(percent(rate, places), is_partial)


def score_remark(row: AskedProblem) -> str:
    """Give a score between 0 and 1, with the parts that fell short."""
    if row.score is None:
        return ""
    short = one_line(", ".join(sorted(name for name, part in row.parts.items() if part < 1)), 100)
    return f" (it scores {percent(row.score)}{f', and falls short in {short}' if short else ''})"


def estimated(figure: str, is_partial: bool) -> str:
    return f"~{figure}" if is_partial else figure


def signed_points(difference: float) -> str:
    figure = points(difference)
    return f"+{figure}" if float(figure) > 0 else figure


def p_text(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value > 1e-300 else "p < 1e-300"
