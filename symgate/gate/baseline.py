"""A baseline: what one model made of each problem."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import not_
from statistics import fmean
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from symgate.gate.kept import KeptReply
from symgate.gate.observations import Observation, Observations
from symgate.gate.parts import mean_parts
from symgate.gate.pieces import Grouping, Pieces
from symgate.gate.readings import RecordedReadings
from symgate.gate.stored import Stored, is_none
from symgate.grading.outcome import Outcome
from symgate.tasks.item import ITEMS, Item, generated_key, items_in, items_text
from symgate.tasks.posed import FINGERPRINT_WIDTH
from symgate.tasks.task import Case, Level

BASELINE_FORMAT = 3

LETTERS = {
    Outcome.CORRECT: "c",
    Outcome.WRONG: "w",
    Outcome.NO_ANSWER: "n",
    Outcome.TRUNCATED: "t",
    Outcome.REFUSED: "r",
}
_OUTCOMES = {letter: outcome for outcome, letter in LETTERS.items()}
_SCORES = r"^([cwntr](0|1|0\.[0-9]{1,6})?([, ]|$))+$"


class ModelInfo(Stored):
    name: str
    """The user asked for it by this name."""
    id: str
    label: str | None
    simulated: bool
    settings: dict[str, JsonValue]
    """Only settings that shape a reply are kept. The prompt style is among them."""

    @property
    def title(self) -> str:
        return model_title(self.name, self.label, self.simulated)

    @property
    def bare_id(self) -> str:
        return self.id.partition(":")[2]


class BaselineCase(Stored):
    task: str
    level: Level
    correct: int
    outcomes: str = Field(pattern=f"^[{''.join(LETTERS.values())}]+$")
    """Each problem has a letter, for its first reply."""
    scores: str | None = Field(None, pattern=_SCORES, exclude_if=is_none)
    """Where the letters do not say it all, each problem has a word such as `c,w0.4,c` here."""
    parts: dict[str, float] | None = Field(None, exclude_if=is_none)
    fingerprint: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]*$", exclude_if=is_none)
    """A generated problem's key follows from its place, so only its content is kept."""
    rows: str | None = Field(None, pattern=ITEMS, exclude_if=is_none)
    """A data set's group lists all its items. The outcomes are those of the first ones."""
    input_tokens: int | None = Field(ge=0)
    output_tokens: int | None = Field(ge=0)
    """Later runs estimate their cost from these two means."""
    readings: RecordedReadings | None = None
    """Format 1 has none."""

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        count = len(self.outcomes)
        if len(self.items) < count or (not self.rows and len(self.items) > count):
            raise ValueError(f"{self.case} has not as many outcomes as problems")
        if self.readings and len(self.readings.by_problem()) != count:
            raise ValueError(f"{self.case} has not as many token counts as problems")
        if self.scores and "".join(word[0] for word in self.scores.split()) != self.outcomes:
            raise ValueError(f"the scores of {self.case} do not agree with its outcomes")
        if self.correct != self.outcomes.count(LETTERS[Outcome.CORRECT]):
            raise ValueError(f"the outcomes of {self.case} do not add up to its `correct`")
        return self

    @classmethod
    def of(cls, case: Case, problems: Sequence[Sequence[Observation]], rows: str | None) -> Self:
        """Each problem comes with its repeats, in their order."""
        firsts = [repeats[0] for repeats in problems]
        readings = [found.reading for found in firsts if found.reading]
        billed = [reading for reading in readings if reading.input_tokens]
        words = [",".join(map(_score_text, repeats)) for repeats in problems]
        return cls(
            task=case.task,
            level=case.level,
            correct=sum(found.outcome is Outcome.CORRECT for found in firsts),
            outcomes="".join(word[0] for word in words),
            scores=" ".join(words) if any(len(word) > 1 for word in words) else None,
            parts=mean_parts(found for repeats in problems for found in repeats) or None,
            fingerprint=None if rows else "".join(found.item.content for found in firsts),
            rows=rows,
            input_tokens=round(fmean(r.input_tokens for r in billed)) if billed else None,
            output_tokens=round(fmean(r.output_tokens for r in billed)) if billed else None,
            readings=RecordedReadings.of(readings) if readings else None,
        )

    @property
    def case(self) -> Case:
        return Case(self.task, self.level)

    @cached_property
    def items(self) -> Sequence[Item]:
        if self.rows:
            return items_in(self.rows)
        contents = re.findall("." * FINGERPRINT_WIDTH, self.fingerprint or "")
        return tuple(Item(generated_key(self.level, n), text) for n, text in enumerate(contents))

    @property
    def is_sampled(self) -> bool:
        """Only some rows of the group were asked."""
        return len(self.items) > len(self.outcomes)

    @property
    def repeats(self) -> int:
        return max(word.count(",") for word in self.scores.split()) + 1 if self.scores else 1

    def observations(self, pass_at: float | None = None) -> Iterator[Observation]:
        """With `pass_at`, its scores are marked anew, so that both sides pass at one score."""
        case, readings = self.case, self.readings.by_problem() if self.readings else None
        for number, word in enumerate(self.scores.split() if self.scores else self.outcomes):
            for repeat, text in enumerate(filter(None, word.split(","))):
                reading = readings[number] if readings and repeat == 0 else None
                outcome, score = _OUTCOMES[text[0]], float(text[1:]) if text[1:] else None
                if score and pass_at and (score >= pass_at) != (outcome is Outcome.CORRECT):
                    outcome = Outcome.CORRECT if score >= pass_at else Outcome.WRONG
                yield Observation(case, self.items[number], outcome, reading, None, repeat, score)


