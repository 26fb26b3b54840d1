"""The probability that a model gave the token that was chosen."""

from collections.abc import Sequence

import torch

from model_fixtures.local.rows import BatchRow


def of_chosen(
    rows: Sequence[BatchRow], logits: torch.Tensor, tokens: torch.Tensor
) -> list[float | None]:
    """Return the probability that each row's logits gave its token, or None if none is wanted."""
    found: list[float | None] = [None] * len(rows)
    wanted = [index for index, row in enumerate(rows) if row.wants_probability]
    if wanted:
        chances = (
            logits[wanted].float().softmax(-1).gather(1, tokens[wanted, None].to(logits.device))
        )
        for index, chance in zip(wanted, chances[:, 0].tolist(), strict=True):
            found[index] = chance if 0 <= chance <= 1 else None
    return found
