"""What the history keeps of one run against a baseline. It holds no prompt and no reply."""

import base64
import json
import zlib
from collections.abc import Mapping
from functools import cached_property
from operator import not_
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AwareDatetime, Field, TypeAdapter, model_validator

from symgate.gate.assessment import Assessment
from symgate.gate.baseline import model_title
from symgate.gate.observations import Observations
from symgate.gate.problem_sets import ProblemSet, first
from symgate.gate.signs import Sign
from symgate.gate.stored import Stored, is_none
from symgate.tasks.task import Case, Level

NIGHT_FORMAT = 1
_MOST_UNPACKED = 10_000_000

_Finite = Annotated[float, Field(gt=-1e13, lt=1e13)]
_PACKED = TypeAdapter(list[tuple[str, Level, Annotated[int, Field(gt=0)], str, str]])


class Answered(NamedTuple):
    size: int
    asked: ProblemSet
    missed: ProblemSet


Answers = Mapping[Case, Answered]


class SignFigure(Stored):
    """A figure is how far one sign lay from the baseline's, so 0 means no difference."""

    value: _Finite
    interval: tuple[_Finite, _Finite]
    moved: bool
    """The run's own test decided this."""
    names: str | None = Field(None, exclude_if=is_none)
    """The server gave the model these names, which are not the baseline's."""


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
    """The three hashes say which nights can be compared."""
    settings_hash: str
    selection_hash: str
    problems: int = Field(ge=0)
    """The selection has so many, asked or not."""
    replies: int = Field(ge=0)
    signs_only: bool = False
    edited_rows: int = 0
    """So many of the baseline's rows had been edited or removed, and were not compared."""
    verdict: Literal["pass", "fail", "error"]
    incomplete: str | None
    """A night on which some test has no verdict has the reason here, and no figures."""
    regressed: bool = False
    scored: bool = Field(False, exclude_if=not_)
    """The drop is in the mean score, which is not the pass rate."""
    drop: _Finite | None = None
    drop_interval: tuple[_Finite, _Finite] | None = None
    signs: dict[Sign, SignFigure] = Field(default_factory=dict)
    outcomes: str = ""
    """`packed` writes these."""

    @model_validator(mode="after")
    def _unpacks(self) -> Self:
        _ = self.answers
        return self

    @property
    def title(self) -> str:
        return model_title(self.model, self.label, self.simulated)

    @property
    def is_check(self) -> bool:
        """A check asks only for signs. Older nights lack the field, but a check has no drop."""
        return self.signs_only or (self.drop is None and bool(self.signs))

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


def answers_of(assessment: Assessment, baseline: Observations) -> dict[Case, Answered]:
    """Give the outcomes that the verdicts rest on, in the baseline's order, which no edit moves."""
    if not (assessment.verdicts and assessment.baseline):
        return {}
    comparison, order = assessment.whole.comparison, {c: own.items for c, own in baseline.items()}
    if comparison is None:
        return {}
    pairs = {
        c: comparison.paired.repeats_of(c, own) for c, own in assessment.distinct_pairs.items()
    }
    judged = {case: own & first(assessment.sample.get(case, 0)) for case, own in pairs.items()}
    paired = assessment.baseline.only(pairs).in_order_of(order, assessment.rules.repeats)
    now = assessment.observations.only(judged).in_order_of(order, assessment.rules.repeats)
    return {
        case: Answered(paired[case].asked.bit_count(), now[case].asked, now[case].missed)
        for case in order
        if paired[case].asked
    }
