"""A verdict in words, as a colleague would put it."""

from collections.abc import Iterator
from itertools import islice

from symgate.gate.evidence import Cause
from symgate.gate.problem_sets import Problems, members, problems_in
from symgate.gate.rates import Rates
from symgate.gate.tests import GateTest
from symgate.gate.verdict import Status, Verdict
from symgate.grading.outcome import Outcome
from symgate.report.misses import (
    described_miss,
    did_not_fit,
    only_reasons,
    pieces_noun,
    rows_with_errors,
    where_reply_went,
)
from symgate.report.row_notes import rows_note
from symgate.report.words import outcome_words, p_text, rate_words, score_words
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.text import counted, in_points, one_line, percent, points

_EXAMPLES = 3
_WITHOUT_FEATURE = {
    "schema": "were not JSON: the server may be ignoring the request's schema",
    "tools": "made no tool call: check the server's tool parser and chat template",
}


def note(verdict: Verdict, run: StoredRun) -> str:
    test, rates = verdict.test, verdict.rates
    if test.rows:
        return rows_note(verdict, run)
    if verdict.status is Status.FAILED and (twin := verdict.same_as):
        return f"This compares the very same problems as {twin.test_name}, which has the details."
    if not test.size:
        why = run.left_out.get(test.scope.task or "", "None of its cases could be asked.")
        return f"{test.scope} was left out. {one_line(why, 600)}"
    lines = [_why_it_cannot_fail(test, run)] if verdict.status is Status.XFAILED else []
    if lines and not verdict.sample:
        return lines[0]  # It waits for no reply, so pytest would show whatever had arrived.
    if verdict.status is Status.ERROR:
        lines += _lack_of_replies(verdict, run)
    else:
        lines += _figures(verdict, run)
    if rates.asked:
        counts = {kind: n for kind, n in rates.counts.items() if n or kind is not Outcome.ERROR}
        lines.append(f"Outcomes: {outcome_words(counts)}.")
    if verdict.status is Status.FAILED:
        lines += _explanation(verdict, run)
    return "\n".join(lines)


def _why_it_cannot_fail(test: GateTest, run: StoredRun) -> str:
    if test.comparison is None and run.plan.baseline:
        return f"{test.scope} is not tested: the baseline has an outcome for none of its rows."
    if test.comparison is None:
        return f"{test.scope} is only measured: it has no threshold and no baseline."
    losable = test.comparison.count_losable(test.comparison.losable)
    return (
        f"{test.scope} is not tested: the baseline solved {losable} "
        f"of {test.comparison.size}, too few for even the loss of them all to count."
    )


def _lack_of_replies(verdict: Verdict, run: StoredRun) -> Iterator[str]:
    if ungraded := verdict.test.ungraded:
        replies = counted(ungraded, "reply", "replies")
        yield f"{verdict.test.scope} has no verdict: {replies} of the baseline got no new grade."
        return
    needed = counted(verdict.missing + verdict.replied, "problem")
    errors = _examples(
        {c: verdict.observations[c].having[Outcome.ERROR] for c in verdict.sample}, run
    )
    lack = "have no outcome" if any(row.reply for row in errors) else "got no reply"
    yield f"{verdict.test.scope} has no verdict: {verdict.missing} of {needed} {lack}."
    yield from (one_line(row.error or "", 400) for row in errors[:1])
    yield from rows_with_errors(verdict.observations.only(problems_in(verdict.sample)), run)


