"""What a run tells while it goes."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from model_fixtures import Stop
from model_fixtures.spec import ModelSpec
from symgate.engine._agenda import Agenda
from symgate.gate.problem_sets import ProblemSet
from symgate.gate.scopes import Scope
from symgate.grading.outcome import Outcome
from symgate.store.database import Usage
from symgate.tasks.task import Case
from symgate.text import dollars, one_line

_EARLY_REPLIES = range(8, 65)
_ADVICE = {
    Stop.TOKEN_LIMIT: "were cut off, and count as misses: try a higher --max-tokens",
    Stop.CONTEXT_WINDOW: "did not fit the context window, and count as misses: try lower --levels",
    Stop.REFUSED: "were refused, and count as misses: for a built-in task, try --prompt direct",
}


@dataclass(frozen=True)
class Progress:
    line: str = ""
    warnings: tuple[str, ...] = ()


class EarlyWarning:
    """This speaks up once, while stopping the run would still save most of its cost."""

    def __init__(self) -> None:
        self.warnings: tuple[str, ...] = ()
        self._counts: Counter[Stop] = Counter()

    def see(self, stop: Stop) -> None:
        self._counts[stop] += 1
        count, total = self._counts[stop], self._counts.total()
        mostly = stop in _ADVICE and total in _EARLY_REPLIES and count * 2 > total
        if mostly and not self.warnings:
            self.warnings = (f"{count} of the first {total} replies {_ADVICE[stop]}.",)


def say_if_loading(spec: ModelSpec) -> None:
    if not spec.hosted:
        line = f"symgate: loading {one_line(spec.id)}; the first time, it is also downloaded"
        print(
            line.partition(";")[0] if Path(spec.id).is_dir() else line, file=sys.stderr, flush=True
        )


def progress_line(scope: Scope | None, agenda: Agenda, usage: Usage, note: str) -> str:
    """Describe the test that is waited for, then the run as a whole."""
    parts, observations = [], agenda.observations
    if scope:
        counts = observations.tally(agenda.needs[scope])
        needed = counts.total() + observations.count_unasked(agenda.needs[scope])
        parts.append(f"{scope} {counts.total()}/{needed}, {counts[Outcome.CORRECT]} correct")
    wanted: defaultdict[Case, ProblemSet] = defaultdict(int)
    for problems in agenda.needs.values():
        for case, own in problems.items():
            wanted[case] |= own
    done = sum(found.asked.bit_count() for found in observations.values())
    left = observations.count_unasked(wanted)
    parts.append(f"run {done}/{done + left}" if left else f"{usage.requests} requests")
    parts += [dollars(usage.cost_usd) if usage.cost_usd else "", note]
    return " | ".join(filter(None, parts))
