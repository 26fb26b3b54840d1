"""A verdict in words, as a colleague would put it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from model_fixtures import Stop
from symgate._text import counted, one_line, percent, points
from symgate.gate._outcomes import Outcomes, first, members
from symgate.gate._verdict import Status, Verdict, measure_change
from symgate.grading._outcome import Outcome
from symgate.runs._store import Row, Store
from symgate.tasks._task import Case

_EXAMPLES = 3

Excuse = Literal["truncated", "refused", "no_answer"]


def note(verdict: Verdict, outcomes: Outcomes, store: Store, max_tokens: object) -> str:
    lines = list(_headlines(verdict, outcomes, store))
    if verdict.asked:
        lines.append(f"Outcomes: {outcome_counts(verdict)}.")
    if verdict.status is Status.FAILED:
        if verdict.missing:
            lines.append(
                f"It fails even with the {counted(verdict.missing, 'problem')} without a reply "
                "counted correct."
            )
        blamed = _blamed(verdict, outcomes)
        lines += _advice(verdict, outcomes, store, max_tokens)
        if verdict.test.scope.pooled:
            lines.append(f"Largest drops: {_largest(verdict, outcomes)}.")
        lines += [f"  {miss(row)}" for row in _examples(blamed, store)]
    return "\n".join(lines)


def outcome_counts(verdict: Verdict) -> str:
    return ", ".join(
        counted(count, "error") if outcome is Outcome.ERROR else f"{count} {outcome}"
        for outcome, count in verdict.counts.items()
        if count or outcome is not Outcome.ERROR
    ).replace("_", " ")


def miss(row: Row) -> str:
    question = one_line(row.prompt.user.removeprefix("Expression: ").replace("\n", ", "), 80)
    limit = "context window" if _too_long(row) else "token limit"
    got = {
        Outcome.NO_ANSWER: "no number was stated",
        Outcome.TRUNCATED: f"cut off by the {limit}",
        Outcome.REFUSED: "the model refused",
    }.get(row.outcome, f"got {one_line(row.stated or '', 140)}")
    return f"{question}: expected {one_line(row.answer, 140)}, {got}"


def excuse(verdict: Verdict, outcomes: Outcomes) -> Excuse | None:
    """The commonest outcome behind a failure, if wrong answers are behind at most half of it."""
    if verdict.status is not Status.FAILED:
        return None
    kinds = _kinds(verdict, outcomes)
    if kinds[Outcome.WRONG] * 2 > kinds.total():
        return None
    excuses: tuple[Excuse, ...] = ("truncated", "refused", "no_answer")
    return max(excuses, key=lambda name: kinds[Outcome(name)])


def p_text(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value > 1e-300 else "p < 1e-300"


def _headlines(verdict: Verdict, outcomes: Outcomes, store: Store) -> Iterator[str]:
    test = verdict.test
    if verdict.status is Status.ERROR:
        yield (
            f"{test.scope} has no verdict: {verdict.missing} of "
            f"{counted(sum(verdict.sample.values()), 'problem')} got no reply."
        )
        errors = {case: outcomes[case].having[Outcome.ERROR] for case in verdict.sample}
        yield from (one_line(row.error or "", 400) for row in _examples(errors, store)[:1])
        return
    if verdict.status is Status.XFAILED:
        yield f"{test.scope} cannot fail: {_why_it_cannot_fail(verdict)}."
    if verdict.change is not None and (verdict.regressed or not verdict.under_threshold):
        yield from _comparison(verdict)
    if verdict.replied and (verdict.under_threshold or verdict.change is None):
        yield _rate(verdict)
    if verdict.partial and verdict.status is Status.PASSED:
        yield f"Stopped early, after {verdict.replied} of {test.size}: the rate is partial."


def _why_it_cannot_fail(verdict: Verdict) -> str:
    test = verdict.test
    if test.solved is None:
        return "it has no threshold and no baseline, so it only measures"
    return (
        f"the baseline solved {test.solved_in(test.sizes)} of {test.size}, "
        "and losing all of those would be too little to count"
    )


def _comparison(verdict: Verdict) -> Iterator[str]:
    change, test = verdict.change, verdict.test
    assert change is not None
    rates = (verdict.baseline_rate or 0, verdict.pass_rate or 0)
    old, new = (percent(rate, 1 if change.paired > 100 else 0) for rate in rates)
    verb = "fell" if verdict.regressed else "rose" if change.drop < 0 else "went"
    yield (
        f"{test.scope} {verb} from {old} to {new} ({change.lost} lost, {change.gained} gained "
        f"of {change.paired}; {p_text(verdict.p_value or 0)})."
    )
    low, high = map(points, change.interval)
    tolerance = f" and a drop above {points(test.tolerance)} points" if test.tolerance else ""
    yield (
        f"The drop is {points(change.drop)} points (95% interval {low} to {high}); "
        f"this test fails at p <= {test.alpha:.2g}{tolerance}."
    )


def _rate(verdict: Verdict) -> str:
    low, high = map(percent, verdict.interval or (0, 1))
    bar = ""
    if threshold := verdict.test.threshold:
        stands = "under" if verdict.under_threshold else "meeting"
        bar = f", {stands} its threshold of {threshold * 100:g}%"
    return (
        f"{verdict.test.scope} solved {percent(verdict.pass_rate or 0, int(verdict.replied > 100))}"
        f" of {verdict.replied} (95% interval {low} to {high}){bar}."
    )


def _blamed(verdict: Verdict, outcomes: Outcomes) -> dict[Case, int]:
    """The lost problems of a regression; otherwise all that were missed."""
    solved = verdict.test.solved if verdict.regressed else None
    return {
        case: outcomes[case].missed & first(count) & (solved[case] if solved else -1)
        for case, count in verdict.sample.items()
    }


def _kinds(verdict: Verdict, outcomes: Outcomes) -> Counter[Outcome]:
    kinds: Counter[Outcome] = Counter()
    for case, problems in _blamed(verdict, outcomes).items():
        for outcome, having in outcomes[case].having.items():
            kinds[outcome] += (having & problems).bit_count()
    return kinds


def _advice(
    verdict: Verdict, outcomes: Outcomes, store: Store, max_tokens: object
) -> Iterator[str]:
    if (name := excuse(verdict, outcomes)) is None:
        return
    kinds, outcome = _kinds(verdict, outcomes), Outcome(name)
    theirs = {
        case: problems & outcomes[case].having[outcome]
        for case, problems in _blamed(verdict, outcomes).items()
    }
    if outcome is Outcome.REFUSED:
        what = "were refused: try --prompt direct"
    elif outcome is Outcome.NO_ANSWER:
        what = "stated no readable answer: read the replies, or try --prompt direct"
    elif all(map(_too_long, _examples(theirs, store))):
        what = "were cut off by the context window: try lower --levels"
    else:
        what = f"were cut off at {max_tokens} tokens: try --max-tokens"
    whole = "lost" if verdict.regressed else "missed"
    yield f"Of the {kinds.total()} {whole}, {kinds[outcome]} {what}."


def _largest(verdict: Verdict, outcomes: Outcomes) -> str:
    drops = [
        (change.drop, case)
        for case, count in verdict.sample.items()
        if (change := measure_change(verdict.test, outcomes, {case: count})) and change.drop > 0
    ]
    drops.sort(key=lambda entry: -entry[0])
    return ", ".join(f"{case} by {points(drop)} points" for drop, case in drops[:_EXAMPLES])


def _examples(problems: dict[Case, int], store: Store) -> list[Row]:
    """A few, from the cases that have most."""
    fullest = sorted(problems, key=lambda case: -problems[case].bit_count())
    rows = (row for case in fullest for row in store.rows(case, members(problems[case])))
    return list(islice(rows, _EXAMPLES))


def _too_long(row: Row) -> bool:
    return row.reply is not None and row.reply.stop is Stop.CONTEXT_WINDOW
