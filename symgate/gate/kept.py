"""The replies that a baseline keeps, so that each run can grade them as it grades its own."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from model_fixtures import Reply, Stop, ToolCall
from symgate.gate.comparison import Comparison, Falls
from symgate.gate.observations import Items, Observation, Observations
from symgate.gate.readings import Reading
from symgate.gate.stored import Stored
from symgate.grading.outcome import Outcome, score_of
from symgate.tasks.item import digest
from symgate.text import percent

_NOT_GRADED = "The baseline's replies have not been graded by this run's grader."
_MOST_STRICTER = 0.3
"""A judge that is one point stricter takes 0.25 from a score."""


class KeptReply(Stored):
    dataset: str
    key: str
    """This is the key of the row's item."""
    repeat: int
    question: str
    """The reply is graded as an answer to this, whatever today's template asks."""
    extract: str | None = None
    """This found its answer then, and serves where today's pattern finds none."""
    text: str
    stop: Stop = Stop.DONE
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def reply(self) -> Reply:
        return Reply(self.text, self.stop, tool_calls=self.tool_calls)

    @property
    def version(self) -> str:
        return digest(self.model_dump(mode="json"), 16)


def version_of(replies: Sequence[KeptReply]) -> str:
    return digest([reply.version for reply in replies], 10)


def regraded(
    recorded: Observations, grades: Iterable[Observation], items: Items, repeats: Mapping[str, int]
) -> Observations:
    """Put new grades in the place of those recorded for `items`. A reply with none is an error."""
    new = {(found.case.task, found.item, found.repeat): found for found in grades}
    datasets, placed = {case.task for case in items}, []
    compared = Observations.joined(items, recorded.each())
    for name in datasets:
        own = [
            o for o in compared.each() if o.case.task == name and o.repeat < repeats.get(name, 1)
        ]
        pairs = [(old, new.get((name, old.item, old.repeat))) for old in own]
        fault = _why_blind(name, [(old, now) for old, now in pairs if now])
        for old, now in pairs:
            lacking = old._replace(outcome=Outcome.ERROR, error=fault or _NOT_GRADED, score=None)
            found = now if now and not fault else lacking
            placed.append(found._replace(item=old.item, reading=old.reading or Reading(0, 0)))
    others = {case: own for case, own in recorded.items() if case.task not in datasets}
    return Observations(others | Observations.joined(items, placed))


def _why_blind(name: str, pairs: Sequence[tuple[Observation, Observation]]) -> str | None:
    """A grader that fails the baseline's replies too would let any loss pass."""
    scores = [
        (score_of(old.outcome, old.score), score_of(new.outcome, new.score)) for old, new in pairs
    ]
    if not (graded := [(old or 0, new) for old, new in scores if new is not None]):
        return None
    was, now = map(fmean, zip(*graded, strict=True))
    if now >= was / 2 or (now and was - now <= _MOST_STRICTER):
        return None
    return (
        f"Today's grader gives the baseline's own replies to {name} a mean score of "
        f"{percent(now)}, where they had {percent(was)}, so it could hide any loss. If the grader "
        "is right, record the baseline again."
    )


def grader_shift(recorded: Comparison, now: Observations) -> float | None:
    """Give how far the same replies now score above their recorded scores, if that is clear."""
    graded = {case: now[case].replied for case in recorded.sizes}
    falls = Falls.of(recorded.falls_by_case(now, graded))
    is_clear = 2 * min(falls.p_value, falls.reversed().p_value) <= recorded.alpha
    return -falls.net / recorded.size if is_clear else None
