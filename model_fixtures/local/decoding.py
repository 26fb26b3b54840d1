"""How the next token is chosen, and which token is the last."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import GenerationConfig

from model_fixtures.local.rows import BatchRow

# What a model's authors may ask for and still get, since it shapes greedy replies as well, each
# with the value that has no effect.
# Not `forced_eos_token_id`: it would pass off a reply that was cut as one that ended.
_RULES = {
    "bad_words_ids": None,
    "begin_suppress_tokens": None,
    "encoder_no_repeat_ngram_size": 0,
    "encoder_repetition_penalty": 1,
    "exponential_decay_length_penalty": None,
    "forced_bos_token_id": None,
    "min_length": 0,
    "min_new_tokens": 0,
    "no_repeat_ngram_size": 0,
    "sequence_bias": None,
    "stop_strings": None,
    "suppress_tokens": None,
}

NOT_A_NUMBER = (
    "The model computed NaN or infinity, so its reply means nothing. Either its weights are "
    "damaged, or they overflow this dtype: try --model-option dtype=float32."
)


@dataclass(frozen=True)
class Decoding:
    temperature: float
    end_tokens: frozenset[int]
    pad_token: int
    decoder_start_token: int | None
    repetition_penalty: float
    rules: dict[str, Any]
    """The model's own generation config asks for these besides."""

    @classmethod
    def of(cls, model: Any, tokenizer: Any, temperature: float) -> "Decoding":
        own = model.generation_config
        listed = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        # Fine-tuning often gives the tokenizer a new end token and leaves the config behind.
        ends = frozenset(t for t in (*listed, tokenizer.eos_token_id) if t is not None)
        vocabulary = model.get_input_embeddings().num_embeddings
        pads = (own.pad_token_id, *sorted(ends), 0)
        start = own.decoder_start_token_id
        return cls(
            temperature=temperature,
            end_tokens=ends,
            pad_token=next(t for t in pads if t is not None and 0 <= t < vocabulary),
            decoder_start_token=own.bos_token_id if start is None else start,
            repetition_penalty=float(own.repetition_penalty or 1),
            rules={
                name: value
                for name, neutral in _RULES.items()
                if (value := getattr(own, name, None)) not in (None, [], neutral)
            },
        )

    def generation_config(self, limit: int) -> GenerationConfig:
        settings: dict[str, Any] = {
            **self.rules,
            "stop_strings": None,  # PlainBatch looks for them, as it must know when a row ends.
            "max_new_tokens": limit,
            "eos_token_id": sorted(self.end_tokens) or None,
            "pad_token_id": self.pad_token,
            "decoder_start_token_id": self.decoder_start_token,
            "repetition_penalty": self.repetition_penalty,
        }
        if self.temperature:
            settings |= {"do_sample": True, "temperature": float(self.temperature), "top_k": 0}
        return GenerationConfig.from_dict(settings)


def chosen_probabilities(
    rows: Sequence[BatchRow], logits: torch.Tensor, tokens: torch.Tensor
) -> list[float | None]:
    """Return the probability that each row's logits gave its token, or None if none is wanted."""
    found: list[float | None] = [None] * len(rows)
    wanted = [index for index, row in enumerate(rows) if row.wants_probability]
    if wanted:
        chosen = tokens[wanted, None].to(logits.device)
        chances = logits[wanted].float().softmax(-1).gather(1, chosen)
        for index, chance in zip(wanted, chances[:, 0].tolist(), strict=True):
            found[index] = chance
    return found
