"""What the history keeps of one run against a baseline. It holds no prompt and no reply."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AwareDatetime, Field, TypeAdapter, model_validator

from symgate.gate.baseline import Baseline, model_title
from symgate.gate.outcomes import Outcomes, ProblemSet, members
from symgate.gate.pairing import Groups
from symgate.gate.signs import Sign
from symgate.gate.stored import Stored
from symgate.gate.tests import GateTest
from symgate.gate.watch import sample_of
from symgate.tasks.dataset import marks_in
from symgate.tasks.task import Case, Level

NIGHT_FORMAT = 1
_MOST_UNPACKED = 10_000_000

_Finite = Annotated[float, Field(gt=-1e13, lt=1e13)]
_PACKED = TypeAdapter(list[tuple[str, Level, Annotated[int, Field(gt=0)], str, str]])


class Answered(NamedTuple):
    """Of one case."""

    size: int
    asked: ProblemSet
    missed: ProblemSet


Answers = Mapping[Case, Answered]


class SignFigure(Stored):
    """How far one sign lay from the baseline's, so that 0 means no difference."""

    value: _Finite
    interval: tuple[_Finite, _Finite]
    moved: bool
    """By the run's own test."""
    names: str | None = Field(None, exclude_if=lambda names: names is None)
    """Of the served model, where it is not the baseline's."""


class Night(Stored):
    format: Literal[1]
    run: str
    started: AwareDatetime
    summarised: AwareDatetime | None
    """A resume or a replay in the run's own folder makes this later."""
    copied_from: list[str]
    model: str
    model_id: str
    label: str | None
    simulated: bool
    baseline: str
    baseline_hash: str
    """This and the next two say which nights can be compared."""
    settings_hash: str
    selection_hash: str
    problems: int = Field(ge=0)
    """In the selection, asked or not."""
    replies: int = Field(ge=0)
    verdict: Literal["pass", "fail", "error"]
    incomplete: str | None
    """Why some test has no verdict, such as an outage. Such a night has none of what follows."""
    regressed: bool = False
    drop: _Finite | None = None
    drop_interval: tuple[_Finite, _Finite] | None = None
    signs: dict[Sign, SignFigure] = Field(default_factory=dict)
    outcomes: str = ""
    """As `packed` writes them."""

    @model_validator(mode="after")
    def _unpacks(self) -> Self:
        _ = self.answers
        return self

    @property
    def title(self) -> str:
        return model_title(self.model, self.label, self.simulated)

    @cached_property
    def answers(self) -> Answers:
        if not self.outcomes:
            return {}
        try:
            text = zlib.decompressobj().decompress(base64.b64decode(self.outcomes), _MOST_UNPACKED)
        except zlib.error as error:
            raise ValueError(error) from None
        return {
            Case(task, level): Answered(size, abs(int(asked, 16)), abs(int(missed, 16)))
            for task, level, size, asked, missed in _PACKED.validate_json(text)
        }


def packed(answers: Answers) -> str:
    rows = [[*case, a.size, f"{a.asked:x}", f"{a.missed:x}"] for case, a in answers.items()]
    return base64.b64encode(zlib.compress(json.dumps(rows).encode(), 9)).decode()


def answers_of(
    tests: Sequence[GateTest], outcomes: Outcomes, repeats: Mapping[Case, ProblemSet] | None = None
) -> dict[Case, Answered]:
    """The outcomes that the verdicts rest on, where the baseline has one too.

    Replies beyond those are left out: they are the ones that happened to arrive quickly.
    """
    sample, answers = sample_of(tests, outcomes), {}
    for test in tests:
        if test.comparison and not test.scope.pooled:
            case = test.scope.case
            asked = test.comparison.paired(case, sample.get(case, 0)) & ~(repeats or {}).get(
                case, 0
            )
            size = test.comparison.pairs[case]
            answers[case] = Answered(size, asked, asked & outcomes[case].missed)
    return answers


def in_baseline_order(
    answers: Answers, baseline: Baseline, datasets: Mapping[str, Groups]
) -> dict[Case, Answered]:
    """With each row of a data set at its place in the baseline, which no edit of the file moves."""
    places = {
        (entry.task, mark.key): (entry, number)
        for entry in baseline.cases
        for number, mark in enumerate(marks_in(entry.rows or ""))
    }
    found = {case: own for case, own in answers.items() if case.task not in datasets}
    for case in (case for case in answers if case.task in datasets):
        marks, own = marks_in(datasets[case.task][str(case.level)]), answers[case]
        for number in members(own.asked):
            entry, place = places[case.task, marks[number].key]
            size, asked, missed = found.get(entry.case, (len(entry.outcomes), 0, 0))
            missed |= (own.missed >> number & 1) << place
            found[entry.case] = Answered(size, asked | 1 << place, missed)
    return found
