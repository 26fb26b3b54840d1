"""Time replies, one at a time."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from model_fixtures import ErrorKind, ModelError, Reply, Stop
from symgate.probes.probe import Probe
from symgate.tasks.posed import fingerprint
from symgate.tasks.task import Problem
from symgate.text import counted

DEFAULT_SAMPLES = 5
_WRITTEN = (Stop.DONE, Stop.TOKEN_LIMIT)


@dataclass(frozen=True)
class Timing:
    replies: Sequence[Reply]

    @property
    def seconds(self) -> list[float]:
        """Only the attempts that succeeded count: no retry, and no wait for pacing."""
        return [reply.seconds for reply in self.replies]

    @property
    def output_tokens(self) -> int | None:
        counts = [reply.output_tokens for reply in self.replies if reply.output_tokens is not None]
        return sum(counts) if len(counts) == len(self.replies) else None

    @property
    def tokens_per_second(self) -> float | None:
        if self.output_tokens is None or not sum(self.seconds):
            return None
        return self.output_tokens / sum(self.seconds)

    def __str__(self) -> str:
        count, speed = len(self.replies), self.tokens_per_second
        replies = counted(count, "reply", "replies")
        text = f"median {median(self.seconds):.3g} s over {replies}"
        if speed is None or self.output_tokens is None:
            return f"{text}; the model reports no token counts"
        return f"{text}, {speed:,.1f} tokens a second, {self.output_tokens / count:,.0f} a reply"


def workload(probe: Probe, samples: int) -> list[Problem]:
    """Avoid the gate's problems, which a server may still have in its cache."""
    return [
        probe.task.generate(probe.dice("latency", level, number), level)
        for level in probe.levels
        for number in range(samples)
    ]


def workload_name(probe: Probe, samples: int) -> str:
    """Timings compare only where this name is the same."""
    problems = fingerprint(workload(probe, samples))[-8:]
    return f"{probe}, {counted(samples, 'sample')}, seed {probe.seed} ({problems})"


def time_replies(probe: Probe, samples: int) -> Timing:
    def ask(problem: Problem) -> Reply:
        # A `repeat` that no test has used, so that the store cannot answer.
        return probe.ask(problem.question, -1 - secrets.randbits(60))

    # The first reply also pays for loading the model, connecting and reading the system prompt.
    ask(probe.task.generate(probe.dice("warm-up"), min(probe.levels)))
    replies = []
    for problem in workload(probe, samples):
        reply = ask(problem)
        if reply.stop not in _WRITTEN and not (reply.stop is Stop.CONTEXT_WINDOW and reply.text):
            raise ModelError(
                ErrorKind.REJECTED,
                f"{probe} cannot be timed: a prompt was turned away ({reply.stop}), which takes "
                "no time. Try lower --levels, or --prompt direct.",
            )
        replies.append(reply)
    return Timing(replies)
