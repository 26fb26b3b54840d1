"""What is said of a baseline that was just written."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from symgate.files import short
from symgate.gate.baseline import LETTERS, Baseline, BaselineCase
from symgate.gate.broken_rows import FEWEST_REPEATS
from symgate.gate.power import sees_spread_drop
from symgate.grading.outcome import Outcome
from symgate.plan.baselines import replies_file
from symgate.plan.plan import Plan
from symgate.plan.rules import before_asking
from symgate.store.combine import what_differs
from symgate.store.run import StoredRun
from symgate.text import counted, in_points, one_line, percent

_MOSTLY_WHOLE = 0.1
_USUAL_DROP = 0.1


def task_rows(plan: Plan, old: Baseline | None, fresh: Baseline) -> Iterator[tuple[str, str, str]]:
    """Give each task or data set's name, its pass rate, and where that comes from."""
    for task in (task for task in plan.tasks if task in fresh.system_prompts):
        own = [entry for entry in fresh.cases if entry.task == task]
        if task in plan.datasets:
            rows = sum(len(entry.outcomes) for entry in own)
            detail = f"{counted(rows, 'row')} in {counted(len(own), 'group')}"
            if (repeats := max(entry.repeats for entry in own)) > 1:
                detail += f", {repeats} replies a row"
        else:
            rates = ", ".join(f"{entry.level} ({_rate(fresh, [entry])})" for entry in own)
            detail = f"{plan.tasks[task].unit}: {rates}"
        if (score := fresh.mean_score(own)) != fresh.pass_rate(own):
            detail += f"; mean score {percent(score)}"
        before = [old.by_case[e.case] for e in own if e.case in old.by_case] if old else []
        was = f" (was {_rate(old, before)})" if old and len(before) == len(own) else ""
        yield f"  {task}", _rate(fresh, own) + was, detail


def difference_lines(old: Baseline | None, fresh: Baseline, new: Baseline) -> Iterator[str]:
    if old and (differences := what_differs(old, new)):
        yield f"Changed: {'; '.join(differences)}"
    if old and old.served_models != fresh.served_models:
        yield f"Served as: {served_as(old)} -> {served_as(fresh)}"
    kept = (entry for entry in new.cases if entry.case not in fresh.by_case)
    names = {*fresh.served_models}
    if stale := {e.task for e in kept if e.readings and names - {*e.readings.served_models}}:
        yield (
            f"Warning: the baseline has {', '.join(sorted(stale))} from a model that was served "
            f"under another name. Runs that are served as {served_as(fresh)} will report a change "
            "there until you record that again."
        )


def served_as(baseline: Baseline) -> str:
    return ", ".join(baseline.served_models) or "not reported"


def case_lines(old: Baseline | None, new: Baseline) -> Iterator[str]:
    """Give a line for each case that is new, differs or goes, and one for all the others."""
    before, same = old.by_case if old else {}, 0
    for entry in new.cases:
        if old is None or (previous := before.get(entry.case)) is None:
            yield f"{entry.case}: {_score(new, entry)}, new"
        elif (previous.outcomes, previous.scores) != (entry.outcomes, entry.scores):
            lower = ", a lower bar" if new.mean_score([entry]) < old.mean_score([previous]) else ""
            yield f"{entry.case}: {_score(old, previous)} -> {_score(new, entry)}{lower}"
        else:
            same += 1
    yield from (f"{case}: removed" for case in sorted(before.keys() - new.by_case.keys()))
    if same:
        yield f"{counted(same, 'case')} unchanged"


