"""What a run tells while it goes."""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from model_fixtures import Stop
from model_fixtures.spec import ModelSpec
from symgate.engine._agenda import Agenda
from symgate.gate.problem_sets import first, widest
from symgate.gate.scopes import Scope
from symgate.grading.outcome import Outcome
from symgate.store.database import Usage
from symgate.text import dollars, one_line

_EARLY_REPLIES = range(8, 65)
_ADVICE = {
    Stop.TOKEN_LIMIT: "were cut off, and count as misses: try a higher --max-tokens",
    Stop.CONTEXT_WINDOW: "did not fit the context window, and count as misses: try lower --levels",
    Stop.REFUSED: "were refused, and count as misses: try --prompt direct",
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
        sample = agenda.needs[scope]
        asked = sum((observations[case].asked & first(n)).bit_count() for case, n in sample.items())
        correct = observations.count(Outcome.CORRECT, sample)
        parts.append(f"{scope} {asked}/{sum(sample.values())}, {correct} correct")
    done = sum(found.asked.bit_count() for found in observations.values())
    left = sum(
        observations[c].unasked(n).bit_count() for c, n in widest(agenda.needs.values()).items()
    )
    parts.append(f"run {done}/{done + left}" if left else f"{usage.requests} requests")
    parts += [dollars(usage.cost_usd) if usage.cost_usd else "", note]
    return " | ".join(filter(None, parts))
