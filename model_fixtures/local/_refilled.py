"""The fast path: a batch that drops each row as it ends, and takes new ones as it goes."""

from typing import Any

import torch

from model_fixtures.local._cache import RowCache
from model_fixtures.local._prefill import Prefill
from model_fixtures.local.decoding import NOT_A_NUMBER, Decoding, chosen_probabilities
from model_fixtures.local.rows import BatchCapacity, BatchRow, RowQueue

_STEPS_BETWEEN_REFILLS = 8
"""A refill reads all the weights once more, however few rows it brings."""
_HEADROOM = 512
"""A row is admitted with room for this growth. Most replies end far short of their limit."""


class RefilledBatch:
    def __init__(self, model: Any, decoding: Decoding) -> None:
        self._model = model
        self._decoding = decoding
        self._prefill = Prefill(model, decoding.pad_token)
        self.clear()

    def clear(self) -> None:
        self.rows: list[BatchRow] = []
        self._cache = RowCache(self._prefill.empty)
        self._seen: dict[BatchRow, torch.Tensor] = {}
        self._steps = 0

    def advance(self, queue: RowQueue, capacity: BatchCapacity) -> None:
        if self._steps % _STEPS_BETWEEN_REFILLS == 0:
            self.add(queue.take(capacity.admitting(self.rows, _expected_length)))
        if self.rows:
            self._choose(self.next_scores())
            self._steps += 1
        self._drop([row for row in self.rows if row.ended.done()])
        while not capacity.holds(len(self.rows), max(self._cache.lengths, default=0)):
            # It keeps its tokens, and goes on from them when there is room again.
            cheapest = min(self.rows, key=lambda row: row.length)
            self._drop([cheapest])
            queue.put_back([cheapest])
        if not self.rows:
            self.clear()

    def add(self, rows: list[BatchRow]) -> None:
        if not rows:
            return
        present = self.rows
        self.rows = present + rows  # So that none is lost if reading them fails.
        self._cache.reserve(len(rows), max(row.length for row in rows))
        for group, states in self._prefill.read(rows):
            self._cache.append(states, [row.length - 1 for row in group])
            present = present + group
        self.rows = present

    def next_scores(self) -> torch.Tensor:
        device = self._model.device
        last = torch.tensor([(row.reply or row.prompt)[-1:] for row in self.rows], device=device)
        logits: torch.Tensor = self._model(last, use_cache=True, **self._cache.step(device)).logits
        return logits[:, -1].float()

    def _choose(self, logits: torch.Tensor) -> None:
        scores = logits
        if (penalty := self._decoding.repetition_penalty) != 1:
            seen = torch.stack([self._seen_by(row, scores[0]) for row in self.rows])
            scores = scores.where(~seen, (scores * penalty).where(scores < 0, scores / penalty))
        best, tokens = scores.max(-1)
        if temperature := self._decoding.temperature:
            chances = ((scores - best[:, None]) / temperature).softmax(-1)
            tokens = chances.nan_to_num(1).multinomial(1)[:, 0]
        probabilities = chosen_probabilities(self.rows, logits, tokens)
        for row, token, probability, finite in zip(
            self.rows, tokens.tolist(), probabilities, best.isfinite().tolist(), strict=True
        ):
            if finite:
                row.add(token, token in self._decoding.end_tokens, probability)
            else:
                row.fail(NOT_A_NUMBER)

    def _seen_by(self, row: BatchRow, like: torch.Tensor) -> torch.Tensor:
        """Mark the tokens in the row. transformers' penalty would reread them all each step."""
        if row in self._seen:
            self._seen[row][row.reply[-1]] = True
        else:
            self._seen[row] = torch.zeros_like(like, dtype=torch.bool)
            self._seen[row][[token for token in row.tokens if token < len(like)]] = True
        return self._seen[row]

    def _drop(self, rows: list[BatchRow]) -> None:
        for row in reversed(rows):
            index = self.rows.index(row)
            self._cache.remove(index)
            self.rows[index] = self.rows[-1]
            self.rows.pop()
            self._seen.pop(row, None)


def _expected_length(row: BatchRow) -> int:
    return min(len(row.prompt) + row.limit, row.length + _HEADROOM)