def doubts(baseline: Baseline) -> Iterator[str]:
    """Name the signs that it measures something other than one model's ability."""
    letters = "".join(entry.outcomes for entry in baseline.cases)
    cut, unread = (letters.count(LETTERS[kind]) for kind in (Outcome.TRUNCATED, Outcome.NO_ANSWER))
    if cut > _MOSTLY_WHOLE * len(letters):
        yield (
            f"{cut} of {len(letters)} replies ({percent(cut / len(letters))}) were cut off, so "
            "this baseline partly measures the token limit. Consider a higher --max-tokens."
        )
    if 2 * unread > len(letters):
        yield f"{unread} of {len(letters)} replies state no answer. Read some: symgate report"
    for task, why in baseline.left_out.items():
        yield f"{task} is left out, so runs against this baseline will not test it. {why}"
    if len(baseline.served_models) > 1:
        yield f"More than one model answered: {', '.join(baseline.served_models)}."


def unsolved(run: StoredRun, fresh: Baseline) -> Iterator[str]:
    """Name each task or data set that scores 0, with one miss, which often shows the cause."""
    for task in dict.fromkeys(entry.task for entry in fresh.cases):
        own = [entry for entry in fresh.cases if entry.task == task]
        if fresh.mean_score(own) == 0:
            miss = next(run.asked(own[0].case, range(run.plan.sizes[own[0].case])))
            got = miss.stated or (miss.reply and miss.reply.text) or "nothing"
            yield (
                f"{task} scores 0, so it cannot get worse. To `{one_line(miss.prompt.user, 80)}` "
                f"it expected `{one_line(miss.answer, 80)}`, and got `{one_line(got, 80)}`."
            )


def too_small(plan: Plan) -> Iterator[str]:
    """Name each data set in which the plan's baseline could well miss a drop of ten points."""
    for test in before_asking(plan).tests:
        name, comparison = test.scope.task or "", test.comparison
        if name not in plan.datasets or not (test.scope.pooled and comparison):
            continue
        if comparison.baseline_score > _USUAL_DROP and not sees_spread_drop(
            comparison, _USUAL_DROP
        ):
            repeats = plan.tasks[name].repeats
            fix = "set repeats = 5" if repeats < FEWEST_REPEATS else "raise `repeats`"
            advice = (
                f"Add rows, or {fix} under [datasets.{name}] and record it again. With "
                f"{FEWEST_REPEATS} repeats or more, even one row that breaks fails a run."
            )
            if plan.imported:
                advice = "Have the tool run more rows, or more repeats of each."
            yield (
                f"{name} is too small to be sure of showing a drop of {in_points(_USUAL_DROP)}. "
                + advice
            )


def unused_columns(plan: Plan) -> Iterator[str]:
    for name, task in plan.selected.items():
        if task.unused_columns:
            yield (
                f"Nothing uses these columns of {name}, so the model never sees them: "
                f"{one_line(', '.join(task.unused_columns), 300)}. If it needs them, as it needs "
                "options or a context, put them into a `template`."
            )


def next_step(baseline: Baseline, file: Path, how_to_gate: str) -> str:
    if baseline.mean_score(baseline.cases) == 0:
        return (
            "Everything in this baseline scores 0, so it can gate nothing. Check the answers, the "
            "grader, the prompt and the levels, and then record it again."
        )
    if not baseline.replies:
        return f"Commit that file. {how_to_gate}"
    return (
        f"The replies to {', '.join(baseline.replies)} are kept with their questions, as text, in "
        f"{short(replies_file(file))}, so that each run can grade them beside its own. Commit both "
        f"files. {how_to_gate}"
    )


def rate_and_score(baseline: Baseline, cases: Sequence[BaselineCase], of: str = "") -> str:
    score = baseline.mean_score(cases)
    mean = "" if score == baseline.pass_rate(cases) else f" (mean score {percent(score)})"
    return f"{_rate(baseline, cases)}{of}{mean}"


def _score(baseline: Baseline, entry: BaselineCase) -> str:
    return rate_and_score(baseline, [entry], f" of {len(entry.outcomes)}")


def _rate(baseline: Baseline, cases: Sequence[BaselineCase]) -> str:
    return percent(baseline.pass_rate(cases))
