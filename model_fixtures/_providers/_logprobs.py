"""From a server's log-probabilities to a reply's token probabilities."""

import math
from collections.abc import Iterable
from itertools import islice

from model_fixtures._providers._wire import Json, as_dict, as_dicts, as_list
from model_fixtures.messages import PROBABILITIES_KEPT

_LOWEST = -100
"""No token this unlikely is ever chosen. Servers write -9999 where they have no value."""
_ROUNDING = 1e-3


def entries_of(logprobs: object) -> list[Json]:
    """Return a choice's `logprobs` in the chat API's form, also from the completions API."""
    found = as_dict(logprobs)
    pairs = zip(as_list(found.get("tokens")), as_list(found.get("token_logprobs")), strict=False)
    return as_dicts(found.get("content")) or [{"token": t, "logprob": value} for t, value in pairs]


def probabilities(entries: Iterable[Json]) -> tuple[tuple[str, float], ...]:
    found = []
    for entry in islice(entries, PROBABILITIES_KEPT):
        token, value = entry.get("token"), entry.get("logprob", "")
        if not isinstance(token, str):
            continue
        # JSON has no NaN, so most servers write null.
        if str(value).lower() in ("nan", "none", "inf", "infinity"):
            found.append((token, math.nan))
        elif type(value) in (int, float) and _LOWEST <= value <= _ROUNDING:
            found.append((token, math.exp(min(value, 0))))
    return tuple(found)
