"""The caps. An attempt reserves its worst case in the store before it leaves."""

from dataclasses import dataclass
from math import inf

from model_fixtures import ErrorKind, Prompt, Reply
from model_fixtures._prices import Price
from symgate._text import dollars
from symgate.runs._store import Usage

_CHAT_OVERHEAD = 64
_MAY_BE_BILLED = (ErrorKind.DROPPED, ErrorKind.TIMEOUT, ErrorKind.GARBLED)


@dataclass
class Budget:
    usage: Usage
    price: Price | None
    max_tokens: int
    max_cost: float | None = None
    max_requests: int | None = None

    def __post_init__(self) -> None:
        if self.price is not None and self.usage.cost_usd is None:
            self.usage.cost_usd = 0.0

    @property
    def _dollars_left(self) -> float:
        if self.max_cost is None:
            return inf
        return self.max_cost - (self.usage.cost_usd or 0) - self.usage.held_usd

    @property
    def _requests_left(self) -> float:
        return inf if self.max_requests is None else self.max_requests - self.usage.requests

    def worst_case(self, prompt: Prompt) -> float:
        if self.price is None:
            return 0.0
        return self.price.cost(most_input_tokens(prompt), self.max_tokens)

    def obstacle(self, prompt: Prompt) -> str | None:
        """The cap that one more attempt might exceed."""
        if self._requests_left < 1:
            return f"--max-requests {self.max_requests} is reached"
        if self.max_cost is not None and (worst := self.worst_case(prompt)) > self._dollars_left:
            return (
                f"--max-cost {self.max_cost:g} is reached: {dollars(max(0, self._dollars_left))} "
                f"is left, and the next request may cost {dollars(worst)}"
            )
        return None

    def affords(self, typical_cost: float) -> float:
        """About how many more requests the caps allow."""
        return min(self._requests_left, self._dollars_left / typical_cost if typical_cost else inf)

    def reserve(self, prompt: Prompt) -> float:
        held = self.worst_case(prompt)
        self.usage.requests += 1
        self.usage.held_usd += held
        return held

    def settle(self, held: float, reply: Reply) -> float | None:
        """Swap the reservation for the real cost, and return that."""
        self.usage.input_tokens += reply.input_tokens or 0
        self.usage.output_tokens += reply.output_tokens or 0
        if self.price is None or reply.input_tokens is None or reply.output_tokens is None:
            return None  # With no bill, the worst case stays held.
        cost = self.price.cost(reply.input_tokens, reply.output_tokens)
        self.usage.held_usd -= held
        self.usage.cost_usd = (self.usage.cost_usd or 0) + cost
        return cost

    def release(self, held: float, failure: ErrorKind) -> None:
        if failure not in _MAY_BE_BILLED:
            self.usage.held_usd -= held
        if failure is ErrorKind.UNREACHABLE:
            self.usage.requests -= 1  # It never left.


def most_input_tokens(prompt: Prompt) -> int:
    """No tokenizer makes more than a token a byte."""
    return len(prompt.joined.encode()) + _CHAT_OVERHEAD
