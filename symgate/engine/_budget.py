"""The caps. An attempt reserves its worst case in the store before it leaves."""

from collections.abc import Mapping
from math import inf

from model_fixtures import ErrorKind, Prompt, Reply
from model_fixtures.client import LIMIT_FIELDS
from model_fixtures.prices import Price
from symgate.plan.estimate import most_input_tokens
from symgate.plan.settings import Flags
from symgate.store.database import Usage
from symgate.text import dollars

_MAY_BE_BILLED = (ErrorKind.DROPPED, ErrorKind.TIMEOUT, ErrorKind.GARBLED)
_FIRST_SHARE = 1 / 20
"""This much of a cost cap may be in flight until a bill has shown how the server counts."""


class Budget:
    def __init__(
        self, usage: Usage, caps: Flags, price: Price | None, max_tokens: int, typical_usd: float
    ) -> None:
        self.usage, self._price = usage, price
        self._max_cost, self._max_requests = caps.max_cost, caps.max_requests
        self._most_output, self._added_input = max_tokens, 0
        self._open_usd, self._typical_usd = 0.0, typical_usd
        self._billed = self._overrun = False
        if price is not None and usage.cost_usd is None:
            usage.cost_usd = 0.0

    @property
    def _dollars_left(self) -> float:
        if self._max_cost is None:
            return inf
        return self._max_cost - (self.usage.cost_usd or 0) - self.usage.held_usd

    @property
    def _requests_left(self) -> float:
        return inf if self._max_requests is None else self._max_requests - self.usage.requests

    def worst_case(self, prompt: Prompt) -> float:
        if self._price is None:
            return 0.0
        return self._price.highest_cost(
            most_input_tokens(prompt) + self._added_input, self._most_output
        )

    def cap_in_the_way(self, prompt: Prompt) -> str | None:
        """Name the cap that one more attempt might exceed."""
        if self._requests_left < 1:
            return f"--max-requests {self._max_requests} is reached"
        if self._max_cost is not None and (worst := self.worst_case(prompt)) > self._dollars_left:
            return (
                f"--max-cost {self._max_cost:g} is reached: {dollars(max(0, self._dollars_left))} "
                f"is left, and the next request may cost {dollars(worst)}"
            )
        return None

    def needs_bill_first(self, prompt: Prompt) -> bool:
        """Attempts in flight that may cost more than they hold should land first."""
        if self._max_cost is None:
            return False
        staked = self._open_usd + self.worst_case(prompt)
        return self._overrun or (not self._billed and staked > self._max_cost * _FIRST_SHARE)

    def affords(self) -> float:
        """Estimate how many more requests the caps allow."""
        spent = self.usage.cost_usd
        typical_cost = spent / self.usage.requests if spent else self._typical_usd
        left = self._dollars_left + self._open_usd
        return min(self._requests_left, left / typical_cost if typical_cost else inf)

    def reserve(self, prompt: Prompt) -> float:
        held = self.worst_case(prompt)
        self.usage.requests += 1
        self.usage.held_usd += held
        self._open_usd += held
        self._overrun = False
        return held

    def expect(self, output_tokens: int) -> None:
        """The client has raised its token limit."""
        self._most_output = max(self._most_output, output_tokens)

    def reopen(self, held: float) -> None:
        """Take over a reservation from an earlier process."""
        self._open_usd += held

    def refund(self, held: float) -> None:
        """The request never left."""
        self.usage.requests -= 1
        self.release(held, ErrorKind.UNREACHABLE)

    def release(self, held: float, failure: ErrorKind) -> None:
        self._open_usd -= held
        if failure not in _MAY_BE_BILLED:
            self.usage.held_usd -= held

    def settle(self, held: float, prompt: Prompt, reply: Reply) -> float | None:
        """Swap the reservation for the real cost, and return that."""
        self._open_usd -= held
        self.usage.input_tokens += reply.input_tokens or 0
        self.usage.output_tokens += reply.output_tokens or 0
        self.learn(prompt, reply.input_tokens or 0, reply.output_tokens or 0)
        if self._price is None or reply.input_tokens is None or reply.output_tokens is None:
            return None  # With no bill, the worst case stays held.
        cost = self._price.cost(
            reply.input_tokens,
            reply.output_tokens,
            reply.cache_read_tokens,
            reply.cache_write_tokens,
        )
        self.usage.held_usd -= held
        self.usage.cost_usd = (self.usage.cost_usd or 0) + cost
        return cost

    def learn(self, prompt: Prompt, input_tokens: int, output_tokens: int) -> None:
        """A gateway may add to a prompt or ignore the limit. Then twice its bill is reserved."""
        self._billed = True
        if input_tokens > most_input_tokens(prompt) + self._added_input:
            self._added_input, self._overrun = 2 * input_tokens, True
        if output_tokens > self._most_output:
            self._most_output, self._overrun = 2 * output_tokens, True


def most_output_tokens(max_tokens: int, sent: Mapping[str, object]) -> int:
    """A client may send a higher limit than the run's, or have several replies written."""

    def largest(least: int, *names: str) -> int:
        return max([least, *(n for name in names if isinstance(n := sent.get(name), int))])

    return largest(max_tokens, *LIMIT_FIELDS) * largest(1, "best_of")