def _figures(verdict: Verdict, run: StoredRun) -> Iterator[str]:
    test, rates, comparison = verdict.test, verdict.rates, verdict.test.comparison
    places = 1 if rates.replied > 100 else 0
    stopped_early, noun = verdict.sample != test.sizes, pieces_noun(run, test.scope.task)
    if comparison and rates.drop is not None and verdict.cause is not Cause.THRESHOLD:
        verb = "fell" if verdict.causes else "rose" if rates.drop < 0 else "went"
        shared = " that the baseline has too" if rates.paired else ""
        p_value = "" if stopped_early else f"; {p_text(verdict.p_value or 0)}"
        measure = "a mean score of " if rates.compared.is_scored else ""
        yield (
            f"{test.scope} {verb} from {measure}{percent(rates.baseline_score or 0, places)} to "
            f"{score_words(rates.compared, places)} ({rates.lost} lost, {rates.gained} gained of "
            f"{_basis(rates.compared, noun)}{shared}{p_value})."
        )
        way, sign = ("rise", -1) if rates.drop < 0 else ("drop", 1)
        low, high = map(points, sorted(sign * end for end in rates.drop_interval or (-1, 1)))
        bar = f"; this test fails at p <= {comparison.alpha:.2g}"
        if comparison.tolerance:
            bar += f" and a drop above {in_points(comparison.tolerance)}"
        drop = f"The {way} is {in_points(abs(rates.drop))} (95% interval {low} to {high})"
        yield f"{drop}." if stopped_early else f"{drop}{bar}."
    if rates.interval and (Cause.THRESHOLD in verdict.causes or rates.drop is None):
        least = test.threshold.rate if test.threshold else 0
        stands = "under" if Cause.THRESHOLD in verdict.causes else "meeting"
        bar = f", {stands} its threshold of {least * 100:g}%" if least else ""
        low, high = map(percent, rates.interval)
        solved = f"{test.scope} solved {rate_words(rates, places)} of {_basis(rates, noun)}"
        yield f"{solved} (95% interval {low} to {high}){bar}."
        if rates.is_scored:
            yield f"Its mean score is {score_words(rates, places)}."
    if stopped_early:
        yield f"It passed early, on the first {verdict.replied} of its {test.size} problems."


def _basis(rates: Rates, noun: str) -> str:
    if not rates.questions:
        return str(rates.replied)
    is_plain = noun == "cluster" or (noun == "row" and rates.questions == rates.rows)
    return counted(rates.questions, noun if is_plain else "different question")


def _explanation(verdict: Verdict, run: StoredRun) -> Iterator[str]:
    test, problems = verdict.test, verdict.blamed
    if verdict.missing:
        missing = counted(verdict.missing, "problem")
        yield f"It fails even with the {missing} without a reply counted correct."
    if outcome := verdict.explained_by:
        kinds = verdict.observations.tally(problems)
        theirs = {c: own & verdict.observations[c].having[outcome] for c, own in problems.items()}
        how = "lost" if verdict.cause is Cause.REGRESSION else "missed"
        yield f"Of the {kinds.total()} {how}, {kinds[outcome]} {_advice(outcome, theirs, run)}."
    if test.scope.pooled:
        fallen = sorted(((c, verdict.drop_in(c)) for c in test.sizes), key=lambda each: -each[1])
        largest = (f"{case} by {in_points(drop)}" for case, drop in fallen if drop > 0)
        yield f"Largest drops: {', '.join(islice(largest, _EXAMPLES))}."
    yield from (f"  {described_miss(row)}" for row in _examples(problems, run))


def _advice(outcome: Outcome, problems: Problems, run: StoredRun) -> str:
    """Say what became of these problems, and what to try."""
    examples, tasks = _examples(problems, run), [case.task for case in problems if problems[case]]
    has_style = any(run.plan.tasks[task].has_style for task in tasks)
    if outcome is Outcome.REFUSED:
        return "were refused: try --prompt direct" if has_style else "were refused"
    if outcome is Outcome.NO_ANSWER and all(map(only_reasons, examples)):
        return (
            "have all their text in the reasoning field, which is not graded: check the server's "
            "reasoning parser (--reasoning-parser in vLLM and SGLang, --reasoning-format in "
            "llama.cpp)"
        )
    if outcome is Outcome.NO_ANSWER and all(map(where_reply_went, examples)):
        return f"have no text to grade: {where_reply_went(examples[0])}"
    if outcome is Outcome.NO_ANSWER and (features := examples[0].prompt.features):
        return _WITHOUT_FEATURE[features[0]]
    if outcome is Outcome.NO_ANSWER:
        or_else = ", or try --prompt direct" if has_style else ""
        return f"stated no readable answer: read the replies{or_else}"
    if all(map(did_not_fit, examples)):
        or_else = "" if examples[0].row else ", or try lower --levels"
        return f"were cut off by the context window: raise it{or_else}"
    max_tokens = run.record.token_limit or run.plan.model.settings.get("max_tokens")
    return f"were cut off at {max_tokens} tokens: try --max-tokens"


def _examples(problems: Problems, run: StoredRun) -> list[AskedProblem]:
    """Take a few, from the cases that have most."""
    fullest = sorted(problems, key=lambda case: -problems[case].bit_count())
    rows = (row for case in fullest for row in run.asked(case, members(problems[case])))
    return list(islice(rows, _EXAMPLES))
