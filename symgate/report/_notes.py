"""A verdict in words, as a colleague would put it."""

from collections.abc import Iterator, Mapping
from itertools import islice

from model_fixtures import Stop
from symgate.gate.evidence import Cause, Comparison
from symgate.gate.outcomes import Outcomes, ProblemSet, members
from symgate.gate.verdict import Change, Status, Verdict, blamed, drops, main_miss
from symgate.grading.outcome import Outcome
from symgate.report.words import p_text
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.tasks.task import Case
from symgate.text import counted, one_line, percent, points

_EXAMPLES = 3


def note(verdict: Verdict, outcomes: Outcomes, run: StoredRun) -> str:
    lines = list(_headlines(verdict, outcomes, run))
    if verdict.asked:
        counts = (
            counted(count, "error") if outcome is Outcome.ERROR else f"{count} {outcome}"
            for outcome, count in verdict.counts.items()
            if count or outcome is not Outcome.ERROR
        )
        lines.append(f"Outcomes: {', '.join(counts).replace('_', ' ')}.")
    if verdict.status is Status.FAILED:
        lines += _explanation(verdict, outcomes, run)
    return "\n".join(lines)


def _headlines(verdict: Verdict, outcomes: Outcomes, run: StoredRun) -> Iterator[str]:
    test, comparison = verdict.test, verdict.test.comparison
    if verdict.status is Status.ERROR:
        yield (
            f"{test.scope} has no verdict: {verdict.missing} of "
            f"{counted(sum(verdict.sample.values()), 'problem')} got no reply."
        )
        errors = {case: outcomes[case].having[Outcome.ERROR] for case in verdict.sample}
        yield from (one_line(row.error or "", 400) for row in _examples(errors, run)[:1])
        return
    if verdict.status is Status.XFAILED and comparison:
        yield (
            f"{test.scope} cannot fail: the baseline solved {comparison.solved_in(test.sizes)} of "
            f"{test.size}, and losing all of those would be too little to count."
        )
    elif verdict.status is Status.XFAILED:
        yield f"{test.scope} cannot fail: it has no threshold and no baseline, so it only measures."
    if comparison and verdict.change and verdict.cause is not Cause.THRESHOLD:
        yield from _comparison(verdict, comparison, verdict.change)
    if verdict.replied and (Cause.THRESHOLD in verdict.causes or verdict.change is None):
        yield _rate(verdict)
    if verdict.partial and verdict.status is Status.PASSED:
        yield f"Stopped early, after {verdict.replied} of {test.size}: the rate is partial."


def _comparison(verdict: Verdict, comparison: Comparison, change: Change) -> Iterator[str]:
    rates = (verdict.baseline_rate or 0, verdict.pass_rate or 0)
    old, new = (percent(rate, 1 if change.paired > 100 else 0) for rate in rates)
    verb = "fell" if verdict.causes else "rose" if change.drop < 0 else "went"
    yield (
        f"{verdict.test.scope} {verb} from {old} to {new} ({change.lost} lost, {change.gained} "
        f"gained of {change.paired}; {p_text(verdict.p_value or 0)})."
    )
    low, high = map(points, change.interval)
    tolerance = f" and a drop above {points(comparison.tolerance)} points"
    yield (
        f"The drop is {points(change.drop)} points (95% interval {low} to {high}); "
        f"this test fails at p <= {comparison.alpha:.2g}{tolerance * bool(comparison.tolerance)}."
    )


def _rate(verdict: Verdict) -> str:
    low, high = map(percent, verdict.interval or (0, 1))
    bar = ""
    if threshold := verdict.test.threshold:
        stands = "under" if Cause.THRESHOLD in verdict.causes else "meeting"
        bar = f", {stands} its threshold of {threshold * 100:g}%"
    return (
        f"{verdict.test.scope} solved {percent(verdict.pass_rate or 0, int(verdict.replied > 100))}"
        f" of {verdict.replied} (95% interval {low} to {high}){bar}."
    )


def _explanation(verdict: Verdict, outcomes: Outcomes, run: StoredRun) -> Iterator[str]:
    test, problems = verdict.test, blamed(verdict.test, verdict.cause, outcomes)
    if verdict.missing:
        missing = counted(verdict.missing, "problem")
        yield f"It fails even with the {missing} without a reply counted correct."
    if outcome := main_miss(verdict, outcomes):
        theirs = {case: problems[case] & outcomes[case].having[outcome] for case in problems}
        max_tokens = run.record.sent.get("max_tokens") or run.plan.model.settings.get("max_tokens")
        if outcome is Outcome.REFUSED:
            what = "were refused: try --prompt direct"
        elif outcome is Outcome.NO_ANSWER:
            what = "stated no readable answer: read the replies, or try --prompt direct"
        elif all(map(_too_long, _examples(theirs, run))):
            what = "were cut off by the context window: try lower --levels"
        else:
            what = f"were cut off at {max_tokens} tokens: try --max-tokens"
        kinds = outcomes.tally(problems)
        how = "lost" if verdict.cause is Cause.REGRESSION else "missed"
        yield f"Of the {kinds.total()} {how}, {kinds[outcome]} {what}."
    if test.scope.pooled and test.comparison:
        fallen = islice(drops(test.comparison, outcomes, verdict.sample).items(), _EXAMPLES)
        yield f"Largest drops: {', '.join(f'{c} by {points(d.drop)} points' for c, d in fallen)}."
    yield from (f"  {_miss(row)}" for row in _examples(problems, run))


def _miss(row: AskedProblem) -> str:
    question = one_line(row.prompt.user.removeprefix("Expression: ").replace("\n", ", "), 80)
    limit = "context window" if _too_long(row) else "token limit"
    got = {
        Outcome.NO_ANSWER: "no number was stated",
        Outcome.TRUNCATED: f"cut off by the {limit}",
        Outcome.REFUSED: "the model refused",
    }.get(row.outcome, f"got {one_line(row.stated or '', 140)}")
    return f"{question}: expected {one_line(row.answer, 140)}, {got}"


def _examples(problems: Mapping[Case, ProblemSet], run: StoredRun) -> list[AskedProblem]:
    """A few, from the cases that have most."""
    fullest = sorted(problems, key=lambda case: -problems[case].bit_count())
    rows = (row for case in fullest for row in run.store.rows(case, members(problems[case])))
    return list(islice(rows, _EXAMPLES))


def _too_long(row: AskedProblem) -> bool:
    return row.reply is not None and row.reply.stop is Stop.CONTEXT_WINDOW
