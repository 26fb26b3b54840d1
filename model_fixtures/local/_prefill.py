"""Read prompts into keys and values, computing the start that they share only once."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from model_fixtures.local._cache import States, cache_of, states_of
from model_fixtures.local.rows import BatchRow

_GROUP_TOKENS = 4096
_PASS_TOKENS = 1024
_PREFIXES_KEPT = 8
_LONGEST_PREFIX = 2048


class _SharedPrefix(NamedTuple):
    """All prompts with one system prompt have so far started with these tokens."""

    tokens: list[int]
    states: States


class Prefill:
    def __init__(self, model: Any, pad_token: int) -> None:
        self._model = model
        self._pad_token = pad_token
        takes = inspect.signature(model.forward).parameters
        self._few_logits = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        self._prefixes: dict[str, _SharedPrefix] = {}
        cache = DynamicCache()
        model(torch.tensor([[pad_token]], device=model.device), cache=cache, use_cache=True)
        self.empty = [states[:, :, :0] for states in states_of(cache)]

    def read(self, rows: Sequence[BatchRow]) -> Iterator[tuple[list[BatchRow], States]]:
        """Yield groups of rows, with the states of all but each row's last token.

        That token is left to the next decoding step. So no logits are needed here, and padding
        can go on the right, where causal attention never looks.
        """
        ordered = sorted(rows, key=lambda row: (row.system, row.length))
        for system, same_system in groupby(ordered, key=lambda row: row.system):
            related = list(same_system)
            prefix = self._shared_prefix(system, [row.tokens[:-1] for row in related])
            for group in _similar_lengths(related, len(prefix.tokens)):
                rests = [row.tokens[len(prefix.tokens) : -1] for row in group]
                yield group, self._extend(prefix.states, rests)

    def _shared_prefix(self, system: str, prompts: list[list[int]]) -> _SharedPrefix:
        if known := self._prefixes.pop(system, None):
            tokens = _common_start([known.tokens, *prompts])
            states = [s[:, :, : len(tokens)].contiguous() for s in known.states]
        else:
            tokens = _common_start(prompts)[:_LONGEST_PREFIX]
            states = self._extend(self.empty, [tokens])
        prefix = _SharedPrefix(tokens, states)
        self._prefixes[system] = prefix
        if len(self._prefixes) > _PREFIXES_KEPT:
            del self._prefixes[next(iter(self._prefixes))]
        return prefix

    def _extend(self, start: States, rests: list[list[int]]) -> States:
        width = max(map(len, rests))
        tokens = [rest + [self._pad_token] * (width - len(rest)) for rest in rests]
        cache = cache_of([states.expand(len(rests), -1, -1, -1) for states in start])
        columns = max(1, _PASS_TOKENS // len(rests))
        for done in range(0, width, columns):
            piece = torch.tensor(
                [row[done : done + columns] for row in tokens], device=self._model.device
            )
            # A mask of ones, lest a model that derives its own should hide pad tokens in prompts.
            mask = piece.new_ones(len(rests), start[0].shape[2] + done + piece.shape[1])
            self._model(piece, attention_mask=mask, cache=cache, use_cache=True, **self._few_logits)
        return states_of(cache)


def _common_start(prompts: list[list[int]]) -> list[int]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*prompts, strict=False))
    return [column[0] for column in columns]


def _similar_lengths(shortest_first: list[BatchRow], shared: int) -> Iterator[list[BatchRow]]:
    group: list[BatchRow] = []
    for row in shortest_first:
        if group and (
            (len(group) + 1) * row.length > _GROUP_TOKENS
            or row.length - shared > 1.25 * (group[0].length - shared) + 4
        ):
            yield group
            group = []
        group.append(row)
    yield group