class RecordedSuite(Stored):
    """A baseline with this lends its profile, seed, levels and samples to the runs that use it."""

    samples: int | None = Field(ge=1, le=10_000)
    """None stands for the profile's own number."""
    fitted: list[str] = Field(default_factory=list, fail_fast=True)
    """The levels of these tasks were searched for."""


class Baseline(Stored):
    format: Literal[1, 2, 3]
    model: ModelInfo
    client_code: str | None = Field(None, exclude_if=is_none)
    """The file that holds a team's own client has this hash."""
    # Each stops at its first fault, since a list of millions of those would fill the memory.
    served_models: list[str] = Field(fail_fast=True)
    runs: list[str] = Field(fail_fast=True)
    """It was accepted from the runs with these ids."""
    profile: str
    seed: int
    suite: RecordedSuite | None = Field(None, exclude_if=is_none)
    grader_version: int
    system_prompts: dict[str, str]
    graders: dict[str, str] = Field(default_factory=dict)
    """A task that is not listed has the grader of numbers, or is built in."""
    versions: dict[str, dict[str, str]] = Field(default_factory=dict, exclude_if=not_)
    """A data set's template, tools and schema each have a hash here."""
    kept: dict[str, str] = Field(default_factory=dict, exclude_if=not_)
    replies: dict[str, list[KeptReply]] = Field(default_factory=dict, exclude_if=not_)
    """The file has only a hash of each data set's replies. They stand in another beside it."""
    fingerprints: list[str] = Field(default_factory=list, fail_fast=True)
    """The server gave its build these names."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """Each task whose schema or tools could not be used has the reason here."""
    cases: list[BaselineCase] = Field(min_length=1, fail_fast=True)

    @model_validator(mode="after")
    def _no_case_twice(self) -> Self:
        if len(self.by_case) != len(self.cases):
            raise ValueError("it lists a case twice")
        return self

    @cached_property
    def observations(self) -> Observations:
        return self.marked_at({})

    def marked_at(self, pass_at: Mapping[str, float]) -> Observations:
        """A task that is not listed keeps the outcomes that it was recorded with."""
        found = (each for e in self.cases for each in e.observations(pass_at.get(e.task)))
        return Observations.joined({entry.case: entry.items for entry in self.cases}, found)

    def rekeyed(self, name: str, keys: Mapping[str, str]) -> Self:
        """Give some rows of a data set other keys."""

        def moved(entry: BaselineCase) -> BaselineCase:
            items = (Item(keys.get(i.key, i.key), i.content, i.piece) for i in entry.items)
            return entry.replace(rows=items_text(items))

        cases = [moved(entry) if entry.task == name else entry for entry in self.cases]
        kept = [r.replace(key=keys.get(r.key, r.key)) for r in self.replies.get(name, ())]
        return self.replace(cases=cases, replies=self.replies | ({name: kept} if kept else {}))

    @property
    def task_names(self) -> list[str]:
        """List its tasks and data sets, with those that it had to leave out."""
        return [*dict.fromkeys(entry.task for entry in self.cases), *self.left_out]

    def has_readings(self, tasks: Iterable[str]) -> bool:
        return not {entry.task for entry in self.cases if entry.readings}.isdisjoint(tasks)

    def pass_rate(self, cases: Sequence[BaselineCase]) -> float:
        """Weigh these of its cases as a run does, in which a question counts once."""
        pieces, found = self._pieces(cases), self.observations
        return float(
            sum(pieces.weight(c, found[c].correct) for c in pieces.problems) / pieces.count
        )

    def mean_score(self, cases: Sequence[BaselineCase]) -> float:
        pieces, found = self._pieces(cases), self.observations
        return float(sum(pieces.score(c, found[c]) for c in pieces.problems) / pieces.count)

    def parts_of(self, cases: Collection[Case]) -> dict[str, float]:
        """Give the mean of each named part over these cases, weighed by their rows."""
        entries = [(e.parts, len(e.outcomes)) for e in self.cases if e.parts and e.case in cases]
        names = dict.fromkeys(name for parts, _ in entries for name in parts)
        means = {
            name: [(parts[name], rows) for parts, rows in entries if name in parts]
            for name in names
        }
        return {name: fmean(*zip(*own, strict=True)) for name, own in means.items()}

    def _pieces(self, cases: Sequence[BaselineCase]) -> Pieces:
        rows = {entry.case: len(entry.items) for entry in cases if entry.repeats > 1}
        grouping = Grouping.of({entry.case: entry.items for entry in cases}, rows)
        return Pieces(
            {entry.case: self.observations[entry.case].asked for entry in cases}, grouping
        )

    @cached_property
    def by_case(self) -> dict[Case, BaselineCase]:
        return {entry.case: entry for entry in self.cases}

    @property
    def levels(self) -> dict[str, list[int]]:
        """Only its tasks are here, since data sets have no levels."""
        levels: dict[str, list[int]] = {}
        for entry in self.cases:
            if isinstance(entry.level, int):
                levels.setdefault(entry.task, []).append(entry.level)
        return {task: sorted(own) for task, own in levels.items()}


def model_title(name: str, label: str | None, simulated: bool) -> str:
    return name + (f"@{label}" if label else "") + (" (simulated)" if simulated else "")


def _score_text(found: Observation) -> str:
    score = "" if found.score is None else f"{found.score:.6f}".rstrip("0").rstrip(".")
    return LETTERS[found.outcome] + score
