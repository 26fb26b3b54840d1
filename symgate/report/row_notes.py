"""What is said of single rows: those that have broken, and those behind a doubtful pass."""

from collections.abc import Iterator
from itertools import islice

from symgate.gate.broken_rows import FEWEST_REPEATS, BrokenRows, Suspects
from symgate.gate.problem_sets import members
from symgate.gate.verdict import Status, Verdict
from symgate.report.misses import described_miss, pieces_noun, problem_name
from symgate.report.words import p_text
from symgate.store.database import AskedProblem
from symgate.store.run import StoredRun
from symgate.store.summary import Inconclusive
from symgate.text import counted, in_points

_MOST_LISTED = 20


def broken_problems(run: StoredRun) -> list[AskedProblem]:
    """Give the first reply to each row that has broken."""
    return [asked for row in run.assessment.broken_rows for asked in run.asked(row.case, [row.row])]


def without_rows(note: str) -> str:
    """Leave out the indented lines, for a report that shows the rows in its own way."""
    return " ".join(line for line in note.splitlines() if not line.startswith(" "))


def rows_note(verdict: Verdict, run: StoredRun) -> str:
    test, found, name = verdict.test.rows, verdict.suspects, str(verdict.test.scope.task)
    assert test is not None
    assert found is not None
    if verdict.test.ungraded and not verdict.causes:
        return f"The rows of {name} have no verdict: some replies of the baseline got no new grade."
    if not (test.asks_again or found.broken) and test.misses_needed(test.repeats) > test.repeats:
        return (
            f"The rows of {name} are not tested one by one: {test.repeats} repeats are too few to "
            "tell a broken row from chance, and no more can be asked."
        )
    if not test.count_steady:
        return (
            f"The rows of {name} are not tested one by one: none has {FEWEST_REPEATS} or more "
            "replies in the baseline that all passed. If the baseline was recorded without "
            "repeats, record it again."
        )
    lines = [*_lack_of_replies(verdict, found, name), *_broken(test, found, name, run)]
    if not lines:
        lines.append(
            f"No row of {name} is known to have broken, of the {test.count_steady:,} that passed "
            "every time in the baseline."
        )
    if found.cached:
        lines.append(
            f"{counted(len(found.cached), 'row')} missed in replies that share a response id, and "
            "so came from a cache. That proves nothing: turn the cache off for symgate."
        )
    if test.allowed is None and not test.asks_again:
        lines.append("Broken rows are only listed. If the model is the same, add --same-model.")
    elif test.allowed is None:
        why = "Another model may be as good as the baseline's and still miss other rows"
        if run.plan.tasks[name].is_judged:
            why = "A judge may put two good replies on either side of its line"
        lines.append(
            f"{why}, so broken rows are only listed. To fail on them, set max_broken under "
            f"[datasets.{name}]."
        )
    elif not test.can_fail or (found.broken and verdict.status is not Status.FAILED):
        lines.append(f"The settings allow {counted(test.allowed, 'broken row')}.")
    return "\n".join(lines)


def _lack_of_replies(verdict: Verdict, found: Suspects, name: str) -> Iterator[str]:
    if verdict.status is not Status.ERROR and not found.undecided:
        return
    lack = f"{counted(verdict.missing, 'problem')} got no usable reply"
    if not verdict.missing:
        rows = counted(len(found.undecided), "row")
        lack = f"{rows} missed every time so far, and could not be asked again often enough to tell"
    state = "have no verdict" if verdict.status is Status.ERROR else "were not all decided"
    yield f"The rows of {name} {state}: {lack}."


def _broken(test: BrokenRows, found: Suspects, name: str, run: StoredRun) -> Iterator[str]:
    if not found.broken:
        return
    has, it = ("has", "It") if len(found.broken) == 1 else ("have", "Each")
    passes, misses = min(s.passes for s in found.broken), min(s.misses for s in found.broken)
    yield (
        f"{counted(len(found.broken), 'row')} of {name} {has} broken. {it} passed all {passes} "
        f"times in the baseline, and has now missed {misses} times out of {misses}."
    )
    for suspect in found.broken[:_MOST_LISTED]:
        yield from (f"  {described_miss(row)}" for row in run.asked(suspect.case, [suspect.row]))
    if more := sum(suspect.misses >= test.repeats for suspect in found.beyond):
        yield (
            f"{counted(more, 'more such row')} missed all {test.repeats} times. To save requests, "
            "no more are confirmed."
        )


def inconclusive(verdict: Verdict, run: StoredRun) -> Inconclusive:
    name, rates = verdict.test.scope.task, verdict.rates
    place = f" in {name}" if name and len(run.plan.selected) > 1 else ""
    noun = pieces_noun(run, name)
    brief = (
        f"down {in_points(rates.drop or 0)}{place}, which is not conclusive: "
        f"{counted(rates.lost or 0, noun)} lost, {rates.gained} gained"
    )
    lost = (row for case, own in verdict.lost.items() for row in run.asked(case, members(own)))
    names = [
        problem_name(r) if name else f"{r.case} {problem_name(r)}"
        for r in islice(lost, _MOST_LISTED)
    ]
    more = sum(own.bit_count() for own in verdict.lost.values()) - len(names)
    listed = ", ".join([*names, f"and {more:,} more"] if more else names)
    assert verdict.test.comparison is not None
    note = (
        f"The loss in {name or 'the suite'} may be chance ({p_text(verdict.p_value or 0)}, and it "
        f"fails at {verdict.test.comparison.alpha:.2g}). These did worse than in the baseline: "
        f"{listed}. To settle it, {_more_evidence(run, name)}."
    )
    return Inconclusive(task=name, brief=brief, note=note)


def _more_evidence(run: StoredRun, name: str | None) -> str:
    if run.plan.imported:
        return "run both sides again with more rows or more repeats"
    if name is None:
        step = "raise --samples"
    elif run.plan.tasks[name].repeats < FEWEST_REPEATS:
        step = f"set repeats = 5 under [datasets.{name}]"
    else:
        step = f"add rows or raise `repeats` under [datasets.{name}]"
    return f"{step}, record the baseline again from what set the bar, and run this again"
