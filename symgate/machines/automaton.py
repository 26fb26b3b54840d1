"""The simulated model: the machines behind the interface of a language model."""

import hashlib
import json

from model_fixtures.messages import Prompt, Reply, ToolCall
from symgate.machines.solve import copy_terms, solve
from symgate.machines.steps import Steps

_UNREADABLE = "This prompt fits no built-in task, so no machine can read it."


class Automaton:
    sends = ("schema", "tools")

    def __init__(self, slip: float = 0.0, seed: int = 0, trace: bool = False) -> None:
        if isinstance(slip, bool) or not isinstance(slip, int | float) or not 0 <= slip <= 1:
            raise ValueError(
                f"slip={slip!r} is not a chance. Give a number from 0 to 1, such as slip=0.002."
            )
        if isinstance(seed, bool) or not isinstance(seed, int):
            raise ValueError(f"seed={seed!r} is not a whole number. Give one, such as seed=1.")
        if not isinstance(trace, bool):
            raise ValueError(f"trace={trace!r} is not a switch. Give trace=true or trace=false.")
        self._slip = slip
        self._seed = seed
        self._trace = trace

    def ask(self, prompt: Prompt) -> Reply:
        # Seeding by the prompt makes a reply independent of what was asked before it.
        key = f"{self._seed}/{prompt.joined}".encode(errors="surrogatepass")
        steps = Steps(self._slip, int.from_bytes(hashlib.sha256(key).digest()), self._trace)
        if prompt.features and (terms := copy_terms(prompt.user, steps)):
            if prompt.tools:
                call = ToolCall("add_numbers", json.dumps({"terms": terms}))
                return Reply("", tool_calls=(call,))
            return Reply(json.dumps({"first": terms[0], "last": terms[-1], "terms": terms}))
        answer = solve(prompt.user, steps)
        if answer is None:
            return Reply(_UNREADABLE)
        return Reply("\n".join([*steps.lines, f"The answer is {answer}."]))
