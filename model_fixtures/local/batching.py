"""Choose the fastest way of batching that leaves a model's replies as they are, and its size."""

from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import torch
from transformers import DynamicCache, GenerationConfig
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from model_fixtures.local._placement import free_bytes
from model_fixtures.local._plain import PlainBatch, padded
from model_fixtures.local._refilled import RefilledBatch
from model_fixtures.local.decoding import Decoding
from model_fixtures.local.rows import BatchCapacity, BatchRow, DecodingBatch

# On a CPU, more rows than this gain little. The figures for GPUs are guesses.
_ROWS = {"cpu": 128, "mps": 64, "cuda": 256}
_MEMORY_SHARE = 0.4
"""The cache may take this share of what loading leaves. Spare columns and activations need more."""
_PROBE_STEPS = 2
_FORCED = 20
"""Any token will do, so long as every way of batching goes on with the same."""


class Batching(StrEnum):
    REFILLED = "refilled"
    PADDED = "padded"
    EQUAL_LENGTHS = "equal_lengths"


def choose_batch(model: Any, tokenizer: Any, decoding: Decoding) -> tuple[Batching, DecodingBatch]:
    """Try each way on two short prompts, against the scores that each gets alone."""
    # `generate` fills every gap in its arguments from this, so the model's own wishes must go.
    bare = {"decoder_start_token_id": decoding.decoder_start_token}
    model.generation_config = GenerationConfig.from_dict(bare)
    text = "Add 12, 7 and 30. Then take away 5, and say what is left over at the end of it all."
    tokens = tokenizer(text, add_special_tokens=False)["input_ids"]
    prompts = [tokens[:3] + tokens[-2:], tokens[:12]]
    alone = torch.cat([_generated_scores(model, decoding, [prompt]) for prompt in prompts])

    if not _counts_padding(model, decoding):
        if _has_plain_attention(model) and _agrees(
            model, alone, lambda: _refilled_scores(model, decoding, prompts)
        ):
            return Batching.REFILLED, RefilledBatch(model, decoding)
        if _agrees(model, alone, lambda: _generated_scores(model, decoding, prompts)):
            return Batching.PADDED, PlainBatch(model, tokenizer, decoding, padding=True)
    return Batching.EQUAL_LENGTHS, PlainBatch(model, tokenizer, decoding, padding=False)


def measure_capacity(model: Any, batch_size: int | None) -> BatchCapacity:
    config = model.config.get_text_config(decoder=True)
    heads = getattr(config, "num_attention_heads", None) or 1
    hidden = getattr(config, "hidden_size", None) or model.get_input_embeddings().embedding_dim
    head_size = getattr(config, "head_dim", None) or hidden // heads
    layer_width = (getattr(config, "num_key_value_heads", None) or heads) * head_size
    token_bytes = 2 * getattr(config, "num_hidden_layers", 1) * layer_width * model.dtype.itemsize

    # Each device holds the cache of its own layers, so the fullest one sets the bound.
    weights: Counter[torch.device] = Counter()
    for parameter in model.parameters():
        weights[parameter.device] += parameter.numel()
    free = min(free_bytes(device) * weights.total() / held for device, held in weights.items())
    rows = batch_size or _ROWS.get(model.device.type, _ROWS["cpu"])
    return BatchCapacity(rows, int(_MEMORY_SHARE * free / token_bytes))


def _counts_padding(model: Any, decoding: Decoding) -> bool:
    """Return whether the longest row would change the others, which short prompts cannot show."""
    if model.config.is_encoder_decoder:
        return any(rule.startswith("encoder_") for rule in decoding.rules)
    rope = str(getattr(model.config.get_text_config(decoder=True), "rope_parameters", ""))
    return bool(decoding.rules) or "longrope" in rope or "dynamic" in rope


def _has_plain_attention(model: Any) -> bool:
    config = model.config.get_text_config(decoder=True)
    if model.config.is_encoder_decoder or getattr(config, "attention_chunk_size", None):
        return False
    kinds = {type(layer) for layer in DynamicCache(config=config).layers}
    return kinds <= {DynamicLayer, DynamicSlidingWindowLayer}


def _agrees(model: Any, alone: torch.Tensor, batched: Callable[[], torch.Tensor]) -> bool:
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
    try:
        # Not the scores' size, but their spread: some models add a large constant to them all.
        spread = (alone - alone.mean(-1, keepdim=True)).norm()
        return bool((batched() - alone).norm() <= tolerance * spread)
    except Exception:
        # An architecture may refuse a cache or a mask in any way it likes.
        return False


def _generated_scores(model: Any, decoding: Decoding, prompts: list[list[int]]) -> torch.Tensor:
    """Return scores shaped (prompts, steps, vocabulary)."""
    scores: list[torch.Tensor] = []

    def force(tokens: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        scores.append(logits.clone())
        forced = torch.zeros_like(logits)
        forced[:, _FORCED] = 1
        return forced

    inputs = padded(model, prompts, decoding.pad_token)
    model.generate(**inputs, max_new_tokens=_PROBE_STEPS, logits_processor=[force])
    return torch.stack(scores, dim=1)


def _refilled_scores(model: Any, decoding: Decoding, prompts: list[list[int]]) -> torch.Tensor:
    rows = [BatchRow(prompt, _PROBE_STEPS) for prompt in prompts]
    batch = RefilledBatch(model, decoding)
    batch.add(rows)
    scores = []
    for _ in range(_PROBE_STEPS):
        scores.append(batch.next_scores()[[batch.rows.index(row) for row in rows]])
        for row in rows:
            row.reply.append(_FORCED)
    return torch.stack(scores, dim=1).to(model.device)
