"""Pairs a data set's rows with those of the baseline, wherever in the file they now stand."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from symgate.gate.baseline import LETTERS, UNPAIRED, Baseline, BaselineCase
from symgate.gate.stored import Stored
from symgate.grading.outcome import Outcome
from symgate.tasks.dataset import Mark, marks_in

Groups = Mapping[str, str]
"""The marks of each group's rows, in the order in which they are asked."""


class RowCounts(Stored):
    """A data set's file, against the file that the baseline was recorded with."""

    name: str
    rows: int
    repeated: int
    """Rows that ask what another row asks."""
    in_baseline: bool
    added: int = 0
    edited: int = 0
    removed: int = 0

    @property
    def mostly_changed(self) -> bool:
        kept = self.rows - self.added - self.edited
        return 2 * kept < max(self.rows, kept + self.edited + self.removed) and self.in_baseline


class _Recorded(NamedTuple):
    mark: Mark
    entry: BaselineCase
    number: int


def row_counts(name: str, groups: Groups, baseline: Baseline | None) -> RowCounts:
    marks = [mark for text in groups.values() for mark in marks_in(text)]
    old = _recorded(baseline, name) if baseline else {}
    repeated = sum(mark.repeats for mark in marks)
    counts = RowCounts(name=name, rows=len(marks), repeated=repeated, in_baseline=bool(old))
    known = [mark for mark in marks if mark.key in old]
    edited = sum(old[mark.key].mark.content != mark.content for mark in known)
    added, removed = len(marks) - len(known), len(old) - len(known)
    return counts.replace(added=added, edited=edited, removed=removed) if old else counts


def paired_with(baseline: Baseline, datasets: Mapping[str, Groups]) -> Baseline:
    """As if it had been recorded with today's files. It is for judging, and is never stored."""
    cases = [entry for entry in baseline.cases if entry.task not in datasets]
    for name, groups in datasets.items():
        old = _recorded(baseline, name)
        cases += (_paired_case(name, group, marks, old) for group, marks in groups.items())
    return baseline.replace(cases=cases)


def _recorded(baseline: Baseline, name: str) -> dict[str, _Recorded]:
    return {
        mark.key: _Recorded(mark, entry, number)
        for entry in baseline.cases
        if entry.task == name and entry.rows
        for number, mark in enumerate(marks_in(entry.rows))
    }


def _paired_case(name: str, group: str, marks: str, old: Mapping[str, _Recorded]) -> BaselineCase:
    def partner(mark: Mark) -> _Recorded | None:
        found = None if mark.repeats else old.get(mark.key)
        was_asked = found and found.number < len(found.entry.outcomes)
        return found if found and was_asked and found.mark.content == mark.content else None

    partners = list(map(partner, marks_in(marks)))
    letters = "".join(p.entry.outcomes[p.number] if p else UNPAIRED for p in partners)
    paired = BaselineCase.model_construct(
        task=name,
        level=group,
        correct=letters.count(LETTERS[Outcome.CORRECT]),
        outcomes=letters,
        fingerprint="",
        input_tokens=None,
        output_tokens=None,
    )
    if not (found := [p for p in partners if p]):
        return paired
    # A group may have been renamed, so the means are those of the one that most rows come from.
    ((commonest, _),) = Counter(p.entry.level for p in found).most_common(1)
    source = next(p.entry for p in found if p.entry.level == commonest)
    by_problem = {
        number: p.entry.readings.by_problem[p.number]
        for number, p in enumerate(partners)
        if p and p.entry.readings
    }
    return paired.replace(
        input_tokens=source.input_tokens,
        output_tokens=source.output_tokens,
        readings=source.readings and source.readings.rearranged(by_problem),
    )
