"""The replies that a baseline keeps, so that each run can grade them as it grades its own."""

from collections.abc import Collection, Iterable, Sequence

from model_fixtures import Reply, Stop, ToolCall
from symgate.gate.comparison import Comparison, Falls
from symgate.gate.observations import Observation, Observations
from symgate.gate.readings import Reading
from symgate.gate.stored import Stored
from symgate.grading.outcome import Outcome
from symgate.tasks.item import digest

_NOT_GRADED = "The baseline's replies have not been graded by this run's grader."


class KeptReply(Stored):
    dataset: str
    key: str
    """This is the key of the row's item."""
    repeat: int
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
    recorded: Observations, grades: Iterable[Observation], datasets: Collection[str]
) -> Observations:
    """Put the new grades in the place of the recorded ones. A reply that has none is an error."""
    new = {(found.case.task, found.item, found.repeat): found for found in grades}

    def graded_anew(old: Observation) -> Observation:
        if old.case.task not in datasets:
            return old
        lacking = old._replace(outcome=Outcome.ERROR, error=_NOT_GRADED, score=None)
        found = new.get((old.case.task, old.item, old.repeat), lacking)
        return found._replace(case=old.case, item=old.item, reading=old.reading or Reading(0, 0))

    items = {case: own.items for case, own in recorded.items()}
    return Observations.joined(items, map(graded_anew, recorded.each()))


def grader_shift(recorded: Comparison, now: Observations) -> float | None:
    """Give how far the same replies now score above their recorded scores, if that is clear."""
    graded = {case: now[case].replied for case in recorded.sizes}
    falls = Falls.of(recorded.falls_by_case(now, graded))
    is_clear = 2 * min(falls.p_value, falls.reversed().p_value) <= recorded.alpha
    return -falls.net / recorded.size if is_clear else None
