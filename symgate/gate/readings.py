"""What is measured of a reply beside its outcome, and the form in which a baseline keeps that."""

import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import takewhile
from statistics import fmean
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from model_fixtures import Prompt, Reply
from symgate.gate.stored import Stored
from symgate.tasks.item import short_hash

_OF_MATHEMATICS = frozenset(("LATIN", "GREEK", ""))
_OPENING_WORDS = 32
_HASH, _SHARE = "[A-Za-z0-9_-]{2}", r"0\.[0-9]{3}|1\.000"
_Counts = Annotated[str, Field(pattern=r"^([0-9]{1,12}( |$))+$")]
_Probabilities = Annotated[str, Field(pattern=f"^({_HASH}:({_SHARE}|nan)( |$))*$")]
_Wording = Annotated[str, Field(pattern=f"^(({_HASH})*:({_SHARE}))?$")]


class Reading(NamedTuple):
    input_tokens: int
    output_tokens: int
    """A count is 0 where the server gave none."""
    has_stray_script: bool = False
    probabilities: Sequence[tuple[str, float]] = ()
    """Each comes with a hash of its token, since a baseline holds no text of a reply."""
    served_models: Sequence[str] = ()
    seconds: float = 0.0
    cost_usd: float | None = None
    """A baseline keeps these three by case, so its readings have their case's names and means."""
    opening: str = ""
    """Each of the reply's first words has two characters of a hash here."""
    rerun_shared: float | None = None
    """Where a baseline asked the problem again, the second reply had this much of that opening."""
    response_id: str = ""


def reading_of(prompt: Prompt, reply: Reply, cost_usd: float | None = None) -> Reading:
    written = "".join([reply.text, *map(str, reply.tool_calls)])
    scripts = _scripts(written)
    return Reading(
        reply.input_tokens or 0,
        reply.output_tokens or 0,
        bool(scripts and scripts - _scripts(prompt.joined)),
        tuple((_hashed(token), round(chance, 3)) for token, chance in reply.token_probabilities),
        _names(reply.served_model),
        reply.seconds,
        cost_usd,
        "".join(map(_hashed, written.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS])),
        response_id=reply.response_id,
    )


@lru_cache(maxsize=64)
def _names(served_model: str) -> tuple[str, ...]:
    """All readings share one copy of a name, which counts in a large run."""
    return (served_model,) if served_model else ()


def shared_opening(one: str, other: str) -> float:
    """Give the share of the longer opening that comes before the two part."""
    starts = range(0, max(len(one), len(other)), 2)
    alike = [*takewhile(lambda n: one[n : n + 2] == other[n : n + 2], starts)]
    return round(len(alike) / len(starts), 3) if starts else 1.0


class RecordedReadings(Stored):
    """A line of the file holds all the problems of a case, so that a diff stays short."""

    input_tokens: _Counts
    output_tokens: _Counts
    stray_script: list[int] = Field(fail_fast=True)
    """The replies to the problems with these numbers have a stray script."""
    token_probabilities: list[_Probabilities] = Field(fail_fast=True)
    wording: list[_Wording] = Field(default_factory=list, fail_fast=True)
    """Only the first few problems have probabilities and wording, if any does."""
    served_models: list[str] = Field(default_factory=list, fail_fast=True)
    seconds: float = Field(ge=0, allow_inf_nan=False)
    cost_usd: float | None = Field(ge=0, allow_inf_nan=False)
    """The time and the cost are means."""

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> Self:
        costs = [reading.cost_usd for reading in readings if reading.cost_usd is not None]
        lines = [" ".join(f"{token}:{p:.3f}" for token, p in r.probabilities) for r in readings]
        wording = [
            "" if r.rerun_shared is None else f"{r.opening}:{r.rerun_shared:.3f}" for r in readings
        ]
        return cls(
            input_tokens=" ".join(str(reading.input_tokens) for reading in readings),
            output_tokens=" ".join(str(reading.output_tokens) for reading in readings),
            stray_script=[n for n, reading in enumerate(readings) if reading.has_stray_script],
            token_probabilities=_trimmed(lines),
            wording=_trimmed(wording),
            served_models=sorted({name for reading in readings for name in reading.served_models}),
            seconds=float(f"{fmean(reading.seconds for reading in readings):.3g}"),
            cost_usd=float(f"{fmean(costs):.3g}") if costs else None,
        )

    def by_problem(self) -> list[Reading]:
        stray, lines = set(self.stray_script), dict(enumerate(self.token_probabilities))
        wording, readings = dict(enumerate(self.wording)), []
        counts = zip(self.input_tokens.split(), self.output_tokens.split(), strict=False)
        for number, (read, written) in enumerate(counts):
            opening, _, shared = wording.get(number, "").partition(":")
            readings.append(
                Reading(
                    int(read),
                    int(written),
                    number in stray,
                    [(word[:2], float(word[3:])) for word in lines.get(number, "").split()],
                    self.served_models,
                    self.seconds,
                    self.cost_usd,
                    opening,
                    float(shared) if shared else None,
                )
            )
        return readings


def _trimmed(lines: list[str]) -> list[str]:
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _scripts(text: str) -> set[str]:
    return set() if text.isascii() else set(map(_script, set(text))) - _OF_MATHEMATICS


@cache
def _script(character: str) -> str:
    """Take the first word of a letter's name in Unicode. Styled letters count as plain ones."""
    if unicodedata.category(character) not in ("Ll", "Lu", "Lo"):
        return ""
    return unicodedata.name(unicodedata.normalize("NFKC", character)[0], "UNNAMED").split()[0]


@lru_cache(maxsize=4096)
def _hashed(token: str) -> str:
    return short_hash(token.encode(errors="replace"), 2)
