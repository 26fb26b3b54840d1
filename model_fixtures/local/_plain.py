"""Batches through transformers' own `generate`, for models that the refilled batch does not fit."""

from typing import Any

import torch
from transformers import StopStringCriteria

from model_fixtures.local.decoding import NOT_A_NUMBER, Decoding, chosen_probabilities
from model_fixtures.local.rows import BatchCapacity, BatchRow, RowQueue


def padded(model: Any, prompts: list[list[int]], pad_token: int) -> dict[str, torch.Tensor]:
    """An encoder's input is padded on the right. A decoder goes on from its last column."""
    width = max(map(len, prompts))
    tokens = torch.full((len(prompts), width), pad_token)
    mask = torch.zeros_like(tokens)
    for i, prompt in enumerate(prompts):
        start = 0 if model.config.is_encoder_decoder else width - len(prompt)
        tokens[i, start : start + len(prompt)] = torch.tensor(prompt)
        mask[i, start : start + len(prompt)] = 1
    return {"input_ids": tokens.to(model.device), "attention_mask": mask.to(model.device)}


class PlainBatch:
    """A row is answered as soon as it ends, but keeps its place until all have."""

    def __init__(self, model: Any, tokenizer: Any, decoding: Decoding, *, padding: bool) -> None:
        self._model = model
        self._decoding = decoding
        self._padding = padding
        strings = decoding.rules.get("stop_strings")
        self._stop_strings = StopStringCriteria(tokenizer, strings) if strings else None
        self.rows: list[BatchRow] = []
        self._logits: torch.Tensor | None = None

    def advance(self, queue: RowQueue, capacity: BatchCapacity) -> None:
        self.rows = self._take(queue, capacity)
        if self.rows:
            prompts = [row.prompt for row in self.rows]
            # A logits processor would see the logits only after the model's penalties and bans.
            with self._model.register_forward_hook(self._keep_logits):
                self._model.generate(
                    **padded(self._model, prompts, self._decoding.pad_token),
                    generation_config=self._decoding.generation_config(self.rows[0].limit),
                    logits_processor=[self._check_scores],
                    stopping_criteria=[self._record_tokens],
                )
        self.clear()

    def clear(self) -> None:
        self.rows, self._logits = [], None

    def _take(self, queue: RowQueue, capacity: BatchCapacity) -> list[BatchRow]:
        admits = capacity.admitting([], lambda row: len(row.prompt) + row.limit)
        first: BatchRow | None = None

        def wanted(row: BatchRow) -> bool:
            nonlocal first
            first = first or row
            alike = self._padding or len(row.prompt) == len(first.prompt)
            # With one limit for all, no padded row runs past the end of the context window.
            return alike and row.limit == first.limit and admits(row)

        rows = queue.take(wanted, overtaking=True)
        for row in rows:
            row.reply.clear()  # It has one if its last batch ran out of memory.
            row.probabilities.clear()
        return rows

    def _keep_logits(self, model: Any, inputs: object, output: Any) -> None:
        wanted = any(row.wants_probability and not row.ended.done() for row in self.rows)
        self._logits = output.logits[:, -1].clone() if wanted else None

    def _check_scores(self, tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        finite = scores.amax(-1).isfinite()
        for row, is_finite in zip(self.rows, finite.tolist(), strict=True):
            if not is_finite:
                row.fail(NOT_A_NUMBER)
        return scores.masked_fill(~finite[:, None], 0)

    def _record_tokens(self, tokens: Any, scores: Any, **_: object) -> torch.Tensor:
        stopped = [False] * len(self.rows)
        if self._stop_strings:
            stopped = self._stop_strings(tokens, scores).tolist()
        probabilities: list[float | None] = [None] * len(self.rows)
        if self._logits is not None:
            probabilities = chosen_probabilities(self.rows, self._logits, tokens[:, -1])
        for row, token, probability, stop in zip(
            self.rows, tokens[:, -1].tolist(), probabilities, stopped, strict=True
        ):
            if not row.ended.done():
                row.add(token, stop or token in self._decoding.end_tokens, probability)
        return torch.tensor([row.ended.done() for row in self.rows], device=tokens.device)
