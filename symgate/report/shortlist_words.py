"""The table of candidates in words, the same in the terminal, in Markdown and on the page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symgate.gate.baseline import model_title
from symgate.gate.ending import Reason
from symgate.gate.evidence import Cause
from symgate.gate.standing import Standing
from symgate.gate.verdict import Status
from symgate.plan.differences import Aspect, differences
from symgate.report import words
from symgate.report.shortlist import CandidateEntry, Shortlist, TableEntry
from symgate.report.signs import signs_in_brief
from symgate.report.tables import Column, Table, table_of
from symgate.store.run import StoredRun
from symgate.text import counted, dollars, duration, one_line, percent

_HEAD = ("Model", "Pass rate", "Difference", "Standing", "Verdict", "Cost", "Median", "95th")
_TONES = {Standing.BETTER: "passed", Standing.WORSE: "failed", Standing.UNCLEAR: "xfailed"}
_MOST_WARNINGS = 10


class TableNote(NamedTuple):
    text: str
    command: str = ""


def headline(table: Shortlist, runs: Sequence[StoredRun]) -> str:
    better = ", ".join(
        f"{run.title} (but it fails the gate)" if found.verdict == "fail" else run.title
        for run, found in zip(runs, table.candidates, strict=True)
        if found.standing is Standing.BETTER
    )
    baseline = f"baseline {one_line(table.baseline.name)}"
    if better:
        return f"Better than {baseline}: {better}."
    if all(found.standing is Standing.WORSE for found in table.candidates):
        return f"Every candidate is worse than {baseline}."
    so_far = "So far, no" if any(found.partial for found in table.candidates) else "No"
    return f"{so_far} candidate is clearly better than {baseline}."


def candidate_table(table: Shortlist, runs: Sequence[StoredRun]) -> Table:
    """Each candidate has a row, and the baseline has the last."""
    old = table.baseline
    title = f"baseline: {model_title(one_line(old.model, 120), old.label, old.simulated)}"
    rows = [_cells(run, found) for run, found in zip(runs, table.candidates, strict=True)]
    rows.append([title, percent(old.pass_rate, 1), "", "", "", cost_words(old), "", ""])
    tones = {
        "Standing": [*(_TONES[found.standing] for found in table.candidates), ""],
        "Verdict": [*(run.summary.conclusion for run in runs), ""],
    }
    columns = [c._replace(tones=tones.get(c.title, ())) for c in table_of(_HEAD, rows).columns]
    if table.is_scored:
        scores = [words.rate_text(found.score, found.partial, 1) for found in table.candidates]
        columns.insert(2, Column("Mean score", [*scores, words.rate_text(old.score, False, 1)]))
    return Table(columns)


def _cells(run: StoredRun, found: CandidateEntry) -> list[str]:
    rate = difference = "-"
    if found.pass_rate is not None and found.difference is not None:
        rate = words.rate_text(found.pass_rate, found.partial, 1)
        difference = words.estimated(words.signed_points(found.difference), found.partial)
    if found.difference_interval:
        difference += f" ({' to '.join(map(words.signed_points, found.difference_interval))})"
    times = ("-" if s is None else duration(s) for s in (found.median_seconds, found.p95_seconds))
    verdict = words.verdict_word(run.summary)
    return [run.title, rate, difference, _standing(run, found), verdict, cost_words(found), *times]


def _standing(run: StoredRun, found: CandidateEntry) -> str:
    """One test can fail while all the problems together show no clear change."""
    if found.standing is not Standing.UNCLEAR or found.verdict != "fail":
        return found.standing
    has_lost = any(test.cause is not Cause.THRESHOLD for test in run.summary.findings)
    return "worse in part" if has_lost else "not clearly worse"


def cost_words(entry: TableEntry) -> str:
    cost = entry.cost_per_correct_usd
    if not entry.pass_rate or (isinstance(entry, CandidateEntry) and entry.interval is None):
        return "-"
    if entry.simulated and not cost:
        return "simulated"
    return "unknown" if cost is None else dollars(cost) if cost else "free"


def key(table: Shortlist) -> str:
    points = "points of mean score" if table.is_scored else "points"
    return (
        f"On the same {counted(table.problems, 'problem')}. Difference is in {points} above the "
        "baseline, with its 95% interval. Standing is stricter: the chance that any equally good "
        f"candidate is called better or worse is at most {table.alpha * 100:g}%. Cost is for each "
        "correct answer. Median and 95th (percentile) are the time that a reply took."
    )


def notes(table: Shortlist, runs: Sequence[StoredRun]) -> Iterator[TableNote]:
    """Say what the cells cannot say, and how to fill those that are empty."""
    entries: list[TableEntry] = [*table.candidates, table.baseline]
    for run, found in zip(runs, table.candidates, strict=True):
        yield from _about(run, found, table)
    yield from _warnings(runs)
    if any(own.size > table.problems for run in runs if (own := run.assessment.whole.comparison)):
        yield TableNote(
            "Some runs have problems that others lack. Those count in a run's verdict, and "
            "nowhere else in the table."
        )
    for run in runs[1:]:
        if differing := one_line(
            "; ".join(differences(runs[0].plan, run.plan, Aspect.GRADERS)), 300
        ):
            yield TableNote(
                f"{runs[0].title} and {run.title} differ in {differing}, so each can be compared "
                "with the baseline, but not with the other."
            )
    if batched := ", ".join(run.title for run in runs if run.plan.settings.batch):
        yield TableNote(
            f"Asked through a batch API, at half the price and with no times: {batched}."
        )
    if any(cost_words(found) == "unknown" for found in table.candidates):
        yield TableNote(
            "A cost is unknown where the model has no known price, or its server counts no tokens. "
            "For the next run, set input_price and output_price under [models.NAME] in "
            "symgate.toml, in dollars for a million tokens."
        )
    if any(entry.simulated for entry in entries):
        yield TableNote("The figures of a simulated model say nothing about any real one.")


def _about(run: StoredRun, found: CandidateEntry, table: Shortlist) -> Iterator[TableNote]:
    summary = run.summary
    if summary.verdict == "fail" or summary.changes or words.passes_with_doubt(summary):
        worst = f" The worst is {summary.fallen[0].scope}." if summary.fallen else ""
        yield TableNote(f"{run.title}: {words.headline(summary)}{worst}")
    if signs := signs_in_brief([sign for sign in found.signs if sign.status is not Status.ERROR]):
        yield TableNote(f"Signs of {run.title}: {one_line(signs, 600)}")
    if summary.reason is Reason.RETIRED:  # No resume can mend that.
        yield TableNote(f"{run.title} could not be tested. {one_line(summary.message or '', 600)}")
    elif found.partial or summary.message:
        why = summary.message or "Early stopping spared the rest."
        # Its own message has only the part of a shared cap that was left for it.
        why = "A cap stopped it." if summary.reason is Reason.CAP else one_line(why, 600)
        told = f"{run.title} answered {found.replied:,} of {counted(table.problems, 'problem')}"
        if run.plan.repeats.keys() & run.plan.selected.keys():
            overall = summary.overall
            told = f"{run.title} gave {overall.replied:,} of {overall.problems:,} replies"
        if found.partial and found.pass_rate is not None:
            told += ", so its figures are estimates"
            if found.interval is None:
                told += " that take the baseline's rate for unasked cases"
        told += f". {why.rstrip('.')}."
        if run.plan.imported:
            yield TableNote(told, "")
        else:
            yield TableNote(f"{told} To finish it:", run.resume_command(in_full=True))
    if (old := run.plan.baseline) and (graders := differences(old, run.plan, Aspect.GRADERS)):
        yield TableNote(
            f"{run.title} was not graded as the baseline was, so its standing may come from that: "
            f"{one_line('; '.join(graders), 300)}."
        )


def _warnings(runs: Sequence[StoredRun]) -> Iterator[TableNote]:
    """Give each once, however many runs have it."""
    for warning in dict.fromkeys(w for run in runs for w in run.summary.warnings[:_MOST_WARNINGS]):
        whose = ", ".join(run.title for run in runs if warning in run.summary.warnings)
        yield TableNote(f"Warning for {whose}: {one_line(warning, 600)}")
