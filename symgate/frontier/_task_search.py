"""What one task's search has seen, and what follows from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from symgate.frontier._rounds import ENOUGH_TO_STOP, gate_levels, next_round
from symgate.gate.crossing import Crossing, crossing
from symgate.gate.curve_fit import Point
from symgate.tasks.suite import checked_problems
from symgate.tasks.task import Problem, Task

_MOST_EXTRA_PROBLEMS = 32
_LIMITED_SHARE = 0.5
_WARNING_SHARE = 0.1
"""Cut-off replies decide the crossing at the first share of misses, and move it at the second."""


class Tally(NamedTuple):
    planned: int
    replied: int = 0
    correct: int = 0
    truncated: int = 0


@dataclass
class TaskSearch:
    task: Task
    seed: int = 0
    reserved: int = 0
    """The first problems of each level are kept for a baseline, and the search asks later ones."""
    levels: dict[int, Tally] = field(default_factory=dict)
    """The dict is replaced, never changed: an interrupted run reads it from another thread."""
    finished: bool = False
    _made: dict[int, tuple[Problem, ...]] = field(default_factory=dict)

    def problems(self, level: int, count: int) -> tuple[Problem, ...]:
        if len(self._made.get(level, ())) < count:
            # Each time starts from the first problem, so a search that reserves many makes plenty.
            most = self.reserved + count + min(self.reserved, _MOST_EXTRA_PROBLEMS)
            self._made[level] = checked_problems(self.task, level, self.seed, most)[self.reserved :]
        return self._made.get(level, ())[:count]

    @property
    def points(self) -> list[Point]:
        return [(level, tally.correct, tally.replied) for level, tally in self.levels.items()]

    @property
    def replied(self) -> int:
        return sum(tally.replied for tally in self.levels.values())

    @property
    def crossing(self) -> Crossing:
        return crossing(self.points)

    @property
    def gate_levels(self) -> list[int]:
        return gate_levels(self.task, self.points)

    @property
    def cut_off(self) -> tuple[int, int]:
        """Count cut-off replies, and all misses, up to the first level surely past the crossing.

        Higher levels are lost anyway, so it does not matter how.
        """
        if not self.replied:
            return 0, 0
        high = self.crossing.high
        past = [level for level in self.levels if high is not None and level >= high]
        last = min(past, default=max(self.levels))
        near = [tally for level, tally in self.levels.items() if level <= last]
        return sum(t.truncated for t in near), sum(t.replied - t.correct for t in near)

    @property
    def limited(self) -> bool:
        """The pass rate falls for lack of tokens, and not of ability."""
        cut, misses = self.cut_off
        return cut > _LIMITED_SHARE * misses and not self.crossing.surely_above

    def next_sizes(self, budget: int) -> dict[int, int]:
        """Return how many problems each level will have after the next round; {} at the end."""
        if self.replied >= ENOUGH_TO_STOP and self.limited:
            return {}  # Each further reply would run to the limit, and say nothing of the model.
        requests = next_round(self.task, self.points, budget - self.replied, self.problems)
        return {level: self._tally(level).planned + count for level, count in requests}

    def plan(self, sizes: dict[int, int]) -> None:
        planned = {level: self._tally(level)._replace(planned=n) for level, n in sizes.items()}
        self.levels = self.levels | planned

    def _tally(self, level: int) -> Tally:
        return self.levels.get(level, Tally(0))

    def warning(self) -> str | None:
        cut, misses = self.cut_off
        if cut <= _WARNING_SHARE * misses:
            return None
        effect = (
            "That is the limit on tokens and not a break of the model, whose breaking point is "
            "unknown"
            if self.limited
            else "They count as misses, so the model's breaking point may be higher"
        )
        return (
            f"{self.task.name}: {cut} of the {misses} misses up to the crossing were replies cut "
            f"off by the token limit or the context window. {effect}. Try a higher --max-tokens, "
            "or a larger window."
        )
